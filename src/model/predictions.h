// A linear model's rows at a point: predictors, losses and slopes. It knows nothing of ranks.
#ifndef LRISK_MODEL_PREDICTIONS_H
#define LRISK_MODEL_PREDICTIONS_H

#include "losses/loss.h"
#include "model/design.h"
#include "model/groups.h"

namespace lrisk {

struct Observations {
  std::unique_ptr<Design> design;
  std::shared_ptr<const Loss> loss;
  Vector y;     // empty for a loss of the residual
  Vector base;  // eta at b = 0; empty for zeros
  Groups groups;

  // Rows that are not grouped.
  Observations select(const Indices& rows) const;
};

class Predictions {
 public:
  Predictions(const Machine& machine, Observations data);

  const Machine& machine() const { return machine_; }
  const Observations& data() const { return data_; }
  const Design& design() const { return *data_.design; }
  const Loss& loss() const { return *data_.loss; }
  Index rows() const { return data_.design->rows(); }
  Index width() const { return data_.loss->traits().width; }
  bool has_levels() const { return width() == 1 && design().has_levels(); }
  Strip strip(Index begin, Index end) const {
    return {begin, end, rows(), data_.y.data(), rounding_, centre_.data()};
  }

  // Calls body(strip) on strips that cover the rows, and adds up what it returns.
  template <class Body>
  double sum_strips(Body&& body) const {
    if (loss().traits().calls_back) return body(strip(0, rows()));
    return machine_.sum_rows<1>(rows(), width(), [&](Index begin, Index end) {
      return std::array<double, 1>{body(strip(begin, end))};
    })[0];
  }

  void move_to(const Vector& b);
  void set_direction(const Vector& d);
  void advance(double t);
  // Sets the losses and slopes at b + t d. False if they overflow.
  bool evaluate(double t, double rounding);

  const Vector& eta() const { return eta_; }
  const Vector& losses() const { return losses_; }
  const Vector& slopes() const { return slopes_; }
  // X d, which its reader may overwrite.
  Vector& along() { return along_; }
  // The losses at the current point with no rounding, in `buffer` if they differ from losses().
  const Vector& exact_losses(Vector& buffer) const;
  // For a loss of the residual: the median of those losses in a sample.
  double median_loss() const;
  // The diagonal of each row's Hessian at the current point.
  void curvatures(Vector& out) const;

  // Sums weighted by q: of the slopes along the direction, of the rounding's proximal term, and of
  // the Fenchel gaps at scale * u. In those, a residual whose loss is above `cap` is pulled in.
  double slope(const Vector& q) const;
  double proximal_term(const Vector& q) const;
  double fenchel_gap(const Vector& q, const Vector& u, double scale, double cap = infinity) const;

  double rounding() const { return rounding_; }
  // The centre of the rounding. It is empty unless the loss has a kink.
  Vector& centre() { return centre_; }
  // Slopes beyond the loss's range count as its ends.
  void centre_on(const Vector& slopes);
  void recentre() { centre_on(slopes_); }

 private:
  const Machine& machine_;
  Observations data_;
  Vector eta_, along_, losses_, slopes_, centre_;
  double rounding_ = 0;
  double evaluated_at_ = NAN;  // the t for which losses_ and slopes_ hold
};

}  // namespace lrisk

#endif
