# Six emotions from sentence embeddings, after Mehta et al. (2023): training curves, and the
# quantiles of the test loss.
source(file.path(dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))),
                 "common.R"))

emotion <- read_data("emotion_bert_pca45.csv.gz")
parts <- lapply(split(emotion, emotion$split), function(part) {
  list(x = as.matrix(part[setdiff(names(part), c("label", "split"))]), y = factor(part$label))
})

comparisons <- lapply(paper_spectra, function(spectrum) {
  compare_solvers(parts$train, spectrum, passes = 64, seeds = 1)
})
cat("Suboptimality after 64 passes (and the best step)\n\n")
print(t(sapply(comparisons, describe_runs)), quote = FALSE)
figure("emotion-training.png", 2, 2, {
  Map(draw_runs, comparisons, names(comparisons), seq_along(comparisons) == 2)
})

fits <- c(
  lapply(comparisons, `[[`, "exact"),
  lapply(list("superquantile(0.8)" = 0.8, "superquantile(0.9)" = 0.9), function(p) {
    paper_fit(parts$train, superquantile(p))
  })
)
truth <- cbind(seq_along(parts$test$y), as.integer(parts$test$y))
losses <- sapply(fits, function(fit) -log(predict(fit, parts$test$x)[truth]))
accuracy <- colMeans(sapply(fits, function(fit) {
  predict(fit, parts$test$x, type = "class") == parts$test$y
}))
cat("\nThe test loss of the exact fits\n\n")
quantiles <- t(apply(losses, 2, quantile, c(0.5, 0.9, 0.95, 0.99)))
print(round(cbind(mean = colMeans(losses), quantiles, accuracy), 3))

beyond <- 10^seq(log10(0.5), -3, length.out = 200)
colours <- c("#D55E00", "black")
figure("emotion-quantiles.png", 2, 3, for (name in names(fits)[-1]) {
  shown <- c(name, "uniform()")
  matplot(beyond, apply(losses[, shown], 2, quantile, 1 - beyond), type = "l", lty = 1:2, lwd = 2,
          col = colours, log = "x", xlim = c(0.5, 1e-3), xaxt = "n", xlab = "Quantile",
          ylab = "Test loss")
  axis(1, c(0.5, 0.1, 0.01, 0.001), c("50%", "90%", "99%", "99.9%"))
  legend("topleft", shown, lty = 1:2, col = colours, lwd = 2, bty = "n")
})
