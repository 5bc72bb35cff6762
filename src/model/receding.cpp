#include "model/receding.h"

namespace lrisk {

void Receding::mark(const Vector& q, double limit) {
  const Index n = rows_.rows();
  sides_.resize(rows_.slopes().size());
  for (Index at = 0; at < length(sides_); ++at) {
    const double side = rows_.loss().slope_range(rows_.data().y[at % n], at / n).side();
    sides_[at] = q[at % n] * std::abs(rows_.slopes()[at]) <= limit ? side : 0;
  }
}

// It is the Hessian at slopes that give equal curvature to the predictors at rest, and none to the
// others.
Matrix Receding::resting_gram(const Indices& columns) const {
  const Index n = rows_.rows();
  Vector resting(sides_.size());
  for (Index at = 0; at < length(sides_); ++at) {
    resting[at] = sides_[at] == 0 ? 1.0 / rows_.width() : 0;
  }
  if (rows_.loss().coupling() == nullptr) return weighted_gram(rows_, resting, columns);
  for (Index i = 0; i < n; ++i) complete_slopes(rows_.loss(), rows_.data().y[i], &resting[i], n);
  return coupled_gram(rows_, Vector(n, 1.0), resting, columns);
}

Recession Receding::test(const Vector& d, double tolerance) {
  rows_.set_direction(d);
  const Vector& along = rows_.along();
  const Coupling* coupling = rows_.loss().coupling();
  const Index n = rows_.rows();
  Recession result;
  for (Index at = 0; at < length(sides_); ++at) {
    const Index i = at % n;
    double move = along[at];
    if (coupling != nullptr) move -= along[i + coupling->reference(rows_.data().y[i]) * n];
    if (sides_[at] == 0) {
      result.strayed += std::abs(move) > tolerance ? 1 : 0;
    } else if (sides_[at] * move < -tolerance) {
      ++result.receding;
    } else {
      sides_[at] = 0;
      ++result.stopped;
    }
  }
  return result;
}

}  // namespace lrisk
