# What a simulation study adds to the work of its generators and estimators.

study_of_mean <- function(reps) {
  function() lrisk_study(rnorm, list(mean = mean), 100, reps, truth = 0)$table
}

case_study <- function() {
  rbind(against_replicate(1000), against_replicate(1e4))
}

against_replicate <- function(reps) {
  reps <- round(scaled_rows(reps, 100))
  methods <- c(
    lrisk = study_of_mean(reps),
    replicate = function() replicate(reps, mean(rnorm(100))),
    lrisk_ten_times = study_of_mean(10 * reps)
  )
  table <- race(paste(format(reps, big.mark = ","), "means of 100 normal values"), methods)
  rbind(
    verdict(paste("lrisk_study / replicate at", reps), 1.5, table),
    verdict("ten times the replicates", 12, table, value = 1 / table$lrisk_ratio[3])
  )
}
