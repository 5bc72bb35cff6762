#include "model/predictions.h"

#include "risk/sort.h"

namespace lrisk {

Observations Observations::select(const Indices& rows) const {
  const Index width = base.empty() ? 0 : loss->traits().width, count = length(rows);
  Vector own(count * width);
  for (Index k = 0; k < width; ++k) {
    for (Index i = 0; i < count; ++i) own[i + k * count] = base[rows[i] + k * design->rows()];
  }
  return {design->select(rows), loss, y.empty() ? y : pick(y, rows), std::move(own), {}};
}

Predictions::Predictions(const Machine& machine, Observations data)
    : machine_(machine),
      data_(std::move(data)),
      eta_(rows() * width()),
      losses_(rows()),
      slopes_(rows() * width()) {
  const LossTraits& traits = loss().traits();
  if (traits.is_nonsmooth())
    centre_.assign(rows(), (traits.tails.lowest + traits.tails.highest) / 2);
}

void Predictions::move_to(const Vector& b) {
  design().multiply(b, width(), eta_.data());
  machine_.for_rows(length(data_.base), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) eta_[i] += data_.base[i];
  });
  evaluated_at_ = NAN;
}

void Predictions::set_direction(const Vector& d) {
  along_.resize(eta_.size());
  design().multiply(d, width(), along_.data());
  if (evaluated_at_ != 0) evaluated_at_ = NAN;
}

void Predictions::advance(double t) {
  if (t == 0) return;
  machine_.for_rows(length(eta_), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) eta_[i] += t * along_[i];
  });
  evaluated_at_ = evaluated_at_ == t ? 0 : NAN;
}

bool Predictions::evaluate(double t, double rounding) {
  if (t == evaluated_at_ && rounding == rounding_) return true;
  rounding_ = rounding;
  const bool finite = std::isfinite(sum_strips([&](Strip rows) {
    loss().evaluate(rows, {eta_.data(), along_.data(), t}, losses_.data(), slopes_.data());
    const double* own = losses_.data() + rows.begin;
    return machine_.kernels().dot(own, own, rows.end - rows.begin);
  }));
  evaluated_at_ = finite ? t : NAN;
  return finite;
}

const Vector& Predictions::exact_losses(Vector& buffer) const {
  if (rounding_ == 0) return losses_;
  buffer.resize(rows());
  machine_.for_rows(rows(), 1, [&](Index begin, Index end) {
    std::array<double, chunk_rows> slopes;
    loss().evaluate({0, end - begin, rows(), nullptr}, {&eta_[begin]}, &buffer[begin],
                    slopes.data());
  });
  return buffer;
}

double Predictions::median_loss() const {
  constexpr Index sample_size = 101;
  const Vector eta = pick(eta_, spaced_sample(rows(), std::min(rows(), sample_size)));
  Vector values(eta.size()), slopes(eta.size());
  loss().evaluate({0, length(eta), length(eta), nullptr}, {eta.data()}, values.data(),
                  slopes.data());
  return quantile_of(std::move(values), 0.5);
}

void Predictions::curvatures(Vector& out) const {
  out.resize(slopes_.size());
  sum_strips([&](Strip rows) {
    loss().curvature(rows, eta_.data(), slopes_.data(), out.data());
    return 0.0;
  });
}

double Predictions::slope(const Vector& q) const {
  const Index n = rows();
  return machine_.sum_rows<1>(n, width(), [&](Index begin, Index end) {
    std::array<double, chunk_rows> weighted;
    double sum = 0;
    for (Index at = begin; at < length(slopes_); at += n) {
      machine_.kernels().pack({&slopes_[at], 0}, 1, &q[begin], end - begin, weighted.data());
      sum += machine_.kernels().dot(weighted.data(), &along_[at], end - begin);
    }
    return std::array<double, 1>{sum};
  })[0];
}

double Predictions::proximal_term(const Vector& q) const {
  if (rounding_ == 0) return 0;
  return machine_.sum_rows<1>(rows(), 1, [&](Index begin, Index end) {
    double sum = 0;
    for (Index i = begin; i < end; ++i) sum += q[i] * square(slopes_[i] - centre_[i]);
    return std::array<double, 1>{rounding_ / 2 * sum};
  })[0];
}

double Predictions::fenchel_gap(const Vector& q, const Vector& u, double scale, double cap) const {
  Vector pulled;
  if (cap < infinity) {
    const double farthest = loss().traits().bend + loss().span(cap);
    pulled = eta_;
    for (double& eta : pulled) eta = std::clamp(eta, -farthest, farthest);
  }
  const double* eta = pulled.empty() ? eta_.data() : pulled.data();
  return sum_strips(
      [&](Strip rows) { return loss().fenchel_gap(rows, q.data(), eta, u.data(), scale); });
}

void Predictions::centre_on(const Vector& slopes) {
  if (centre_.empty()) return;
  const Range range = loss().traits().tails;
  for (Index i = 0; i < rows(); ++i)
    centre_[i] = std::clamp(slopes[i], range.lowest, range.highest);
  evaluated_at_ = NAN;
}

}  // namespace lrisk
