#include "risk/spectrum.h"

namespace lrisk {
namespace {

double top_weight(const Spectrum::Part& part, double v) {
  if (v <= 0) return 0;
  if (v >= 1) return 1;
  const double a = part.parameter;
  switch (part.kind) {
    case Spectrum::Kind::superquantile:
      // A fraction that equals 1 - p but for rounding leaves no stray weight for the next row.
      return v >= (1 - a) * (1 - 8 * epsilon) - 2 * epsilon ? 1 : v / (1 - a);
    case Spectrum::Kind::extremile:
      return a == 2 ? v * (2 - v) : -std::expm1(a * std::log1p(-v));
    default:
      return a < 1e-100 ? v : std::expm1(-a * v) / std::expm1(-a);
  }
}

}  // namespace

void Spectrum::top_weights(Vector& fractions) const {
  Vector others;
  if (custom) {
    others = fractions;
    custom(others);
  }
  for (Index i = 0; i < length(fractions); ++i) {
    double sum = custom ? others[i] : 0;
    for (const Part& part : parts) sum += part.weight * top_weight(part, fractions[i]);
    fractions[i] = sum;
  }
}

double Spectrum::peak(double fraction) const {
  Vector weight(1, fraction);
  top_weights(weight);
  return weight[0] / fraction;
}

double Spectrum::tail_mass() const {
  double widest = custom ? 1 : 0;
  for (const Part& part : parts) {
    widest = std::max(widest, part.kind == Kind::superquantile ? 1 - part.parameter : 1);
  }
  return widest;
}

Vector spectrum_weights(const Spectrum& spectrum, Index n) {
  Vector weights(n + 1);
  for (Index i = 0; i <= n; ++i) weights[i] = static_cast<double>(n - i) / n;
  spectrum.top_weights(weights);
  for (Index i = 0; i < n; ++i) weights[i] = std::max(0.0, weights[i] - weights[i + 1]);
  weights.pop_back();
  return weights;
}

}  // namespace lrisk
