#include "problem.h"

#include <fstream>
#include <iomanip>
#include <map>
#include <stdexcept>

using namespace lrisk;

namespace {

Table read_table(std::istream& in) {
  Index n = 0, d = 0;
  in >> n >> d;
  Table table{Vector(n), Vector(n), Indices(n), Matrix(n, d)};
  for (Index i = 0; i < n; ++i) {
    in >> table.y[i] >> table.weights[i] >> table.groups[i];
    for (Index j = 0; j < d; ++j) in >> table.x(i, j);
  }
  if (table.groups[0] < 0) table.groups.clear();
  return table;
}

Spectrum read_spectrum(std::istream& in) {
  const std::map<std::string, Spectrum::Kind> kinds{
      {"superquantile", Spectrum::Kind::superquantile},
      {"extremile", Spectrum::Kind::extremile},
      {"esrm", Spectrum::Kind::esrm}};
  Index count = 0;
  in >> count;
  Spectrum spectrum;
  spectrum.parts.resize(count);
  for (Spectrum::Part& part : spectrum.parts) {
    std::string kind;
    in >> kind >> part.parameter >> part.weight;
    part.kind = kinds.at(kind);
  }
  return spectrum;
}

double weighted_mean(const double* values, const Vector& weights) {
  return std::inner_product(weights.begin(), weights.end(), values, 0.0) /
         std::accumulate(weights.begin(), weights.end(), 0.0);
}

Basis basis_of(const Table& table, bool standardised) {
  Basis basis{standardised, {}, {}, {}};
  for (int j = 0; j < table.x.columns; ++j) {
    const double mean = weighted_mean(table.x.column(j), table.weights);
    Vector squares(table.x.rows);
    for (Index i = 0; i < table.x.rows; ++i) squares[i] = square(table.x(i, j) - mean);
    basis.stored.push_back(j);
    basis.centres.push_back(standardised ? mean : 0);
    basis.factors.push_back(
        standardised ? 1 / std::sqrt(weighted_mean(squares.data(), table.weights)) : 1);
  }
  return basis;
}

// Long only, fully invested, and with at most this share in an asset.
Penalty portfolio_limits(Index assets, double most) {
  Matrix budget(assets, 1);
  budget.values.assign(assets, 1.0);
  const Vector zeros(assets, 0.0);
  return {zeros, zeros, zeros, Vector(assets, most), {budget, {1.0}, {1.0}}};
}

}  // namespace

Table Table::rows(Index first, Index step, Index count) const {
  Table copy{{}, {}, {}, Matrix(count, x.columns)};
  for (Index i = 0; i < count; ++i) {
    const Index row = (first + i * step) % x.rows;
    copy.y.push_back(y[row]);
    copy.weights.push_back(weights[row]);
    if (!groups.empty()) copy.groups.push_back(groups[row]);
    for (Index j = 0; j < x.columns; ++j) copy.x(i, j) = x(row, j);
  }
  return copy;
}

std::vector<Problem> read_problems(const std::string& file) {
  std::ifstream in(file);
  std::vector<Problem> problems;
  Problem next;
  while (in >> next.kind) {
    if (next.kind == "table") {
      next.table = read_table(in);
      continue;
    }
    in >> std::quoted(next.label) >> next.loss >> next.parameters.parameter >>
        next.parameters.width >> next.l1 >> next.l2 >> next.optimum;
    next.risk.spectrum = read_spectrum(in);
    problems.push_back(next);
  }
  if (!in.eof() || problems.empty()) throw std::runtime_error("Cannot read " + file);
  return problems;
}

Model::Model(const Machine& machine, const Problem& problem)
    : machine_(machine),
      loss_(make_loss(problem.loss, problem.parameters)),
      basis_(basis_of(problem.table, problem.kind != "portfolio")) {
  const Index columns = problem.table.x.columns + (basis_.intercept ? 1 : 0);
  const Index size = columns * problem.parameters.width;
  Vector l1(size, problem.l1), l2(size, problem.l2);
  for (Index j = 0; j < size; j += columns) l1[j] = l2[j] = 0;
  penalty =
      basis_.intercept ? Penalty(l1, l2) : portfolio_limits(size, problem.parameters.parameter);
  const double mean = weighted_mean(problem.table.y.data(), problem.table.weights);
  const bool of_residual = loss_->traits().of_residual;
  const double extent = of_residual ? 1 + mean : 1;
  magnitudes = {1e-12, infinity, extent, Vector(size, 1.0), Vector(size, 1e-14)};
  start.assign(size, 0.0);
  if (of_residual) start[0] = mean;
}

Observations Model::observations(const Table& table, bool sparse) {
  Observations data{nullptr, loss_, {}, {}, {}};
  if (sparse) {
    starts_ = {0};
    for (Index j = 0; j < table.x.columns; ++j) {
      for (int i = 0; i < table.x.rows; ++i) {
        if (table.x(i, j) == 0) continue;
        places_.push_back(i);
        entries_.push_back(table.x(i, j));
      }
      starts_.push_back(static_cast<int>(places_.size()));
    }
    const SparseColumns columns{table.x.rows, starts_.data(), places_.data(), entries_.data()};
    data.design = sparse_design(machine_, columns, basis_);
  } else {
    data.design = dense_design(machine_, table.x.values.data(), table.x.rows, basis_);
  }
  if (loss_->traits().of_residual) {
    for (const double y : table.y) data.base.push_back(-y);
  } else {
    data.y = table.y;
  }
  if (!table.groups.empty()) {
    const int last = *std::max_element(table.groups.begin(), table.groups.end());
    data.groups = Groups(table.groups, last + 1, table.weights.data());
  }
  return data;
}

Masses Model::masses(const Table& table) {
  if (!table.groups.empty()) {
    return masses_of(nullptr, *std::max_element(table.groups.begin(), table.groups.end()) + 1);
  }
  const bool is_weighted = largest_of(table.weights) > 1;
  return masses_of(is_weighted ? table.weights.data() : nullptr, table.x.rows);
}
