curved_rows <- function(n = 300) {
  set.seed(1)
  d <- data.frame(
    a = runif(n), b = runif(n), z = rnorm(n), f = gl(2, 1, n, c("u", "v")), g = sample(gl(6, 1, n)),
    w = rpois(n, 2) + 1
  )
  eta <- sin(5 * d$a) * (1 + (d$f == "v")) + (d$b - 0.5)^2 * 4 + as.integer(d$g) / 5
  transform(
    d, y = eta + rnorm(n, sd = 0.5), count = rpois(n, exp(eta / 2)), event = eta + rlogis(n) > 1
  )
}
