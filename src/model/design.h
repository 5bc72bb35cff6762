// The predictors as solvers see them: centred and scaled, whatever their storage.
#ifndef LRISK_MODEL_DESIGN_H
#define LRISK_MODEL_DESIGN_H

#include <memory>

#include "numeric/bordered.h"

namespace lrisk {

// Working column j is (stored column - centre) * factor, after a column of ones if `intercept`.
struct Basis {
  bool intercept = false;
  Indices stored;
  Vector centres, factors;
};

// Vectors f_i (x) x_i for the listed rows, where f_i has one factor for each of `width` classes.
// With `ends`, term k is the sum of those from place ends[k - 1] up to ends[k].
struct Terms {
  Indices rows;
  Vector factors;  // rows x width, column-major
  Index width = 1;
  Indices ends;

  Index count() const { return ends.empty() ? length(rows) : length(ends); }
  Index begin(Index k) const { return ends.empty() ? k : k == 0 ? 0 : ends[k - 1]; }
};

// Coefficients are columns() x width and values by row are rows() x width, both column-major.
// A list of `columns` is increasing, and includes the intercept if there is one.
class Design {
 public:
  Design(const Machine& machine, Index rows, Index columns)
      : machine_(machine), rows_(rows), columns_(columns) {}
  virtual ~Design() = default;

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  // Keeps whatever owns the values that this design reads in place, for as long as it lives.
  void keep(std::shared_ptr<const void> storage) { storage_ = std::move(storage); }

  // out = X b
  virtual void multiply(const Vector& b, Index width, double* out) const = 0;
  // X' diag(weights) r
  virtual Vector correlate(const double* weights, const double* r, Index width) const = 0;
  // The diagonal of X' diag(weights) X.
  virtual Vector squares(const double* weights) const = 0;
  // Writes terms first ... first + count as rows of a column-major buffer.
  virtual void pack(const Terms& terms, const Indices& columns, Index first, Index count,
                    double* out, Index stride) const = 0;
  // The sum of the terms' outer products.
  virtual Matrix gram(const Terms& terms, const Indices& columns) const;
  virtual bool is_sparse() const { return false; }
  // Whether most columns are like the levels of one factor, in that no two of them share a row.
  virtual bool has_levels() const { return false; }
  // gram() for terms of one row and one class each, in the form that such levels allow.
  virtual Bordered bordered_gram(const Terms& terms, const Indices& columns) const {
    return Bordered(gram(terms, columns));
  }
  // A design that owns a copy of the listed rows.
  virtual std::unique_ptr<Design> select(const Indices& rows) const = 0;
  // A design of some columns. It may share this one's storage.
  virtual std::unique_ptr<Design> narrow(const Indices& columns) const = 0;

 protected:
  const Machine& machine_;
  Index rows_, columns_;

 private:
  std::shared_ptr<const void> storage_;
};

// Compressed sparse columns.
struct SparseColumns {
  Index rows;
  const int* starts;
  const int* places;
  const double* values;
};

// `values` is column-major. It is not copied, and must outlive the design.
std::unique_ptr<Design> dense_design(const Machine& machine, const double* values, Index rows,
                                     const Basis& basis);
std::unique_ptr<Design> sparse_design(const Machine& machine, SparseColumns matrix,
                                      const Basis& basis);
// A dense copy in which the first columns are replaced by their product with `transform`.
std::unique_ptr<Design> transformed_design(const Machine& machine, const Design& design,
                                           const Matrix& transform);

}  // namespace lrisk

#endif
