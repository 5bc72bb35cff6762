// The passes over the rows that standard errors need. R/solve-row-vectors.R describes `vectors`.
#include "model/row_vectors.h"
#include "r_model.h"
#include "risk/rank_blocks.h"

using namespace lrisk;

namespace {

template <class Use>
auto with_vectors(const Rcpp::List& described, Use&& use) {
  const Rcpp::List columns = described["columns"];
  const Machine machine = as_machine(columns["control"]);
  const auto design = as_scaled_design(machine, columns["x"], columns["basis"]);
  const SEXP rows = described["stored_rows"], factors = described["factors"];
  RowVectors vectors{machine,
                     *design,
                     INTEGER_RO(rows),
                     Rf_xlength(rows),
                     REAL_RO(factors),
                     Rf_ncols(factors),
                     values_or_null(described["scales"]),
                     {},
                     {}};
  for (const Rcpp::List term : Rcpp::List(described["terms"])) {
    vectors.block_terms.push_back(
        {INTEGER_RO(term["blocks"]), REAL_RO(term["multiples"]), as_matrix(term["table"])});
  }
  if (!Rf_isNull(described["squares"])) {
    const Rcpp::List squares = described["squares"];
    vectors.squares = {REAL_RO(squares["multiples"]), as_vector(squares["pulls"]),
                       as_vector(squares["means"])};
  }
  return use(vectors);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_vector_gram(const Rcpp::List& vectors) {
  return to_r(with_vectors(vectors, [](const RowVectors& own) { return own.gram(); }));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_vector_total(const Rcpp::List& vectors) {
  return to_r(with_vectors(vectors, [](const RowVectors& own) { return own.total(); }));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_vector_sums(const Rcpp::List& vectors, const Rcpp::IntegerVector& blocks,
                                     int count) {
  return to_r(with_vectors(
      vectors, [&](const RowVectors& own) { return own.block_sums(blocks.begin(), count); }));
}

// A matrix with a row for each vector and a column for each of the `directions`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_vector_products(const Rcpp::List& vectors, SEXP directions) {
  Rcpp::NumericMatrix values(Rf_length(vectors["rows"]), Rf_ncols(directions));
  with_vectors(vectors,
               [&](const RowVectors& own) { own.products(as_matrix(directions), values.begin()); });
  return values;
}

// The squared length of each row of that matrix.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_product_squares(const Rcpp::List& vectors, SEXP directions) {
  Rcpp::NumericVector squares = new_doubles(Rf_xlength(vectors["rows"]));
  with_vectors(vectors, [&](const RowVectors& own) {
    own.product_squares(as_matrix(directions), squares.begin());
  });
  return squares;
}

// The sum of fourth powers in each of its columns.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_product_fourths(const Rcpp::List& vectors, SEXP directions) {
  return to_r(with_vectors(
      vectors, [&](const RowVectors& own) { return own.product_fourths(as_matrix(directions)); }));
}

// x[rows, ] without names, on threads.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_gather_rows(SEXP x, const Rcpp::IntegerVector& rows,
                                     const Rcpp::List& control) {
  const Index n = Rf_nrows(x), columns = Rf_ncols(x), count = rows.size();
  Rcpp::NumericVector result = new_doubles(count * columns);
  const double* values = REAL_RO(x);
  const int* places = rows.begin();
  double* out = result.begin();
  as_machine(control).run(columns, 20.0 * count * columns, [&](Index j) {
    for (Index i = 0; i < count; ++i) out[i + j * count] = values[places[i] - 1 + j * n];
  });
  result.attr("dim") = Rcpp::Dimension(count, columns);
  return result;
}

// `units` has their `losses`, `masses`, risk `weights` and `frequencies`, which may be NULL.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_rank_blocks(const Rcpp::List& units, double margin, int most,
                            const Rcpp::List& control) {
  const RankedUnits own{Rf_xlength(units["losses"]), REAL_RO(units["losses"]),
                        REAL_RO(units["masses"]), REAL_RO(units["weights"]),
                        values_or_null(units["frequencies"])};
  const RankBlocks found = rank_blocks(as_machine(control), own, margin, most);
  using Rcpp::Named;
  return Rcpp::List::create(
      Named("units") = to_r(found.units), Named("blocks") = to_r(found.blocks),
      Named("losses") = to_r(found.losses), Named("ranges") = to_r(found.ranges),
      Named("masses") = to_r(found.masses), Named("weights") = to_r(found.weights),
      Named("frequencies") = to_r(found.frequencies), Named("least_loss") = found.least_loss,
      Named("unlisted_squares") = found.unlisted_squares);
}
