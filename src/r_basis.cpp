// The sums from which R chooses the working columns.
#include "numeric/cholesky.h"
#include "r_model.h"

using namespace lrisk;

namespace {

// Sums are taken about the heaviest row, so a constant column has variance 0 and a shift costs no
// precision.
void dense_moments(const Machine& machine, const double* x, Index n, const Masses& masses,
                   Matrix& result) {
  const Vector& values = masses.values;
  const Index heaviest = std::max_element(values.begin(), values.end()) - values.begin();
  const Vector even(std::min(n, chunk_rows), masses.each);
  machine.run(result.rows, 4.0 * n * result.rows, [&](Index j) {
    const double* column = x + j * n;
    std::array<double, 2> sums{};
    for (Index begin = 0; begin < n; begin += chunk_rows) {
      machine.kernels().moments({column + begin, column[heaviest]},
                                masses.equal() ? even.data() : &values[begin],
                                std::min(chunk_rows, n - begin), sums.data());
    }
    result(j, 0) = column[heaviest] + sums[0];
    result(j, 1) = sums[1] - square(sums[0]);
    // Squares that underflow would pass a column off as constant.
    if (sums[1] == 0 && std::any_of(column, column + n, [&](double v) { return v != *column; })) {
      result(j, 1) = NAN;
    }
  });
}

void sparse_moments(SparseColumns x, const Masses& masses, Matrix& result) {
  for (Index j = 0; j < result.rows; ++j) {
    const Index begin = x.starts[j], end = x.starts[j + 1];
    const bool full = end - begin == x.rows;
    const double shift = full ? x.values[begin] : 0;
    double mean = 0, filled = 0, squares = 0;
    for (Index k = begin; k < end; ++k) {
      mean += masses[x.places[k]] * (x.values[k] - shift);
      filled += masses[x.places[k]];
    }
    for (Index k = begin; k < end; ++k)
      squares += masses[x.places[k]] * square(x.values[k] - shift - mean);
    result(j, 0) = shift + mean;
    result(j, 1) = squares + (full ? 0 : std::max(0.0, 1 - filled) * square(mean));
    if (result(j, 1) == 0 && mean != 0) result(j, 1) = NAN;
  }
}

// A column's median and a typical distance from it, which a few extreme values do not change. They
// come from a small sample, and from further `values` if most of that is one value. The column's
// other rows, up to n, are 0.
void robust_moments(const double* values, Index count, Index n, Index j, Matrix& result) {
  constexpr Index sample_size = 15, enough_distances = 8;
  if (!std::isfinite(result(j, 1)) || result(j, 1) <= 0) {
    result(j, 2) = result(j, 0);
    return;
  }
  Vector sample(std::min(count, sample_size));
  for (Index k = 0; k < length(sample); ++k) sample[k] = values[k * count / length(sample)];
  const double median = 2 * count > n ? quantile_of(sample, 0.5) : 0;
  Vector distances;
  distances.reserve(sample_size + 1);
  const auto note = [&](double value) {
    if (value != median) distances.push_back(std::abs(value - median));
  };
  std::for_each(sample.begin(), sample.end(), note);
  if (count < n) note(0);
  for (Index i = 0; i < count && length(distances) < enough_distances; ++i) note(values[i]);
  result(j, 2) = median;
  result(j, 3) = distances.empty() ? 0 : quantile_of(std::move(distances), 0.25);
}

}  // namespace

// For each column, a row with its weighted mean and variance (divisor n) and its robust_moments().
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_moments(SEXP x, int rows, int columns, SEXP weights,
                                 const Rcpp::List& control) {
  const Masses masses = masses_of(values_or_null(weights), rows);
  Matrix result(columns, 4);
  Buffers buffers;
  if (Rf_isS4(x)) {
    const SparseColumns sparse = as_sparse(x, buffers);
    sparse_moments(sparse, masses, result);
    for (Index j = 0; j < columns; ++j) {
      const Index first = sparse.starts[j];
      robust_moments(sparse.values + first, sparse.starts[j + 1] - first, rows, j, result);
    }
  } else {
    const Machine machine = as_machine(control);
    const double* values = buffers.doubles(x);
    dense_moments(machine, values, rows, masses, result);
    machine.run(columns, 1000.0 * columns,
                [&](Index j) { robust_moments(values + j * rows, rows, rows, j, result); });
  }
  return to_r(result);
}

// For each column of a matrix of finite doubles, a row with its least and its greatest value.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_column_ranges(SEXP x) {
  const Index rows = Rf_nrows(x), columns = Rf_ncols(x);
  Matrix result(columns, 2);
  const double* values = REAL_RO(x);
  for (Index j = 0; j < columns; ++j) {
    double least = HUGE_VAL, greatest = -HUGE_VAL;
    for (Index i = j * rows; i < (j + 1) * rows; ++i) {
      least = std::min(least, values[i]);
      greatest = std::max(greatest, values[i]);
    }
    result.column(0)[j] = least;
    result.column(1)[j] = greatest;
  }
  return to_r(result);
}

// The weighted mean of x x' over the working columns, from a sample of `count` rows if that is
// fewer than all.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_gram(SEXP x, const Rcpp::List& basis, SEXP weights, double count,
                              const Rcpp::List& control) {
  const Machine machine = as_machine(control);
  const auto design = as_scaled_design(machine, x, basis);
  const Index n = design->rows();
  const Indices rows = count < n ? spaced_sample(n, static_cast<Index>(count)) : sequence(n);
  const Indices columns = sequence(design->columns());
  const Masses masses = masses_of(values_or_null(weights), n);
  const bool transformed = !Rf_isNull(basis["transform"]);
  const Matrix transform = transformed ? as_matrix(basis["transform"]) : Matrix();
  // A transform copies its rows, so they go in batches.
  const Index batch = transformed ? 4096 : n;
  Matrix sum(length(columns), length(columns));
  for (Index begin = 0; begin < length(rows); begin += batch) {
    Terms terms;
    terms.rows.assign(rows.begin() + begin, rows.begin() + std::min(length(rows), begin + batch));
    for (const int i : terms.rows) terms.factors.push_back(std::sqrt(masses[i] * n / length(rows)));
    std::unique_ptr<Design> own;
    if (transformed) {
      own = transformed_design(machine, *design->select(terms.rows), transform);
      terms.rows = sequence(own->rows());
    }
    add_scaled(sum.values, 1, (transformed ? own : design)->gram(terms, columns).values);
    machine.poll();
  }
  return to_r(sum);
}

// The working columns, before any transform, times `values`, which has a column for each class.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_correlate(SEXP x, const Rcpp::List& basis, SEXP values,
                                   const Rcpp::List& control) {
  const Machine machine = as_machine(control);
  const auto design = as_scaled_design(machine, x, basis);
  Matrix result(design->columns(), Rf_ncols(values));
  const Vector ones(design->rows(), 1.0);
  result.values = design->correlate(ones.data(), REAL_RO(values), result.columns);
  return to_r(result);
}

// The scaled columns times `b`. Those with a coefficient of 0 are not read.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_multiply(SEXP x, const Rcpp::List& basis, SEXP b,
                                  const Rcpp::List& control) {
  const Machine machine = as_machine(control);
  const auto design = as_scaled_design(machine, x, basis);
  Rcpp::NumericVector result = new_doubles(design->rows());
  design->multiply(as_vector(b), 1, result.begin());
  return result;
}

// The inverse of the Cholesky factor, and the columns whose pivots are at most their floors. For
// those the inverse holds the column's residual after the ones before it.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_inverse_factor(SEXP gram, SEXP floors, const Rcpp::List& control) {
  const Machine machine = as_machine(control);
  const Cholesky factor(machine, as_matrix(gram), as_vector(floors));
  return Rcpp::List::create(Rcpp::Named("inverse") = to_r(factor.inverse(machine)),
                            Rcpp::Named("left_out") = to_r(factor.left_out()));
}

// Whether the columns of a sparse matrix are mostly a factor's levels, and are shown by that to be
// independent: no pivot of their Gram matrix is at most `floor`.
// [[Rcpp::export(rng = false)]]
bool core_independent_levels(SEXP x, const Rcpp::List& basis, SEXP weights, double floor,
                             const Rcpp::List& control) {
  const Machine machine = as_machine(control);
  const auto design = as_scaled_design(machine, x, basis);
  if (!design->has_levels()) return false;
  const Masses masses = masses_of(values_or_null(weights), design->rows());
  Terms terms{sequence(design->rows()), {}, 1, {}};
  for (const int i : terms.rows) terms.factors.push_back(std::sqrt(masses[i]));
  Bordered gram = design->bordered_gram(terms, sequence(design->columns()));
  const Vector floors(design->columns(), floor);
  return BorderedFactor(machine, std::move(gram), floors).null_vectors(0).empty();
}
