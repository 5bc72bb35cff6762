// Under a spectrum that never rises, the L-risk is the least of q'l over the spectrum's weights. So
// turns at choosing q and at minimising q'l descend, to a local minimum. These are the
// concentration steps of least trimmed squares (Rousseeuw and Van Driessen 2006).
#ifndef LRISK_SOLVERS_SEARCH_DESCENT_H
#define LRISK_SOLVERS_SEARCH_DESCENT_H

#include <random>

#include "risk/ranking.h"
#include "solvers/search/progress.h"

namespace lrisk {

// A point, its objective, how many starts have led to it, and the steps of its last descent.
struct Candidate {
  Vector point;
  double value = infinity;
  Index starts = 1, steps = 0;
};

// One start's weights, random numbers and best point.
class Descent {
 public:
  // `reversed` is the risk of the reversed spectrum, which is convex.
  Descent(const Machine& machine, SearchProgress& progress, Index units, Masses masses,
          const Risk& reversed, Index max_steps, std::uint64_t seed)
      : machine_(machine),
        progress_(progress),
        ranking_(machine, units, std::move(masses)),
        max_steps_(max_steps),
        random_(seed) {
    ranking_.set_risk(reversed);
  }

  const Machine& machine() const { return machine_; }
  SearchProgress& progress() { return progress_; }

  // Finds the weights and the L-risk. A loss that overflows only ranks last.
  double weigh(Vector losses) {
    for (double& loss : losses) loss = loss < largest_loss ? -loss : -largest_loss;
    ranking_.weigh(losses.data(), 0);
    return -machine_.kernels().dot(weights().data(), losses.data(), length(losses));
  }
  const Vector& weights() const { return ranking_.weights(); }

  // Weighs the losses at a point. False if that has gained nothing, or no step is left.
  bool goes_on(const Vector& point, Vector losses, double penalty) {
    machine_.poll();
    const double value = weigh(std::move(losses)) + penalty;
    progress_.note_step(value);
    const bool gained = best_.value - value > least_gain * std::abs(value);
    if (value < best_.value || best_.point.empty()) best_ = {point, value, 1, steps_};
    return gained && steps_++ < max_steps_;
  }
  const Candidate& best() const { return best_; }
  bool is_out_of_steps() const { return steps_ > max_steps_; }

  // The distributions of the standard library differ between platforms, so they are not used.
  int draw(Index count) { return static_cast<int>(random_() % count); }
  // A place, in proportion to its share. The shares are not negative, and may all be 0.
  int draw(Vector shares) {
    std::partial_sum(shares.begin(), shares.end(), shares.begin());
    const double target = shares.back() * std::ldexp(static_cast<double>(random_() >> 11U), -53);
    return static_cast<int>(std::upper_bound(shares.begin(), shares.end() - 1, target) -
                            shares.begin());
  }

 private:
  // Sums of losses this large stay finite.
  static constexpr double largest_loss = 1e290;
  // Well under the default tolerance of a fit, and above rounding.
  static constexpr double least_gain = 1e-10;

  const Machine& machine_;
  SearchProgress& progress_;
  Ranking ranking_;
  Index max_steps_, steps_ = 0;
  std::mt19937_64 random_;
  Candidate best_;
};

}  // namespace lrisk

#endif
