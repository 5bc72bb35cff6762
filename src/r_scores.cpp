// The passes over the rows that standard errors need. R/row-vectors.R describes `vectors`.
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
Rcpp::NumericMatrix core_vector_sums(const Rcpp::List& vectors, const Rcpp::IntegerVector& blocks,
                                     int count) {
  return to_r(with_vectors(
      vectors, [&](const RowVectors& own) { return own.block_sums(blocks.begin(), count); }));
}

// With `keep`, also the products themselves, as `values`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_vector_products(const Rcpp::List& vectors, SEXP directions, bool keep) {
  Rcpp::NumericMatrix values(keep ? Rf_length(vectors["rows"]) : 0, Rf_ncols(directions));
  const ProductSums sums = with_vectors(vectors, [&](const RowVectors& own) {
    return own.products(as_matrix(directions), keep ? values.begin() : nullptr);
  });
  Rcpp::List result;
  result["values"] = values;
  result["row_squares"] = to_r(sums.row_squares);
  result["column_fourths"] = to_r(sums.column_fourths);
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
  Rcpp::List result;
  result["units"] = to_r(found.units);
  result["blocks"] = to_r(found.blocks);
  result["losses"] = to_r(found.losses);
  result["ranges"] = to_r(found.ranges);
  result["masses"] = to_r(found.masses);
  result["weights"] = to_r(found.weights);
  result["frequencies"] = to_r(found.frequencies);
  result["least_loss"] = found.least_loss;
  result["unlisted_squares"] = found.unlisted_squares;
  return result;
}
