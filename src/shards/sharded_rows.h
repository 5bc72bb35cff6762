// A linear model's rows on several workers. Everything but the ranking is a sum over them. The
// ranking is global: it comes from a threshold where the spectrum has one and the units are rows,
// and otherwise the driver gathers the units' keys and scatters their weights.
#ifndef LRISK_SHARDS_SHARDED_ROWS_H
#define LRISK_SHARDS_SHARDED_ROWS_H

#include "model/rows.h"
#include "risk/ranking.h"
#include "risk/threshold.h"
#include "shards/bands.h"

namespace lrisk {

struct ShardedModel {
  const Machine& machine;
  Cluster& cluster;
  const Loss& loss;
  Index columns;
};

class ShardedRows final : public Rows {
 public:
  // `groups` is as for Units.
  ShardedRows(ShardedModel model, int part, std::vector<Indices> groups);
  ShardedRows(const ShardedRows&) = delete;
  ShardedRows& operator=(const ShardedRows&) = delete;
  ~ShardedRows() override;

  Shape shape() const override;
  const Loss& loss() const override { return model_.loss; }
  double passes() const override { return passes_; }
  double set_risk(const Risk& risk) override;

  void move_to(const Vector& b) override;
  void set_direction(const Vector& d) override;
  Probe probe(double t, Proximal proximal) override;
  void advance(double t) override;

  Exact exact() override;
  Vector gradient() override;
  void recentre() override;
  void hold() override { cluster_.tell(Command::hold, part_); }

  Bordered hessian(const Indices& columns, double slack) override;
  Vector hessian_times(const Vector& v, const Indices& columns) override;
  Vector hessian_diagonal() override;
  Matrix hessian_block(const Indices& columns, Index k) override;

  double median_loss() override;
  double pulled_rank_gap(double widest) override;

  void blend(double share) override { cluster_.tell(Command::blend, part_, share); }
  double begin_dual() override;
  Bordered dual_gram(const Indices& columns, double slack) override;
  DualStep dual_step(const Vector& d) override;
  Vector dual_gradient() override;
  Vector dual_magnitudes(const Indices& columns) override;
  double dual_gap(double scale, double cap) override;

  void mark_receding(double limit) override;
  Matrix resting_gram(const Indices& columns) override;
  Recession test_recession(const Vector& d, double tolerance) override;

  Bordered active_gram(const Indices& columns) override;

  std::unique_ptr<Rows> sample(Index count) override;
  std::unique_ptr<Rows> tail(double fraction) override;
  void adopt(Rows& tail) override;

  // Each group's exact loss at the current point, and its held weight. Empty without groups.
  std::array<Vector, 2> group_results();

 private:
  // The workers' answers about their keys, to the request that is waiting: all of them, or their
  // cells around `guess`.
  Packets ask_for_keys(const Threshold& guess);
  void gather_keys(Packets& replies);
  Cells settle(Packets& replies, Threshold& threshold);
  double exact_risk(Packets& replies);
  Ranking& ranking();
  template <class Sum, class... Arguments>
  Sum ask_sum(Command command, const Arguments&... arguments) {
    Packets replies = cluster_.ask(command, part_, arguments...);
    return sum_of<Sum>(replies);
  }
  // As Cluster::ask(), once the workers have the last probe's pools.
  template <class... Arguments>
  Packets ask_with_pools(Command command, const Arguments&... arguments);

  ShardedModel model_;
  Cluster& cluster_;
  int part_;
  std::vector<Extent> extents_;
  Units units_;
  Risk risk_;
  bool gathers_ = false;
  // The thresholds of the last probe and of the last exact risk, which guide the next ones.
  Threshold smoothed_, exact_;
  std::unique_ptr<Ranking> ranking_;
  Bands bands_;
  bool has_pools_ = false;
  Weighing weighing_;
  Proximal proximal_;
  Vector b_, d_;
  double passes_ = 0;
};

}  // namespace lrisk

#endif
