// The risk of the rows as a function of the coefficients. Everything that crosses this interface
// has the size of the coefficients, so the rows themselves may be anywhere.
#ifndef LRISK_MODEL_ROWS_H
#define LRISK_MODEL_ROWS_H

#include <memory>

#include "losses/loss.h"
#include "numeric/bordered.h"
#include "risk/spectrum.h"

namespace lrisk {

// Proximal terms that make the risk differentiable. Each pulls dual variables towards a centre,
// so its bias vanishes as recentre() is repeated.
struct Proximal {
  double weights = 0;  // nu, on the weights q
  double slopes = 0;   // gamma, on the slopes of a piecewise linear loss
};

struct Probe {
  double value = infinity;  // the smoothed risk; infinite if a loss overflows
  double slope = 0;         // its derivative along the direction
  double proximal = 0;      // the size of the proximal terms
};

struct Exact {
  double risk = infinity;
  double rank_gap = infinity;  // how far the last probe's q is from attaining it
  double residual = infinity;  // the same for q and the slopes together
};

// What a step has made of the dual slopes u.
struct DualStep {
  double scale = 1;    // the largest multiple, up to 1, of them that is feasible
  double size = 0;     // sum_i q_i |u_i|
  double dropped = 0;  // how many the step took to the end of their range at 0

  // For the rows of both.
  void add(const DualStep& other) {
    scale = std::min(scale, other.scale);
    size += other.size;
    dropped += other.dropped;
  }
};

// How the rows' predictors move along a direction.
struct Recession {
  double receding = 0;  // how many still recede
  double stopped = 0;   // how many were thought to recede, but do not
  double strayed = 0;   // how many of the others move
};

constexpr double rough_slack = 0.25;

// A tail is of use if it is small enough to repay its copy, and has some mass beyond what the
// spectrum weighs.
inline bool is_useful_tail(double share_of_rows, double mass, const Spectrum& spectrum) {
  constexpr double largest_share = 0.4, spare_mass = 1.05;
  return share_of_rows <= largest_share && mass >= spare_mass * spectrum.tail_mass();
}

struct Shape {
  Index rows, units;  // the units of risk are the rows or their groups
  Index columns, width;

  Index size() const { return columns * width; }
  // The coefficients of some columns, class by class.
  // Then most rows change their weight in a step, and a stored Gram matrix is of no use.
  bool has_few_rows() const { return rows < 10 * size(); }
  Indices coefficients_of(const Indices& chosen) const {
    Indices result;
    for (Index first = 0; first < size(); first += columns) {
      for (const int j : chosen) result.push_back(static_cast<int>(first + j));
    }
    return result;
  }
};

// Coefficient j of class k is b[j + k * columns]. A matrix over some `columns` is laid out alike.
class Rows {
 public:
  virtual ~Rows() = default;

  virtual Shape shape() const = 0;
  virtual const Loss& loss() const = 0;
  // Passes over the predictors so far.
  virtual double passes() const = 0;
  // Returns the largest ratio of a unit's weight to its mass.
  virtual double set_risk(const Risk& risk) = 0;

  // Moving. The current point is b, and probes look at b + t d.
  virtual void move_to(const Vector& b) = 0;
  virtual void set_direction(const Vector& d) = 0;
  virtual Probe probe(double t, Proximal proximal) = 0;
  virtual void advance(double t) = 0;

  // The rest is about the last probe, which must have been finite and at the current point.
  virtual Exact exact() = 0;
  virtual Vector gradient() = 0;
  // Centres the proximal terms on the probe's dual variables.
  virtual void recentre() = 0;
  // Keeps the q of the last certificate as the one to report.
  virtual void hold() = 0;

  // A row's share of the Hessian may be out of date by the fraction `slack`. From rough_slack on,
  // a sample may stand in for very many rows.
  virtual Bordered hessian(const Indices& columns, double slack) = 0;
  // v is zero outside `columns`, and the product holds only within them.
  virtual Vector hessian_times(const Vector& v, const Indices& columns) = 0;
  virtual Vector hessian_diagonal() = 0;
  // Roughly, the block of class k.
  virtual Matrix hessian_block(const Indices& columns, Index k) = 0;

  // For a loss with linear tails: about the median of the exact losses, and the last probe's rank
  // gap once far ones are pulled in; see Ranking::pulled_gap().
  virtual double median_loss() = 0;
  virtual double pulled_rank_gap(double widest) = 0;

  // Moves the last probe's q this share of the way to the masses.
  virtual void blend(double share) = 0;
  // The dual slopes u; see DualSlopes. begin_dual() sets them to the losses' own, and gives
  // sum_i q_i |u_i|. A step spoils the direction. For a linear loss it moves q instead.
  virtual double begin_dual() = 0;
  virtual Bordered dual_gram(const Indices& columns, double slack) = 0;
  virtual DualStep dual_step(const Vector& d) = 0;
  // sum_i q_i u_i x_i, and the same of absolute values over some columns.
  virtual Vector dual_gradient() = 0;
  virtual Vector dual_magnitudes(const Indices& columns) = 0;
  // The q-weighted Fenchel gap at scale * u, with the residuals of losses above `cap` pulled in.
  virtual double dual_gap(double scale, double cap) = 0;

  // The predictors that may recede for ever; see Receding. A test spoils the direction.
  virtual void mark_receding(double limit) = 0;
  virtual Matrix resting_gram(const Indices& columns) = 0;
  virtual Recession test_recession(const Vector& d, double tolerance) = 0;

  // A matrix of order 1 whose null space holds the directions in which the risk may be flat.
  virtual Bordered active_gram(const Indices& columns) = 0;

  // Shortcuts; each may decline with a null. A sample is a problem of its own. A tail keeps the
  // rows' masses, so any q on it is one for all rows. It holds the worst `fraction` of the rows
  // and those of earlier tails.
  virtual std::unique_ptr<Rows> sample(Index count) = 0;
  virtual std::unique_ptr<Rows> tail(double fraction) = 0;
  // Whether the last tail still holds the worst `fraction` of the rows, and is not far larger. If
  // not, earlier tails are forgotten.
  virtual bool keeps_tail(double /*fraction*/) { return false; }
  // Holds the q that the last tail holds, and centres on it.
  virtual void adopt(Rows& tail) = 0;
};

}  // namespace lrisk

#endif
