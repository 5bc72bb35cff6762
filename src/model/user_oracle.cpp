#include "model/user_oracle.h"

namespace lrisk {

UserOracle::UserOracle(const Machine& machine, UserFunctions functions, Index count, Masses masses,
                       Risk risk, Penalty penalty, double floor, Index gap_cost)
    : functions_(std::move(functions)), ranking_(machine, count, std::move(masses)), floor_(floor) {
  ranking_.set_risk(risk);
  traits_ = {std::move(penalty), std::move(risk), ranking_.peak(), 0, gap_cost};
}

Probe UserOracle::evaluate(const Vector& b, Proximal proximal) {
  if (b != b_) losses_ = functions_.losses(b_ = b, {});
  if (!std::isfinite(dot(losses_, losses_))) return {};
  proximal_ = proximal.weights;
  weighing_ = ranking_.weigh(losses_.data(), proximal_);
  return {weighing_.value(), 0, weighing_.proximal};
}

Exact UserOracle::exact() {
  if (proximal_ == 0) return {weighing_.value(), 0, 0};
  const double risk = ranking_.evaluate(losses_.data()).value;
  const double residual = std::max(0.0, risk - (weighing_.mean - weighing_.smoothing));
  return {risk, residual, residual};
}

double UserOracle::gap(Exact exact, double /*wanted*/) {
  const double size = scale(exact.risk + traits_.penalty.value(b_));
  return exact.rank_gap + functions_.excess(b_, weights(), size);
}

// Losses of both signs may have a risk near zero. Those that a falling spectrum leaves out do not
// count.
double UserOracle::scale(double objective) const {
  double size = 0;
  for (Index i = 0; i < count(); ++i) {
    size += (traits_.peak < 1 ? weights()[i] : masses()[i]) * std::abs(losses_[i]);
  }
  return std::max({std::abs(objective), size, floor_});
}

bool UserOracle::subtract_change(const Vector& b, int row, double factor, const Vector& drift,
                                 Vector& out) {
  add_scaled(out, -1, drift);
  add_scaled(out, -factor, functions_.change(b, row, b_));
  return std::isfinite(dot(out, out));
}

}  // namespace lrisk
