#include "model/feasibility.h"

#include "model/tableau.h"

namespace lrisk {
namespace {

// A coefficient on a breakpoint leaves it only if it is this much more use than any other.
constexpr double breakpoint_preference = 1e3;
// A pass leaves the rounding of its own moves, which the next one mends.
constexpr int most_passes = 5;
constexpr double harmless_drift = limit_resolution / 100;

// The simplex method, for one broken constraint after another. Those that hold keep holding.
class Repair {
 public:
  Repair(const Machine& machine, const Penalty& penalty, const Vector& b)
      : machine_(machine),
        limits_(penalty.breakpoints_of(sequence(length(b)))),
        tableau_(penalty.constraints(), sequence(length(b))),
        x_(variable_values(penalty.constraints(), sequence(length(b)), b)) {
    for (const SizedSum& sum : penalty.constraints().sums(b)) sizes_.push_back(sum.size);
  }

  // As make_feasible().
  Vector run() {
    for (Index i = 0; i < length(sizes_); ++i) {
      // Rules that favour large pivots can cycle, and Bland's cannot.
      for (Index moves = 0; excess(i) != 0; ++moves) {
        machine_.poll();
        const Index j = entering(i, moves > 2 * length(x_));
        if (j < 0) return conflict(i);
        move(i, j);
      }
    }
    return {};
  }

  Vector coefficients() const { return {x_.begin(), x_.end() - length(sizes_)}; }

 private:
  double excess(Index i) const {
    const int own = tableau_.basic()[i];
    const SizedSum sum{x_[own], sizes_[i]};
    const double nearest = std::clamp(sum.value, limits_.lower(own), limits_.upper(own));
    return sum.is_at(nearest) ? 0 : sum.value - nearest;
  }
  // The way that nonbasic variable j must go to mend row i.
  double sense(Index i, Index j) const {
    return -sign_of(excess(i)) * sign_of(tableau_.multiple(i, j));
  }

  Index entering(Index i, bool by_bland) const {
    Index best = -1;
    double best_score = -infinity;
    for (Index j = 0; j < length(tableau_.nonbasic()); ++j) {
      const int own = tableau_.nonbasic()[j];
      if (sense(i, j) == 0 || x_[own] == limits_.bound(own, sense(i, j))) continue;
      const double preference = limits_.is_active(own, x_[own]) ? breakpoint_preference : 1;
      const double score = by_bland ? -own : preference * std::abs(tableau_.multiple(i, j));
      if (score <= best_score) continue;
      best = j;
      best_score = score;
    }
    return best;
  }

  // Moves variable j until row i is mended, or a variable that is within its limits reaches one.
  void move(Index i, Index j) {
    const Indices& basic = tableau_.basic();
    const double way = sense(i, j);
    int stopped = tableau_.nonbasic()[j];
    double end = limits_.bound(stopped, way), distance = way * (end - x_[stopped]);
    Index blocking = -1;
    for (Index row = 0; row < length(basic); ++row) {
      const double rate = way * tableau_.multiple(row, j);
      if (rate == 0 || (row != i && excess(row) != 0)) continue;
      const double limit = limits_.bound(basic[row], row == i ? -rate : rate);
      const double room = std::max(0.0, (limit - x_[basic[row]]) / rate);
      // A sum that would stay on its limit over the whole move does not stop it.
      const double drift = std::abs(rate * excess(i) / tableau_.multiple(i, j));
      if (row != i && basic[row] >= length(tableau_.nonbasic()) &&
          drift < harmless_drift * sizes_[row])
        continue;
      if (room > distance || (room == distance && basic[row] > stopped)) continue;
      stopped = basic[row];
      end = limit;
      distance = room;
      blocking = row;
    }
    x_[tableau_.nonbasic()[j]] += way * distance;
    for (Index row = 0; row < length(basic); ++row) {
      const double change = way * distance * tableau_.multiple(row, j);
      x_[basic[row]] += change;
      sizes_[row] += std::abs(change);
    }
    x_[stopped] = end;
    if (blocking >= 0) tableau_.exchange(blocking, j);
  }

  // Row i is a sum of variables that are all as far as they can go.
  Vector conflict(Index i) const {
    Vector sides(x_.size(), 0.0);
    sides[tableau_.basic()[i]] = sign_of(excess(i));
    for (Index j = 0; j < length(tableau_.nonbasic()); ++j) {
      sides[tableau_.nonbasic()[j]] = sense(i, j);
    }
    return sides;
  }

  const Machine& machine_;
  Penalty limits_;
  Tableau tableau_;
  Vector x_;
  Vector sizes_;  // of all that has been added to each row's variable
};

}  // namespace

Vector make_feasible(const Machine& machine, const Penalty& penalty, Vector& b) {
  for (int pass = 0; pass < most_passes; ++pass) {
    for (Index j = 0; j < length(b); ++j)
      b[j] = std::clamp(b[j], penalty.lower(j), penalty.upper(j));
    if (penalty.constraints().hold_at(b)) break;
    Repair repair(machine, penalty, b);
    Vector conflict = repair.run();
    if (!conflict.empty()) return conflict;
    b = repair.coefficients();
  }
  return {};
}

}  // namespace lrisk
