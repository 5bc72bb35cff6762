// The Hessian of a Newton step, over the coefficients of some columns.
#ifndef LRISK_SOLVERS_EXACT_QUADRATIC_H
#define LRISK_SOLVERS_EXACT_QUADRATIC_H

#include <stdexcept>

#include "model/objective.h"
#include "numeric/cholesky.h"

namespace lrisk {

// A step, and what it added to the gradient.
struct Secant {
  Vector move, change;
};

// A Hessian shows only the kinks that the point is on. Mixing in the last one keeps in view those
// that it has just left, and would otherwise run into again.
struct HessianMemory {
  double share = 0;
  Indices columns;
  Matrix hessian;

  // The preconditioner's blocks serve until the point has moved far, or until conjugate gradients
  // have spent about their cost in products beyond those that the first solve needed.
  std::vector<Cholesky> blocks;
  bool moved_far = true;
  int first_products = -1, extra_products = 0;

  // The steps of this inner problem, which correct a Hessian from a sample of the rows.
  std::vector<Secant> secants;

  // Those of the linear constraints in the last step's model, or empty; see ConstrainedStep.
  Vector multipliers;
  Indices basic;
};

class Quadratic {
 public:
  virtual ~Quadratic() = default;

  virtual bool is_dense() const = 0;
  virtual Vector times(const Vector& v) = 0;
  // Solves the equations of the listed places, with zeros at the others.
  virtual Vector solve(const Indices& places, const Vector& right) = 0;
  // Changes to the variables x for which the old ones are x + e_j u'x.
  virtual void substitute(Index /*j*/, const Vector& /*u*/) {
    throw std::logic_error("Linear constraints need a dense Hessian.");
  }
};

// The rows' Hessian plus `ridge` on the diagonal: a matrix if it is small enough or there are
// linear constraints, and otherwise products for conjugate gradients.
std::unique_ptr<Quadratic> make_quadratic(const Objective& objective, const Indices& columns,
                                          Vector ridge, HessianMemory& memory);

}  // namespace lrisk

#endif
