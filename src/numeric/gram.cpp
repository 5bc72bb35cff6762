#include "numeric/gram.h"

namespace lrisk {
namespace {

// Threads share one panel of rows, and each takes square tiles of the result. Two tiles' columns of
// a panel stay in the second-level cache.
Matrix gram_by_tiles(const Machine& machine, Index rows, Index columns, const Packer& pack) {
  constexpr Index tile = 48, most_rows = 640;
  const Index panel_rows = 16 * pieces(pieces(rows, pieces(rows, most_rows)), 16);
  const Index stride = panel_rows + 8, half = panel_rows / 2;
  std::vector<std::pair<Index, Index>> corners;
  for (Index j = 0; j < columns; j += tile) {
    for (Index i = 0; i <= j; i += tile) corners.emplace_back(i, j);
  }
  Matrix sum(columns, columns);
  Vector buffer(stride * columns);
  for (Index begin = 0; begin < rows; begin += panel_rows) {
    const Index count = std::min(panel_rows, rows - begin), padded = 8 * pieces(count, 8);
    machine.run(pieces(count, half), 10.0 * count * columns, [&](Index k) {
      pack(begin + k * half, std::min(half, count - k * half), &buffer[k * half], stride);
    });
    for (Index j = 0; j < columns; ++j) std::fill_n(&buffer[j * stride + count], padded - count, 0);
    machine.run(length(corners), 1.0 * count * columns * columns, [&](Index k) {
      const auto [top, left] = corners[k];
      const Panel a{&buffer[top * stride], stride, std::min(tile, columns - top)};
      const Panel b{&buffer[left * stride], stride, std::min(tile, columns - left)};
      machine.kernels().cross(a, b, padded, 1, top == left, &sum(top, left), columns);
      if (begin + count < rows) return;
      for (Index i = top; i < top + a.columns; ++i) {
        for (Index j = std::max(left, i + 1); j < left + b.columns; ++j) sum(j, i) = sum(i, j);
      }
    });
  }
  return sum;
}

// Each thread takes slices of the rows, and has a sum of its own.
Matrix gram_by_slices(const Machine& machine, Index rows, Index columns, const Packer& pack) {
  // A panel stays in the second-level cache. The stride avoids cache-set conflicts.
  const Index panel_rows = std::min<Index>(columns > 100 ? 256 : 512, 8 * pieces(rows, 8));
  const Index stride = panel_rows + 8;
  const Index panels = pieces(rows, panel_rows);
  // Each slice of the rows has its own sum; their number is bounded by memory.
  const Index most = std::clamp<Index>(400000 / (columns * columns), 2, 32);
  const Index slices = panels == 1 ? 1 : 2 * std::clamp<Index>(panels / 16, 1, most / 2);
  const Index share = pieces(panels, slices);
  const double panel_work = static_cast<double>(panel_rows) * columns * (columns + 16);
  // A wave is the work between two checks for an interrupt.
  const auto wave = static_cast<Index>(1 + 4e9 / (panel_work * slices));

  std::vector<Matrix> sums(slices);
  for (Index first = 0; first < share; first += wave) {
    const Index last = std::min(share, first + wave);
    machine.run(slices, panel_work * slices * (last - first), [&](Index slice) {
      if (first == 0) sums[slice] = Matrix(columns, columns);
      Vector buffer(stride * columns);
      const Panel panel{buffer.data(), stride, columns};
      for (Index k = slice * share + first; k < std::min(panels, slice * share + last); ++k) {
        const Index count = std::min(panel_rows, rows - k * panel_rows);
        const Index padded = 8 * pieces(count, 8);
        pack(k * panel_rows, count, buffer.data(), stride);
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
  const bool wide = columns > 300 || (columns > 60 && rows < 20 * columns);
  return (wide ? gram_by_tiles : gram_by_slices)(machine, rows, columns, pack);
}

Matrix gram_of(const Machine& machine, const Matrix& matrix) {
  return gram_of(machine, matrix.rows, matrix.columns,
                 [&](Index begin, Index count, double* out, Index stride) {
                   for (Index j = 0; j < matrix.columns; ++j) {
                     std::copy_n(matrix.column(j) + begin, count, out + j * stride);
                   }
                 });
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
