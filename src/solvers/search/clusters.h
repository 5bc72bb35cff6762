// k-means under a spectrum that never rises. A row's loss is its squared distance from the nearest
// centre, and a point holds the centres one after another.
#ifndef LRISK_SOLVERS_SEARCH_CLUSTERS_H
#define LRISK_SOLVERS_SEARCH_CLUSTERS_H

#include "solvers/search/search.h"

namespace lrisk {

struct Assignment {
  Indices nearest;  // the first, of centres that are equally near
  Vector losses;
};

// The listed rows of the column-major `values`, which has `n` rows and `d` columns, as columns.
Matrix rows_as_columns(const Machine& machine, const double* values, Index n, Index d,
                       const Indices& rows);
// `rows` and `centres` have a column for each of theirs.
Assignment assign_rows(const Machine& machine, const Matrix& rows, const Vector& centres);

class Clusters final : public Landscape {
 public:
  // `given` is empty, or the first start.
  Clusters(Matrix rows, Masses masses, Index count, Vector given)
      : rows_(std::move(rows)),
        masses_(std::move(masses)),
        count_(count),
        given_(std::move(given)) {}

  Index units() const override { return rows_.columns; }
  const Masses& masses() const override { return masses_; }
  Index least_sample() const override;
  std::unique_ptr<Landscape> sample(const Machine& machine, const Indices& units) const override;
  double step_work() const override;
  Vector start(Index number, Descent& descent) const override;
  Vector neighbour(const Vector& point, Index number, Descent& descent) const override;
  void descend(Vector centres, Descent& descent) const override;

 private:
  void move_centres(const Descent& descent, Assignment& assignment, Vector& centres) const;

  Matrix rows_;
  Masses masses_;
  Index count_;
  Vector given_;
};

}  // namespace lrisk

#endif
