// The problems of problems.txt, which tools/core-problems.R writes and describes.
#ifndef LRISK_TESTS_PROBLEM_H
#define LRISK_TESTS_PROBLEM_H

#include "model/linear_rows.h"
#include "model/objective.h"

struct Table {
  lrisk::Vector y, weights;
  lrisk::Indices groups;  // empty if each row is its own
  lrisk::Matrix x;

  // Row i of the copy is row first + i * step of the rows repeated without end.
  Table rows(lrisk::Index first, lrisk::Index step, lrisk::Index count) const;
};

struct Problem {
  std::string kind, label, loss;
  Table table;
  lrisk::LossParameters parameters{};
  lrisk::Risk risk;
  double l1 = 0, l2 = 0, optimum = 0;
};

std::vector<Problem> read_problems(const std::string& file);

// A problem in the core's terms. A portfolio has the columns as they are. Others have an intercept
// and standardised columns.
class Model {
 public:
  Model(const lrisk::Machine& machine, const Problem& problem);

  // The table must outlive the result.
  lrisk::Observations observations(const Table& table, bool sparse = false);
  static lrisk::Masses masses(const Table& table);

  lrisk::Penalty penalty;
  lrisk::Magnitudes magnitudes;
  lrisk::Vector start;

 private:
  const lrisk::Machine& machine_;
  std::shared_ptr<const lrisk::Loss> loss_;
  lrisk::Basis basis_;
  lrisk::Indices starts_, places_;  // of a sparse copy
  lrisk::Vector entries_;
};

#endif
