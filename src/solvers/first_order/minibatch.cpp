#include "solvers/first_order/minibatch.h"

#include "risk/ranking.h"

namespace lrisk {
namespace {

// Rows of equal mass are drawn without replacement. Others are drawn with replacement, by mass.
class Minibatches {
 public:
  explicit Minibatches(const Run& run)
      : run_(run),
        rows_(run.rows()),
        size_(std::min(run.options().batch_size, rows_.count())),
        sigma_(spectrum_weights(run.oracle().traits().risk.spectrum, size_)),
        losses_(size_),
        factors_(size_),
        batch_(size_),
        order_(size_),
        pool_(sequence(rows_.count())),
        smoothed_(run.machine(), size_, masses_of(nullptr, size_)) {
    smoothed_.set_risk(run.oracle().traits().risk);
    if (!rows_.masses().equal()) weighted_.set_weights(rows_.masses().values);
  }

  Index size() const { return size_; }

  // `remaining` batches, this one included, are still to come in the epoch. False on overflow.
  bool gradient(const Vector& b, Index remaining, Vector& v) {
    if (used_ == length(draws_)) draw(std::min(remaining, pieces(draws_in_block, size_)));
    take(&draws_[used_]);
    used_ += size_;
    rows_.batch_losses(b, batch_, losses_);
    if (!std::isfinite(dot(losses_, losses_))) return false;
    rows_.batch_gradient(batch_, weigh(), v);
    return true;
  }

 private:
  // Without smoothing, tied losses rank in the order of their draws.
  const Vector& weigh() {
    if (smoothed_.risk().smoothing > 0) {
      smoothed_.weigh(losses_.data(), 0);
      return smoothed_.weights();
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](int i, int j) {
      return losses_[i] < losses_[j] || (losses_[i] == losses_[j] && i < j);
    });
    for (Index k = 0; k < size_; ++k) factors_[order_[k]] = sigma_[k];
    return factors_;
  }

  void draw(Index batches) {
    run_.machine().poll();
    used_ = 0;
    draws_.resize(batches * size_);
    if (!rows_.masses().equal()) return weighted_.fill(run_.options().random, draws_);
    for (Index k = 0; k < length(draws_); ++k)
      draws_[k] = static_cast<int>(rows_.count() - k % size_);
    run_.options().random.places(draws_);
  }

  // The last of the pool fills each drawn place, as in R's sample(). Then the pool is put back.
  void take(const int* draws) {
    if (!rows_.masses().equal()) {
      std::copy_n(draws, size_, batch_.begin());
      return;
    }
    for (Index k = 0; k < size_; ++k) {
      batch_[k] = pool_[draws[k]];
      pool_[draws[k]] = pool_[rows_.count() - 1 - k];
    }
    for (Index k = 0; k < size_; ++k) pool_[draws[k]] = draws[k];
  }

  const Run& run_;
  RowOracle& rows_;
  Index size_, used_ = 0;
  Vector sigma_, losses_, factors_;
  Indices batch_, order_, pool_, draws_;
  WeightedDraws weighted_;
  Ranking smoothed_;
};

// A batch's gradient is about as noisy as it is long when its tail has a row for each coefficient.
double first_step(Run& run, const Vector& b, Index size) {
  const double peak = run.oracle().traits().risk.spectrum.peak(1.0 / size);
  return run.natural_step(b) / (2 + length(b) * peak / size);
}

}  // namespace

// A step that is not given falls as 1 / (1 + the epochs that did not gain), which is Kesten's rule.
void run_minibatches(Run& run, BatchRule& rule, Vector b) {
  Minibatches batches(run);
  const RunOptions& options = run.options();
  const Index n = run.rows().count();
  const Index steps = options.epoch_length > 0 ? options.epoch_length : pieces(n, batches.size());
  double step = run.adapts() ? first_step(run, b, batches.size()) : options.step;
  double t = 0, setbacks = 0, averaged = 0;
  Vector v(b.size()), mean = b;
  const Vector& iterate = options.average ? mean : b;
  do {
    bool finite = true;
    for (Index k = 0; k < steps && finite; ++k) {
      ++averaged;
      for (Index j = 0; j < length(b) && options.average; ++j)
        mean[j] += (b[j] - mean[j]) / averaged;
      finite = batches.gradient(b, steps - k, v);
      if (finite) rule.update(step / (1 + setbacks), ++t, v, b);
    }
    if (!finite) mean[0] = b[0] = infinity;
    run.count(static_cast<double>(steps) * batches.size() / n);
    const double rise = run.measure(iterate) - run.value();
    if (!run.adapts() || rise < 0) continue;
    ++setbacks;
    if (rise > run.scale()) {
      step /= 4;
      averaged = 0;
      mean = b = run.best().coefficients;
      run.measure(b);
    }
    rule.restart(b);
  } while (run.record(iterate));
}

}  // namespace lrisk
