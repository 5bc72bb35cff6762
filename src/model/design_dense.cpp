#include "model/design.h"
#include "numeric/gram.h"

namespace lrisk {
namespace {

// Long enough for memory to stream, short enough for a piece of the result to stay in the cache.
constexpr Index stream_rows = 2048;
// Threads share a wide matrix by bands of its columns.
constexpr Index band_columns = 256;
// Memory is read almost twice as fast from this many columns in turn as from one after another.
constexpr Index gathered_columns = 8;
// That holds for rows that are at most this far apart on average, two lines of the cache.
constexpr Index streamed_gap = 16;
// A task copies this many rows, so that threads can share even a few columns.
constexpr Index selected_rows = 32768;

// out[i + j * stride] is row rows[i] of columns[j], less its centre.
template <Index Width>
void gather_exactly(const Centred* columns, const int* rows, Index count, double* out,
                    Index stride) {
  std::array<Centred, Width> own;
  std::copy_n(columns, Width, own.begin());
  for (Index i = 0; i < count; ++i) {
    const int row = rows[i];
#pragma GCC unroll 8
    for (Index j = 0; j < Width; ++j) out[i + j * stride] = own[j].values[row] - own[j].centre;
  }
}

// The same for a `width` of at most gathered_columns.
void gather_rows(const Centred* columns, Index width, const int* rows, Index count, double* out,
                 Index stride) {
  if (width == gathered_columns) {
    return gather_exactly<gathered_columns>(columns, rows, count, out, stride);
  }
  for (Index j = 0; j < width; ++j)
    gather_exactly<1>(columns + j, rows, count, out + j * stride, stride);
}

class DenseDesign final : public Design {
 public:
  DenseDesign(const Machine& machine, const double* values, Index rows, const Basis& basis,
              Vector owned = {})
      : Design(machine, rows, length(basis.stored) + basis.intercept),
        owned_(std::move(owned)),
        first_(basis.intercept),
        factors_(basis.factors),
        ones_(std::min(rows, stream_rows), 1.0) {
    if (values == nullptr) values = owned_.data();
    for (Index j = 0; j < length(basis.stored); ++j) {
      stored_.push_back({values + basis.stored[j] * rows, basis.centres[j]});
    }
  }

  void multiply(const Vector& b, Index width, double* out) const override {
    if (width > 1) return multiply_wide(b, width, out);
    std::vector<Centred> used;
    Vector coefficients;
    for (Index j = 0; j < length(stored_); ++j) {
      if (b[first_ + j] == 0) continue;
      used.push_back(stored_[j]);
      coefficients.push_back(b[first_ + j] * factors_[j]);
    }
    machine_.run(pieces(rows_, stream_rows), 4.0 * rows_ * (length(used) + 1), [&](Index piece) {
      const Index begin = piece * stream_rows, count = std::min(stream_rows, rows_ - begin);
      std::fill_n(out + begin, count, first_ > 0 ? b[0] : 0);
      machine_.kernels().combine(used.data(), coefficients.data(), length(used), begin, count,
                                 out + begin);
    });
  }

  Vector correlate(const double* weights, const double* r, Index width) const override {
    if (width > 1) return correlate_wide(weights, r, width);
    const Kernels& kernels = machine_.kernels();
    Matrix sums(columns_, pieces(rows_, stream_rows));
    const Index bands = std::max<Index>(1, pieces(length(stored_), band_columns));
    machine_.run(sums.columns * bands, 4.0 * rows_ * columns_, [&](Index task) {
      const Index piece = task / bands, left = task % bands * band_columns;
      const Index begin = piece * stream_rows, count = std::min(stream_rows, rows_ - begin);
      std::array<double, stream_rows> weighted;
      kernels.pack({r + begin, 0}, 1, weights + begin, count, weighted.data());
      if (first_ > 0 && left == 0)
        sums(0, piece) = kernels.dot(weighted.data(), ones_.data(), count);
      kernels.correlate(stored_.data() + left, std::min(band_columns, length(stored_) - left),
                        begin, count, weighted.data(), sums.column(piece) + first_ + left);
    });
    Vector result = row_sums(sums);
    for (Index j = 0; j < length(stored_); ++j) result[first_ + j] *= factors_[j];
    return result;
  }

  Vector squares(const double* weights) const override {
    Vector result(columns_, std::accumulate(weights, weights + rows_, 0.0));
    machine_.run(length(stored_), 4.0 * rows_ * columns_, [&](Index j) {
      std::array<double, 2> sums{};
      machine_.kernels().moments(stored_[j], weights, rows_, sums.data());
      result[first_ + j] = sums[1] * square(factors_[j]);
    });
    return result;
  }

  void pack(const Terms& terms, const Indices& columns, Index first, Index count, double* out,
            Index stride) const override {
    const Index begin = terms.begin(first), size = terms.begin(first + count) - begin;
    const int* rows = terms.rows.data() + begin;
    bool adjacent = true;
    for (Index i = 0; i < size; ++i) adjacent &= rows[i] == rows[0] + i;
    // The intercept takes the first part of this, and later a group of columns takes it all.
    Vector gathered(size * (adjacent ? 1 : gathered_columns));
    for (Index place = 0; place < length(columns); ++place) {
      const Index j = columns[place] - first_;
      Centred x{gathered.data(), 0};
      if (j < 0) {
        std::fill_n(gathered.begin(), size, 1.0);
      } else if (adjacent) {
        x = {stored_[j].values + rows[0], stored_[j].centre};
      } else {
        const Index within = (place - (columns[0] < first_ ? 1 : 0)) % gathered_columns;
        if (within == 0) gather_group(columns, place, rows, size, gathered.data());
        x.values += within * size;
      }
      const double scale = j < 0 ? 1 : factors_[j];
      for (Index k = 0; k < terms.width; ++k) {
        const double* factors = terms.factors.data() + k * length(terms.rows) + begin;
        double* target = out + (place + k * length(columns)) * stride;
        if (terms.ends.empty()) machine_.kernels().pack(x, scale, factors, count, target);
        for (Index term = 0, i = 0; term < count && !terms.ends.empty(); ++term) {
          double sum = 0;
          for (; i < terms.ends[first + term] - begin; ++i) {
            sum += (x.values[i] - x.centre) * factors[i];
          }
          target[term] = sum * scale;
        }
      }
    }
  }

  std::unique_ptr<Design> select(const Indices& rows) const override {
    const Index count = length(rows), stored = length(stored_);
    Vector values(count * stored);
    // Where the rows are far apart, nothing streams.
    const Index width = count * streamed_gap >= rows_ ? gathered_columns : 1;
    const Index parts = pieces(count, selected_rows);
    machine_.run(pieces(stored, width) * parts, 20.0 * count * stored, [&](Index task) {
      const Index j = task / parts * width, begin = task % parts * selected_rows;
      gather_rows(&stored_[j], std::min(width, stored - j), &rows[begin],
                  std::min(selected_rows, count - begin), &values[j * count + begin], count);
    });
    const Basis basis{first_ > 0, sequence(stored), Vector(stored, 0.0), factors_};
    return std::make_unique<DenseDesign>(machine_, nullptr, count, basis, std::move(values));
  }

  std::unique_ptr<Design> narrow(const Indices& columns) const override {
    auto result =
        std::make_unique<DenseDesign>(machine_, nullptr, rows_, Basis{first_ > 0, {}, {}, {}});
    result->columns_ = length(columns);
    for (Index place = first_; place < length(columns); ++place) {
      result->stored_.push_back(stored_[columns[place] - first_]);
      result->factors_.push_back(factors_[columns[place] - first_]);
    }
    return result;
  }

 private:
  // gather_rows() for the listed `columns` from this `place` on, which is not the intercept's.
  void gather_group(const Indices& columns, Index place, const int* rows, Index count,
                    double* out) const {
    std::array<Centred, gathered_columns> group{};
    const Index width = std::min(gathered_columns, length(columns) - place);
    for (Index k = 0; k < width; ++k) group[k] = stored_[columns[place + k] - first_];
    gather_rows(group.data(), width, rows, count, out, count);
  }

  // With several classes the products are compute-bound, and work on panels in the cache.
  static constexpr Index panel_rows = 128, panel_stride = panel_rows + 8;

  template <class Use>
  void for_panels(Index width, const double* weights, Use&& use) const {
    const Index panels = pieces(rows_, panel_rows), share = pieces(panels, wide_slices());
    machine_.run(wide_slices(), 2.0 * rows_ * columns_ * width, [&](Index slice) {
      Vector buffer(panel_stride * columns_, 0.0);
      for (Index k = slice * share; k < std::min(panels, (slice + 1) * share); ++k) {
        const Index begin = k * panel_rows, count = std::min(panel_rows, rows_ - begin);
        const double* factors = weights == nullptr ? ones_.data() : weights + begin;
        if (first_ > 0) std::copy_n(factors, count, buffer.data());
        for (Index j = 0; j < length(stored_); ++j) {
          machine_.kernels().pack({stored_[j].values + begin, stored_[j].centre}, factors_[j],
                                  factors, count, buffer.data() + (first_ + j) * panel_stride);
        }
        use(slice, begin, count, Panel{buffer.data(), panel_stride, columns_});
      }
    });
  }

  Index wide_slices() const { return 2 * std::clamp<Index>(rows_ / 4096, 1, 8); }

  void multiply_wide(const Vector& b, Index width, double* out) const {
    for_panels(width, nullptr, [&](Index, Index begin, Index count, Panel x) {
      machine_.kernels().product(x, {b.data(), columns_, width}, count, out + begin, rows_);
    });
  }

  Vector correlate_wide(const double* weights, const double* r, Index width) const {
    Matrix sums(columns_ * width, wide_slices());
    for_panels(width, weights, [&](Index slice, Index begin, Index count, Panel x) {
      machine_.kernels().cross(x, {r + begin, rows_, width}, count, 1, false, sums.column(slice),
                               columns_);
    });
    return row_sums(sums);
  }

  Vector owned_;
  Index first_;  // the place of the first stored column
  std::vector<Centred> stored_;
  Vector factors_, ones_;
};

}  // namespace

Matrix Design::gram(const Terms& terms, const Indices& columns) const {
  return gram_of(machine_, terms.count(), length(columns) * terms.width,
                 [&](Index first, Index count, double* out, Index stride) {
                   pack(terms, columns, first, count, out, stride);
                 });
}

std::unique_ptr<Design> dense_design(const Machine& machine, const double* values, Index rows,
                                     const Basis& basis) {
  return std::make_unique<DenseDesign>(machine, values, rows, basis);
}

std::unique_ptr<Design> transformed_design(const Machine& machine, const Design& design,
                                           const Matrix& transform) {
  const Index n = design.rows(), d = design.columns(), changed = transform.columns;
  Matrix padded(d, changed);
  for (Index j = 0; j < changed; ++j) std::copy_n(transform.column(j), changed, padded.column(j));
  Vector values(n * d);
  design.multiply(padded.values, changed, values.data());
  if (changed < d) {
    Indices others = sequence(d);
    others.erase(others.begin(), others.begin() + changed);
    design.pack({sequence(n), Vector(n, 1.0), 1, {}}, others, 0, n, &values[n * changed], n);
  }
  const Basis basis{false, sequence(d), Vector(d, 0.0), Vector(d, 1.0)};
  return std::make_unique<DenseDesign>(machine, nullptr, n, basis, std::move(values));
}

}  // namespace lrisk
