// The slopes u of a dual point, which steps make feasible. They start as the losses' own, and a
// step d adds C_i x_i'd to them, where C_i is like the loss's curvature. Where the conjugate's
// domain ends at 0, a slope that a step takes there is dropped: it stays 0, and has no C_i. So is
// a light row's slope that leaves the domain at another end, where it stays.
#ifndef LRISK_MODEL_DUAL_SLOPES_H
#define LRISK_MODEL_DUAL_SLOPES_H

#include "model/curvature.h"

namespace lrisk {

class DualSlopes {
 public:
  DualSlopes(Predictions& rows, Curvature& curvature) : rows_(rows), curvature_(curvature) {}

  // As in Rows. The weights `q` must stay as they are until the next begin().
  double begin(const Vector& q);
  // sum_i q_i C_i x_i x_i'. It must come before the first step.
  Bordered gram(const Indices& columns, double slack);
  // As in GramCache::update(), for a loss with linear tails.
  void set_sampling(double sampling) { sampling_ = sampling; }
  DualStep step(const Vector& d);
  Vector gradient() const;
  Vector magnitudes(const Indices& columns) const;
  double gap(double scale, double cap) const { return rows_.fenchel_gap(*q_, u(), scale, cap); }
  const Vector& u() const { return moved_ ? u_ : rows_.slopes(); }

 private:
  // What the C_i come from: q_i C_i for a loss of one predictor, and otherwise the slopes.
  const Vector& source() const;
  Range range_of(Index row, Index k) const;
  bool must_drop(Index row, Index at, Range range) const;
  DualStep inspect(Index begin, Index end) const;
  DualStep inspect() const;
  void drop();

  Predictions& rows_;
  Curvature& curvature_;
  GramCache plain_;
  double sampling_ = 1;
  const Vector* q_ = nullptr;
  Vector u_;
  Vector undropped_;  // source() with zeros for the dropped slopes; empty until needed
  bool moved_ = false;
};

}  // namespace lrisk

#endif
