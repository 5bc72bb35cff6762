// A linear model's rows in this process: predictions, their ranking and their curvature.
#ifndef LRISK_MODEL_LINEAR_ROWS_H
#define LRISK_MODEL_LINEAR_ROWS_H

#include "model/dual_slopes.h"
#include "model/receding.h"
#include "model/rows.h"
#include "risk/ranking.h"

namespace lrisk {

class LinearRows final : public Rows {
 public:
  // The masses are those of the units.
  LinearRows(const Machine& machine, Observations data, Masses masses);

  Shape shape() const override;
  const Loss& loss() const override { return state_.loss(); }
  double passes() const override { return passes_; }
  double set_risk(const Risk& risk) override;

  void move_to(const Vector& b) override;
  void set_direction(const Vector& d) override;
  Probe probe(double t, Proximal proximal) override;
  void advance(double t) override { state_.advance(t); }

  Exact exact() override;
  Vector gradient() override;
  void recentre() override;
  void hold() override;

  Bordered hessian(const Indices& columns, double slack) override;
  Vector hessian_times(const Vector& v, const Indices& columns) override;
  Vector hessian_diagonal() override;
  Matrix hessian_block(const Indices& columns, Index k) override;

  double median_loss() override { return state_.median_loss(); }
  double pulled_rank_gap(double widest) override;

  void blend(double share) override;
  double begin_dual() override;
  Bordered dual_gram(const Indices& columns, double slack) override;
  DualStep dual_step(const Vector& d) override;
  Vector dual_gradient() override;
  Vector dual_magnitudes(const Indices& columns) override { return dual_.magnitudes(columns); }
  void set_dual_sampling(double sampling) { dual_.set_sampling(sampling); }
  double dual_gap(double scale, double cap) override {
    return dual_.gap(scale, cap) + moved_rank_gap_;
  }

  void mark_receding(double limit) override { receding_.mark(q(), limit); }
  Matrix resting_gram(const Indices& columns) override { return receding_.resting_gram(columns); }
  Recession test_recession(const Vector& d, double tolerance) override {
    return receding_.test(d, tolerance);
  }

  Bordered active_gram(const Indices& columns) override;

  std::unique_ptr<Rows> sample(Index count) override;
  std::unique_ptr<Rows> tail(double fraction) override;
  bool keeps_tail(double fraction) override;
  void adopt(Rows& tail) override;

  // The same rows with some of the columns, and the same risk and centres.
  std::unique_ptr<LinearRows> narrow(const Indices& columns);
  // Holds and centres on the dual variables that such a part holds, and gives their gradient.
  Vector adopt_narrow(const LinearRows& part);

  // For a solver that uses the design itself: X d, and X' by_row. Each counts as a pass.
  Vector multiply(const Vector& d);
  Vector correlate(const Vector& by_row);
  void count_passes(double count) { passes_ += count; }
  Predictions& predictions() { return state_; }
  Ranking& ranking() { return ranking_; }
  // The last probe's weight of each row, and the held weight of each unit.
  const Vector& q() const { return groups().empty() ? ranking_.weights() : row_q_; }
  const Vector& held() const { return held_; }

  // The steps of probe() and tail() that need no ranks, for a worker that has part of the rows.
  // take_weights() follows any change to the ranking's q or pools.
  void take_weights();
  Indices tail_rows(double cut) const;
  std::unique_ptr<LinearRows> keep_tail(Indices rows);

 private:
  double tail_cut(double fraction);
  const Groups& groups() const { return state_.data().groups; }

  const Machine& machine_;
  Predictions state_;
  Ranking ranking_;
  Curvature curvature_;
  DualSlopes dual_{state_, curvature_};
  Receding receding_{state_};
  Weighing weighing_;
  Proximal proximal_;
  Vector unit_losses_, row_q_, held_, ones_;
  bool is_narrowed_ = false;  // it then holds the rows' q and dual slopes too
  Vector held_row_q_, held_slopes_;
  Indices tail_;
  double moved_rank_gap_ = 0;  // what the dual steps of a linear loss have added
  double passes_ = 0;
};

}  // namespace lrisk

#endif
