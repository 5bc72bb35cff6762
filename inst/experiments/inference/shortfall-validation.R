# Chooses the penalty of a log-link shortfall by cross-validation on half of a survey, and scores it
# on the other half beside the constant and the unpenalised models. Fails unless it beats the
# constant.

library(lrisk)
options(width = 120, lrisk.threads = 1)
data("NMES1988", "CPS1988", package = "AER")

models <- list(
  visits = list(
    visits ~ chronic + health + adl + age + gender + school + income + insurance, NMES1988
  ),
  wage = list(
    wage ~ education + experience + I(experience^2) + ethnicity + smsa + region + parttime, CPS1988
  )
)

held_out_scores <- function(model, p) {
  data <- models[[model]][[2]]
  set.seed(1)
  train <- sample(nrow(data)) <= nrow(data) / 2
  linear <- lrisk_shortfall(models[[model]][[1]], data[train, ], p)
  log <- update(linear, link = "log")
  validated <- lrisk_extract(lrisk_cv(log))
  table <- lrisk_compare(validated, log, linear, newdata = data[!train, ])
  c(setNames(table$score, table$model), gain = table$difference[4], std.error = table$std.error[4])
}

cells <- expand.grid(p = c(0.9, 0.99), model = names(models), stringsAsFactors = FALSE)
results <- cbind(
  cells, t(suppressWarnings(mapply(held_out_scores, cells$model, cells$p, USE.NAMES = FALSE)))
)
print(results, digits = 4, row.names = FALSE)
quit(status = as.integer(any(results$gain <= 0)))
