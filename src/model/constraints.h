// Linear constraints on the coefficients: lower_r <= a_r'b <= upper_r.
#ifndef LRISK_MODEL_CONSTRAINTS_H
#define LRISK_MODEL_CONSTRAINTS_H

#include "numeric/arrays.h"

namespace lrisk {

// A sum within this share of its terms' sizes from a limit is on that limit.
constexpr double limit_resolution = 1e-12;

// A sum, and the sum of its terms' sizes.
struct SizedSum {
  double value = 0, size = 0;

  bool is_at(double limit) const { return std::abs(value - limit) <= limit_resolution * size; }
};

inline SizedSum sized_dot(const double* a, const Vector& b) {
  SizedSum sum;
  for (Index j = 0; j < length(b); ++j) {
    sum.value += a[j] * b[j];
    sum.size += std::abs(a[j] * b[j]);
  }
  return sum;
}

// A multiplier y_r adds y_r a_r to the gradient, so it is positive at an upper limit.
class Constraints {
 public:
  Constraints() = default;
  // `normals` has a column for each a_r, whose largest entry is about 1.
  Constraints(Matrix normals, Vector lower, Vector upper)
      : normals_(std::move(normals)),
        lower_(std::move(lower)),
        upper_(std::move(upper)),
        involved_(count() > 0 ? normals_.rows : 0, 0.0) {
    for (Index r = 0; r < count(); ++r) {
      for (Index j = 0; j < normals_.rows; ++j)
        involved_[j] = normals_(j, r) != 0 ? 1 : involved_[j];
    }
  }

  // One more, with an upper limit alone.
  void add(const Vector& normal, double upper) {
    Matrix normals(length(normal), count() + 1);
    std::copy(normals_.values.begin(), normals_.values.end(), normals.values.begin());
    std::copy(normal.begin(), normal.end(), normals.column(count()));
    lower_.push_back(-infinity);
    upper_.push_back(upper);
    *this = Constraints(std::move(normals), lower_, upper_);
  }

  Index count() const { return length(lower_); }
  const Vector& lower() const { return lower_; }
  const Vector& upper() const { return upper_; }
  const double* normal(Index r) const { return normals_.column(r); }
  bool is_equality(Index r) const { return lower_[r] == upper_[r]; }
  bool involves(Index j) const { return count() > 0 && involved_[j] != 0; }

  // Each a_r'b. Constraints pass their rounding on to each other, so no size is far below the
  // largest.
  std::vector<SizedSum> sums(const Vector& b) const {
    constexpr double least_share = 1e-3;
    double largest = 0;
    std::vector<SizedSum> result(count());
    for (Index r = 0; r < count(); ++r) {
      result[r] = sized_dot(normal(r), b);
      largest = std::max(largest, result[r].size);
    }
    for (SizedSum& sum : result) sum.size += least_share * largest;
    return result;
  }
  // The same, or the limit that a sum is on.
  Vector values(const Vector& b) const {
    Vector result;
    for (const SizedSum& sum : sums(b)) {
      const double least = lower_[result.size()], most = upper_[result.size()];
      result.push_back(sum.is_at(least) ? least : sum.is_at(most) ? most : sum.value);
    }
    return result;
  }
  Indices binding(const Vector& b) const {
    const Vector own = values(b);
    Indices result;
    for (int r = 0; r < count(); ++r) {
      if (own[r] <= lower_[r] || own[r] >= upper_[r]) result.push_back(r);
    }
    return result;
  }
  bool hold_at(const Vector& b) const {
    const Vector own = values(b);
    for (Index r = 0; r < count(); ++r) {
      if (!(own[r] >= lower_[r] && own[r] <= upper_[r])) return false;
    }
    return true;
  }

  // The t at which b + t d would break one.
  double farthest_step(const Vector& b, const Vector& d) const {
    const Vector own = values(b);
    const std::vector<SizedSum> rates = sums(d);
    double t = infinity;
    for (Index r = 0; r < count(); ++r) {
      const double limit = rates[r].value > 0 ? upper_[r] : lower_[r];
      if (!rates[r].is_at(0)) t = std::min(t, (limit - own[r]) / rates[r].value);
    }
    return t;
  }

  // Empty multipliers count as zeros.
  Vector add_pulls(Vector gradient, const Vector& multipliers) const {
    for (Index r = 0; r < length(multipliers); ++r) {
      for (Index j = 0; j < length(gradient) && multipliers[r] != 0; ++j) {
        gradient[j] += multipliers[r] * normals_(j, r);
      }
    }
    return gradient;
  }

  // Adds strength * a_r a_r' to a matrix over some coefficients.
  void add_square(Index r, double strength, const Indices& coefficients, Matrix& matrix) const {
    for (Index l = 0; l < matrix.columns; ++l) {
      const double own = strength * normals_(coefficients[l], r);
      for (Index k = 0; k < matrix.rows && own != 0; ++k) {
        matrix(k, l) += own * normals_(coefficients[k], r);
      }
    }
  }

  // What the multipliers add to a duality gap: each times the distance to its limit.
  double fenchel_gap(const Vector& b, const Vector& multipliers) const {
    double gap = 0;
    for (Index r = 0; r < length(multipliers); ++r) {
      if (multipliers[r] == 0) continue;
      const double limit = multipliers[r] > 0 ? upper_[r] : lower_[r];
      gap += multipliers[r] * (limit - sized_dot(normal(r), b).value);
    }
    return gap;
  }

 private:
  Matrix normals_;
  Vector lower_, upper_;
  Vector involved_;  // 1 for the coefficients that any of them has
};

}  // namespace lrisk

#endif
