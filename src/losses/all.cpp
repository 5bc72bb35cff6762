// These files are compiled as one; see Makevars.
#include "losses/custom.cpp"
#include "losses/factory.cpp"
