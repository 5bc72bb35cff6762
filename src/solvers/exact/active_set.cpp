#include "solvers/exact/active_set.h"

#include "model/tableau.h"
#include "numeric/gram.h"

namespace lrisk {
namespace {

// Each linear constraint may need a few rounds of its own, for exchanges.
constexpr Index dense_rounds = 40, implicit_rounds = 3, rounds_per_constraint = 10;
// A bent path is tried at so many lengths before the step stops at its first breakpoint. Bounds are
// met in greater numbers than zeros, and repay more.
constexpr int lasso_tries = 4, bounded_tries = 10;
// Times that the bend's effect on the basic variables is shared out.
constexpr int most_sharings = 4;
constexpr double least_gain = 1e-3;  // as a share of what the straight path promises
// After this many rounds that went nowhere, variables enter one at a time, by Bland's rule.
// That may take so many more rounds for each variable.
constexpr int tolerated_stalls = 30, stalled_rounds = 10;
// A slope below this share of the gradient is the rounding of exchanges.
constexpr double slope_rounding = 1e-14;
// An active variable becomes basic only with a pivot of this share of its row's largest.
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
                         rounds_per_constraint * length(pieces_);
    bool settled = false;
    for (Index round = 0; round < rounds + (stalls_ > 0 ? stalled_rounds * length(x_) : 0);
         ++round) {
      machine_.poll();
      Vector right(size_);
      const bool entering = set_descent(right, settled);
      if (settled && !entering) break;
      const Vector step = face_step(right);
      settled = take(step, dot(step, right));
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
  // The model falls along the step at the rate `descent`.
  bool take(const Vector& step, double descent) {
    const Block block = first_block(step);
    double first = block.t;
    bool moves_held = false;
    for (Index j = 0; j < size_; ++j) {
      first = std::min(first, crossing(j, step));
      moves_held |= step[j] != 0 && is_held(j);
    }
    for (int count = 0; count < 40; ++count) {
      double t = std::pow(0.3, count);
      if (count == (limits_.has_bounds() ? bounded_tries : lasso_tries) ||
          (count > 0 && t < first && t > 0.3 * first))
        t = std::min(t / 0.3, first);
      // A breakpoint that is only rounding away must not end the method, and a bend that leaves
      // little of the step must not stand in for an exchange.
      const double needed = pieces_.empty() ? 0 : t == first ? -infinity : least_gain * t * descent;
      if (try_length(t > first ? bent(step, t) : step, t, t > first, needed)) {
        if (t == 0 && !pieces_.empty()) ++stalls_;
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

  // A step that, once stopped at its breakpoints, leaves the basic variables in their pieces. What
  // the stopped variables would have done to those is shared among the others, by least squares.
  Vector bent(const Vector& straight, double t) const {
    Vector step = straight;
    Indices rows;
    for (int count = 0; count < most_sharings && !pieces_.empty(); ++count) {
      Vector change(size_), is_free(size_);
      for (Index j = 0; j < size_; ++j) {
        change[j] = step[j] * std::min(t, crossing(j, step));
        is_free[j] = straight[j] != 0 && crossing(j, step) > t ? 1 : 0;
      }
      bool strays = false;
      for (int i = 0; i < length(pieces_); ++i) {
        if (excess(i, change, 1) == 0) continue;
        strays = true;
        if (std::find(rows.begin(), rows.end(), i) == rows.end()) rows.push_back(i);
      }
      if (!strays) break;
      Matrix multiples(size_, length(rows));
      Vector wanted(rows.size());
      for (Index k = 0; k < length(rows); ++k) {
        for (Index j = 0; j < size_; ++j)
          multiples(j, k) = is_free[j] * tableau_.multiple(rows[k], j);
        wanted[k] = -excess(rows[k], change, 0.5) / t;
      }
      const Matrix gram = gram_of(machine_, multiples);
      const Vector shares =
          Cholesky(machine_, gram, scaled(diagonal_of(gram), sound_pivot)).solve(wanted);
      for (Index k = 0; k < length(rows); ++k) {
        for (Index j = 0; j < size_; ++j) step[j] += shares[k] * multiples(j, k);
      }
      // A held variable goes only the way that it chose.
      for (Index j = 0; j < size_; ++j)
        step[j] = is_held(j) && step[j] * straight[j] <= 0 ? 0 : step[j];
    }
    return step;
  }

  // How far a `change` would take basic variable i beyond this share of the room in its piece.
  double excess(Index i, const Vector& change, double share) const {
    const SizedSum own = tableau_.change(i, change);
    const double here = x_[tableau_.basic()[i]];
    const double allowed = std::clamp(own.value, share * (pieces_[i].lowest - here),
                                      share * (pieces_[i].highest - here));
    return own.is_at(allowed) ? 0 : own.value - allowed;
  }

  // Moves if that lowers the model by what is `needed`, and keeps the basic variables in their
  // pieces.
  bool try_length(const Vector& step, double t, bool is_bent, double needed) {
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
    if (is_bent && first_block(change).t < 1) return false;
    const Vector product = hessian_.times(change);
    if (!(rise + dot(change, product) / 2 <= -needed)) return false;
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
    // An active one can go either way. Failing that, the one that pushed hardest is likely to move.
    Index active = -1, pushing = -1;
    double pivot = 0, largest = 0, push = 0;
    for (Index j = 0; j < size_; ++j) {
      const double multiple = step[j] == 0 ? 0 : tableau_.multiple(block.row, j);
      largest = std::max(largest, std::abs(multiple));
      if (!is_held(j) && std::abs(multiple) > pivot) {
        active = j;
        pivot = std::abs(multiple);
      }
      if (multiple * step[j] / block.rate > push) {
        pushing = j;
        push = multiple * step[j] / block.rate;
      }
    }
    const Index best = pivot > sound_pivot * largest ? active : pushing;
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
