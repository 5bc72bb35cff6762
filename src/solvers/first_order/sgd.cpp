// Minibatch stochastic subgradient descent (Mehta et al. 2023, Algorithm 1).
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/minibatch.h"
#include "solvers/first_order/steps.h"

namespace lrisk {
namespace {

class Sgd final : public BatchRule {
 public:
  explicit Sgd(const Run& run)
      : penalty_(run.penalty()), decay_(run.options().decay), mu_(penalty_.largest_curvature()) {}

  void update(double step, double t, const Vector& v, Vector& b) override {
    if (decay_ == Decay::inverse) step = std::min(step, 1 / (mu_ * t));
    if (decay_ == Decay::root) step /= std::sqrt(t);
    descend(penalty_, step, v, b);
  }

 private:
  const Penalty& penalty_;
  Decay decay_;
  double mu_;
};

}  // namespace

void sgd(Run& run, Vector b) {
  Sgd rule(run);
  run_minibatches(run, rule, std::move(b));
}

}  // namespace lrisk
