// What a solver minimises: the risk of some rows, plus a penalty.
#ifndef LRISK_MODEL_OBJECTIVE_H
#define LRISK_MODEL_OBJECTIVE_H

#include "model/penalty.h"
#include "model/rows.h"
#include "numeric/machine.h"

namespace lrisk {

// Up to this many coefficients, or as many as are unpenalised, Hessians are dense matrices.
constexpr Index dense_limit = 1200;

struct Objective {
  const Machine& machine;
  Rows& rows;
  const Risk& risk;
  const Penalty& penalty;
  // Gaps are relative to the objective or, for a fit that is perfect but for rounding, to this.
  double floor;
  double large_slack = 0.05;

  Objective on(Rows& others) const { return {machine, others, risk, penalty, floor}; }
  double scale(double value) const { return std::max({value, floor, 1e-20 * risk.smoothing}); }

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

  Indices free_columns() const {
    return columns_where([&](Index j) { return penalty.is_free(j); });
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

  // A narrow model works on all its columns, so that its Gram matrix can be kept up to date.
  bool is_narrow() const {
    return rows.shape().size() <= (penalty.has_kinks() ? 256 : dense_limit);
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
