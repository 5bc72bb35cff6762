#include "shards/sharded_rows.h"

namespace lrisk {
namespace {

std::vector<Extent> describe(Cluster& cluster, int part) {
  std::vector<Extent> extents;
  for (Packet& reply : cluster.ask(Command::describe, part))
    extents.push_back(reply.take<Extent>());
  return extents;
}

bool all_finite(Packets& replies) { return sum_of(replies) == static_cast<double>(replies.size()); }

}  // namespace

ShardedRows::ShardedRows(ShardedModel model, int part, std::vector<Indices> groups)
    : model_(model),
      cluster_(model.cluster),
      part_(part),
      extents_(describe(cluster_, part)),
      units_(extents_, std::move(groups)) {}

ShardedRows::~ShardedRows() {
  if (std::uncaught_exceptions() == 0) cluster_.tell(Command::drop, part_);
}

Shape ShardedRows::shape() const {
  Index rows = 0;
  for (const Extent& extent : extents_) rows += static_cast<Index>(extent.rows);
  return {rows, units_.count(), model_.columns, loss().traits().width};
}

Ranking& ShardedRows::ranking() {
  if (ranking_) return *ranking_;
  if (units_.count() > std::numeric_limits<int>::max()) {
    throw std::length_error("This spectrum can rank at most 2^31 - 1 rows. Use superquantile().");
  }
  Masses masses{extents_[0].each, {}};
  const auto differs = [&](const Extent& other) { return other.each != masses.each; };
  if (units_.are_groups() || masses.each == 0 ||
      std::any_of(extents_.begin(), extents_.end(), differs)) {
    Packets replies = cluster_.ask(Command::masses, part_);
    masses = units_.weigh(replies);
  }
  ranking_ = std::make_unique<Ranking>(model_.machine, units_.count(), std::move(masses));
  return *ranking_;
}

double ShardedRows::set_risk(const Risk& risk) {
  risk_ = risk;
  gathers_ = units_.are_groups() || !has_threshold(risk.spectrum);
  cluster_.tell(Command::set_risk, part_, risk.smoothing, risk.divergence);
  if (gathers_) {
    ranking().set_risk(risk);
    return ranking_->peak();
  }
  double lightest = 1;
  for (const Extent& extent : extents_) lightest = std::min(lightest, extent.lightest);
  for (Threshold* threshold : {&smoothed_, &exact_}) {
    threshold->least = least_density(risk.spectrum);
    threshold->most = risk.spectrum.is_uniform() ? threshold->least : risk.spectrum.peak(lightest);
    threshold->entropic = risk.is_entropic() ? 1 : 0;
  }
  exact_.strength = risk.smoothing;
  return smoothed_.most;
}

void ShardedRows::move_to(const Vector& b) {
  ++passes_;
  cluster_.reached(b_ = b);
  cluster_.tell(Command::move_to, part_, b);
}

void ShardedRows::set_direction(const Vector& d) {
  ++passes_;
  cluster_.tell(Command::set_direction, part_, d_ = d);
}

void ShardedRows::advance(double t) {
  if (t == 0) return;
  add_scaled(b_, t, d_);
  cluster_.reached(b_);
  cluster_.tell(Command::advance, part_, t);
}

Packets ShardedRows::ask_for_keys(const Threshold& guess) {
  return gathers_ ? cluster_.ask(Command::keys, part_)
                  : cluster_.ask(Command::histogram, part_, guess);
}

// The last q is on the workers by now, so its storage is free.
void ShardedRows::gather_keys(Packets& replies) {
  ranking_->weights() = units_.gather(replies, true, std::move(ranking_->weights()));
  replies.clear();
  // The sort that follows is the peak of the driver's memory.
  if (units_.count() > 2000000) trim_heap();
}

// Each round cuts the cells in the brackets into many, and a cell of equal keys is never cut.
Cells ShardedRows::settle(Packets& replies, Threshold& threshold) {
  Cells cells;
  while (true) {
    for (Packet& reply : replies) {
      const auto own = reply.take<Cells>();
      cells.insert(cells.end(), own.begin(), own.end());
    }
    const Brackets brackets = place_threshold(cells, threshold);
    if (brackets.empty()) return cells;
    cells.erase(std::remove_if(cells.begin(), cells.end(),
                               [&](const Cell& cell) { return brackets.covers(cell); }),
                cells.end());
    replies = cluster_.ask(Command::split, part_, brackets);
  }
}

Probe ShardedRows::probe(double t, Proximal proximal) {
  has_pools_ = false;
  proximal_ = proximal;
  smoothed_.strength = risk_.smoothing + proximal.weights;
  cluster_.tell(Command::evaluate, part_, t, proximal);
  const bool ranked = gathers_ || !smoothed_.is_uniform();
  if (ranked) {
    Packets replies = ask_for_keys(smoothed_);
    if (!all_finite(replies)) return {};
    if (gathers_) {
      gather_keys(replies);
      // The workers hold the centre, and have moved the keys towards it.
      ranking_->weigh_in_place(proximal.weights);
    } else {
      settle(replies, smoothed_);
    }
  }
  for (Index w = 0; w < cluster_.size() && gathers_; ++w) {
    cluster_.tell_one(w, Command::impose, part_, units_.scatter(ranking_->weights(), w));
  }
  if (!gathers_) cluster_.tell(Command::apply, part_, smoothed_);
  Packets replies = cluster_.ask(Command::measure, part_);
  if (!ranked && !all_finite(replies)) return {};
  weighing_ = {sum_of(replies), sum_of(replies), sum_of(replies)};
  return {weighing_.value(), sum_of(replies), weighing_.proximal + sum_of(replies)};
}

double ShardedRows::exact_risk(Packets& replies) {
  if (gathers_) {
    gather_keys(replies);
    return ranking_->evaluate_in_place();
  }
  const Cells cells = settle(replies, exact_);
  if (risk_.smoothing > 0) {
    replies = cluster_.ask(Command::try_weights, part_, exact_);
    return sum_of(replies);
  }
  long double risk = 0;
  for (const Cell& cell : cells) {
    risk += cell.mass * exact_.density(cell.high - exact_.origin) * (cell.high + cell.offset);
  }
  return static_cast<double>(risk);
}

Exact ShardedRows::exact() {
  if (proximal_.weights == 0 && proximal_.slopes == 0) return {weighing_.value(), 0, 0};
  const bool rounded = proximal_.slopes > 0, ranked = gathers_ || !smoothed_.is_uniform();
  cluster_.tell(Command::unround, part_, rounded);
  if (exact_.origin == 0) exact_.origin = smoothed_.origin;
  Packets replies = ranked ? ask_for_keys(exact_) : cluster_.send();
  const double mean = rounded ? sum_of(replies) : weighing_.mean;
  const double slopes = rounded ? sum_of(replies) : 0;
  const double risk = ranked ? exact_risk(replies) : mean;
  const double ranks = risk - (mean - weighing_.smoothing);
  return {risk, ranks, ranks + slopes};
}

Vector ShardedRows::gradient() {
  ++passes_;
  return ask_sum<Vector>(Command::gradient);
}

void ShardedRows::recentre() {
  cluster_.tell(Command::recentre, part_, !risk_.spectrum.is_uniform());
}

template <class... Arguments>
Packets ShardedRows::ask_with_pools(Command command, const Arguments&... arguments) {
  if (has_pools_) return cluster_.ask(command, part_, arguments...);
  has_pools_ = true;
  if (gathers_) {
    bands_.tell_pools(cluster_, part_, units_,
                      merge_into_bands(ranking_->pools(), std::abs(weighing_.mean)));
  } else {
    if (smoothed_.strength > 0) cluster_.tell(Command::clamp_pool, part_, smoothed_);
    bands_.tell_one_pool(cluster_, part_);
  }
  Packets replies = cluster_.ask(command, part_, arguments...);
  bands_.take_sums(replies, shape().size());
  return replies;
}

Bordered ShardedRows::hessian(const Indices& columns, double slack) {
  Packets replies = ask_with_pools(Command::hessian, columns, slack);
  auto result = sum_of<Matrix>(replies);
  add_to(result, bands_.between(model_.machine, shape().coefficients_of(columns)));
  return Bordered(std::move(result));
}

Vector ShardedRows::hessian_times(const Vector& v, const Indices& columns) {
  passes_ += 2;
  Packets replies = ask_with_pools(Command::hessian_times, v, columns);
  auto result = sum_of<Vector>(replies);
  add_to(result, bands_.between_times(v));
  return result;
}

Vector ShardedRows::hessian_diagonal() {
  Packets replies = ask_with_pools(Command::hessian_diagonal);
  return sum_of<Vector>(replies);
}

Matrix ShardedRows::hessian_block(const Indices& columns, Index k) {
  Packets replies = ask_with_pools(Command::hessian_block, columns, k);
  return sum_of<Matrix>(replies);
}

double ShardedRows::median_loss() {
  Vector medians;
  for (Packet& reply : cluster_.ask(Command::median_loss, part_)) medians.push_back(reply.take());
  return quantile_of(std::move(medians), 0.5);
}

// Only extreme responses need this, so it gathers the units whatever the spectrum.
double ShardedRows::pulled_rank_gap(double widest) {
  if (!gathers_) ranking().set_risk(risk_);
  cluster_.tell(Command::unround, part_, false);
  cluster_.tell(Command::keys, part_);
  Packets replies = cluster_.ask(Command::weights, part_);
  Vector losses = units_.gather(replies, true);
  const Vector q = units_.gather(replies, false);
  return ranking_->pulled_gap(std::move(losses), q, widest) + weighing_.smoothing;
}

double ShardedRows::begin_dual() { return ask_sum<double>(Command::begin_dual); }

Bordered ShardedRows::dual_gram(const Indices& columns, double slack) {
  return Bordered(ask_sum<Matrix>(Command::dual_gram, columns, slack));
}

DualStep ShardedRows::dual_step(const Vector& d) {
  ++passes_;
  DualStep step;
  for (Packet& reply : cluster_.ask(Command::dual_step, part_, d)) step.add(reply.take<DualStep>());
  return step;
}

Vector ShardedRows::dual_gradient() {
  ++passes_;
  return ask_sum<Vector>(Command::dual_gradient);
}

Vector ShardedRows::dual_magnitudes(const Indices& columns) {
  return ask_sum<Vector>(Command::dual_magnitudes, columns);
}

double ShardedRows::dual_gap(double scale, double cap) {
  return ask_sum<double>(Command::dual_gap, scale, cap);
}

void ShardedRows::mark_receding(double limit) {
  cluster_.tell(Command::mark_receding, part_, limit);
}

Matrix ShardedRows::resting_gram(const Indices& columns) {
  return ask_sum<Matrix>(Command::resting_gram, columns);
}

Recession ShardedRows::test_recession(const Vector& d, double tolerance) {
  Packets replies = cluster_.ask(Command::test_recession, part_, d, tolerance);
  return {sum_of(replies), sum_of(replies), sum_of(replies)};
}

Bordered ShardedRows::active_gram(const Indices& columns) {
  const LossTraits& traits = loss().traits();
  Packets replies = traits.has_linear_tails() ? ask_with_pools(Command::active_gram, columns)
                                              : cluster_.ask(Command::active_gram, part_, columns);
  auto result = sum_of<Matrix>(replies);
  if (traits.has_linear_tails()) {
    const double stiffness = 1 / (length(columns) * square(traits.tails.length()));
    add_to(result, bands_.between(model_.machine, shape().coefficients_of(columns), stiffness));
  }
  return Bordered(std::move(result));
}

std::unique_ptr<Rows> ShardedRows::sample(Index count) {
  if (units_.are_groups()) return nullptr;
  const int part = cluster_.new_part();
  cluster_.tell(Command::sample, part_, part, static_cast<double>(count) / units_.count());
  return std::make_unique<ShardedRows>(model_, part, std::vector<Indices>());
}

std::unique_ptr<Rows> ShardedRows::tail(double fraction) {
  if (units_.are_groups()) return nullptr;
  Threshold cut{0, 1 / fraction};
  cluster_.tell(Command::evaluate, part_, 0, Proximal{});
  Packets replies = cluster_.ask(Command::histogram, part_, cut);
  if (!all_finite(replies)) return nullptr;
  settle(replies, cut);
  replies = cluster_.ask(Command::find_tail, part_, cut.origin);
  const double count = sum_of(replies), mass = sum_of(replies);
  if (!is_useful_tail(count / units_.count(), mass, risk_.spectrum)) return nullptr;
  const int part = cluster_.new_part();
  cluster_.tell(Command::keep_tail, part_, part);
  return std::make_unique<ShardedRows>(model_, part, std::vector<Indices>());
}

void ShardedRows::adopt(Rows& tail) {
  const auto& other = dynamic_cast<ShardedRows&>(tail);
  cluster_.tell(Command::adopt, part_, other.part_);
  smoothed_.origin = exact_.origin = other.exact_.origin;
}

std::array<Vector, 2> ShardedRows::group_results() {
  if (!units_.are_groups()) return {};
  cluster_.tell(Command::evaluate, part_, 0, Proximal{});
  cluster_.tell(Command::keys, part_);
  Packets replies = cluster_.ask(Command::held, part_);
  if (!all_finite(replies)) return {};
  return {units_.gather(replies, true), units_.gather(replies, false)};
}

}  // namespace lrisk
