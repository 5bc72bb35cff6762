// Fits of every kind, beside optima that were found without lrisk.
#include <random>

#include "expect.h"
#include "model/model_oracle.h"
#include "model/row_copy.h"
#include "problem.h"
#include "shards/sharded_rows.h"
#include "shards/worker.h"
#include "solvers/exact/exact.h"
#include "solvers/first_order/first_order.h"
#include "solvers/search/clusters.h"
#include "solvers/search/trimmed.h"

using namespace lrisk;

namespace {

constexpr Stopping stopping{1e-8, 500};
// The stored optima are good to 1e-8.
constexpr double accuracy = 1e-7;
// Enough for threads, and for the solver's shortcuts by a sample and by the tail's rows.
constexpr Index many_rows = 60000;

Machine new_machine(int threads, Width width = Width::any) {
  return {threads, width, [] {}};
}

void expect_optimum(const Problem& problem, double value, const std::string& how) {
  expect(std::abs(value / problem.optimum - 1) < accuracy, problem.label + ", " + how);
}

void expect_certified(const Problem& problem, const Solution& found, const std::string& how) {
  expect_optimum(problem, found.objective, how);
  expect(found.certificate.gap <= stopping.tol, problem.label + ", " + how + ", is certified");
}

Solution solve_rows(const Machine& machine, const Problem& problem, const Model& model,
                    Rows& rows) {
  rows.set_risk(problem.risk);
  WarmState last;
  Trace trace;
  return solve_exactly({machine, rows, problem.risk, model.penalty, model.magnitudes},
                       {model.start, {}, 0.05, {}, last}, stopping, trace);
}

Solution solve(const Machine& machine, const Problem& problem, const Table& table,
               bool sparse = false) {
  Model model(machine, problem);
  LinearRows rows(machine, model.observations(table, sparse), Model::masses(table));
  return solve_rows(machine, problem, model, rows);
}

void test_exact(const Problem& problem) {
  const Table& table = problem.table;
  expect_certified(problem, solve(new_machine(1), problem, table), "dense");
  expect_certified(problem, solve(new_machine(1, Width::portable), problem, table), "portable");
  expect_certified(problem, solve(new_machine(1), problem, table, true), "sparse");
}

// Repeating all rows changes no L-risk.
void test_threads(const Problem& problem) {
  const Table large = problem.table.rows(0, 1, many_rows - many_rows % problem.table.x.rows);
  const Solution found = solve(new_machine(2), problem, large);
  expect_certified(problem, found, "on many rows");
  expect(found.coefficients == solve(new_machine(1), problem, large).coefficients,
         problem.label + ": threads change no bit");
}

// Two workers in this process take turns at the rows, which have neither weights nor groups.
void test_shards(const Problem& problem) {
  const Machine machine = new_machine(1);
  Model model(machine, problem);
  const Index n = problem.table.x.rows;
  const std::vector<Table> halves{problem.table.rows(0, 2, n - n / 2),
                                  problem.table.rows(1, 2, n / 2)};
  std::vector<std::unique_ptr<Worker>> workers;
  workers.reserve(halves.size());
  for (const Table& half : halves) {
    workers.push_back(std::make_unique<Worker>(
        machine,
        std::make_unique<LinearRows>(machine, model.observations(half), Masses{1.0 / n, {}})));
  }
  Cluster cluster(length(workers), [&](Packets packets, const Vector& /*b*/) {
    for (Index w = 0; w < length(workers); ++w) {
      packets[w] = Packet(workers[w]->answer(Packet(packets[w].values())).values());
    }
    return packets;
  });
  const auto loss = make_loss(problem.loss, problem.parameters);
  ShardedRows rows({machine, cluster, *loss, problem.table.x.columns + 1}, 0, {});
  expect_certified(problem, solve_rows(machine, problem, model, rows), "on shards");
}

// The standard fixes this generator's numbers, but not those of its distributions.
Random seeded_random(std::mt19937& generator) {
  constexpr double range = 4294967296.0;
  return {[&](Vector& values) {
            for (double& value : values) value = (generator() + 0.5) / range;
          },
          [&](Indices& counts) {
            for (int& count : counts) count = static_cast<int>(generator() % count);
          }};
}

// Each solver is held to what it can reach: the first two are biased, and the next two slow.
void test_first_order(const Problem& problem) {
  const std::vector<std::pair<std::string, double>> solvers{{"sgd", 0.05},
                                                            {"srda", 0.05},
                                                            {"subgradient", 1e-3},
                                                            {"dual_averaging", 1e-3},
                                                            {"lsvrg", 1e-4},
                                                            {"prospect", 1e-4},
                                                            {"lsvrg_prox", accuracy},
                                                            {"gradient", accuracy},
                                                            {"nesterov", accuracy},
                                                            {"lbfgs", accuracy}};
  const Machine machine = new_machine(1);
  Model model(machine, problem);
  const Index size = length(model.start);
  const Coordinates plain{Vector(size, 0.0), Vector(size, 1.0), Vector(size, 0.0), {}};
  for (const auto& [solver, reachable] : solvers) {
    LinearRows rows(machine, model.observations(problem.table), Model::masses(problem.table));
    const Objective objective{machine, rows, problem.risk, model.penalty, model.magnitudes};
    const auto copy = copy_rows(rows, plain);
    ModelOracle oracle(objective, plain, model.penalty);
    std::mt19937 generator(1);
    Trace trace;
    const RunOptions options{
        {1e-8, 5000}, 0, 16, 0, Decay::none, false, false, false, seeded_random(generator)};
    Run run(machine, oracle, copy.get(), options, trace);
    const double excess =
        solve_first_order(solver, run, model.start).objective / problem.optimum - 1;
    expect(excess > -accuracy && excess < reachable, problem.label + ", by " + solver);
  }
}

// The problem's spectrum is the reverse of the one that is minimised.
void test_search(const Problem& problem) {
  const Machine machine = new_machine(2);
  TaskRunner runner(machine, true);
  const SearchOptions options{problem.risk, 200, 1};
  const Table& table = problem.table;
  if (problem.kind == "trimmed") {
    Model model(runner.machine(), problem);
    const TrimmedSettings settings{model.penalty, model.magnitudes, model.start, {}};
    const TrimmedModel fits(runner.machine(), model.observations(table), Model::masses(table),
                            settings);
    return expect_optimum(problem, search(runner, fits, options).value, "by search");
  }
  Matrix points(table.x.columns, table.x.rows);
  for (Index i = 0; i < table.x.rows; ++i) {
    for (Index j = 0; j < table.x.columns; ++j) points(j, i) = table.x(i, j);
  }
  const Clusters clusters(points, Model::masses(table), problem.parameters.width, {});
  expect_optimum(problem, search(runner, clusters, options).value, "by search");
}

}  // namespace

void test_fits(const std::string& file) {
  for (const Problem& problem : read_problems(file)) {
    if (problem.kind == "trimmed" || problem.kind == "kmeans") {
      test_search(problem);
      continue;
    }
    test_exact(problem);
    const bool is_plain = problem.table.groups.empty() && largest_of(problem.table.weights) == 1;
    if (is_plain && problem.kind == "fit") test_shards(problem);
    if (problem.loss == "squared" || problem.kind == "portfolio") test_threads(problem);
    if (problem.loss == "squared" && !problem.risk.spectrum.has_steps_only()) {
      test_first_order(problem);
    }
  }
}
