// Prospect (Mehta et al. 2024). Tables hold each row's last loss, gradient G_i and weight r_i, and
// q is the weights of the tabled losses. A step on row i takes
//   v = n q_i g_i(b) - n r_i G_i + sum_k r_k G_k.
#include "risk/ranking.h"
#include "solvers/first_order/epoch.h"
#include "solvers/first_order/first_order.h"

namespace lrisk {
namespace {

class Prospect {
 public:
  Prospect(Run& run, const Vector& b)
      : run_(run),
        rows_(run.rows()),
        ranking_(run.machine(), rows_.count(), rows_.masses()),
        weighted_(length(b), rows_.count()),
        gradient_(b.size()) {
    ranking_.set_risk(run.oracle().traits().risk);
    fill_tables(b);
  }

  // b is the checkpoint.
  void fill_tables(const Vector& b) {
    run_.count(1);
    losses_ = rows_.losses();
    ranking_.weigh(losses_.data(), 0);
    sum_.assign(b.size(), 0.0);
    for (int row = 0; row < rows_.count(); ++row) {
      evaluate(b, row);
      std::copy(gradient_.begin(), gradient_.end(), weighted_.column(row));
      add_scaled(sum_, 1, gradient_);
    }
  }

  // An overflow leaves b infinite.
  void advance(double step, Index steps, Vector& b) {
    run_.count(static_cast<double>(steps) / rows_.count());
    // Each step ranks all the rows, so the blocks between polls are short.
    constexpr Index block = 256;
    for (Index done = 0; done < steps; done += block) {
      run_.machine().poll();
      Indices drawn(std::min(block, steps - done), static_cast<int>(rows_.count()));
      run_.options().random.places(drawn);
      for (const int row : drawn) {
        if (!take_step(step, row, b)) {
          b[0] = infinity;
          return;
        }
      }
    }
  }

 private:
  // The row's loss at b. It leaves q_i g_i in `gradient_`.
  double evaluate(const Vector& b, int row) {
    const Indices one{row};
    Vector loss(1);
    rows_.batch_losses(b, one, loss);
    if (std::isfinite(loss[0])) rows_.batch_gradient(one, {ranking_.weights()[row]}, gradient_);
    return loss[0];
  }

  bool take_step(double step, int row, Vector& b) {
    losses_[row] = evaluate(b, row);
    if (!std::isfinite(square(losses_[row]))) return false;
    for (Index j = 0; j < length(b); ++j) {
      const double change = gradient_[j] - weighted_(j, row);
      b[j] = run_.penalty().prox(j, b[j] - step * (rows_.count() * change + sum_[j]), step);
      sum_[j] += change;
      weighted_(j, row) = gradient_[j];
    }
    ranking_.weigh(losses_.data(), 0);
    return true;
  }

  Run& run_;
  RowOracle& rows_;
  Ranking ranking_;
  Matrix weighted_;  // r_i G_i, a column for each row
  Vector losses_, sum_, gradient_;
};

}  // namespace

// A step that is not given shrinks when an epoch raises the objective, and otherwise grows. The
// objective also rises by chance, so the step falls more gently than LSVRG's.
void prospect(Run& run, Vector b) {
  const Epoch epoch(run);
  double epoch_step = run.adapts() ? 2 * run.natural_step(b) : 0;
  Prospect tables(run, b);
  do {
    const double step = epoch.step_for(epoch_step);
    tables.advance(step, epoch.steps(), b);
    const double rise = run.measure(b) - run.value();
    epoch_step = epoch.epoch_step_of(step) * (rise <= run.noise() ? 1.25 : 0.7);
    if (run.adapts() && rise > run.scale()) {
      run.measure(b = run.best().coefficients);
      tables.fill_tables(b);
      epoch_step /= 2;
    }
  } while (run.record(b));
}

}  // namespace lrisk
