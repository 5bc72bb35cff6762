// These files are compiled as one; see Makevars.
#include "solvers/interior/certify.cpp"
#include "solvers/interior/equations.cpp"
#include "solvers/interior/interior.cpp"
#include "solvers/interior/penalty_terms.cpp"
#include "solvers/interior/risk_terms.cpp"
#include "solvers/interior/starts.cpp"
#include "solvers/interior/steps.cpp"
#include "solvers/interior/working_set.cpp"
