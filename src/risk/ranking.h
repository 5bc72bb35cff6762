// The risk of a vector of losses, and the weights q that attain it.
#ifndef LRISK_RISK_RANKING_H
#define LRISK_RISK_RANKING_H

#include "risk/pooling.h"
#include "risk/spectrum.h"

namespace lrisk {

// The parts of max_q q'l - smoothing * D(q) - proximal * D(q, centre).
struct Weighing {
  double mean = 0;       // q'l
  double smoothing = 0;  // smoothing * D(q)
  double proximal = 0;   // proximal * D(q, centre)

  double value() const { return mean - smoothing - proximal; }
};

struct RiskValue {
  double value = 0;
  double cut = -infinity;  // no loss below this has weight
};

// The key that has `fraction` of the sorted sample's mass above it, or beyond the sample an
// infinity.
double sample_quantile(const Items& sample, const Masses& masses, double fraction);

// The masses may add up to less than 1: the units that are missing rank below all others. They
// must not be needed for the spectrum's weight.
class Ranking {
 public:
  Ranking(const Machine& machine, Index units, Masses masses);

  void set_risk(Risk risk);
  const Risk& risk() const { return risk_; }
  const Masses& masses() const { return masses_; }
  Index units() const { return units_; }
  // The largest q_i / m_i can be.
  double peak() const { return peak_; }
  double lightest() const { return lightest_; }
  double total() const { return total_; }

  // Finds q and its pools. The losses are finite.
  Weighing weigh(const double* losses, double proximal);
  // The risk itself, with its own smoothing only. It leaves q as it is.
  RiskValue evaluate(const double* losses);
  // The risk less q'l, once far losses are pulled in so that no step between sorted losses is above
  // `widest`. They would otherwise drown that difference in their rounding.
  double pulled_gap(Vector losses, const Vector& q, double widest);
  const Vector& weights() const { return q_; }
  const Pools& pools() const { return pools_; }
  // Units that were ranked among others, elsewhere, are given their q and pools.
  Vector& weights() { return q_; }
  Pools& pools() { return pools_; }
  Weighing measure(const double* losses, const Vector& q, double proximal) const;
  // weigh() and evaluate() in the least memory. weights() holds the keys, which q overwrites.
  void weigh_in_place(double proximal);
  double evaluate_in_place();

  // The centre holds q / m, or its logarithm for entropic smoothing. Empty stands for q = m.
  void centre_on(const Vector& q);
  void recentre() { centre_on(q_); }
  Vector& centre() { return centre_; }

  // A loss that about `fraction` of the mass lies above, judged from `count` units.
  double rough_quantile(Keys keys, double fraction, Index count);

 private:
  // Where the superquantile's tail last began, how far that may move, and the distance from which
  // on a sample gives the narrower bracket.
  struct Cut {
    double key = infinity, radius = infinity, worthwhile = 0;
  };

  void order(Keys keys, double strength, double* q);
  bool select(Keys keys, double strength, double* q);
  bool gather(Keys keys, std::array<double, 2> bracket, double strength, double* q);
  double edge() const;
  void remember(Cut& cut) const;
  void assign_sigma();
  void assign_equal_sigma();
  void assign(Keys keys, double strength, Vector& q, Pools& pools);

  const Machine& machine_;
  Index units_;
  Masses masses_;
  double lightest_, total_;
  Risk risk_;
  double peak_ = 1;
  Vector q_, centre_;
  Pools pools_;

  // The units that order() had to sort, their sigma, and the mass and sum of m key above them.
  Items items_;
  Vector sigma_;
  double mass_above_ = 0, sum_above_ = 0;
  std::array<Cut, 2> cuts_;      // of the losses, and of the keys that weigh() shifts
  bool sigma_is_whole_ = false;  // sigma_ holds all ranks of equal masses, and can be used again
};

}  // namespace lrisk

#endif
