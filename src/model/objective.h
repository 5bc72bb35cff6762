// What a solver minimises: the risk of some rows, plus a penalty.
#ifndef LRISK_MODEL_OBJECTIVE_H
#define LRISK_MODEL_OBJECTIVE_H

#include "model/penalty.h"
#include "model/rows.h"
#include "numeric/machine.h"

namespace lrisk {

// Up to this many coefficients, or as many as are unpenalised, Hessians are dense matrices.
constexpr Index dense_limit = 1200;

// The sizes that a problem's numbers are measured against.
struct Magnitudes {
  // Gaps are relative to the objective or, for a fit that is perfect but for rounding, to this.
  double floor;
  // A typical loss counts as no less than this.
  double small_loss;
  // The size of the linear predictors that the responses call for.
  double extent;
  // For each coefficient: the size of a typical entry of its column, which is 1 unless a few rows
  // make up the column's scale; and the error that rounding may have left in such an entry.
  Vector typical, resolution;

  Magnitudes of(const Indices& chosen) const {
    return {floor, small_loss, extent, pick(typical, chosen), pick(resolution, chosen)};
  }
};

// The loose coefficients that are not redundant, and their places in a matrix over `columns`.
struct LooseCoefficients {
  Indices columns, places, coefficients;
};

struct Objective {
  const Machine& machine;
  Rows& rows;
  const Risk& risk;
  const Penalty& penalty;
  const Magnitudes& magnitudes;
  // Whether a solver may work on samples and working sets of the rows and columns.
  bool takes_shortcuts = true;
  double large_slack = 0.05;

  Objective on(Rows& others) const {
    return {machine, others, risk, penalty, magnitudes, takes_shortcuts};
  }

  // About how far d moves a typical row's predictors.
  double typical_norm(const Vector& d) const {
    double sum = 0;
    for (Index j = 0; j < length(d); ++j) sum += square(d[j] * magnitudes.typical[j]);
    return std::sqrt(sum);
  }

  // Floors for the pivots of a Gram matrix over `coefficients`: `relative` times each diagonal
  // entry, plus what a column of rounding errors would have.
  Vector pivot_floors(Vector diagonal, const Indices& coefficients, double relative) const {
    const double largest = largest_of(diagonal);
    for (Index k = 0; k < length(diagonal); ++k) {
      diagonal[k] = relative * diagonal[k] +
                    square(magnitudes.resolution[coefficients[k]]) * largest +
                    std::numeric_limits<double>::min();
    }
    return diagonal;
  }

  // The exact objective at b, which becomes the rows' current point.
  double at(const Vector& b) const {
    rows.move_to(b);
    return rows.probe(0, {}).value + penalty.value(b);
  }

  // The columns in which keep(coefficient) holds for some class.
  template <class Keep>
  Indices columns_where(Keep&& keep) const {
    const Shape shape = rows.shape();
    return machine.which(shape.columns, [&](Index j) {
      for (Index at = j; at < shape.size(); at += shape.columns) {
        if (keep(at)) return true;
      }
      return false;
    });
  }

  // Nothing but the rows holds such a coefficient near b. Classes whose coefficients are
  // constrained are tied by a sum as well, and do not count.
  bool is_loose(Index j, const Vector& b) const {
    return penalty.is_free(j) ||
           (rows.shape().width == 1 && penalty.is_unpenalised(j) && penalty.is_active(j, b[j]));
  }
  Indices loose_columns(const Vector& b) const {
    return columns_where([&](Index j) { return is_loose(j, b); });
  }

  Indices coefficients_of(const Indices& columns) const {
    return rows.shape().coefficients_of(columns);
  }

  // Adding a number to a free coefficient of every class changes nothing, so the last may stay.
  bool is_redundant(Index j) const {
    const Shape shape = rows.shape();
    return rows.loss().coupling() != nullptr && j >= shape.size() - shape.columns &&
           penalty.is_free(j);
  }

  LooseCoefficients loose_coefficients(Indices columns, const Vector& b) const {
    const Indices all = coefficients_of(columns);
    const Indices places = machine.which(
        length(all), [&](Index k) { return is_loose(all[k], b) && !is_redundant(all[k]); });
    return {std::move(columns), places, pick(all, places)};
  }

  // A narrow model can afford dense matrices over all its columns.
  bool is_narrow() const {
    return rows.shape().size() <= (penalty.has_breakpoints() ? 256 : dense_limit);
  }
  // Its steps work on them all, so that its Gram matrix can be kept up to date. A lasso on few rows
  // would gain less by that than by leaving out the columns that are not in use, and a linear loss
  // has no such matrix.
  bool steps_on_all() const {
    const bool gains_little = rows.shape().has_few_rows() || rows.loss().traits().linear;
    return is_narrow() && !(penalty.has_breakpoints() && gains_little);
  }
  // How stale a row's share of a Gram matrix may be. Small problems can afford exactness.
  double slack() const { return is_small() ? 0 : large_slack; }
  bool is_small() const {
    const Shape shape = rows.shape();
    return shape.rows * (400 + square(shape.size())) < 1e7;
  }
};

}  // namespace lrisk

#endif
