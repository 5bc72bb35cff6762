#include "numeric/symmetric_inverse.h"

namespace lrisk {
namespace {

// A pivot below this share of the terms that it comes from is taken for rounding.
constexpr double singular_share = 1e-11;

}  // namespace

Vector SymmetricInverse::solve(const Vector& right) const {
  std::vector<Centred> columns;
  Vector multiples;
  for (Index j = 0; j < size_; ++j) {
    if (right[j] == 0) continue;
    columns.push_back({inverse_.column(j), 0});
    multiples.push_back(right[j]);
  }
  Vector result(size_, 0.0);
  kernels_.combine(columns.data(), multiples.data(), length(columns), 0, size_, result.data());
  return result;
}

bool SymmetricInverse::append(const Vector& column, double diagonal) {
  if (size_ == inverse_.rows) return false;
  Vector solved = solve(column);
  const double pivot = diagonal - dot(column, solved);
  if (!(std::abs(pivot) > singular_share * norm(column) * norm(solved))) return false;
  for (Index j = 0; j <= size_; ++j) inverse_(j, size_) = inverse_(size_, j) = 0;
  ++size_;
  solved.push_back(-1);
  add_square(1 / pivot, solved);
  return true;
}

bool SymmetricInverse::remove(Index k) {
  const Vector column(inverse_.column(k), inverse_.column(k) + size_);
  if (!(std::abs(column[k]) > singular_share * norm(column))) return false;
  add_square(-1 / column[k], column);
  const Index last = size_ - 1;
  for (Index j = 0; j < size_; ++j) inverse_(j, k) = inverse_(j, last);
  for (Index j = 0; j < size_; ++j) inverse_(k, j) = inverse_(last, j);
  --size_;
  return true;
}

// That is E K E' for E = I + g e_k', which changes only the kth row and column of the inverse.
void SymmetricInverse::add_products(Index k, const Vector& g) {
  const Vector solved = solve(g);
  for (Index j = 0; j < size_; ++j) {
    inverse_(j, k) -= solved[j];
    inverse_(k, j) -= solved[j];
  }
  inverse_(k, k) += dot(g, solved);
}

void SymmetricInverse::add_square(double factor, const Vector& v) {
  const Centred column{v.data(), 0};
  for (Index j = 0; j < size_; ++j) {
    const double multiple = factor * v[j];
    kernels_.combine(&column, &multiple, 1, 0, size_, inverse_.column(j));
  }
}

}  // namespace lrisk
