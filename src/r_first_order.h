#ifndef LRISK_R_FIRST_ORDER_H
#define LRISK_R_FIRST_ORDER_H

#include "r_convert.h"
#include "solvers/first_order/first_order.h"

namespace lrisk {

// `control` is an lrisk_control() that has a `max_iter`. Random numbers come from R's generator.
RunOptions as_run_options(const Rcpp::List& control);

}  // namespace lrisk

#endif
