#include "model/row_vectors.h"

#include "numeric/gram.h"

namespace lrisk {
namespace {

// A panel stays in the cache, and its stride avoids cache-set conflicts.
constexpr Index panel_rows = 512, panel_stride = panel_rows + 8;
// Each slice of the rows has its own partial result. One for each of the usual two threads.
constexpr Index slice_count = 2;
// From this size, a sparse design's own Gram matrix repays a copy of the factors.
constexpr Index wide_size = 64;

}  // namespace

Terms RowVectors::terms(Index begin, Index length) const {
  Terms result{Indices(length), Vector(length * width), width, {}};
  for (Index i = 0; i < length; ++i) result.rows[i] = rows[begin + i] - 1;
  for (Index k = 0; k < width; ++k) {
    const double* own = factors + k * count + begin;
    double* target = &result.factors[k * length];
    if (scales == nullptr) {
      std::copy_n(own, length, target);
    } else {
      machine.kernels().pack({own, 0}, 1, scales + begin, length, target);
    }
  }
  return result;
}

void RowVectors::pack(Index begin, Index length, double* out, Index stride) const {
  const Index d = design.columns();
  const Terms own = terms(begin, length);
  design.pack(own, sequence(d), 0, length, out, stride);

  Vector multiples(length);
  const auto scale = [&](const double* values) {
    for (Index i = 0; i < length; ++i) {
      multiples[i] = values[begin + i] * (scales == nullptr ? 1 : scales[begin + i]);
    }
  };
  std::vector<const double*> added(length);
  for (const BlockTerm& term : block_terms) {
    scale(term.multiples);
    for (Index i = 0; i < length; ++i) added[i] = term.table.column(term.blocks[begin + i] - 1);
    machine.kernels().add_rows(added.data(), multiples.data(), length, term.table.rows, out,
                               stride);
  }
  if (squares.multiples == nullptr) return;
  scale(squares.multiples);
  Vector x(length * d);
  design.pack({own.rows, Vector(length, 1.0), 1, {}}, sequence(d), 0, length, x.data(), length);
  for (Index j = 0; j < size(); ++j) {
    const double* column = &x[j % d * length];
    for (Index i = 0; i < length; ++i) {
      const double deviation = column[i] - squares.means[j % d];
      out[i + j * stride] += multiples[i] * squares.pulls[j] * square(deviation);
    }
  }
}

// Calls use(slice, begin, length, panel) on each panel of vectors.
template <class Use>
void RowVectors::for_panels(double row_work, Use&& use) const {
  const Index panels = pieces(count, panel_rows), share = pieces(panels, slice_count);
  const double panel_work = panel_rows * (row_work + 20.0 * size());
  const auto wave = static_cast<Index>(1 + wave_work / (panel_work * slice_count));
  for (Index first = 0; first < share; first += wave) {
    const Index last = std::min(share, first + wave);
    machine.run(slice_count, panel_work * slice_count * (last - first), [&](Index slice) {
      Vector buffer(panel_stride * size(), 0.0);
      for (Index k = slice * share + first; k < std::min(panels, slice * share + last); ++k) {
        const Index begin = k * panel_rows, length = std::min(panel_rows, count - begin);
        pack(begin, length, buffer.data(), panel_stride);
        use(slice, begin, length, Panel{buffer.data(), panel_stride, size()});
      }
    });
    machine.poll();
  }
}

Matrix RowVectors::gram() const {
  if (block_terms.empty() && squares.multiples == nullptr && size() > wide_size) {
    return design.gram(terms(0, count), sequence(design.columns()));
  }
  return gram_of(machine, count, size(), [&](Index begin, Index length, double* out, Index stride) {
    pack(begin, length, out, stride);
  });
}

Vector RowVectors::total() const {
  const Vector ones(panel_rows, 1.0);
  Matrix sums(size(), slice_count);
  for_panels(0, [&](Index slice, Index /*begin*/, Index length, Panel panel) {
    for (Index j = 0; j < panel.columns; ++j) {
      sums(j, slice) += machine.kernels().dot(panel.values + j * panel.stride, ones.data(), length);
    }
  });
  return row_sums(sums);
}

Matrix RowVectors::block_sums(const int* blocks, Index block_count) const {
  // With a column for each block, a vector is added to adjacent numbers.
  std::vector<Matrix> sums(slice_count, Matrix(size(), block_count));
  for_panels(0, [&](Index slice, Index begin, Index length, Panel panel) {
    for (Index i = 0; i < length; ++i) {
      double* target = &sums[slice](0, blocks[begin + i] - 1);
      for (Index j = 0; j < panel.columns; ++j) target[j] += panel.values[i + j * panel.stride];
    }
  });
  Matrix result(block_count, size());
  for (const Matrix& own : sums) {
    for (Index block = 0; block < block_count; ++block) {
      for (Index j = 0; j < size(); ++j) result(block, j) += own(j, block);
    }
  }
  return result;
}

// Calls use(slice, begin, length, products) on the products of each panel with the directions.
template <class Use>
void RowVectors::for_products(const Matrix& directions, Use&& use) const {
  const Index m = directions.columns;
  std::vector<Vector> buffers(slice_count, Vector(panel_stride * m));
  const Panel right{directions.values.data(), directions.rows, m};
  for_panels(2.0 * size() * m, [&](Index slice, Index begin, Index length, Panel x) {
    machine.kernels().product(x, right, length, buffers[slice].data(), panel_stride);
    use(slice, begin, length, Panel{buffers[slice].data(), panel_stride, m});
  });
}

void RowVectors::products(const Matrix& directions, double* out) const {
  for_products(directions, [&](Index /*slice*/, Index begin, Index length, Panel found) {
    for (Index j = 0; j < found.columns; ++j) {
      std::copy_n(found.values + j * found.stride, length, out + j * count + begin);
    }
  });
}

void RowVectors::product_squares(const Matrix& directions, double* out) const {
  for_products(directions, [&](Index /*slice*/, Index begin, Index length, Panel found) {
    machine.kernels().row_squares(found, length, out + begin);
  });
}

Vector RowVectors::product_fourths(const Matrix& directions) const {
  Matrix fourths(directions.columns, slice_count);
  for_products(directions, [&](Index slice, Index /*begin*/, Index length, Panel found) {
    std::array<double, panel_rows> squares;
    for (Index j = 0; j < found.columns; ++j) {
      machine.kernels().row_squares({found.values + j * found.stride, 0, 1}, length,
                                    squares.data());
      fourths(j, slice) += machine.kernels().dot(squares.data(), squares.data(), length);
    }
  });
  return row_sums(fourths);
}

}  // namespace lrisk
