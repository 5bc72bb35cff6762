#include "model/dual_weights.h"

namespace lrisk {

double move_weights(Predictions& rows, Ranking& ranking) {
  const Pools& pools = ranking.pools();
  if (pools.ends.empty()) return 0;
  const auto rise = [&](Index place) {
    return rows.slopes()[pools.units[place]] * rows.along()[pools.units[place]];
  };
  Vector moved = ranking.weights();
  for (Index pool = 0, first = 0; pool < length(pools.ends); first = pools.ends[pool++]) {
    double stiffness = 0, sum = 0;
    for (Index place = first; place < pools.ends[pool]; ++place) {
      stiffness += pools.stiffness[place];
      sum += pools.stiffness[place] * rise(place);
    }
    for (Index place = first; place < pools.ends[pool]; ++place) {
      moved[pools.units[place]] += pools.stiffness[place] * (rise(place) - sum / stiffness);
    }
  }
  for (Index i = 0; i < length(moved); ++i) moved[i] /= ranking.masses()[i];
  Ranking projection(rows.machine(), ranking.units(), ranking.masses());
  projection.set_risk({ranking.risk().spectrum});
  projection.weigh(moved.data(), 1);
  double fall = 0;
  for (Index i = 0; i < length(moved); ++i) {
    fall += (ranking.weights()[i] - projection.weights()[i]) * rows.losses()[i];
  }
  ranking.weights().swap(projection.weights());
  return fall;
}

}  // namespace lrisk
