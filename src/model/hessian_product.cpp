#include "model/hessian_product.h"

#include "model/rows.h"

namespace lrisk {

HessianProduct::HessianProduct(const Predictions& rows, const Vector& q, const Pools& pools,
                               Indices columns)
    : rows_(rows),
      pools_(pools),
      columns_(std::move(columns)),
      coefficients_(Shape{0, 0, rows.design().columns(), rows.width()}.coefficients_of(columns_)),
      places_(rows.rows()),
      weights_(q) {
  const Index n = rows.rows();
  // A pooled row counts even if its weight is zero.
  for (const int unit : pools.units) {
    rows.data().groups.each_row(unit, [&](int i, double) { weights_[i] = std::max(q[i], 1e-100); });
  }
  Indices used = rows.machine().which(n, [&](Index i) { return weights_[i] > 0; });
  if (!used.empty() && length(used) < 0.7 * n) {
    packed_ = rows.design().select(used);
  } else {
    used = sequence(n);
  }
  design_ = (packed_ ? *packed_ : rows.design()).narrow(columns_);
  for (int place = 0; place < length(used); ++place) places_[used[place]] = place;
  weights_ = pick(weights_, used);
  if (rows.loss().coupling() != nullptr) {
    y_ = pick(rows.data().y, used);
  } else {
    rows.curvatures(curvatures_);
    curvatures_ = pick(curvatures_, used);
  }
  slopes_.reserve(used.size() * rows.width());
  for (Index k = 0; k < rows.width(); ++k) {
    for (const int i : used) slopes_.push_back(rows.slopes()[i + k * n]);
  }
  change_.resize(slopes_.size());
}

Vector HessianProduct::times(const Vector& v) {
  const Design& design = *design_;
  const Index n = design.rows(), width = rows_.width();
  const Groups& groups = rows_.data().groups;
  design.multiply(pick(v, coefficients_), width, change_.data());

  // The change in each pooled row's q, relative to the weight that correlate() gives the row.
  Vector shifts(n, 0.0), rises(pools_.units.size(), 0.0);
  for (Index pool = 0, first = 0; pool < length(pools_.ends); first = pools_.ends[pool++]) {
    double mean = 0, total = 0;
    for (Index k = first; k < pools_.ends[pool]; ++k) {
      groups.each_row(pools_.units[k], [&](int row, double share) {
        for (Index at = places_[row]; at < n * width; at += n)
          rises[k] += share * slopes_[at] * change_[at];
      });
      mean += pools_.stiffness[k] * rises[k];
      total += pools_.stiffness[k];
    }
    for (Index k = first; k < pools_.ends[pool]; ++k) {
      groups.each_row(pools_.units[k], [&](int row, double share) {
        const Index i = places_[row];
        shifts[i] = share * pools_.stiffness[k] * (rises[k] - mean / total) / weights_[i];
      });
    }
  }
  rows_.machine().for_rows(n, width, [&](Index begin, Index end) {
    if (const Coupling* coupling = rows_.loss().coupling()) {
      coupling->curve({begin, end, n, y_.data()}, slopes_.data(), change_.data());
    } else {
      for (Index i = begin; i < end; ++i) change_[i] *= curvatures_[i];
    }
    for (Index first = 0; first < n * width && !pools_.ends.empty(); first += n) {
      for (Index i = begin; i < end; ++i) change_[first + i] += shifts[i] * slopes_[first + i];
    }
  });
  return spread(design.correlate(weights_.data(), change_.data(), width), coefficients_, length(v));
}

}  // namespace lrisk
