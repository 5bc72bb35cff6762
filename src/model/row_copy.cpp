#include "model/row_copy.h"

namespace lrisk {
namespace {

// A record is a row's predictors x, its eta at c = 0 for each class, and y if the loss needs it.
class RowCopy final : public RowOracle {
 public:
  RowCopy(LinearRows& rows, const Coordinates& coordinates)
      : rows_(rows),
        state_(rows.predictions()),
        kernels_(state_.machine().kernels()),
        coordinates_(coordinates),
        n_(state_.rows()),
        d_(state_.design().columns()),
        width_(state_.width()),
        stride_(d_ + width_ + 1),
        records_(n_ * stride_),
        squares_(n_),
        slopes_(width_) {
    state_.move_to(coordinates.origin);
    constexpr Index panels = 64, batch = panels * panel_rows;
    for (Index first = 0; first < n_; first += batch) {
      const Index count = std::min(batch, n_ - first);
      state_.machine().run(
          pieces(count, panel_rows), 2.0 * count * d_ * (10 + coordinates.head.rows), [&](Index k) {
            copy_panel(first + k * panel_rows, std::min(panel_rows, count - k * panel_rows));
          });
    }
  }

  Index count() const override { return n_; }
  const Masses& masses() const override { return rows_.ranking().masses(); }
  const Vector& weights() const override { return rows_.q(); }
  const Vector& losses() const override { return state_.losses(); }

  Vector weighted_gradient(const Vector& q) override {
    return coordinates_.pull(state_.design().correlate(q.data(), state_.slopes().data(), width_));
  }

  Vector curvatures() override {
    Vector result;
    state_.curvatures(result);
    state_.machine().for_rows(n_, width_, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        for (Index k = 1; k < width_; ++k) result[i] += result[i + k * n_];
        result[i] *= squares_[i];
      }
    });
    result.resize(n_);
    return result;
  }

  void batch_losses(const Vector& b, const Indices& rows, Vector& losses) override {
    slopes_.resize(length(rows) * width_);
    for (Index k = 0; k < length(rows); ++k) {
      if (k + 4 < length(rows)) prefetch_record(rows[k + 4]);
      losses[k] = loss_at(b, rows[k], &slopes_[k * width_]);
    }
  }

  void batch_gradient(const Indices& rows, const Vector& factors, Vector& out) override {
    std::fill(out.begin(), out.end(), 0.0);
    for (Index i = 0; i < length(rows); ++i) {
      const Centred x{record(rows[i]), 0};
      for (Index k = 0; k < width_ && factors[i] != 0; ++k) {
        const double factor = factors[i] * slopes_[i * width_ + k];
        kernels_.combine(&x, &factor, 1, 0, d_, out.data() + k * d_);
      }
    }
  }

  bool subtract_change(const Vector& b, int row, double factor, const Vector& drift,
                       Vector& out) override {
    const double loss = loss_at(b, row, slopes_.data());
    for (Index k = 0; k < width_; ++k) {
      const std::array<Centred, 2> terms{{{drift.data() + k * d_, 0}, {record(row), 0}}};
      const std::array<double, 2> factors{-1,
                                          factor * (state_.slopes()[row + k * n_] - slopes_[k])};
      kernels_.combine(terms.data(), factors.data(), 2, 0, d_, out.data() + k * d_);
    }
    return std::isfinite(loss);
  }

  void prefetch(int row) const override {
    prefetch_record(row);
    __builtin_prefetch(&state_.slopes()[row]);
  }

 private:
  static constexpr Index panel_rows = 128, panel_stride = panel_rows + 8;

  const double* record(Index row) const { return &records_[row * stride_]; }

  // GCC drops a call to a function that only prefetches.
  __attribute__((always_inline)) void prefetch_record(int row) const {
    for (Index j = 0; j < std::min<Index>(stride_, 128); j += 8)
      __builtin_prefetch(record(row) + j);
    __builtin_prefetch(record(row) + stride_ - 1);
  }

  double loss_at(const Vector& b, int row, double* slopes) const {
    const double *x = record(row), *y = x + d_ + width_;
    for (Index k = 0; k < width_; ++k)
      slopes[k] = x[d_ + k] + kernels_.dot(x, b.data() + k * d_, d_);
    return state_.loss().evaluate_row(*y, slopes);
  }

  void copy_panel(Index first, Index count) {
    Terms terms{sequence(count), Vector(count, 1.0), 1, {}};
    for (int& row : terms.rows) row += static_cast<int>(first);
    const Matrix& head = coordinates_.head;
    Matrix x(panel_stride, d_), turned(panel_stride, head.columns);
    state_.design().pack(terms, sequence(d_), 0, count, x.values.data(), panel_stride);
    if (head.columns > 0) {
      kernels_.product({x.values.data(), panel_stride, head.rows},
                       {head.values.data(), head.rows, head.columns}, count, turned.values.data(),
                       panel_stride);
    }
    const Vector& y = state_.data().y;
    for (Index i = 0; i < count; ++i) {
      const Index row = first + i;
      double* own = &records_[row * stride_];
      for (Index j = 0; j < d_; ++j) own[j] = j < head.columns ? turned(i, j) : x(i, j);
      for (Index k = 0; k < width_; ++k) own[d_ + k] = state_.eta()[row + k * n_];
      own[d_ + width_] = y.empty() ? 0 : y[row];
      coordinates_.pull_past_head(own);
      squares_[row] = kernels_.dot(own, own, d_);
    }
  }

  LinearRows& rows_;
  Predictions& state_;
  const Kernels& kernels_;
  const Coordinates& coordinates_;
  Index n_, d_, width_, stride_;
  Vector records_, squares_, slopes_;
};

}  // namespace

std::unique_ptr<RowOracle> copy_rows(LinearRows& rows, const Coordinates& coordinates) {
  return std::make_unique<RowCopy>(rows, coordinates);
}

}  // namespace lrisk
