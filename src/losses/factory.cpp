// The built-in losses. Each registers its own name.
#include <map>
#include <stdexcept>

#include "losses/expectile.h"
#include "losses/gamma.h"
#include "losses/huber.h"
#include "losses/linear.h"
#include "losses/logistic.h"
#include "losses/multinomial.h"
#include "losses/negbin.h"
#include "losses/pinball.h"
#include "losses/poisson.h"
#include "losses/squared.h"
#include "losses/tweedie.h"

namespace lrisk {
namespace {

std::map<std::string, LossMaker>& makers() {
  static std::map<std::string, LossMaker> table;
  return table;
}

}  // namespace

bool register_loss(const char* name, LossMaker make) noexcept {
  return makers().emplace(name, make).second;
}

std::shared_ptr<const Loss> make_loss(const std::string& name, LossParameters given) {
  const auto found = makers().find(name);
  if (found == makers().end()) throw std::invalid_argument("Unknown loss: " + name);
  return found->second(given);
}

}  // namespace lrisk
