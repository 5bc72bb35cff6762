#include "losses/loss.h"

#include <stdexcept>

#include "losses/huber.h"
#include "losses/logistic.h"
#include "losses/multinomial.h"
#include "losses/pinball.h"
#include "losses/poisson.h"
#include "losses/squared.h"

namespace lrisk {

std::shared_ptr<const Loss> make_loss(const std::string& name, double parameter) {
  if (name == "squared") return std::make_shared<SquaredLoss>();
  if (name == "absolute") return std::make_shared<PinballLoss>(-1, 1);
  if (name == "quantile") return std::make_shared<PinballLoss>(-parameter, 1 - parameter);
  if (name == "huber") return std::make_shared<HuberLoss>(parameter);
  if (name == "logistic") return std::make_shared<LogisticLoss>();
  if (name == "poisson") return std::make_shared<PoissonLoss>();
  if (name == "multinomial") return std::make_shared<MultinomialLoss>(parameter);
  throw std::invalid_argument("Unknown loss: " + name);
}

}  // namespace lrisk
