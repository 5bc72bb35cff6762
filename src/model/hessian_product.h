// Products with the Hessian that Curvature describes, without forming it.
#ifndef LRISK_MODEL_HESSIAN_PRODUCT_H
#define LRISK_MODEL_HESSIAN_PRODUCT_H

#include "model/predictions.h"
#include "risk/pooling.h"

namespace lrisk {

// Many products are taken at one point, so the rows that have weight there are packed together.
class HessianProduct {
 public:
  HessianProduct(const Predictions& rows, const Vector& q, const Pools& pools, Indices columns);

  const Indices& columns() const { return columns_; }
  Vector times(const Vector& v);

 private:
  const Predictions& rows_;
  const Pools& pools_;
  std::unique_ptr<Design> packed_;  // null if it would hold most of the rows
  std::unique_ptr<Design> design_;  // the columns in use, of those rows
  Indices columns_, coefficients_;
  Indices places_;  // of each row among those in use
  Vector weights_, y_, slopes_, curvatures_, change_;
};

}  // namespace lrisk

#endif
