// The two ends of a fit on shards. R carries the packets between them.
#include "r_model.h"
#include "shards/sharded_rows.h"
#include "shards/worker.h"

using namespace lrisk;

namespace {

// The worker's problem gives its units' `masses`: one number for all, or one for each.
struct Session {
  Session(const Rcpp::List& problem, const Rcpp::List& control)
      : machine(as_machine(control)), worker(machine, rows_of(machine, problem)) {}

  static std::unique_ptr<LinearRows> rows_of(const Machine& machine, const Rcpp::List& problem) {
    Vector values = as_vector(problem["masses"]);
    Masses masses = length(values) == 1 ? Masses{values[0], {}} : Masses{0, std::move(values)};
    return std::make_unique<LinearRows>(machine, as_observations(machine, problem),
                                        std::move(masses));
  }

  Machine machine;
  Worker worker;
};

// Replaces the requests by the replies, and returns how many numbers travelled.
Index round_trip(const Rcpp::Function& exchange, Packets& packets, const Vector& b) {
  Index count = 0;
  Rcpp::List requests(length(packets));
  for (Index w = 0; w < length(packets); ++w) {
    count += length(packets[w].values());
    requests[w] = to_r(packets[w].values());
    packets[w] = Packet();
  }
  const Rcpp::List replies = exchange(requests, to_r(b));
  for (Index w = 0; w < length(packets); ++w) {
    packets[w] = Packet(as_vector(replies[w]));
    count += length(packets[w].values());
  }
  return count;
}

// `exchange` is an R function of the list of requests and the coefficients so far.
Cluster::Exchange as_exchange(const Rcpp::Function& exchange) {
  return [exchange](Packets packets, const Vector& b) {
    // R would keep its copies of long messages until it ran short of memory itself.
    if (round_trip(exchange, packets, b) > 2000000) R_gc();
    return packets;
  };
}

// `pieces` has for each worker NULL, or the groups that it has rows of.
class ShardedSource final : public Source {
 public:
  ShardedSource(const Machine& machine, const Rcpp::List& problem, const Rcpp::List& pieces,
                const Rcpp::Function& exchange)
      : gather_(Rcpp::List(problem["cluster"])["gather"]),
        loss_(as_loss(problem)),
        cluster_(pieces.size(), as_exchange(exchange)),
        rows_(
            {machine, cluster_, *loss_, Rf_xlength(problem["cold_start"]) / loss_->traits().width},
            0, groups_of(pieces)) {}

  Rows& rows() override { return rows_; }
  LinearRows& local() override {
    throw std::logic_error("This needs rows that are not on shards.");
  }
  Rcpp::List with_results(Rcpp::List result) override {
    if (!gather_.isNULL()) return with_gathered(result);
    const auto groups = rows_.group_results();
    result["group_losses"] = to_r(groups[0]);
    result["group_risk_weights"] = to_r(groups[1]);
    return result;
  }

 private:
  Rcpp::List with_gathered(Rcpp::List result) {
    cluster_.send();  // the commands that are still waiting
    const Rcpp::List by_row = Rcpp::Function(gather_)();
    for (const std::string& name : Rcpp::as<std::vector<std::string>>(by_row.names())) {
      result.push_back(by_row[name], name);
    }
    return result;
  }

  static std::vector<Indices> groups_of(const Rcpp::List& lists) {
    std::vector<Indices> groups;
    for (SEXP own : lists) {
      if (!Rf_isNull(own)) groups.push_back(as_indices(own));
    }
    return groups;
  }

  Rcpp::RObject gather_;
  std::shared_ptr<const Loss> loss_;
  Cluster cluster_;
  ShardedRows rows_;
};

}  // namespace

std::unique_ptr<Source> lrisk::sharded_source(const Machine& machine, const Rcpp::List& problem) {
  const Rcpp::List cluster = problem["cluster"];
  const Rcpp::Function open = cluster["open"], exchange = cluster["exchange"];
  return std::make_unique<ShardedSource>(machine, problem, Rcpp::List(open()), exchange);
}

// The pointer keeps `problem` for core_worker_results().
// [[Rcpp::export(rng = false)]]
SEXP core_worker_open(const Rcpp::List& problem, const Rcpp::List& control) {
  return Rcpp::XPtr<Session>(new Session(problem, control), true, R_NilValue, problem);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_worker_answer(SEXP session, SEXP request) {
  return to_r(Rcpp::XPtr<Session>(session)->worker.answer(Packet(as_vector(request))).values());
}

// The linear predictors, losses and risk weights of the worker's rows, after a solve.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_worker_results(SEXP session) {
  return with_row_results(Rcpp::List(), Rcpp::XPtr<Session>(session)->worker.rows(),
                          R_ExternalPtrProtected(session));
}

// [[Rcpp::export(rng = false)]]
void core_worker_close(SEXP session) { Rcpp::XPtr<Session>(session).release(); }
