// A spectrum, described from the top: G(v) = 1 - S(1 - v) is the weight of the worst fraction v.
// Counting from the top is exact in thin tails, and lets rows below the tail be left out.
#ifndef LRISK_RISK_SPECTRUM_H
#define LRISK_RISK_SPECTRUM_H

#include <functional>

#include "numeric/arrays.h"

namespace lrisk {

struct Spectrum {
  enum class Kind { superquantile, extremile, esrm };
  struct Part {
    Kind kind;
    double parameter;
    double weight;
  };

  // A mixture of built-in parts and, where `custom` is set, of a function that turns each v into
  // the weighted G(v) of the others. The default is the uniform spectrum.
  std::vector<Part> parts = {{Kind::superquantile, 0, 1}};
  std::function<void(Vector&)> custom;

  // Replaces each v by G(v).
  void top_weights(Vector& fractions) const;
  // The mean density over the worst fraction v.
  double peak(double fraction) const;
  // The fraction of the worst losses outside which the weight is zero.
  double tail_mass() const;
  bool is_superquantile() const {
    return !custom && parts.size() == 1 && parts[0].kind == Kind::superquantile;
  }
  // A mixture of superquantiles.
  bool has_steps_only() const {
    const auto is_step = [](const Part& part) { return part.kind == Kind::superquantile; };
    return !custom && std::all_of(parts.begin(), parts.end(), is_step);
  }
  bool is_uniform() const { return is_superquantile() && parts[0].parameter == 0; }
};

enum class Divergence { chi2, kl };

// The L-risk of a spectrum, less `smoothing` times a divergence inside the maximum.
struct Risk {
  Spectrum spectrum;
  double smoothing = 0;
  Divergence divergence = Divergence::chi2;

  bool is_entropic() const { return smoothing > 0 && divergence == Divergence::kl; }
};

// sigma for n equal masses, from the smallest loss up.
Vector spectrum_weights(const Spectrum& spectrum, Index n);

}  // namespace lrisk

#endif
