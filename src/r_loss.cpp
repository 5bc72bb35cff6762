// R's view of a loss: its values, its derivatives and its traits.
#include "losses/custom.h"
#include "r_model.h"

using namespace lrisk;

namespace {

// call_custom_loss() checks what the user's function returns.
LossFunctions::Function custom_function(const Rcpp::List& loss, const char* name) {
  const Rcpp::Function call("call_custom_loss", Rcpp::Environment::namespace_env("lrisk"));
  return [=](const Vector& eta, const Vector& y) {
    return as_vector(Rcpp::NumericVector(call(loss, name, to_r(eta), to_r(y))));
  };
}

std::shared_ptr<const Loss> loss_of(const Rcpp::List& loss, Index width, double span = 1) {
  if (!loss.containsElementNamed("functions")) {
    return make_loss(loss["name"], {loss["parameter"], width});
  }
  return custom_loss({custom_function(loss, "value"), custom_function(loss, "slope"),
                      custom_function(loss, "curvature")},
                     span);
}

// A loss at the linear predictors `link`, a vector or a matrix with a column a class.
struct Evaluation {
  Evaluation(const Rcpp::List& described, SEXP response, SEXP link)
      : y(as_vector(response)),
        eta(as_vector(link)),
        values(y.size()),
        slopes(eta.size()),
        loss(loss_of(described, length(eta) / length(y))) {
    if (loss->traits().of_residual) add_scaled(eta, -1, y);
    loss->evaluate(rows(), {eta.data()}, values.data(), slopes.data());
  }

  Strip rows() const { return {0, length(y), length(y), y.data()}; }

  Vector y, eta, values, slopes;
  std::shared_ptr<const Loss> loss;
};

}  // namespace

std::shared_ptr<const Loss> lrisk::as_loss(const Rcpp::List& problem) {
  return loss_of(problem["loss"], Rcpp::as<int>(problem["width"]), problem["span"]);
}

// There is at least one row, and nothing is missing.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_losses(const Rcpp::List& loss, SEXP y, SEXP eta) {
  return to_r(Evaluation(loss, y, eta).values);
}

// The `slopes` and the diagonal `curvatures` of the rows, laid out as `eta`. A loss with several
// predictors also gives the `coupling` c; see Coupling.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_loss_derivatives(const Rcpp::List& loss, SEXP y, SEXP eta) {
  const Evaluation at(loss, y, eta);
  Vector curvatures(at.eta.size()), factors;
  at.loss->curvature(at.rows(), at.eta.data(), at.slopes.data(), curvatures.data());
  if (const Coupling* coupling = at.loss->coupling()) {
    factors = at.slopes;
    for (Index i = 0; i < length(at.y); ++i)
      coupling->to_factor(at.y[i], &factors[i], length(at.y));
  }
  return Rcpp::List::create(Rcpp::Named("slopes") = to_r(at.slopes),
                            Rcpp::Named("curvatures") = to_r(curvatures),
                            Rcpp::Named("coupling") = to_r(factors));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_loss_traits(const Rcpp::List& loss) {
  const LossTraits traits = loss_of(loss, 1)->traits();
  return Rcpp::List::create(
      Rcpp::Named("of_residual") = traits.of_residual, Rcpp::Named("kink") = traits.kink,
      Rcpp::Named("tails") = to_r(Vector{traits.tails.lowest, traits.tails.highest}));
}
