#include "solvers/exact/maxima.h"

#include <array>

namespace lrisk {
namespace {

double highest_value(const Piece* own, Index size) {
  double highest = own[0].value;
  for (Index p = 1; p < size; ++p) highest = std::max(highest, own[p].value);
  return highest;
}

}  // namespace

Piece* Maxima::add(int owner) {
  owners_.push_back(owner);
  pieces_.resize(pieces_.size() + size_);
  return term(count() - 1);
}

void Maxima::remove(Index k) {
  std::swap_ranges(term(k), term(k) + size_, term(count() - 1));
  owners_[k] = owners_.back();
  owners_.pop_back();
  pieces_.resize(pieces_.size() - size_);
}

void Maxima::centre(double product) {
  // A piece that ties with the highest gets at least about one part in this many of the mass.
  constexpr double parts = 20;
  for (Index k = 0; k < count(); ++k) {
    Piece* own = term(k);
    const double highest = highest_value(own, size_);
    double mass = 0, raised = 0;
    for (Index p = 0; p < size_; ++p) mass += own[p].z;
    for (Index p = 0; p < size_; ++p) {
      const double slack = highest - own[p].value + parts * product / mass;
      raised += own[p].z = std::max(own[p].z, product / slack);
    }
    for (Index p = 0; p < size_; ++p) {
      own[p].z *= mass / raised;
      own[p].w = std::max(product / own[p].z, highest - own[p].value);
    }
  }
}

double Maxima::complementarity(double step) const {
  if (size_ == 1) return 0;
  double sum = 0;
  for (const Piece& piece : pieces_)
    sum += (piece.z + step * piece.dz) * (piece.w + step * piece.dw);
  return sum;
}

double Maxima::shortage() const {
  double sum = 0;
  for (Index k = 0; k < count(); ++k) {
    const Piece* own = term(k);
    const double highest = highest_value(own, size_);
    for (Index p = 0; p < size_; ++p) sum += own[p].z * (highest - own[p].value);
  }
  return sum;
}

void Maxima::add_pulls(Vector& pulls) const {
  for (Index k = 0; k < count(); ++k) {
    for (Index p = 0; p < size_; ++p) pulls[owners_[k]] += term(k)[p].z * term(k)[p].slope;
  }
}

// With D = z / w, a term's matrix is the D-weighted scatter of its pieces' gradients. It is summed
// over pairs of pieces, where nothing cancels.
double Maxima::add_curvature(Vector& diagonal, Vector& cross) {
  double of_threshold = 0;
  for (Index k = 0; k < count(); ++k) {
    Piece* own = term(k);
    std::array<double, 3> ratios{};
    double total = 0;
    for (Index p = 0; p < size_; ++p) total += ratios[p] = own[p].z / own[p].w;
    for (Index p = 0; p < couplings(); ++p) {
      const Index other = next(p);
      const double coupling = own[p].coupling = ratios[p] * (ratios[other] / total);
      const double in_x = own[p].slope - own[other].slope, in_t = shift(p) - shift(other);
      diagonal[owners_[k]] += coupling * in_x * in_x;
      cross[owners_[k]] += coupling * in_x * in_t;
      of_threshold += coupling * in_t * in_t;
    }
  }
  return of_threshold;
}

void Maxima::exchange(Piece* own, double dx, double dt) const {
  for (Index p = 0; p < size_; ++p) own[p].dz = 0;
  for (Index p = 0; p < couplings(); ++p) {
    Piece &one = own[p], &other = own[next(p)];
    const double rise = (one.height - other.height) + (one.slope - other.slope) * dx +
                        (shift(p) - shift(next(p))) * dt;
    one.dz += one.coupling * rise;
    other.dz -= one.coupling * rise;
  }
}

void Maxima::aim(double product, bool correct) {
  for (Piece& piece : pieces_) piece.product = product - (correct ? piece.dz * piece.dw : 0);
}

void Maxima::even_out(double step, double product) {
  constexpr double spread = 5;  // a product within this factor is near enough
  for (Piece& piece : pieces_) {
    const double reached = (piece.z + step * piece.dz) * (piece.w + step * piece.dw);
    const double change = std::clamp(reached, product / spread, product * spread) - reached;
    piece.product += std::max(change, -spread * product);
  }
}

double Maxima::add_aimed_pulls(Vector& pulls) {
  double of_threshold = 0;
  for (Index k = 0; k < count(); ++k) {
    Piece* own = term(k);
    for (Index p = 0; p < size_; ++p) {
      own[p].height = own[p].value + own[p].product / own[p].z;
    }
    exchange(own, 0, 0);
    for (Index p = 0; p < size_; ++p) {
      pulls[owners_[k]] += (own[p].z + own[p].dz) * own[p].slope;
      of_threshold += (own[p].z + own[p].dz) * shift(p);
    }
  }
  return of_threshold;
}

double Maxima::follow(const Vector& dx, double dt) {
  double fastest = 0;  // relative fall
  for (Index k = 0; k < count() && size_ > 1; ++k) {
    Piece* own = term(k);
    exchange(own, dx[owners_[k]], dt);
    for (Index p = 0; p < size_; ++p) {
      Piece& piece = own[p];
      piece.dw = (piece.product - piece.w * (piece.z + piece.dz)) / piece.z;
      if (piece.dz < -fastest * piece.z) fastest = -piece.dz / piece.z;
      if (piece.dw < -fastest * piece.w) fastest = -piece.dw / piece.w;
    }
  }
  return 1 / fastest;
}

void Maxima::advance(double step) {
  for (Piece& piece : pieces_) {
    piece.z += step * piece.dz;
    piece.w += step * piece.dw;
  }
}

}  // namespace lrisk
