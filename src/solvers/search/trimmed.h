// A linear model under a spectrum that never rises.
#ifndef LRISK_SOLVERS_SEARCH_TRIMMED_H
#define LRISK_SOLVERS_SEARCH_TRIMMED_H

#include "model/linear_rows.h"
#include "solvers/search/search.h"
#include "solvers/solver.h"

namespace lrisk {

struct TrimmedSettings {
  Penalty penalty;
  Magnitudes magnitudes;
  Vector cold_start;  // feasible, as all later points then are
  Vector start;       // feasible, or empty
};

class TrimmedModel final : public Landscape {
 public:
  // The masses are those of the units. The settings must outlive the model.
  TrimmedModel(const Machine& machine, Observations data, Masses masses,
               const TrimmedSettings& settings);

  Index units() const override { return data_.groups.empty() ? rows() : data_.groups.count(); }
  const Masses& masses() const override { return masses_; }
  Index least_sample() const override;
  std::unique_ptr<Landscape> sample(const Machine& machine, const Indices& units) const override;
  double step_work() const override;
  Vector start(Index number, Descent& descent) const override;
  Vector neighbour(const Vector& point, Index number, Descent& descent) const override;
  void descend(Vector b, Descent& descent) const override;

  // Ends a descent with exact fits. The gap is that of the fit under the rows' weights `q`, plus
  // what other weights would gain there. So it shows a local minimum, and nothing more.
  Solution settle(Vector b, Descent& descent, Stopping stopping, Trace& trace, Vector& q) const;
  Observations release() { return std::move(data_); }

 private:
  Index rows() const { return data_.design->rows(); }
  Index size() const { return settings_.penalty.size(); }
  Vector unit_losses(const Vector& b) const;
  Vector row_weights(const Vector& q) const;
  Vector fit_subset(Vector q, const Vector& b, Descent& descent) const;
  Cholesky complete_rank(Vector& q, Descent& descent) const;
  Vector refit(Vector q, const Vector& b, Index newton_steps, Descent& descent) const;
  template <class Solve>
  Solution solve_weighted(const Vector& q, Solve&& solve) const;

  const Machine& machine_;
  Observations data_;
  Masses masses_;
  const TrimmedSettings& settings_;
  bool is_direct_;   // one linear system gives a weighted fit
  Indices columns_;  // those of that system, or else the ones without a penalty
  Index free_;       // the count of the latter
};

}  // namespace lrisk

#endif
