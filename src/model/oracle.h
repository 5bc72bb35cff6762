// What first-order solvers ask of an objective, in the coordinates in which they step.
#ifndef LRISK_MODEL_ORACLE_H
#define LRISK_MODEL_ORACLE_H

#include "model/penalty.h"
#include "model/rows.h"
#include "risk/pooling.h"

namespace lrisk {

struct OracleTraits {
  Penalty penalty;
  Risk risk;
  double peak = 1;      // the largest ratio of a unit's weight to its mass
  double rounding = 0;  // the gamma that rounds a kink off by one unit of loss; 0 without kinks
  Index gap_cost = 1;   // in evaluations
};

// Values and gradients leave the penalty out.
class Oracle {
 public:
  virtual ~Oracle() = default;

  virtual const OracleTraits& traits() const = 0;
  virtual Probe evaluate(const Vector& b, Proximal proximal) = 0;

  // The rest is about the last evaluation, which must have been finite. See Rows.
  virtual Exact exact() = 0;
  virtual Vector gradient() = 0;
  virtual void recentre() = 0;
  virtual void hold() = 0;
  // The absolute duality gap. It may be left infinite if it is above `wanted`.
  virtual double gap(Exact exact, double wanted) = 0;
  // What gaps are relative to, once exact() has been called.
  virtual double scale(double objective) const = 0;
};

// The same objective, a few rows at a time. Its checkpoint is the oracle's last evaluation.
class RowOracle {
 public:
  virtual ~RowOracle() = default;

  virtual Index count() const = 0;
  virtual const Masses& masses() const = 0;

  // At the checkpoint: q, the losses, sum_i q_i g_i for any q, and the size of each row's Hessian.
  virtual const Vector& weights() const = 0;
  virtual const Vector& losses() const = 0;
  virtual Vector weighted_gradient(const Vector& q) = 0;
  virtual Vector curvatures() = 0;

  // The losses of a minibatch, and then sum_k factors_k g_k over its rows.
  virtual void batch_losses(const Vector& b, const Indices& rows, Vector& losses) = 0;
  virtual void batch_gradient(const Indices& rows, const Vector& factors, Vector& out) = 0;

  // out -= drift + factor * (g_row(b) - g_row(checkpoint)). False if that overflows.
  virtual bool subtract_change(const Vector& b, int row, double factor, const Vector& drift,
                               Vector& out) = 0;
  // A hint that the row will be needed soon.
  virtual void prefetch(int /*row*/) const {}
};

}  // namespace lrisk

#endif
