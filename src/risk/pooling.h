// Projection on P(sigma) by pooling adjacent violators.
#ifndef LRISK_RISK_POOLING_H
#define LRISK_RISK_POOLING_H

#include "risk/sort.h"

namespace lrisk {

// The mass of each unit: `each` for all of them unless `values` has any.
struct Masses {
  double each = 0;
  Vector values;

  bool equal() const { return values.empty(); }
  double operator[](Index i) const { return equal() ? each : values[i]; }
  Masses select(const Indices& units) const {
    return {each, equal() ? values : pick(values, units)};
  }
  double sum(const Indices& units) const {
    if (equal()) return each * length(units);
    double total = 0;
    for (const int i : units) total += values[i];
    return total;
  }
};

// Masses in proportion to n positive weights, or equal ones for null.
Masses masses_of(const double* weights, Index n);

// The runs of two or more units that share their spectrum weights. Within one, q moves with the
// losses, and the Hessian of the smoothed risk is the sum over its units of
// stiffness_i (e_i - mean e)(e_i - mean e)', with the mean weighted by the stiffness.
struct Pools {
  Indices units;
  Vector stiffness;
  Indices ends;  // pool k is units[ends[k - 1]] ... units[ends[k] - 1]

  void clear() {
    units.clear();
    stiffness.clear();
    ends.clear();
  }
};

// Units in order of their keys, with the spectrum weight of each place.
struct Ordered {
  const Items& items;
  const Vector& sigma;
  const Masses& masses;
};

// Each sets q, at the ordered units, to the maximiser over P(sigma) of q'key - strength * D(q).
// With strength 0 the chi-square form shares weight among ties in proportion to mass.
void pool_chi2(const Machine& machine, Ordered ordered, double strength, double* q, Pools& pools);
void pool_kl(const Machine& machine, Ordered ordered, double strength, double* q, Pools& pools);

}  // namespace lrisk

#endif
