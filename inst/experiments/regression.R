# LSVRG against SGD and SRDA on four regression problems, after Mehta et al. (2023).
source(file.path(dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))),
                 "common.R"))

training_part <- function(frame, response, unused = NULL) {
  set.seed(1)
  frame <- frame[sample.int(nrow(frame), round(0.8 * nrow(frame))), ]
  predictors <- setdiff(names(frame), c(response, unused))
  list(x = scale(frame[predictors]), y = c(scale(frame[[response]])))
}

set.seed(1)
simulated <- data.frame(matrix(rnorm(1000 * 10), 1000))
simulated$y <- c(as.matrix(simulated) %*% rnorm(10)) + rnorm(1000)
sets <- list(
  yacht = training_part(read_data("yacht.csv"), "resistance"),
  energy = training_part(read_data("energy.csv"), "cooling_load", "heating_load"),
  concrete = training_part(read_data("concrete.csv"), "strength"),
  simulated = training_part(simulated, "y")
)

cases <- expand.grid(spectrum = names(paper_spectra), data = names(sets), stringsAsFactors = FALSE)
comparisons <- Map(function(data, spectrum) {
  compare_solvers(sets[[data]], paper_spectra[[spectrum]], passes = 128, seeds = 1:5)
}, cases$data, cases$spectrum)

cat("Suboptimality after 128 passes, the mean of five seeds (and the best step)\n\n")
results <- t(sapply(unname(comparisons), describe_runs))
print(cbind(cases[2:1], results), row.names = FALSE, right = FALSE)
figure("regression.png", 4, 4, {
  Map(draw_runs, comparisons, paste(cases$data, cases$spectrum), seq_along(comparisons) == 2)
})
