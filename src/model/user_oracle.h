// The risk of losses that the user computes.
#ifndef LRISK_MODEL_USER_ORACLE_H
#define LRISK_MODEL_USER_ORACLE_H

#include "model/oracle.h"
#include "risk/ranking.h"

namespace lrisk {

// Each takes a point first. No `rows` stands for all of them.
struct UserFunctions {
  std::function<Vector(const Vector&, const Indices& rows)> losses;
  // sum_k factors_k g_k
  std::function<Vector(const Vector&, const Indices& rows, const Vector& factors)> gradient;
  // g_row at the point, less g_row at the checkpoint
  std::function<Vector(const Vector&, int row, const Vector& checkpoint)> change;
  std::function<Vector(const Vector&)> curvatures;
  // An estimate of how far q'l + penalty is above its minimum.
  std::function<double(const Vector&, const Vector& q, double scale)> excess;
};

class UserOracle final : public Oracle, public RowOracle {
 public:
  // Gaps are relative to no less than `floor`.
  UserOracle(const Machine& machine, UserFunctions functions, Index count, Masses masses, Risk risk,
             Penalty penalty, double floor, Index gap_cost);

  const OracleTraits& traits() const override { return traits_; }
  Probe evaluate(const Vector& b, Proximal proximal) override;
  Exact exact() override;
  Vector gradient() override { return weighted_gradient(weights()); }
  void recentre() override { ranking_.recentre(); }
  void hold() override { held_ = weights(); }
  double gap(Exact exact, double wanted) override;
  double scale(double objective) const override;

  Index count() const override { return ranking_.units(); }
  const Masses& masses() const override { return ranking_.masses(); }
  const Vector& weights() const override { return ranking_.weights(); }
  const Vector& losses() const override { return losses_; }
  Vector weighted_gradient(const Vector& q) override { return functions_.gradient(b_, {}, q); }
  Vector curvatures() override { return functions_.curvatures(b_); }
  void batch_losses(const Vector& b, const Indices& rows, Vector& losses) override {
    losses = functions_.losses(batch_point_ = b, rows);
  }
  void batch_gradient(const Indices& rows, const Vector& factors, Vector& out) override {
    out = functions_.gradient(batch_point_, rows, factors);
  }
  bool subtract_change(const Vector& b, int row, double factor, const Vector& drift,
                       Vector& out) override;

  const Vector& held() const { return held_; }

 private:
  UserFunctions functions_;
  Ranking ranking_;
  OracleTraits traits_;
  double floor_, proximal_ = 0;
  Weighing weighing_;
  Vector b_, losses_, held_, batch_point_;
};

}  // namespace lrisk

#endif
