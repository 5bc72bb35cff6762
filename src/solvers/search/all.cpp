// These files are compiled as one; see Makevars.
#include "solvers/search/clusters.cpp"
#include "solvers/search/search.cpp"
#include "solvers/search/trimmed.cpp"
