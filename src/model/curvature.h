// Second derivatives of a linear model's risk. There are two parts: the losses' own,
// sum_i q_i H_i (x) x_i x_i', and that of the pools, in which q moves with the losses.
#ifndef LRISK_MODEL_CURVATURE_H
#define LRISK_MODEL_CURVATURE_H

#include "model/hessian_product.h"
#include "model/rows.h"
#include "risk/pooling.h"

namespace lrisk {

// X' diag(w) X for weights that change little from one call to the next.
class GramCache {
 public:
  // The stored weights follow the given ones as closely as `slack` asks; see Rows::hessian().
  // A sample has `sampling` times the usual size.
  const Matrix& update(const Predictions& rows, const Vector& weights, const Indices& columns,
                       double slack, double sampling = 1);
  const Vector& weights() const { return weights_; }

 private:
  Indices columns_;
  Index skip_ = 1;
  Vector weights_;
  Matrix gram_;
  double traffic_ = 0;  // the traces of all that was added and taken away, which bound the rounding
};

class Curvature {
 public:
  explicit Curvature(const Predictions& rows) : rows_(rows) {}

  // Those of the last call to own(). For a loss of one predictor it summed over these weights.
  double slack() const { return slack_; }
  const Vector& own_weights() const { return own_.weights(); }
  // To be called when q or the slopes have changed.
  void invalidate() {
    fresh_ = false;
    product_.reset();
  }

  // Rough Hessians then come from samples of this share of the usual size.
  void set_sampling(double share) { sampling_ = share; }

  // To be called when the pools may have changed in kind.
  void forget_estimate() {
    estimates_ = 0;
    estimate_ = {};
  }

  const Matrix& own(const Vector& q, const Indices& columns, double slack);
  // The rows' weights in own(), up to date, for a loss of one predictor.
  const Vector& exact_weights(const Vector& q);
  // sum_i stiffness_i g_i g_i' over the pooled units, less each pool's part along its mean.
  Matrix pooled(const Pools& pools, const Indices& columns) const;
  Matrix pooled(const Pools& all, const Indices& columns, double slack);
  // The sum of own() and pooled() in one pass, for rows that are the units and have one predictor.
  Matrix whole(const Vector& q, const Pools& pools, const Indices& columns);
  Vector times(const Vector& q, const Pools& pools, const Vector& v, const Indices& columns) {
    if (!product_ || product_->columns() != columns) {
      product_ = std::make_unique<HessianProduct>(rows_, q, pools, columns);
    }
    return product_->times(v);
  }
  // Row weights whose Gram matrix is about class k's block.
  Vector block_weights(const Vector& q, const Pools& pools, Index k);

 private:
  const Predictions& rows_;
  GramCache own_;
  bool fresh_ = false;
  double slack_ = 0, sampling_ = 1;
  Indices columns_;
  Matrix coupled_, estimate_;
  int estimates_ = 0;
  Vector scratch_;
  std::unique_ptr<HessianProduct> product_;
};

// X' diag(weights) X over the rows whose weight is above `least`.
Matrix weighted_gram(const Predictions& rows, const Vector& weights, const Indices& columns,
                     double least = 0);
Bordered bordered_gram(const Predictions& rows, const Vector& weights, const Indices& columns);
// sum_i q_i H_i (x) x_i x_i' for a loss with a coupling, where H_i is the Hessian at these slopes.
Matrix coupled_gram(const Predictions& rows, const Vector& q, const Vector& slopes,
                    const Indices& columns);

}  // namespace lrisk

#endif
