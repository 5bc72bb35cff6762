// Linear constraints as the simplex method sees them. The variables are n coefficients and then the
// values of m constraints. The m basic ones follow from the n nonbasic ones, so a constraint that
// binds is a nonbasic variable on a bound, and all steps keep it there.
#ifndef LRISK_SOLVERS_EXACT_TABLEAU_H
#define LRISK_SOLVERS_EXACT_TABLEAU_H

#include "model/constraints.h"

namespace lrisk {

class Tableau {
 public:
  // The constraints' values start as the basic variables. Only the listed coefficients move.
  Tableau(const Constraints& constraints, const Indices& coefficients)
      : nonbasic_(sequence(length(coefficients))),
        basic_(constraints.count()),
        multiples_(length(coefficients), constraints.count()) {
    std::iota(basic_.begin(), basic_.end(), static_cast<int>(coefficients.size()));
    for (Index i = 0; i < length(basic_); ++i) {
      for (Index j = 0; j < length(nonbasic_); ++j) {
        multiples_(j, i) = constraints.normal(i)[coefficients[j]];
      }
    }
  }

  // The variables in each row i and in each slot j.
  const Indices& basic() const { return basic_; }
  const Indices& nonbasic() const { return nonbasic_; }
  // How basic variable i moves with nonbasic variable j, and with a step of them all.
  double multiple(Index i, Index j) const { return multiples_(j, i); }
  SizedSum change(Index i, const Vector& step) const {
    return sized_dot(multiples_.column(i), step);
  }

  // Swaps the two. The result u turns the new nonbasic variables x into the old: x + e_j u'x.
  Vector exchange(Index i, Index j) {
    const double pivot = multiple(i, j);
    Vector u(nonbasic_.size());
    for (Index k = 0; k < length(u); ++k) u[k] = (k == j ? 1 : -multiple(i, k)) / pivot;
    for (Index row = 0; row < length(basic_); ++row) {
      double* own = multiples_.column(row);
      const double share = row == i ? 1 : own[j];
      if (row == i) std::fill_n(own, length(u), 0.0);
      own[j] = 0;
      // What is left of a cancellation would pass for a pivot.
      for (Index k = 0; k < length(u) && share != 0; ++k) {
        const SizedSum sum{own[k] + share * u[k], std::abs(own[k])};
        own[k] = sum.is_at(0) ? 0 : sum.value;
      }
    }
    std::swap(basic_[i], nonbasic_[j]);
    u[j] -= 1;
    return u;
  }

 private:
  Indices nonbasic_, basic_;
  Matrix multiples_;  // a column for each basic variable
};

// The values of all variables at b.
inline Vector variable_values(const Constraints& constraints, const Indices& coefficients,
                              const Vector& b) {
  Vector values = pick(b, coefficients);
  for (const double value : constraints.values(b)) values.push_back(value);
  return values;
}

}  // namespace lrisk

#endif
