#include "solvers/interior/starts.h"

#include "numeric/gram.h"

namespace lrisk {

Vector spread_evenly(const Objective& objective, Vector b) {
  const Penalty& penalty = objective.penalty;
  const Constraints& constraints = penalty.constraints();
  const Indices equalities = objective.machine.which(
      constraints.count(), [&](Index r) { return constraints.is_equality(r); });
  if (equalities.empty()) return b;
  for (Index j = 0; j < length(b); ++j) {
    if (constraints.involves(j)) b[j] = std::clamp(0.0, penalty.lower(j), penalty.upper(j));
  }
  Matrix normals(length(b), length(equalities));
  Vector lacking;
  for (const int r : equalities) {
    std::copy_n(constraints.normal(r), length(b), normals.column(length(lacking)));
    lacking.push_back(constraints.lower()[r] - sized_dot(constraints.normal(r), b).value);
  }
  constexpr double least_pivot = 1e-10;
  const Matrix gram = gram_of(objective.machine, normals);
  const Cholesky factor(objective.machine, gram, scaled(diagonal_of(gram), least_pivot));
  return constraints.add_pulls(b, spread(factor.solve(lacking), equalities, constraints.count()));
}

std::vector<Tail> first_tails(const Objective& objective, const Caps& caps, LinearRows& rows) {
  std::vector<Tail> tails = tails_of(objective.risk.spectrum, caps);
  if (threshold_count(tails) == 0) return tails;
  const Quantiles quantiles(rows);
  for (Tail& tail : tails) {
    const double cut = tail.has_threshold() ? quantiles.with_above(tail.mass()) : 0;
    tail.threshold = std::isfinite(cut) ? cut : 0;
  }
  return tails;
}

Fills first_fills(LinearRows& rows, const std::vector<Tail>& tails, bool warm) {
  Ranking& ranking = rows.ranking();
  const bool centred = warm && !ranking.centre().empty();
  Fills fills;
  for (Index k = 0; k < threshold_count(tails); ++k) {
    Vector& own = fills.emplace_back(ranking.units());
    for (Index u = 0; u < length(own); ++u) {
      const double mass = ranking.masses()[u];
      const double q = centred ? mass * ranking.centre()[u] : mass / ranking.total();
      own[u] = std::min(1.0, tails[k].weight * q / tails[k].bound(mass));
    }
  }
  const LossTraits& traits = rows.loss().traits();
  if (!traits.is_nonsmooth()) return fills;
  Vector& own = fills.emplace_back(rows.predictions().centre());
  for (double& slope : own) slope = ((warm ? slope : 0) - traits.tails.lowest) / traits.kink;
  return fills;
}

}  // namespace lrisk
