#include "model/dual_slopes.h"

namespace lrisk {
namespace {

// Newton's step takes the slope of a separated row to 0, give or take a little. So one that keeps
// less than this share is dropped, which costs about as much and spares a further round.
constexpr double vanishing_share = 1e-3;
// A slope beyond its range is mended by shrinking all slopes, at a cost in proportion to the
// excess. A row with under this share of the mean weight matters too little to impose that on the
// others.
constexpr double light_row = 1e-2, harmless_excess = 1e-10;

}  // namespace

double DualSlopes::begin(const Vector& q) {
  q_ = &q;
  moved_ = false;
  undropped_.clear();
  const Index n = rows_.rows();
  return rows_.machine().sum_rows<1>(n, rows_.width(), [&](Index begin, Index end) {
    double sum = 0;
    for (Index first = 0; first < length(u()); first += n) {
      const double* slopes = u().data() + first;
      for (Index i = begin; i < end; ++i) sum += q[i] * std::abs(slopes[i]);
    }
    return std::array<double, 1>{sum};
  })[0];
}

const Vector& DualSlopes::source() const {
  if (!undropped_.empty()) return undropped_;
  if (rows_.loss().coupling() != nullptr) return rows_.slopes();
  return rows_.loss().traits().has_linear_tails() ? plain_.weights() : curvature_.own_weights();
}

Bordered DualSlopes::gram(const Indices& columns, double slack) {
  // A loss with linear tails may have no curvature at all, so there C_i is 1.
  const bool plain = rows_.loss().traits().has_linear_tails();
  if (undropped_.empty() && rows_.has_levels()) {
    undropped_ = plain ? *q_ : curvature_.exact_weights(*q_);
  }
  if (undropped_.empty()) {
    return Bordered(plain ? plain_.update(rows_, *q_, columns, slack, sampling_)
                          : curvature_.own(*q_, columns, slack));
  }
  if (rows_.loss().coupling() == nullptr) return bordered_gram(rows_, undropped_, columns);
  return Bordered(coupled_gram(rows_, *q_, undropped_, columns));
}

DualStep DualSlopes::step(const Vector& d) {
  rows_.set_direction(d);
  Vector& change = rows_.along();
  const Vector &q = *q_, &from = u(), &curved = source();
  const Index n = rows_.rows();
  u_.resize(change.size());
  rows_.machine().for_rows(n, rows_.width(), [&](Index begin, Index end) {
    if (const Coupling* coupling = rows_.loss().coupling()) {
      coupling->curve(rows_.strip(begin, end), curved.data(), change.data());
    } else {
      for (Index i = begin; i < end; ++i) change[i] *= curved[i] / std::max(q[i], 1e-300);
    }
    for (Index first = 0; first < length(u_); first += n) {
      for (Index at = first + begin; at < first + end; ++at) u_[at] = from[at] + change[at];
    }
  });
  moved_ = true;
  DualStep result = inspect();
  if (result.dropped > 0) {
    drop();
    const DualStep left = inspect();
    result.scale = left.scale;
    result.size = left.size;
  }
  return result;
}

Range DualSlopes::range_of(Index row, Index k) const {
  const Vector& y = rows_.data().y;
  return y.empty() ? rows_.loss().traits().tails : rows_.loss().slope_range(y[row], k);
}

bool DualSlopes::must_drop(Index row, Index at, Range range) const {
  const double side = range.side(), q = (*q_)[row];
  if (q == 0) return false;
  if (side == 0) {
    // A reference class's slope is set by the others.
    if (rows_.loss().coupling() != nullptr) return false;
    const double slope = u_[at] / (1 + harmless_excess);
    return (slope < range.lowest || slope > range.highest) && q * rows_.rows() < light_row;
  }
  const bool dropped = u_[at] == 0 && source()[at] == 0;
  return side * u_[at] < side * vanishing_share * rows_.slopes()[at] && !dropped;
}

DualStep DualSlopes::inspect(Index begin, Index end) const {
  const Vector& q = *q_;
  DualStep result;
  for (Index k = 0; k < rows_.width(); ++k) {
    for (Index i = begin, at = begin + k * rows_.rows(); i < end; ++i, ++at) {
      const Range range = range_of(i, k);
      const double slope = u_[at];
      result.size += q[i] * std::abs(slope);
      if (must_drop(i, at, range)) {
        ++result.dropped;
      } else if ((slope < range.lowest || slope > range.highest) && q[i] > 0) {
        result.scale = std::min(result.scale, (slope < 0 ? range.lowest : range.highest) / slope);
      }
    }
  }
  return result;
}

DualStep DualSlopes::inspect() const {
  const auto parts = rows_.machine().map_rows(
      rows_.rows(), rows_.width(), [&](Index begin, Index end) { return inspect(begin, end); });
  DualStep whole;
  for (const DualStep& part : parts) whole.add(part);
  return whole;
}

void DualSlopes::drop() {
  if (undropped_.empty()) undropped_ = source();
  const Index n = rows_.rows();
  const Loss& loss = rows_.loss();
  rows_.machine().for_rows(n, rows_.width(), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      for (Index k = 0, at = i; k < rows_.width(); ++k, at += n) {
        const Range range = range_of(i, k);
        if (!must_drop(i, at, range)) continue;
        u_[at] = range.side() == 0 ? std::clamp(u_[at], range.lowest, range.highest) : 0;
        undropped_[at] = 0;
      }
      if (loss.coupling() == nullptr) continue;
      const double y = rows_.data().y[i];
      complete_slopes(loss, y, &u_[i], n);
      complete_slopes(loss, y, &undropped_[i], n);
    }
  });
}

Vector DualSlopes::gradient() const {
  return rows_.design().correlate(q_->data(), u().data(), rows_.width());
}

// Only extreme predictors need this, so it takes the slow way that serves every design.
Vector DualSlopes::magnitudes(const Indices& columns) const {
  constexpr Index batch = 128;
  const Index n = rows_.rows(), d = length(columns);
  Terms terms{rows_.machine().which(n, [&](Index i) { return (*q_)[i] > 0; }), {}, 1, {}};
  terms.factors = pick(*q_, terms.rows);
  Vector sums(d * rows_.width(), 0.0), packed(batch * d);
  for (Index first = 0; first < terms.count(); first += batch) {
    const Index count = std::min(batch, terms.count() - first);
    rows_.design().pack(terms, columns, first, count, packed.data(), batch);
    for (Index j = 0; j < length(sums); ++j) {
      const double *x = &packed[j % d * batch], *slopes = &u()[j / d * n];
      for (Index i = 0; i < count; ++i) sums[j] += std::abs(x[i] * slopes[terms.rows[first + i]]);
    }
    rows_.machine().poll();
  }
  return sums;
}

}  // namespace lrisk
