// These files are compiled as one; see Makevars.
#include "risk/pooling.cpp"
#include "risk/rank_blocks.cpp"
#include "risk/ranking.cpp"
#include "risk/sort.cpp"
#include "risk/spectrum.cpp"
#include "risk/threshold.cpp"
