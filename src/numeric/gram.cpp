#include "numeric/gram.h"

#include "numeric/slivers.h"

namespace lrisk {
namespace {

// Two slivers of this many rows stay in the first two levels of the cache.
constexpr Index deepest_panel = 256;
// From this many columns on, the slivers' kernel repays the copy that it needs.
constexpr Index sliver_gain = 120;
// Slices need several sums, and enough rows to repay adding them up: for each column, and besides.
constexpr Index most_sliced_columns = 600, sliced_rows_each = 8, least_sliced_rows = 1000;
// A pair of slices takes at least this many rows, and all the sums at most this many entries.
constexpr Index slice_pair_rows = 4096, most_sum_entries = 4000000, most_slices = 32;

// The most rows of a panel that stays in the second-level cache.
Index cached_panel_rows(Index columns) {
  constexpr Index narrow_columns = 100, wide_columns = 400;
  if (columns <= narrow_columns) return 2 * deepest_panel;
  return columns <= wide_columns ? deepest_panel : deepest_panel / 2;
}

// Threads share one panel of rows, and each takes bands of the result. fill(begin, count, at,
// panel) puts rows begin ... begin + count into the panel from its row `at` on.
template <class Fill>
Matrix gram_by_panels(const Machine& machine, Index rows, Index columns, Fill&& fill) {
  const Index half = pieces(pieces(rows, pieces(rows, deepest_panel)), 2);
  Matrix sum(columns, columns);
  Slivers panel(2 * half, columns);
  for (Index begin = 0; begin < rows; begin += 2 * half) {
    const Index count = std::min(2 * half, rows - begin);
    machine.run(pieces(count, half), shared_work * count * columns * columns, [&](Index k) {
      fill(begin + k * half, std::min(half, count - k * half), k * half, panel);
    });
    panel.add_gram(machine, count, 1, sum.column(0), columns);
    if (begin > 0) machine.poll();
  }
  mirror_upper(sum);
  return sum;
}

Matrix gram_by_slivers(const Machine& machine, Index rows, Index columns, const Packer& pack) {
  // The stride avoids cache-set conflicts.
  const Index stride = std::min(rows, deepest_panel / 2) + 8;
  Vector buffers(2 * stride * columns);
  const auto fill = [&](Index begin, Index count, Index at, Slivers& panel) {
    double* buffer = &buffers[at == 0 ? 0 : stride * columns];
    pack(begin, count, buffer, stride);
    panel.set_rows(machine.kernels(), at, count, buffer, stride);
  };
  return gram_by_panels(machine, rows, columns, fill);
}

// Each thread takes slices of the rows, and has a sum of its own.
Matrix gram_by_slices(const Machine& machine, Index rows, Index columns, const Packer& pack) {
  const Index panel_rows = std::min(cached_panel_rows(columns), 8 * pieces(rows, 8));
  // The stride avoids cache-set conflicts.
  const Index stride = panel_rows + 8;
  const Index panels = pieces(rows, panel_rows);
  const Index most = std::clamp<Index>(most_sum_entries / (columns * columns), 2, most_slices);
  const Index slices = panels == 1 ? 1 : 2 * std::clamp<Index>(rows / slice_pair_rows, 1, most / 2);
  const Index share = pieces(panels, slices);
  const double panel_work = static_cast<double>(panel_rows) * columns * (columns + 16);
  // A wave is the work between two checks for an interrupt.
  const auto wave = static_cast<Index>(1 + wave_work / (panel_work * slices));

  const Machine alone = machine.one_thread([] {});
  std::vector<Matrix> sums(slices);
  for (Index first = 0; first < share; first += wave) {
    const Index last = std::min(share, first + wave);
    machine.run(slices, panel_work * slices * (last - first), [&](Index slice) {
      if (first == 0) sums[slice] = Matrix(columns, columns);
      Vector buffer(stride * columns);
      const Panel panel{buffer.data(), stride, columns};
      Slivers slivers(panel_rows, columns > sliver_gain ? columns : 0);
      for (Index k = slice * share + first; k < std::min(panels, slice * share + last); ++k) {
        const Index count = std::min(panel_rows, rows - k * panel_rows);
        const Index padded = 8 * pieces(count, 8);
        pack(k * panel_rows, count, buffer.data(), stride);
        if (slivers.count() > 0) {
          slivers.set_rows(machine.kernels(), 0, count, buffer.data(), stride);
          slivers.add_gram(alone, count, 1, sums[slice].column(0), columns);
          continue;
        }
        for (Index j = 0; j < columns && padded > count; ++j) {
          std::fill_n(buffer.data() + j * stride + count, padded - count, 0.0);
        }
        machine.kernels().cross(panel, panel, padded, 1, true, sums[slice].column(0), columns);
      }
    });
  }
  for (Index slice = 1; slice < slices; ++slice) add_scaled(sums[0].values, 1, sums[slice].values);
  mirror_upper(sums[0]);
  return std::move(sums[0]);
}

}  // namespace

Matrix gram_of(const Machine& machine, Index rows, Index columns, const Packer& pack) {
  if (rows == 0 || columns == 0) return {columns, columns};
  const bool is_short = rows < sliced_rows_each * columns + least_sliced_rows;
  const bool wide = columns > most_sliced_columns || (columns > sliver_gain && is_short);
  return (wide ? gram_by_slivers : gram_by_slices)(machine, rows, columns, pack);
}

Matrix gram_of(const Machine& machine, const Matrix& matrix) {
  return gram_of(machine, matrix.rows, matrix.columns,
                 [&](Index begin, Index count, double* out, Index stride) {
                   for (Index j = 0; j < matrix.columns; ++j) {
                     std::copy_n(matrix.column(j) + begin, count, out + j * stride);
                   }
                 });
}

Matrix row_gram_of(const Machine& machine, Index rows, const Vector& scales, const Packer& pack) {
  if (rows == 0 || scales.empty()) return {rows, rows};
  // So few columns at a time stay in the cache until they are copied.
  constexpr Index batch = 16;
  const auto fill = [&](Index begin, Index count, Index at, Slivers& panel) {
    Vector buffer(batch * rows);
    for (Index first = 0; first < count; first += batch) {
      const Index size = std::min(batch, count - first);
      pack(begin + first, size, buffer.data(), rows);
      for (Index j = 0; j < size; ++j) {
        panel.set_row(at + first + j, &buffer[j * rows], scales[begin + first + j]);
      }
    }
  };
  return gram_by_panels(machine, length(scales), rows, fill);
}

void centre_gram(Matrix& gram, const Vector& shifts) {
  const Index d = length(shifts);
  for (Index j = 0; j < gram.columns; ++j) {
    for (Index first = 0; first < gram.rows; first += d) {
      for (Index i = 1; i < d; ++i) gram(first + i, j) -= shifts[i] * gram(first, j);
    }
  }
  for (Index j = 0; j < gram.columns; ++j) {
    for (Index i = 0; i < gram.rows; ++i) gram(i, j) -= shifts[j % d] * gram(i, j - j % d);
  }
}

Vector symmetric_times(const Machine& machine, const Matrix& matrix, const Vector& vector) {
  Vector result(matrix.columns);
  for (Index j = 0; j < matrix.columns; ++j) {
    result[j] = machine.kernels().dot(matrix.column(j), vector.data(), matrix.rows);
  }
  return result;
}

}  // namespace lrisk
