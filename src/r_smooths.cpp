// The rows from which smooth terms are built, and their columns in a dense model matrix.
#include "numeric/splines.h"
#include "r_model.h"

using namespace lrisk;

namespace {

// Each of these writes the columns of a source, of `n` rows each, to `out`.

void write_places(const Rcpp::List& source, Index n, double* out) {
  const Indices places = as_indices(source["places"]);
  for (Index j = 0; j < length(places); ++j) {
    std::copy_n(REAL_RO(source["matrix"]) + places[j] * n, n, out + j * n);
    check_interrupt();
  }
}

void write_splines(const Rcpp::List& source, Index n, double* out) {
  const Splines splines(as_vector(source["knots"]), as_matrix(source["values"]),
                        as_matrix(source["slopes"]));
  Buffers buffers;
  const double* x = buffers.doubles(source["x"]);
  const double* by = Rf_isNull(source["by"]) ? nullptr : buffers.doubles(source["by"]);
  for (Index begin = 0; begin < n; begin += chunk_rows) {
    const Index end = std::min(n, begin + chunk_rows);
    splines.evaluate(x + begin, by == nullptr ? nullptr : by + begin, end - begin, out + begin, n);
    for (Index i = begin; i < end; ++i) {
      const bool is_missing = std::isnan(x[i]) || (by != nullptr && std::isnan(by[i]));
      for (Index j = 0; is_missing && j < splines.count(); ++j) out[i + j * n] = NA_REAL;
    }
    check_interrupt();
  }
}

void write_pieces(const Rcpp::List& source, Index n, Index width, double* out) {
  const Rcpp::Function rows_from = source["rows_from"];
  for (Index begin = 0; begin < n;) {
    const Matrix piece = as_matrix(Rcpp::RObject(rows_from(static_cast<double>(begin + 1))));
    if (piece.columns != width || piece.rows == 0 || piece.rows > n - begin) {
      throw std::invalid_argument("The basis of a smooth has changed its size.");
    }
    for (Index j = 0; j < width; ++j) std::copy_n(piece.column(j), piece.rows, out + begin + j * n);
    begin += piece.rows;
  }
}

}  // namespace

// A matrix of the `sources` side by side; see dense_blocks(). R would copy it to change it, so it
// gets its `attributes` here.
// [[Rcpp::export(rng = false)]]
SEXP core_bind_columns(int rows, const Rcpp::List& sources, const Rcpp::IntegerVector& widths,
                       const Rcpp::List& attributes) {
  const Index n = rows;
  const int columns = std::accumulate(widths.begin(), widths.end(), 0);
  Rcpp::NumericVector result = new_doubles(n * columns);
  double* out = result.begin();
  for (Index k = 0; k < sources.size(); out += n * widths[k++]) {
    const Rcpp::List source = sources[k];
    if (source.containsElementNamed("places")) {
      write_places(source, n, out);
    } else if (source.containsElementNamed("knots")) {
      write_splines(source, n, out);
    } else {
      write_pieces(source, n, widths[k], out);
    }
  }
  result.attr("dim") = Rcpp::IntegerVector{rows, columns};
  for (Index k = 0; k < attributes.size(); ++k) {
    result.attr(CHAR(STRING_ELT(attributes.names(), k))) = attributes[k];
  }
  return result;
}

// The order() of finite values (`ranked`), and of that the first place with each `distinct` value.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_order(SEXP x) {
  const Machine machine(1, Width::portable, check_interrupt);
  Buffers buffers;
  Items items;
  sort_units(machine, {buffers.doubles(x)}, nullptr, Rf_xlength(x), items);
  Indices ranked(items.size()), distinct;
  distinct.reserve(items.size());
  for (Index i = 0; i < length(items); ++i) {
    ranked[i] = items[i].unit;
    if (i == 0 || items[i].key > items[i - 1].key) distinct.push_back(items[i].unit);
  }
  return Rcpp::List::create(Rcpp::Named("ranked") = to_r(ranked),
                            Rcpp::Named("distinct") = to_r(distinct));
}
