// These files are compiled as one; see Makevars.
#include "numeric/bordered.cpp"
#include "numeric/gram.cpp"
#include "numeric/machine.cpp"
#include "numeric/memory.cpp"
#include "numeric/slivers.cpp"
#include "numeric/symmetric_inverse.cpp"
#include "numeric/thread_pool.cpp"
