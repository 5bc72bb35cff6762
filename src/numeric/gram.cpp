#include "numeric/gram.h"

namespace lrisk {

Matrix gram_of(const Machine& machine, Index rows, Index columns, const Packer& pack) {
  if (rows == 0 || columns == 0) return {columns, columns};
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

Matrix gram_of(const Machine& machine, const Matrix& matrix) {
  return gram_of(machine, matrix.rows, matrix.columns,
                 [&](Index begin, Index count, double* out, Index stride) {
                   for (Index j = 0; j < matrix.columns; ++j) {
                     std::copy_n(matrix.column(j) + begin, count, out + j * stride);
                   }
                 });
}

Vector symmetric_times(const Machine& machine, const Matrix& matrix, const Vector& vector) {
  Vector result(matrix.columns);
  for (Index j = 0; j < matrix.columns; ++j) {
    result[j] = machine.kernels().dot(matrix.column(j), vector.data(), matrix.rows);
  }
  return result;
}

}  // namespace lrisk
