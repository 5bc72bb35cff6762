// Stochastic regularised dual averaging (Xiao 2010), as in Mehta et al. (2023). From a zero start,
// b = -mean(v) / (mu + 1 / (step t)).
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/minibatch.h"
#include "solvers/first_order/steps.h"

namespace lrisk {
namespace {

class Srda final : public BatchRule {
 public:
  Srda(const Penalty& penalty, const Vector& b) : penalty_(penalty), average_(b) {}

  void update(double step, double /*t*/, const Vector& v, Vector& b) override {
    average_.add(1, v);
    average_.minimise(penalty_, step, b);
  }
  void restart(const Vector& b) override { average_ = DualAverage(b); }

 private:
  const Penalty& penalty_;
  DualAverage average_;
};

}  // namespace

void srda(Run& run, Vector b) {
  Srda rule(run.penalty(), b);
  run_minibatches(run, rule, std::move(b));
}

}  // namespace lrisk
