#include "solvers/exact/interior.h"

#include "solvers/exact/interior_steps.h"

namespace lrisk {
namespace {

// Newton's matrix is dense over at most this many coefficients, besides a factor's levels.
constexpr Index most_dense_columns = 4000;
// The method's measure of its relative error aims below the tolerance, which leaves the certificate
// room. A lasso shows its zeros only at a small error. Rounding stops the method at about the least
// error, and newton() can finish from a useful one.
constexpr double target_share = 0.02, lasso_error = 2e-10, least_error = 1e-13, useful_error = 1e-6;
// It gives up after this many steps that have not halved the error.
constexpr int idle_limit = 20;

Solution certify_iterate(const Objective& objective, LinearRows& rows, const Iterate& iterate) {
  rows.ranking().centre_on(iterate.q);
  rows.predictions().centre_on(iterate.slopes);
  return certify_centres(objective, iterate.b);
}

}  // namespace

bool suits_interior_point(const Objective& objective, LinearRows& rows) {
  const Spectrum& spectrum = objective.risk.spectrum;
  const LossTraits& traits = rows.loss().traits();
  const Predictions& state = rows.predictions();
  const bool has_kinks =
      traits.is_nonsmooth() || spectrum.peak(rows.ranking().lightest()) > 1 + 1e-9;
  return !objective.penalty.is_constrained() && !traits.linear && spectrum.has_steps_only() &&
         has_kinks && objective.risk.smoothing == 0 && state.data().groups.empty() &&
         (rows.shape().size() <= (traits.width == 1 ? most_dense_columns : dense_limit) ||
          state.has_levels());
}

Solution certify_centres(const Objective& objective, const Vector& b) {
  // Proximal terms this wide, beside the objective, leave the dual variables at their centres. The
  // narrow ones then pool only the rows that tie, which loose_directions() needs.
  constexpr double wide = 1e4, narrow = 1e-4;
  Rows& rows = objective.rows;
  const double scale = std::max(std::abs(objective.at(b)), objective.magnitudes.floor);
  const double kink = rows.loss().traits().kink;
  const auto probe = [&](double width) {
    rows.probe(0, {width * scale, kink > 0 ? width * scale / square(kink) : 0});
  };
  probe(wide);
  const Assessment now = assess(objective, b);
  const Certificate certificate = certify(objective, b, now, {rows.gradient(), {}});
  rows.hold();
  probe(narrow * now.scale / scale);
  return {b, now.value, now.exact.risk, now.scale, certificate};
}

std::optional<Solution> interior_point(const Objective& objective, LinearRows& rows, Vector start,
                                       bool warm, Stopping stopping, Trace& trace) {
  Interior method(objective, rows, std::move(start));
  if (!method.begin(warm)) return {};
  if (trace.objective.empty()) trace.record(rows.passes(), method.value());
  const double greatest = objective.penalty.has_kinks() ? lasso_error : infinity;
  double target = std::clamp(target_share * stopping.tol, least_error, greatest);
  Iterate best;
  double halved = infinity;
  for (int idle = 0; idle < idle_limit && trace.iterations() < stopping.max_iter; ++idle) {
    if (!method.step()) break;
    trace.record(rows.passes(), method.value());
    if (method.error() >= best.error) continue;
    best = method.iterate();
    if (best.error < halved / 2) {
      halved = best.error;
      idle = 0;
    }
    if (best.error > target) continue;
    Solution solution = certify_iterate(objective, rows, best);
    if (solution.certificate.gap <= stopping.tol || best.error <= least_error) return solution;
    target = best.error / 2;
    method.evaluate();
  }
  const bool is_last = trace.iterations() >= stopping.max_iter && best.error < infinity;
  if (best.error > useful_error && !is_last) return {};
  Solution solution = certify_iterate(objective, rows, best);
  trace.objective.back() = solution.objective;
  return solution;
}

}  // namespace lrisk
