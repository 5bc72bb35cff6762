# Each method of another package, on a uniform() fit and on the same lm() or glm().

# The variations on a model: its further `terms`, its `arguments`, and a `change` to its data.
variations <- list(
  plain = list(),
  weights = list(arguments = alist(weights = w)),
  "zero weights" = list(
    arguments = alist(weights = w),
    # The means of the covariates stay as they are without these rows, since emmeans counts them.
    change = function(d) rbind(d, transform(d, w = 0, y = 1e3))[order(c(1:96, 1:96)), ]
  ),
  "missing rows" = list(
    arguments = alist(na.action = na.exclude),
    change = function(d) within(d, x[c(2, 40)] <- z[7] <- NA)
  ),
  "an aliased column" = list(terms = ~ log(x) + I(2 * log(x)) + .),
  "an offset" = list(terms = ~ . + offset(log(hours))),
  "all at once" = list(
    terms = ~ log(x) + I(2 * log(x)) + . + offset(log(hours)),
    arguments = alist(weights = w, subset = year > 2001),
    change = function(d) within(d, x[c(2, 40)] <- z[30] <- NA)
  )
)

# Each takes the `model`, and the `peer` if that is what the model is. A peer is given the plain
# sandwich and normal tests, which are a fit's defaults.
contracts <- list()

contracts$sandwich <- list(
  sandwich = function(model, peer) sandwich::sandwich(model),
  HC0 = function(model, peer) sandwich::vcovHC(model, type = "HC0"),
  HC1 = function(model, peer) sandwich::vcovHC(model, type = "HC1"),
  vcovCL = function(model, peer) sandwich::vcovCL(model, ~site, "HC0"),
  "two-way vcovCL" = function(model, peer) {
    sandwich::vcovCL(model, ~ site + year, "HC0", cadjust = FALSE)
  },
  vcovPL = function(model, peer) sandwich::vcovPL(model, ~site, ~year, adjust = FALSE),
  vcovHAC = function(model, peer) sandwich::vcovHAC(model),
  kernHAC = function(model, peer) sandwich::kernHAC(model),
  NeweyWest = function(model, peer) sandwich::NeweyWest(model, lag = 2),
  vcovBS = function(model, peer) {
    withr::local_seed(1)
    if (peer) bootstrap_sites(model, 5) else sandwich::vcovBS(model, ~site, R = 5)
  }
)

contracts$lmtest <- list(
  coeftest = function(model, peer) {
    table <- lmtest::coeftest(model, if (peer) sandwich::sandwich, if (peer) Inf)
    stats::na.omit(table[, ])[, ]
  },
  "clustered coeftest" = function(model, peer) {
    lmtest::coeftest(model, sandwich::vcovCL, if (peer) Inf, cluster = ~site, type = "HC0")[, ]
  },
  coefci = function(model, peer) {
    lmtest::coefci(model, c("z", "fb"), 0.9, if (peer) sandwich::sandwich, if (peer) Inf)
  },
  waldtest = function(model, peer) {
    # The method for lm() refuses an aliased column.
    if (peer) model <- without_alias(model)
    as.matrix(lmtest::waldtest(model, "f", "g", vcov = if (peer) sandwich::sandwich, test = "F"))
  }
)

contracts$emmeans <- list(
  means = function(model, peer) {
    marginal_means(model, "f", vcov. = if (peer) sandwich::sandwich(model) else stats::vcov)
  },
  "proportional means" = function(model, peer) {
    covariance <- sandwich::sandwich(model)
    marginal_means(model, "f", weights = "proportional", type = "response", vcov. = covariance)
  },
  "clustered means" = function(model, peer) {
    plain <- function(model, ...) sandwich::vcovCL(model, ..., type = "HC0")
    marginal_means(model, "f", vcov. = plain, cluster = ~site, cadjust = FALSE)
  },
  trends = function(model, peer) {
    # With an offset, emtrends() of emmeans 1.8 fails for lm() too.
    if (!is.null(model$offset) && utils::packageVersion("emmeans") < "2.0") {
      return(NULL)
    }
    trends <- emmeans::emtrends(model, "f", "x", vcov. = sandwich::sandwich(model))
    as.matrix(summary(trends)[2:3])
  }
)

contracts$broom <- list(
  tidy = function(model, peer) {
    table <- if (peer) lmtest::coeftest(model, sandwich::sandwich, Inf) else model
    table <- broom::tidy(table, conf.int = TRUE, effects = "fixed")
    c(stats::na.omit(table))
  },
  glance = function(model, peer) unlist(broom::glance(model)[c("nobs", "df.residual")]),
  augment = function(model, peer) {
    if (peer) model <- without_alias(model)
    unname(broom::augment(model, newdata = panel_data(), type.predict = "response")$.fitted)
  }
)

contracts$mice <- list(
  pool = function(model, peer) {
    pooled <- mice::pool(mice::as.mira(list(model, model)))$pooled
    pooled <- pooled[!is.na(pooled$estimate), ]
    variances <- if (peer) unname(diag(sandwich::sandwich(model))) else pooled$ubar
    list(as.character(pooled$term), pooled$estimate, pooled$dfcom, variances)
  }
)

models <- list(
  list(formula = y ~ f + g + log(x) + z, family = gaussian()),
  list(formula = count ~ f + g + log(x) + z, family = poisson()),
  list(formula = event ~ f + g + log(x) + z, family = binomial())
)

# The fit's data is local to a function that has returned.
local_fit <- function(formula, d, family, arguments) {
  environment(formula) <- environment()
  eval(as.call(c(quote(lrisk_fit), quote(formula), quote(d), quote(uniform()), loss = list(family),
                 arguments)))
}

# The peer has only the rows that count, since sandwich counts those of weight zero in some places
# only. Other packages find its `d` in the workspace.
peer_model <- function(formula, family, arguments) {
  environment(formula) <- globalenv()
  # emmeans cannot match a peer's padded weights to its rows.
  arguments$na.action <- NULL
  call <- if (family$family == "gaussian") {
    c(quote(stats::lm), formula, data = quote(peer_rows), arguments)
  } else {
    c(quote(stats::glm), formula, list(family), quote(peer_rows), arguments, epsilon = 1e-10)
  }
  eval(as.call(call))
}

without_alias <- function(model) {
  stats::update(model, . ~ . - I(2 * log(x)))
}

# vcovBS() for lm() and glm() misplaces an aliased column, and in sandwich 3.0 leaves out the
# weights and the offset. This draws the same samples.
bootstrap_sites <- function(peer, times) {
  peer <- without_alias(peer)
  rows <- get("peer_rows", globalenv())[row.names(stats::model.frame(peer)), ]
  sites <- split(seq_len(nrow(rows)), rows$site)
  refits <- replicate(times, {
    drawn <- rows[unlist(sample(sites, replace = TRUE)), ]
    stats::coef(do.call(stats::update, list(peer, data = drawn)))
  })
  stats::cov(t(refits))
}

expect_contracts <- function(methods, model, case, whole) {
  variation <- variations[[case]]
  rows <- if (is.null(variation$change)) whole else variation$change(whole)
  formula <- model$formula
  if (!is.null(variation$terms)) formula <- update(formula, variation$terms)
  fit <- local_fit(formula, rows, model$family, variation$arguments)
  assign("peer_rows", rows[rows$w > 0, ], globalenv())
  peer <- peer_model(formula, model$family, variation$arguments)
  for (name in names(methods)) {
    expect_equal(
      methods[[name]](fit, FALSE), methods[[name]](peer, TRUE),
      tolerance = 1e-4, label = paste(name, "of", model$family$family, "with", case)
    )
  }
}

for (package in names(contracts)) {
  test_that(paste(package, "gives for a uniform() fit what it gives for lm() and glm()"), {
    for (needed in c(package, "sandwich", "lmtest")) skip_if_not_installed(needed)
    whole <- panel_data()
    # Whole weights, of which binomial() does not warn.
    whole$w <- ceiling(whole$w)
    local_workspace("d", transform(whole, site = rev(year), x = 2 * x))
    local_workspace("peer_rows", NULL)
    for (case in names(variations)) {
      for (model in models) expect_contracts(contracts[[package]], model, case, whole)
    }
  })
}
