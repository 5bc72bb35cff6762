// A built-in model as first-order solvers see it. Its certificate stays in the model's own
// coordinates, which are well scaled whatever those of the solver are.
#ifndef LRISK_MODEL_MODEL_ORACLE_H
#define LRISK_MODEL_MODEL_ORACLE_H

#include "model/certificate.h"
#include "model/coordinates.h"
#include "model/oracle.h"

namespace lrisk {

class ModelOracle final : public Oracle {
 public:
  // `penalty` is the objective's, in the solver's coordinates.
  ModelOracle(const Objective& objective, const Coordinates& coordinates, Penalty penalty)
      : objective_(objective), rows_(objective.rows), coordinates_(coordinates) {
    const LossTraits& loss = rows_.loss().traits();
    traits_ = {std::move(penalty), objective.risk, rows_.set_risk(objective.risk),
               loss.is_nonsmooth() ? -1 / (loss.tails.lowest * loss.tails.highest) : 0,
               1 + rows_.shape().size() / 32};
  }

  const OracleTraits& traits() const override { return traits_; }
  Probe evaluate(const Vector& c, Proximal proximal) override {
    Vector b = coordinates_.to_model(c);
    if (b != b_ || b.empty()) rows_.move_to(b);
    b_ = std::move(b);
    gradient_.clear();
    return rows_.probe(0, proximal);
  }

  Exact exact() override {
    now_ = assess(objective_, b_);
    return {now_.exact.risk, now_.rank_gap, now_.residual};
  }
  Vector gradient() override { return coordinates_.pull(own_gradient()); }
  void recentre() override { rows_.recentre(); }
  void hold() override { rows_.hold(); }
  double gap(Exact /*exact*/, double wanted) override {
    certificate_ = certify(objective_, b_, now_, {own_gradient(), {}}, wanted / now_.scale);
    return certificate_.gap * now_.scale;
  }
  double scale(double /*objective*/) const override { return now_.scale; }

  const Certificate& last_certificate() const { return certificate_; }

 private:
  const Vector& own_gradient() {
    if (gradient_.empty()) gradient_ = rows_.gradient();
    return gradient_;
  }

  const Objective& objective_;
  Rows& rows_;
  const Coordinates& coordinates_;
  OracleTraits traits_;
  Vector b_, gradient_;
  Assessment now_;
  Certificate certificate_;
};

}  // namespace lrisk

#endif
