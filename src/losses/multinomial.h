#ifndef LRISK_LOSSES_MULTINOMIAL_H
#define LRISK_LOSSES_MULTINOMIAL_H

#include "losses/exponential.h"
#include "losses/loss.h"

namespace lrisk {

// The slopes are the class probabilities p, less 1 in the row's own class. Loops run down the
// columns, a strip at a time.
class MultinomialLoss final : public Loss, public Coupling {
 public:
  explicit MultinomialLoss(LossParameters given) : Loss(own_traits(given.width)) {}

  const Coupling* coupling() const override { return this; }
  Index reference(double y) const override { return static_cast<Index>(y); }
  void to_factor(double y, double* slopes, Index stride) const override {
    slopes[reference(y) * stride] += 1;
  }

  void evaluate(Strip rows, Point eta, double* values, double* slopes) const override {
    const Index first = rows.begin;
    Vector top(rows.end - first, -infinity), others(rows.end - first, 0.0), total(top.size());
    each(rows, [&](Index i, Index at) { top[i] = std::max(top[i], slopes[at] = eta[at]); });
    for (Index i = first; i < rows.end; ++i) {
      values[i] = top[i - first] - slopes[own(rows, i)];
      slopes[own(rows, i)] = -infinity;
    }
    each(rows, [&](Index i, Index at) { others[i] += slopes[at] = std::exp(slopes[at] - top[i]); });
    for (Index i = first; i < rows.end; ++i) {
      const double rest = others[i - first], right = std::exp(-values[i]);
      total[i - first] = 1 / (right + rest);
      values[i] += values[i] == 0 ? std::log1p(rest) : std::log(right + rest);
      slopes[own(rows, i)] = -rest;
    }
    each(rows, [&](Index i, Index at) { slopes[at] *= total[i]; });
  }

  double evaluate_row(double y, double* eta) const override {
    const Index width = traits().width;
    const double top = *std::max_element(eta, eta + width), margin = top - eta[reference(y)];
    double total = 0;
    for (Index k = 0; k < width; ++k) total += eta[k] = std::exp(eta[k] - top);
    for (Index k = 0; k < width; ++k) eta[k] /= total;
    eta[reference(y)] -= 1;
    return margin + std::log(total);
  }

  void curvature(Strip rows, const double* /*eta*/, const double* slopes,
                 double* out) const override {
    each(rows,
         [&](Index, Index at) { out[at] = std::abs(slopes[at]) * (1 - std::abs(slopes[at])); });
  }

  // p_k (c_k - p'c), where p'c = c_y + slopes'c.
  void curve(Strip rows, const double* slopes, double* change) const override {
    Vector base(rows.end - rows.begin), mean(base.size(), 0.0);
    for (Index i = rows.begin; i < rows.end; ++i) base[i - rows.begin] = change[own(rows, i)];
    each(rows, [&](Index i, Index at) { mean[i] += slopes[at] * (change[at] -= base[i]); });
    each(rows, [&](Index i, Index at) { change[at] = slopes[at] * (change[at] - mean[i]); });
    for (Index i = rows.begin; i < rows.end; ++i) change[own(rows, i)] -= mean[i - rows.begin];
  }

  // The own class's slope is kept from being positive by the others.
  Range slope_range(double y, Index k) const override {
    return {k == reference(y) ? -1.0 : 0.0, infinity};
  }

  double fenchel_gap(Strip rows, const double* q, const double* eta, const double* u,
                     double scale) const override {
    const Index width = traits().width;
    Vector predictors(width), slopes(width);
    double sum = 0, value = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (q[i] == 0) continue;
      for (Index k = 0; k < width; ++k) predictors[k] = eta[i + k * rows.stride];
      evaluate({0, 1, 1, rows.y + i}, {predictors.data()}, &value, slopes.data());
      const auto y = static_cast<Index>(rows.y[i]);
      for (Index k = 0; k < width; ++k) {
        sum += q[i] * relative_entropy(slopes[k] + (k == y ? 1 : 0),
                                       predictors[k] - predictors[y] - value,
                                       scale * u[i + k * rows.stride] - slopes[k]);
      }
    }
    return sum;
  }

 private:
  static LossTraits own_traits(Index classes) {
    LossTraits traits;
    traits.width = classes;
    return traits;
  }

  static Index own(Strip rows, Index i) { return i + static_cast<Index>(rows.y[i]) * rows.stride; }

  // Calls body(place in the strip, place in the array).
  template <class Body>
  void each(Strip rows, Body&& body) const {
    for (Index k = 0; k < traits().width; ++k) {
      for (Index i = rows.begin; i < rows.end; ++i) body(i - rows.begin, i + k * rows.stride);
    }
  }
};

inline const bool has_multinomial = register_loss<MultinomialLoss>("multinomial");

}  // namespace lrisk

#endif
