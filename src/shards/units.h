// Where the units of risk are. Rows are numbered worker by worker. A group may span workers: each
// then has a piece of it, with a share of its mass, loss, weight and gradient.
#ifndef LRISK_SHARDS_UNITS_H
#define LRISK_SHARDS_UNITS_H

#include "risk/pooling.h"
#include "shards/cluster.h"

namespace lrisk {

struct UnitPiece {
  Index worker;
  int place;  // among the worker's units
  double share;
};

class Units {
 public:
  // `groups` is empty, or has for each worker the group of each of its units.
  Units(const std::vector<Extent>& extents, std::vector<Indices> groups);

  Index count() const { return count_; }
  bool are_groups() const { return !groups_.empty(); }
  // The units' masses, from the answers to Command::masses. Groups need this before all else.
  Masses weigh(Packets& replies);

  // One value a unit, from the next vector in each reply: the mean or the sum over its pieces.
  // `values` lends its storage.
  Vector gather(Packets& replies, bool mean, Vector values = {}) const;
  // The worker's share of the units' weights.
  Vector scatter(const Vector& q, Index worker) const;
  std::vector<UnitPiece> pieces_of(int unit) const;

 private:
  Index count_ = 0;
  std::vector<Index> starts_;  // the pieces before each worker's
  std::vector<Indices> groups_;
  std::vector<Vector> shares_;
  std::vector<std::vector<UnitPiece>> pieces_;
};

}  // namespace lrisk

#endif
