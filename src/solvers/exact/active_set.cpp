#include "solvers/exact/active_set.h"

#include "solvers/exact/tableau.h"

namespace lrisk {
namespace {

// A round may bring many coefficients to their breakpoints, but under linear constraints it seldom
// brings more than one. Those get so many more rounds for each variable.
constexpr Index dense_rounds = 40, implicit_rounds = 3, rounds_per_variable = 5;
// After this many rounds that went nowhere, variables enter one at a time, by Bland's rule.
constexpr int tolerated_stalls = 5;
// A slope below this share of the gradient is the rounding of exchanges.
constexpr double slope_rounding = 1e-14;
// A variable becomes basic ahead of need only with a pivot of this share of its row's largest. One
// on a breakpoint would soon block again, so its pivot counts for as little.
constexpr double sound_pivot = 1e-3;

// It steps in the nonbasic variables, to which the Hessian and the gradient refer. A basic variable
// stays between two breakpoints, and its slope there is part of the gradient.
class ActiveSets {
 public:
  ActiveSets(const Objective& objective, const Vector& b, const Indices& moving, Quadratic& hessian,
             Vector gradient)
      : machine_(objective.machine),
        hessian_(hessian),
        limits_(objective.penalty.breakpoints_of(moving)),
        tableau_(objective.penalty.constraints(), moving),
        start_(variable_values(objective.penalty.constraints(), moving, b)),
        x_(start_),
        d_(start_.size(), 0.0),
        g_(std::move(gradient)),
        size_(length(moving)) {
    for (const int own : tableau_.basic())
      pieces_.push_back({limits_.lower(own), limits_.upper(own)});
    if (!pieces_.empty()) negligible_ = slope_rounding * norm(g_);
  }

  ConstrainedStep solve() {
    hold_binding_constraints();
    const Index rounds = (hessian_.is_dense() ? dense_rounds : implicit_rounds) +
                         (pieces_.empty() ? 0 : rounds_per_variable * length(x_));
    bool settled = false;
    for (Index round = 0; round < rounds; ++round) {
      machine_.poll();
      Vector right(size_);
      const bool entering = set_descent(right, settled);
      if (settled && !entering) break;
      settled = take(face_step(right));
    }
    Indices basic;
    std::copy_if(tableau_.basic().begin(), tableau_.basic().end(), std::back_inserter(basic),
                 [&](int own) { return own < size_; });
    return {{d_.begin(), d_.begin() + size_}, multipliers(), std::move(basic)};
  }

 private:
  struct Piece {
    double lowest, highest, slope = 0;

    double end(double towards) const { return towards > 0 ? highest : lowest; }
  };
  struct Block {
    double t = infinity, rate = 0;
    Index row = -1;
  };

  int variable(Index j) const { return tableau_.nonbasic()[j]; }
  double x(Index j) const { return x_[variable(j)]; }
  bool is_held(Index j) const { return !limits_.is_active(variable(j), x(j)); }

  // Spares the factorisations that would find these exchanges one by one.
  void hold_binding_constraints() {
    for (Index i = 0; i < length(pieces_); ++i) {
      const int own = tableau_.basic()[i];
      if (!limits_.is_on_bound(own, x_[own])) continue;
      Index best = -1;
      double largest = 0, pivot = 0;
      for (Index j = 0; j < size_; ++j) {
        const double size = std::abs(tableau_.multiple(i, j));
        largest = std::max(largest, size);
        if (is_held(j) || size <= pivot) continue;
        best = j;
        pivot = size;
      }
      if (pivot > sound_pivot * largest) exchange(i, best, 1);
    }
  }

  // Sets minus the least slopes. True if a held variable is to enter.
  bool set_descent(Vector& right, bool settled) const {
    Index first = -1;
    for (Index j = 0; j < size_; ++j) {
      right[j] = -limits_.least_slope(variable(j), x(j), g_[j]);
      if (!is_held(j)) continue;
      if (std::abs(right[j]) <= negligible_) right[j] = 0;
      if (right[j] != 0 && (first < 0 || variable(j) < variable(first))) first = j;
    }
    for (Index j = 0; j < size_ && stalls_ > tolerated_stalls; ++j) {
      if (is_held(j) && !(settled && j == first)) right[j] = 0;
    }
    return first >= 0;
  }

  // The Newton step on the active set and on the held variables that want to enter. One that would
  // enter the wrong way stays out.
  Vector face_step(Vector& right) {
    for (int attempt = 0;; ++attempt) {
      Indices places;
      for (int j = 0; j < size_; ++j) {
        if (!is_held(j) || right[j] != 0) places.push_back(j);
      }
      Vector step = hessian_.solve(places, right);
      bool wrong = false;
      for (const int j : places) {
        if (!is_held(j) || step[j] * right[j] > 0) continue;
        step[j] = right[j] = 0;
        wrong = true;
      }
      // What was left out only worked against descent, so the rest still descends.
      if (!wrong || attempt == (hessian_.is_dense() ? 20 : 0)) return step;
    }
  }

  // Where a basic variable first reaches the end of its piece.
  Block first_block(const Vector& step) const {
    Block block;
    for (Index i = 0; i < length(pieces_); ++i) {
      const SizedSum rate = tableau_.change(i, step);
      if (rate.is_at(0)) continue;
      const int own = tableau_.basic()[i];
      const double t = std::max(0.0, (pieces_[i].end(rate.value) - x_[own]) / rate.value);
      if (t < block.t || (t == block.t && block.row >= 0 && own < tableau_.basic()[block.row])) {
        block = {t, rate.value, i};
      }
    }
    return block;
  }

  // Nonbasic variables that would pass a breakpoint stop at it. True if none did in a full step.
  bool take(const Vector& step) {
    const Block block = first_block(step);
    double first = block.t;
    bool moves_held = false;
    for (Index j = 0; j < size_; ++j) {
      first = std::min(first, crossing(j, step));
      moves_held |= step[j] != 0 && is_held(j);
    }
    for (int count = 0; count < 40; ++count) {
      double t = std::pow(0.3, count);
      if (count == 4 || (count > 0 && t < first && t > 0.3 * first)) t = std::min(t / 0.3, first);
      if (try_length(step, t, first)) {
        if (t == 0) ++stalls_;
        if (t > 0 && moves_held) stalls_ = 0;
        if (t == block.t && t == first) leave(block, step);
        return t == 1 && first > 1;
      }
      if (t <= first && hessian_.is_dense()) break;
    }
    return true;
  }

  double crossing(Index j, const Vector& step) const {
    return limits_.longest_step(variable(j), x(j), step[j]);
  }

  // Moves if that lowers the model. Past the `first` breakpoint the path is bent, and may take a
  // basic variable out of its piece.
  bool try_length(const Vector& step, double t, double first) {
    Vector to(size_), moved(size_), change(size_);
    double rise = 0;
    for (Index j = 0; j < size_; ++j) {
      const int own = variable(j);
      if (crossing(j, step) <= t) {
        to[j] = limits_.next_breakpoint(own, x(j), step[j]);
        moved[j] = to[j] - start_[own];
      } else {
        moved[j] = d_[own] + t * step[j];
        to[j] = t * step[j] == 0 ? x(j) : start_[own] + moved[j];
      }
      change[j] = moved[j] - d_[own];
      rise += change[j] * (g_[j] + limits_.derivative(own, x(j), change[j]));
    }
    if (t > first && first_block(change).t < 1) return false;
    const Vector product = hessian_.times(change);
    // A breakpoint that is only rounding away must not end the method.
    const bool is_forced = t == first && !pieces_.empty();
    if (!(rise + dot(change, product) / 2 <= 0 || is_forced)) return false;
    for (Index j = 0; j < size_; ++j) {
      const int own = variable(j);
      x_[own] = std::clamp(to[j], limits_.lower(own), limits_.upper(own));
      d_[own] = moved[j];
    }
    add_scaled(g_, 1, product);
    follow(change);
    return true;
  }

  // Moves the basic variables.
  void follow(const Vector& change) {
    for (Index i = 0; i < length(pieces_); ++i) {
      const SizedSum own = tableau_.change(i, change);
      if (own.is_at(0)) continue;
      const int id = tableau_.basic()[i];
      const double end = pieces_[i].end(own.value);
      d_[id] += own.value;
      x_[id] += own.value;
      const double left = sign_of(own.value) * (end - x_[id]);
      if (left <= slope_rounding * (own.size + std::abs(x_[id]))) put_at(id, end);
    }
  }

  void put_at(int id, double value) {
    x_[id] = value;
    d_[id] = value - start_[id];
  }

  // The blocking variable gives its place to one that was moving it.
  void leave(const Block& block, const Vector& step) {
    put_at(tableau_.basic()[block.row], pieces_[block.row].end(block.rate));
    Index best = -1;
    double pivot = 0;
    for (Index j = 0; j < size_; ++j) {
      const double size =
          std::abs(tableau_.multiple(block.row, j)) * (is_held(j) ? sound_pivot : 1);
      if (step[j] == 0 || size <= pivot) continue;
      best = j;
      pivot = size;
    }
    // One that has just reached a breakpoint keeps the piece that it came through.
    if (best >= 0) exchange(block.row, best, block.t > 0 ? -step[best] : step[best]);
  }

  // Nonbasic variable j takes row i, and the piece on the side of `towards`.
  void exchange(Index i, Index j, double towards) {
    const int own = variable(j);
    const auto end = [&](double side) {
      return is_held(j) && side * towards < 0 ? x(j) : limits_.next_breakpoint(own, x(j), side);
    };
    const Piece entering{end(-1), end(1), limits_.derivative(own, x(j), towards)};
    const double slope = g_[j] + entering.slope;
    const Vector u = tableau_.exchange(i, j);
    g_[j] = slope;
    add_scaled(g_, slope, u);
    g_[j] -= pieces_[i].slope;
    pieces_[i] = entering;
    hessian_.substitute(j, u);
  }

  Vector multipliers() const {
    Vector result(pieces_.size(), 0.0);
    for (Index j = 0; j < size_; ++j) {
      const int own = variable(j);
      if (own >= size_ && x(j) == limits_.bound(own, -g_[j])) result[own - size_] = -g_[j];
    }
    return result;
  }

  const Machine& machine_;
  Quadratic& hessian_;
  Penalty limits_;
  Tableau tableau_;
  Vector start_, x_, d_;  // of all variables; x_ is start_ + d_, but exact on breakpoints
  Vector g_;
  std::vector<Piece> pieces_;  // of the basic variables
  Index size_;
  double negligible_ = 0;
  int stalls_ = 0;
};

}  // namespace

ConstrainedStep solve_by_active_sets(const Objective& objective, const Vector& b,
                                     const Indices& moving, Quadratic& hessian, Vector gradient) {
  ConstrainedStep found = ActiveSets(objective, b, moving, hessian, std::move(gradient)).solve();
  found.basic = pick(moving, found.basic);
  return found;
}

}  // namespace lrisk
