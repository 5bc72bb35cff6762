// The per-row vectors that standard errors are made of: scores, and roots of the rows' Hessians.
// There is one for each listed row, the size of the coefficients. They are formed a panel at a
// time, so a sparse design is never dense as a whole.
#ifndef LRISK_MODEL_ROW_VECTORS_H
#define LRISK_MODEL_ROW_VECTORS_H

#include "model/design.h"

namespace lrisk {

// Adds multiples[i] times column blocks[i] of `table` to vector i. Blocks count from 1, as R's do.
struct BlockTerm {
  const int* blocks;
  const double* multiples;
  Matrix table;
};

// Adds multiples[i] * pulls[j] * (x_ij - means[j])^2 to coordinate j of vector i.
struct SquareTerm {
  const double* multiples = nullptr;
  Vector pulls, means;
};

// Vector i is scales[i] * (f_i (x) x_i + the terms). The arrays are not copied.
struct RowVectors {
  const Machine& machine;
  const Design& design;
  const int* rows;  // from 1
  Index count;
  const double* factors;  // count x width, column-major
  Index width;
  const double* scales;  // null for ones
  std::vector<BlockTerm> block_terms;
  SquareTerm squares;

  Index size() const { return design.columns() * width; }

  // The sum of the outer products.
  Matrix gram() const;
  Vector total() const;
  // Row b - 1 is the sum of the vectors in block b.
  Matrix block_sums(const int* blocks, Index block_count) const;
  // Writes the products with the directions, count x directions.
  void products(const Matrix& directions, double* out) const;
  // Writes each vector's sum of squared products.
  void product_squares(const Matrix& directions, double* out) const;
  // Each direction's sum of the products' fourth powers.
  Vector product_fourths(const Matrix& directions) const;

 private:
  Terms terms(Index begin, Index length) const;
  void pack(Index begin, Index length, double* out, Index stride) const;
  template <class Use>
  void for_panels(double row_work, Use&& use) const;
  template <class Use>
  void for_products(const Matrix& directions, Use&& use) const;
};

}  // namespace lrisk

#endif
