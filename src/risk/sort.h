// Sorting by distribution, in linear time, and the samples that stand in for a sort.
#ifndef LRISK_RISK_SORT_H
#define LRISK_RISK_SORT_H

#include "numeric/machine.h"

namespace lrisk {

struct Item {
  double key;
  int unit;
};
using Items = Array<Item>;

// The key of unit i is values[i] + factor * shifts[i]; `shifts` may be null. Keys are not NaN.
struct Keys {
  const double* values;
  const double* shifts = nullptr;
  double factor = 0;

  double operator[](Index i) const {
    return shifts == nullptr ? values[i] : values[i] + factor * shifts[i];
  }
};

// Units 0 ... count (or the listed ones) by increasing key. The sort is stable.
void sort_units(const Machine& machine, Keys keys, const int* units, Index count, Items& sorted);

// One pseudo-random place from each of `count` equal strata of 0 ... n, always the same ones.
Indices spaced_sample(Index n, Index count);

}  // namespace lrisk

#endif
