// The first-order solvers. Each moves the run's start, and records an iterate an epoch or
// iteration.
#ifndef LRISK_SOLVERS_FIRST_ORDER_FIRST_ORDER_H
#define LRISK_SOLVERS_FIRST_ORDER_FIRST_ORDER_H

#include "solvers/first_order/run.h"

namespace lrisk {

void sgd(Run& run, Vector b);
void srda(Run& run, Vector b);
void lsvrg(Run& run, Vector b);
void lsvrg_prox(Run& run, Vector b);
void prospect(Run& run, Vector b);
void subgradient(Run& run, Vector b);
void dual_averaging(Run& run, Vector b);
void gradient_descent(Run& run, Vector b);
void nesterov(Run& run, Vector b);
void lbfgs(Run& run, Vector b);

// Leaves the oracle at the outcome, holding the q that certifies it.
Outcome solve_first_order(const std::string& name, Run& run, const Vector& start);

}  // namespace lrisk

#endif
