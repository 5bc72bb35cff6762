#include "solvers/first_order/epoch.h"

#include "solvers/first_order/steps.h"

namespace lrisk {

// With L_i the size of a drawn row's Hessian, steps contract in mean square up to 2 E L / E L^2.
double Epoch::step_for(double epoch_step) const {
  if (!run_.adapts()) return run_.options().step;
  const Vector sizes = rows_.curvatures();
  const Vector& q = rows_.weights();
  const bool uniform = run_.options().uniform_sampling;
  const auto sums = run_.machine().sum_rows<2>(length(q), 1, [&](Index begin, Index end) {
    std::array<double, 2> own{};
    for (Index i = begin; i < end; ++i) {
      own[0] += q[i] * sizes[i];
      own[1] += q[i] * square(sizes[i]) * (uniform ? length(q) * q[i] : 1);
    }
    return own;
  });
  const double size = (sums[0] > 0 ? sums[1] / sums[0] : 0) + run_.penalty().largest_curvature();
  return std::min(epoch_step / static_cast<double>(steps_), 0.5 / size);
}

void Epoch::draw(Index count) {
  run_.machine().poll();
  drawn_.assign(count, static_cast<int>(rows_.count()));
  if (run_.options().uniform_sampling) {
    run_.options().random.places(drawn_);
  } else {
    weighted_.fill(run_.options().random, drawn_);
  }
}

void Epoch::advance(double step, const Vector& gradient, Vector& b) {
  const Penalty& penalty = run_.penalty();
  const Vector& q = rows_.weights();
  const bool uniform = run_.options().uniform_sampling, lasso = penalty.has_kinks();
  const Index size = length(b), n = rows_.count();
  if (!uniform) weighted_.set_weights(q);
  run_.count(static_cast<double>(steps_) / n);
  Vector shrink(size), drift(size), next(size);
  for (Index j = 0; j < size; ++j) {
    shrink[j] = 1 - step * penalty.curvature()[j];
    drift[j] = step * gradient[j];
  }
  const Kernels& kernels = run_.machine().kernels();
  constexpr Index ahead = 8;
  for (Index done = 0; done < steps_; done += draws_in_block) {
    draw(std::min(draws_in_block, steps_ - done));
    for (Index k = 0; k < length(drawn_); ++k) {
      if (k + ahead < length(drawn_)) rows_.prefetch(drawn_[k + ahead]);
      const int row = drawn_[k];
      kernels.pack({b.data(), 0}, 1, shrink.data(), size, next.data());
      if (!rows_.subtract_change(b, row, uniform ? step * n * q[row] : step, drift, next)) {
        b[0] = infinity;
        return;
      }
      for (Index j = 0; j < size && lasso; ++j) next[j] = penalty.prox_kink(j, next[j], step);
      b.swap(next);
    }
  }
}

}  // namespace lrisk
