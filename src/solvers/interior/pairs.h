// The kinks and limits of a problem, as an interior-point method sees them. Each has pairs of a
// dual variable z and a slack w. The method keeps both positive while it takes their product to
// zero.
#ifndef LRISK_SOLVERS_INTERIOR_PAIRS_H
#define LRISK_SOLVERS_INTERIOR_PAIRS_H

#include "numeric/arrays.h"

namespace lrisk {

// The lengths of a step: for the coefficients and slacks, and for the dual variables.
struct Lengths {
  double primal, dual;

  double least() const { return std::min(primal, dual); }
};

// A direction satisfies z dw + w dz = aim - z w. By itself a pair stands for a limit, whose slack
// is to be the distance to it.
struct Pair {
  double z = 0, w = 0;
  double dz = 0, dw = 0;  // the last direction
  double inverse = 0;     // 1 / z
  double target = 0;      // aim / z
  double weight = 1;      // its aim, as a multiple of the common one

  double ratio() const { return w * inverse; }
  double product(Lengths t) const { return (z + t.dual * dz) * (w + t.primal * dw); }
  // The dz that goes with a slack of this size.
  double change_at(double slack) const { return (target - slack) * z / w; }
  void follow(double change) {
    dz = change;
    dw = target - w - ratio() * dz;
  }
};

// A term mass * max(x, 0). The mass is split between `on`, the weight of x, and `off`, the weight
// of 0. Their slacks are how far each of the two is below the maximum.
//
// Eliminating the slacks from a direction that changes x by dx and the mass by dm leaves
//
//   on.dz = stiffness * (offset + dx) + share * dm,
//   the new maximum = implied() + share * dx - softness() * dm.
struct Hinge {
  Pair on, off;
  double stiffness = 0, share = 0, offset = 0;

  double mass() const { return on.z + off.z; }
  double fill() const { return on.z / mass(); }
  void set_fill(double fill, double mass) {
    on.z = fill * mass;
    off.z = (1 - fill) * mass;
  }
  // The term's value less on.z * x.
  double shortage(double x) const { return x > 0 ? off.z * x : -on.z * x; }

  // Moves the weights inwards, as far as products of this size need, and sets the slacks to match.
  void centre(double x, double product) {
    // At the kink each side gets at least about one part in this many of the mass.
    constexpr double parts = 20;
    const double whole = mass(), least_slack = parts * product / whole;
    const double below = std::max(-x, 0.0), above = std::max(x, 0.0);
    on.z = std::max(on.z, product / (below + least_slack));
    off.z = std::max(off.z, product / (above + least_slack));
    const double shrink = whole / mass();
    on.z *= shrink;
    off.z *= shrink;
    on.w = std::max(product / on.z, below);
    off.w = std::max(product / off.z, above);
  }

  void linearise() {
    stiffness = 1 / (on.ratio() + off.ratio());
    share = off.ratio() * stiffness;
  }
  double softness() const { return on.ratio() * share; }

  // To be called when the pairs have a new aim. Returns on.dz if x and the mass stay.
  double aim_at(double x) {
    offset = x + on.target - off.target;
    return stiffness * offset;
  }
  double implied() const { return off.target + share * offset; }

  void follow(double dx, double dm) {
    const double flow = stiffness * (offset + dx);
    on.follow(share * dm + flow);
    off.follow(on.ratio() * stiffness * dm - flow);
  }
};

}  // namespace lrisk

#endif
