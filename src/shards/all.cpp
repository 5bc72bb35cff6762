// These files are compiled as one; see Makevars.
#include "shards/bands.cpp"
#include "shards/sharded_rows.cpp"
#include "shards/units.cpp"
#include "shards/worker.cpp"
