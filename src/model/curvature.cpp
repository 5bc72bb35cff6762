#include "model/curvature.h"

namespace lrisk {
namespace {

template <class Weight>
Terms weighted_terms(const Predictions& rows, Indices listed, Weight&& weight) {
  Terms terms;
  terms.rows = std::move(listed);
  terms.factors.resize(terms.rows.size());
  rows.machine().for_rows(terms.count(), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) terms.factors[i] = std::sqrt(weight(terms.rows[i]));
  });
  return terms;
}

Terms terms_above(const Predictions& rows, const Vector& weights, double least) {
  Indices listed = rows.machine().which(rows.rows(), [&](Index i) { return weights[i] > least; });
  return weighted_terms(rows, std::move(listed), [&](int i) { return weights[i]; });
}

// Every step-th unit of a large pool, and every step-th small pool, with the stiffness of them all.
Pools thinned(const Pools& pools, Index step) {
  Pools result;
  for (Index pool = 0, first = 0; pool < length(pools.ends); first = pools.ends[pool++]) {
    const bool large = pools.ends[pool] - first >= 16 * step;
    if (!large && pool % step != 0) continue;
    for (Index place = first; place < pools.ends[pool]; place += large ? step : 1) {
      result.units.push_back(pools.units[place]);
      result.stiffness.push_back(step * pools.stiffness[place]);
    }
    result.ends.push_back(static_cast<int>(result.units.size()));
  }
  return result;
}

// The pooled units' gradients and each pool's mean gradient, times the roots of their stiffness.
std::pair<Terms, Terms> pool_terms(const Predictions& rows, const Pools& pools) {
  const Groups& groups = rows.data().groups;
  Terms units{{}, {}, rows.width(), {}}, means = units;
  Vector own_factors, mean_factors;
  for (Index pool = 0, place = 0; pool < length(pools.ends); ++pool) {
    const auto stiffness = pools.stiffness.begin();
    const double root =
        std::sqrt(std::accumulate(stiffness + place, stiffness + pools.ends[pool], 0.0));
    for (; place < pools.ends[pool]; ++place) {
      groups.each_row(pools.units[place], [&](int row, double share) {
        units.rows.push_back(row);
        own_factors.push_back(share * std::sqrt(stiffness[place]));
        mean_factors.push_back(share * stiffness[place] / root);
      });
      if (!groups.empty()) units.ends.push_back(static_cast<int>(units.rows.size()));
    }
    means.ends.push_back(static_cast<int>(units.rows.size()));
  }
  means.rows = units.rows;
  for (Index k = 0; k < units.width; ++k) {
    for (Index i = 0; i < length(units.rows); ++i) {
      const double slope = rows.slopes()[units.rows[i] + k * rows.rows()];
      units.factors.push_back(own_factors[i] * slope);
      means.factors.push_back(mean_factors[i] * slope);
    }
  }
  return {std::move(units), std::move(means)};
}

}  // namespace

Matrix weighted_gram(const Predictions& rows, const Vector& weights, const Indices& columns,
                     double least) {
  return rows.design().gram(terms_above(rows, weights, least), columns);
}

Bordered bordered_gram(const Predictions& rows, const Vector& weights, const Indices& columns) {
  return rows.design().bordered_gram(terms_above(rows, weights, 0), columns);
}

const Matrix& GramCache::update(const Predictions& rows, const Vector& weights,
                                const Indices& columns, double slack, double sampling) {
  const Index n = rows.rows();
  // Only a rough Hessian needs to know the typical weight.
  const Indices probes = spaced_sample(n, slack < rough_slack ? 0 : 512);
  double typical = 0, filled = 0;
  for (const int i : probes) {
    typical += weights[i] / length(probes);
    filled += weights[i] > 0 ? 1.0 / length(probes) : 0;
  }
  // One run of 64 rows in every `skip` stands for them all.
  const double spare = slack < rough_slack ? 0 : filled * n / (2000 * sampling * length(columns));
  if (skip_ > std::max(1.0, 2 * spare) || weights_.empty()) {
    skip_ = spare < 2 ? 1 : Index{1} << std::min(5, std::ilogb(spare));
    weights_.clear();
  }
  const auto wanted = [&](Index i) {
    return ((i >> 6) & (skip_ - 1)) == 0 ? skip_ * weights[i] : 0;
  };

  if (columns == columns_ && !weights_.empty()) {
    // A light row may be far too light, but not far too heavy: the certificate pays for that.
    const double least = slack < rough_slack ? 0 : skip_ * typical;
    const Indices changed = rows.machine().which(n, [&](Index i) {
      const double weight = wanted(i), stored = weights_[i];
      return weight != stored && (std::abs(weight - stored) > slack * std::max(weight, least) ||
                                  stored > 8 * weight || stored == 0);
    });
    if (changed.empty()) return gram_;
    if (4 * skip_ * length(changed) < n) {
      for (const double sign : {1.0, -1.0}) {
        const auto change = [&](int i) { return sign * (wanted(i) - weights_[i]); };
        Indices listed;
        std::copy_if(changed.begin(), changed.end(), std::back_inserter(listed),
                     [&](int i) { return change(i) > 0; });
        const Matrix part =
            rows.design().gram(weighted_terms(rows, std::move(listed), change), columns);
        add_scaled(gram_.values, sign, part.values);
        traffic_ += trace(part);
      }
      for (const int i : changed) weights_[i] = wanted(i);
      if (traffic_ < 20 * trace(gram_)) return gram_;
    }
  }
  columns_ = columns;
  weights_.resize(n);
  rows.machine().for_rows(n, 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) weights_[i] = wanted(i);
  });
  gram_ = weighted_gram(rows, weights_, columns);
  traffic_ = trace(gram_);
  return gram_;
}

const Matrix& Curvature::own(const Vector& q, const Indices& columns, double slack) {
  slack_ = slack;
  if (rows_.loss().coupling() != nullptr) {
    if (!fresh_ || columns != columns_) coupled_ = coupled_gram(rows_, q, rows_.slopes(), columns);
    fresh_ = true;
    columns_ = columns;
    return coupled_;
  }
  return own_.update(rows_, exact_weights(q), columns, slack, sampling_);
}

const Vector& Curvature::exact_weights(const Vector& q) {
  if (rows_.loss().traits().quadratic) return q;
  rows_.curvatures(scratch_);
  rows_.machine().for_rows(rows_.rows(), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) scratch_[i] *= q[i];
  });
  return scratch_;
}

// The rows of H = diag(c) - cc' sum to zero, which gives the diagonal blocks from the others
// without cancellation.
Matrix coupled_gram(const Predictions& rows, const Vector& q, const Vector& slopes,
                    const Indices& columns) {
  const Index n = rows.rows(), width = rows.width(), d = length(columns);
  const Coupling& coupling = *rows.loss().coupling();
  Terms terms{rows.machine().which(n, [&](Index i) { return q[i] > 0; }), {}, width, {}};
  const Index count = terms.count();
  terms.factors.resize(count * width);
  for (Index at = 0; at < count; ++at) {
    const Index i = terms.rows[at];
    double* factors = &terms.factors[at];
    for (Index k = 0; k < width; ++k) factors[k * count] = slopes[i + k * n];
    coupling.to_factor(rows.data().y[i], factors, count);
    const double root = std::sqrt(q[i]);
    for (Index k = 0; k < width; ++k) factors[k * count] *= root;
  }
  Matrix result = rows.design().gram(terms, columns);
  for (Index j = 0; j < result.columns; ++j) {
    double* diagonal = result.column(j) + j - j % d;
    std::fill_n(diagonal, d, 0.0);
    for (double* block = result.column(j); block < result.column(j) + result.rows; block += d) {
      for (Index i = 0; i < d && block != diagonal; ++i) diagonal[i] -= block[i] = -block[i];
    }
  }
  return result;
}

// Large pools show the curvature of the population, which hardly changes. A rough Hessian takes it
// from a sample of them, twice, and then keeps the mean.
Matrix Curvature::pooled(const Pools& all, const Indices& columns, double slack) {
  const double size = length(columns) * rows_.width();
  const double affordable =
      std::max(40 * size, std::min(600 * sampling_ * size, rows_.rows() / 10.0));
  const double excess = length(all.units) / std::max(affordable, 2000.0);
  if (slack < rough_slack || excess < 0.4 || length(columns) < rows_.design().columns())
    return pooled(all, columns);
  if (estimates_ == 2) return estimate_;
  Matrix estimate = pooled(thinned(all, std::max<Index>(1, std::llround(excess))), columns);
  for (Index i = 0; i < length(estimate_.values); ++i)
    estimate.values[i] = (estimate.values[i] + estimate_.values[i]) / 2;
  ++estimates_;
  return estimate_ = estimate;
}

Matrix Curvature::pooled(const Pools& pools, const Indices& columns) const {
  auto [units, means] = pool_terms(rows_, pools);
  // Both sums read the same scattered rows, so a few are gathered once.
  std::unique_ptr<Design> gathered;
  if (length(columns) == rows_.design().columns() && 8 * length(units.rows) < rows_.rows() &&
      rows_.rows() * length(columns) > 1000000) {
    gathered = rows_.design().select(units.rows);
    units.rows = means.rows = sequence(length(units.rows));
  }
  const Design& design = gathered ? *gathered : rows_.design();
  Matrix result = design.gram(units, columns);
  add_scaled(result.values, -1, design.gram(means, columns).values);
  return result;
}

Matrix Curvature::whole(const Vector& q, const Pools& pools, const Indices& columns) {
  const Terms means = pool_terms(rows_, pools).second;
  Matrix result = weighted_gram(rows_, block_weights(q, pools, 0), columns);
  add_scaled(result.values, -1, rows_.design().gram(means, columns).values);
  return result;
}

Vector Curvature::block_weights(const Vector& q, const Pools& pools, Index k) {
  const Index n = rows_.rows();
  // Blocks are asked for in order.
  if (k == 0) rows_.curvatures(scratch_);
  const double* diagonal = scratch_.data() + k * n;
  Vector weights(n);
  for (Index i = 0; i < n; ++i) weights[i] = q[i] * diagonal[i];
  for (Index place = 0; place < length(pools.units); ++place) {
    rows_.data().groups.each_row(pools.units[place], [&](int row, double share) {
      weights[row] += pools.stiffness[place] * square(share * rows_.slopes()[row + k * n]);
    });
  }
  return weights;
}

}  // namespace lrisk
