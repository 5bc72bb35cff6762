#include "numeric/slivers.h"

namespace lrisk {

void Slivers::set_row(Index i, const double* values, double scale) {
  for (Index k = 0; k < count(); ++k) {
    const double* from = values + k * sliver_columns;
    double* to = row(k, i);
    const Index filled = columns_in(k);
    for (Index j = 0; j < filled; ++j) to[j] = scale * from[j];
    std::fill(to + filled, to + sliver_columns, 0.0);
  }
}

void Slivers::set_rows(const Kernels& kernels, Index first, Index count, const double* values,
                       Index stride) {
  for (Index k = 0; k < this->count(); ++k) {
    kernels.to_sliver({values + k * sliver_columns * stride, stride, columns_in(k)}, count,
                      row(k, first));
  }
}

void Slivers::add_gram(const Machine& machine, Index depth, double sign, double* out,
                       Index stride) const {
  // A task pairs this many slivers, which stay in the second-level cache, with all later ones.
  // Threads share a small matrix more evenly in single slivers.
  const Index band = std::clamp<Index>(count() / 8, 1, 6), bands = pieces(count(), band);
  machine.run(bands, shared_work * depth * columns_ * columns_, [&](Index task) {
    // Long and short bands alternate, since a thread takes several tasks in a row.
    const Index first = band * (task % 2 == 0 ? task / 2 : bands - 1 - task / 2);
    for (Index l = first; l < count(); ++l) {
      for (Index k = first; k < std::min(first + band, l + 1); ++k) {
        machine.kernels().outer({row(k, 0), columns_in(k)}, {row(l, 0), columns_in(l)}, depth, sign,
                                out + (k + l * stride) * sliver_columns, stride);
      }
    }
  });
}

}  // namespace lrisk
