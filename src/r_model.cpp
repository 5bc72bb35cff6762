#include "r_model.h"

namespace lrisk {

SparseColumns as_sparse(SEXP x, Buffers& buffers) {
  const auto slot = [&](const char* name) { return R_do_slot(x, Rf_install(name)); };
  return {INTEGER_RO(slot("Dim"))[0], buffers.integers(slot("p")), buffers.integers(slot("i")),
          buffers.doubles(slot("x"))};
}

Matrix as_matrix(SEXP x) {
  Matrix matrix(Rf_nrows(x), Rf_ncols(x));
  matrix.values = as_vector(x);
  return matrix;
}

std::unique_ptr<Design> as_scaled_design(const Machine& machine, SEXP x, const Rcpp::List& basis) {
  const Basis own{Rcpp::as<bool>(basis["intercept"]), as_indices(basis["stored"]),
                  as_vector(basis["centres"]), as_vector(basis["factors"])};
  const auto buffers = std::make_shared<Buffers>();
  auto design = Rf_isS4(x) ? sparse_design(machine, as_sparse(x, *buffers), own)
                           : dense_design(machine, buffers->doubles(x), Rf_nrows(x), own);
  design->keep(buffers);
  return design;
}

std::unique_ptr<Design> as_design(const Machine& machine, SEXP x, const Rcpp::List& basis) {
  auto design = as_scaled_design(machine, x, basis);
  if (Rf_isNull(basis["transform"])) return design;
  return transformed_design(machine, *design, as_matrix(basis["transform"]));
}

Observations as_observations(const Machine& machine, const Rcpp::List& problem) {
  Observations data{
      as_design(machine, problem["x"], problem["basis"]), as_loss(problem), {}, {}, {}};
  if (data.loss->traits().of_residual) {
    const double *y = REAL_RO(problem["y"]), *offset = values_or_null(problem["offset"]);
    const double shift = problem["shift"];
    data.base.resize(data.design->rows());
    machine.for_rows(length(data.base), 1, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        data.base[i] = shift - (offset == nullptr ? y[i] : y[i] - offset[i]);
      }
    });
  } else {
    data.y = as_vector(problem["y"]);
    data.base = as_vector(problem["offset"]);
  }
  if (!Rf_isNull(problem["groups"])) {
    data.groups = Groups(as_indices(problem["groups"]), Rf_xlength(problem["group_weights"]),
                         values_or_null(problem["weights"]));
  }
  return data;
}

Masses as_masses(const Rcpp::List& problem) {
  const bool grouped = !Rf_isNull(problem["groups"]);
  return masses_of(values_or_null(problem[grouped ? "group_weights" : "weights"]),
                   Rf_xlength(problem[grouped ? "group_weights" : "y"]));
}

Risk as_risk(const Rcpp::List& problem) {
  return as_risk(problem["spectrum"], problem["smoothing"], problem["divergence"]);
}

Penalty as_penalty(const Rcpp::List& problem) {
  if (!problem.containsElementNamed("limits") || Rf_isNull(problem["limits"])) {
    return {as_vector(problem["l1"]), as_vector(problem["l2"])};
  }
  const Rcpp::List limits = problem["limits"];
  return {as_vector(problem["l1"]),
          as_vector(problem["l2"]),
          as_vector(limits["lower"]),
          as_vector(limits["upper"]),
          {as_matrix(limits["normals"]), as_vector(limits["least"]), as_vector(limits["most"])}};
}

Magnitudes as_magnitudes(const Rcpp::List& problem) {
  return {problem["floor"], problem["small_loss"], problem["extent"], as_vector(problem["typical"]),
          as_vector(problem["resolution"])};
}

Trace as_trace(SEXP progress) {
  if (Rf_isNull(progress)) return Trace();
  return Trace([report = Rcpp::Function(progress)](Index iteration, double value, double seconds) {
    report(static_cast<double>(iteration), value, seconds);
  });
}

Rcpp::List with_prices(Rcpp::List result, const Penalty& penalty, const Solution& solution) {
  const Certificate& certificate = solution.certificate;
  if (!certificate.cap_multipliers.empty()) {
    result.push_back(to_r(scaled(certificate.cap_multipliers, -1)), "cap_prices");
  }
  if (!penalty.is_constrained()) return result;
  const Vector& b = solution.coefficients;
  Vector prices(length(b) + penalty.constraints().count(), NAN);
  const bool is_known = !certificate.gradient.empty();
  for (Index j = 0; is_known && j < length(b); ++j) {
    const double slope = penalty.unbounded_slope(j, b[j], certificate.gradient[j]);
    prices[j] = b[j] == penalty.bound(j, -slope) ? slope : 0;
  }
  for (Index r = 0; is_known && r < length(certificate.multipliers); ++r) {
    prices[length(b) + r] = -certificate.multipliers[r];
  }
  result.push_back(to_r(prices), "prices");
  return result;
}

Rcpp::List conflict_result(const Vector& conflict) {
  return Rcpp::List::create(Rcpp::Named("conflict") = to_r(conflict));
}

Rcpp::List to_r(const Solution& solution, const Trace& trace) {
  const auto as_columns = [&](const std::vector<Vector>& directions) {
    Matrix matrix(length(solution.coefficients), length(directions));
    matrix.values = Machine::concatenate<Vector>(directions);
    return to_r(matrix);
  };
  return Rcpp::List::create(
      Rcpp::Named("coefficients") = to_r(solution.coefficients),
      Rcpp::Named("objective") = solution.objective, Rcpp::Named("risk") = solution.risk,
      Rcpp::Named("gap") = solution.certificate.gap,
      Rcpp::Named("slopes_vanish") = solution.certificate.slopes_vanish,
      Rcpp::Named("flat") = as_columns(solution.flat),
      Rcpp::Named("separating") = as_columns(solution.separating),
      Rcpp::Named("passes") = to_r(trace.passes), Rcpp::Named("objectives") = to_r(trace.objective),
      Rcpp::Named("seconds") = to_r(trace.seconds));
}

Rcpp::List with_row_results(Rcpp::List result, LinearRows& rows, const Rcpp::List& problem) {
  Predictions& state = rows.predictions();
  state.evaluate(0, 0);
  Rcpp::NumericVector link = new_doubles(length(state.eta()));
  const double* y = state.loss().traits().of_residual ? REAL_RO(problem["y"]) : nullptr;
  state.machine().for_rows(link.size(), 1, [&, out = link.begin()](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) out[i] = state.eta()[i] + (y == nullptr ? 0 : y[i]);
  });
  result.push_back(link, "linear_predictors");
  result.push_back(to_r(state.losses()), "losses");
  Vector buffer;
  if (!rows.held().empty())
    result.push_back(to_r(state.data().groups.share(rows.held(), buffer)), "risk_weights");
  return result;
}

namespace {

class LocalSource final : public Source {
 public:
  LocalSource(const Machine& machine, const Rcpp::List& problem)
      : problem_(problem), rows_(machine, as_observations(machine, problem), as_masses(problem)) {}

  Rows& rows() override { return rows_; }
  LinearRows& local() override { return rows_; }
  void suggest_weights(const Vector& q) override { rows_.ranking().centre_on(q); }
  Rcpp::List with_results(Rcpp::List result) override {
    return with_row_results(result, rows_, problem_);
  }

 private:
  Rcpp::List problem_;
  LinearRows rows_;
};

}  // namespace

std::unique_ptr<Source> as_source(const Machine& machine, const Rcpp::List& problem) {
  if (problem.containsElementNamed("cluster")) return sharded_source(machine, problem);
  return std::make_unique<LocalSource>(machine, problem);
}

}  // namespace lrisk
