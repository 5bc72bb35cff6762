#include "shards/sharded_rows.h"

namespace lrisk {
namespace {

std::vector<Extent> describe(Team& team, int part) {
  std::vector<Extent> extents;
  for (Packet& reply : team.ask(Command::describe, part)) extents.push_back(reply.take<Extent>());
  return extents;
}

bool all_finite(Packets& replies) { return sum_of(replies) == static_cast<double>(replies.size()); }

}  // namespace

ShardedRows::ShardedRows(ShardedModel model, int part, std::vector<Indices> groups)
    : model_(model),
      team_(model.team),
      part_(part),
      extents_(describe(team_, part)),
      units_(extents_, std::move(groups)) {}

ShardedRows::~ShardedRows() {
  if (std::uncaught_exceptions() == 0) team_.tell(Command::drop, part_);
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
    Packets replies = team_.ask(Command::masses, part_);
    masses = units_.weigh(replies);
  }
  ranking_ = std::make_unique<Ranking>(model_.machine, units_.count(), std::move(masses));
  return *ranking_;
}

double ShardedRows::set_risk(const Risk& risk) {
  risk_ = risk;
  gathers_ = units_.are_groups() || !has_threshold(risk.spectrum);
  team_.tell(Command::set_risk, part_, risk.smoothing, risk.divergence);
  if (gathers_) {
    ranking().set_risk(risk);
    return ranking_->peak();
  }
  double lightest = 1;
  for (const Extent& extent : extents_) lightest = std::min(lightest, extent.lightest);
  for (Threshold* threshold : {&soft_, &sharp_}) {
    threshold->least = least_density(risk.spectrum);
    threshold->most = risk.spectrum.is_uniform() ? threshold->least : risk.spectrum.peak(lightest);
    threshold->entropic = risk.is_entropic() ? 1 : 0;
  }
  sharp_.strength = risk.smoothing;
  return soft_.most;
}

void ShardedRows::move_to(const Vector& b) {
  ++passes_;
  team_.reached(b_ = b);
  team_.tell(Command::move_to, part_, b);
}

void ShardedRows::aim(const Vector& d) {
  ++passes_;
  team_.tell(Command::aim, part_, d_ = d);
}

void ShardedRows::advance(double t) {
  if (t == 0) return;
  add_scaled(b_, t, d_);
  team_.reached(b_);
  team_.tell(Command::advance, part_, t);
}

Packets ShardedRows::ask_for_keys(const Threshold& guess) {
  return gathers_ ? team_.ask(Command::keys, part_) : team_.ask(Command::histogram, part_, guess);
}

// The last q is on the workers by now, so its storage is free.
void ShardedRows::gather_keys(Packets& replies) {
  ranking_->weights() = units_.gather(replies, true, std::move(ranking_->weights()));
  replies.clear();
  // The sort that follows is the peak of the driver's memory.
  if (units_.count() > 2000000) trim_heap();
}

// Each round cuts the cells in doubt into many, and a cell of equal keys is never in doubt.
Cells ShardedRows::settle(Packets& replies, Threshold& threshold) {
  Cells cells;
  while (true) {
    for (Packet& reply : replies) {
      const auto own = reply.take<Cells>();
      cells.insert(cells.end(), own.begin(), own.end());
    }
    const Doubt doubt = place_threshold(cells, threshold);
    if (doubt.empty()) return cells;
    cells.erase(std::remove_if(cells.begin(), cells.end(),
                               [&](const Cell& cell) { return doubt.covers(cell); }),
                cells.end());
    replies = team_.ask(Command::split, part_, doubt);
  }
}

Probe ShardedRows::probe(double t, Softening softening) {
  has_pools_ = false;
  softening_ = softening;
  soft_.strength = risk_.smoothing + softening.ranks;
  team_.tell(Command::evaluate, part_, t, softening);
  const bool ranked = gathers_ || !soft_.is_uniform();
  if (ranked) {
    Packets replies = ask_for_keys(soft_);
    if (!all_finite(replies)) return {};
    if (gathers_) {
      gather_keys(replies);
      // The workers hold the centre, and have moved the keys towards it.
      ranking_->weigh_in_place(softening.ranks);
    } else {
      settle(replies, soft_);
    }
  }
  for (Index w = 0; w < team_.size() && gathers_; ++w) {
    team_.tell_one(w, Command::impose, part_, units_.scatter(ranking_->weights(), w));
  }
  if (!gathers_) team_.tell(Command::apply, part_, soft_);
  Packets replies = team_.ask(Command::measure, part_);
  if (!ranked && !all_finite(replies)) return {};
  weighing_ = {sum_of(replies), sum_of(replies), sum_of(replies)};
  return {weighing_.value(), sum_of(replies), weighing_.moved + sum_of(replies)};
}

double ShardedRows::exact_risk(Packets& replies) {
  if (gathers_) {
    gather_keys(replies);
    return ranking_->evaluate_in_place();
  }
  const Cells cells = settle(replies, sharp_);
  if (risk_.smoothing > 0) {
    replies = team_.ask(Command::try_weights, part_, sharp_);
    return sum_of(replies);
  }
  long double risk = 0;
  for (const Cell& cell : cells) {
    risk += cell.mass * sharp_.density(cell.high - sharp_.origin) * (cell.high + cell.offset);
  }
  return static_cast<double>(risk);
}

Exact ShardedRows::exact() {
  if (softening_.ranks == 0 && softening_.kinks == 0) return {weighing_.value(), 0, 0};
  const bool rounded = softening_.kinks > 0, ranked = gathers_ || !soft_.is_uniform();
  team_.tell(Command::unround, part_, rounded);
  if (sharp_.origin == 0) sharp_.origin = soft_.origin;
  Packets replies = ranked ? ask_for_keys(sharp_) : team_.send();
  const double mean = rounded ? sum_of(replies) : weighing_.mean;
  const double slopes = rounded ? sum_of(replies) : 0;
  const double risk = ranked ? exact_risk(replies) : mean;
  const double ranks = risk - (mean - weighing_.charged);
  return {risk, ranks, ranks + slopes};
}

Vector ShardedRows::gradient() {
  ++passes_;
  Packets replies = team_.ask(Command::gradient, part_);
  return sum_of<Vector>(replies);
}

void ShardedRows::recentre() { team_.tell(Command::recentre, part_, !risk_.spectrum.is_uniform()); }

template <class... Arguments>
Packets ShardedRows::ask_with_pools(Command command, const Arguments&... arguments) {
  if (has_pools_) return team_.ask(command, part_, arguments...);
  has_pools_ = true;
  if (gathers_) {
    bands_.tell_pools(team_, part_, units_,
                      merge_into_bands(ranking_->pools(), std::abs(weighing_.mean)));
  } else {
    if (soft_.strength > 0) team_.tell(Command::clamp_pool, part_, soft_);
    bands_.tell_one_pool(team_, part_);
  }
  Packets replies = team_.ask(command, part_, arguments...);
  bands_.take_sums(replies, shape().size());
  return replies;
}

Matrix ShardedRows::hessian(const Indices& columns, double slack) {
  Packets replies = ask_with_pools(Command::hessian, columns, slack);
  auto result = sum_of<Matrix>(replies);
  add_to(result, bands_.between(model_.machine, shape().coefficients_of(columns)));
  return result;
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

Matrix ShardedRows::dual_gram(const Indices& columns, double slack) {
  Packets replies = team_.ask(Command::dual_gram, part_, columns, slack);
  return sum_of<Matrix>(replies);
}

DualStep ShardedRows::dual_step(const Vector& d, bool with_gradient) {
  passes_ += with_gradient ? 2 : 1;
  Packets replies = team_.ask(Command::dual_step, part_, d, with_gradient);
  DualStep step;
  for (Packet& reply : replies) {
    step.scale = std::min(step.scale, reply.take());
    step.drift = std::max(step.drift, reply.take());
  }
  step.gradient = sum_of<Vector>(replies);
  return step;
}

double ShardedRows::dual_gap(double scale) {
  Packets replies = team_.ask(Command::dual_gap, part_, scale);
  return sum_of(replies);
}

Matrix ShardedRows::pinning(const Indices& columns) {
  const LossTraits& traits = loss().traits();
  Packets replies = traits.has_linear_tails() ? ask_with_pools(Command::pinning, columns)
                                              : team_.ask(Command::pinning, part_, columns);
  auto result = sum_of<Matrix>(replies);
  if (traits.has_linear_tails()) {
    const double stiffness = 1 / (length(columns) * square(traits.highest - traits.lowest));
    add_to(result, bands_.between(model_.machine, shape().coefficients_of(columns), stiffness));
  }
  return result;
}

std::unique_ptr<Rows> ShardedRows::sample(Index count) {
  if (units_.are_groups()) return nullptr;
  const int part = team_.new_part();
  team_.tell(Command::sample, part_, part, static_cast<double>(count) / units_.count());
  return std::make_unique<ShardedRows>(model_, part, std::vector<Indices>());
}

std::unique_ptr<Rows> ShardedRows::tail(double fraction) {
  if (units_.are_groups()) return nullptr;
  Threshold cut{0, 1 / fraction};
  team_.tell(Command::evaluate, part_, 0, Softening{});
  Packets replies = team_.ask(Command::histogram, part_, cut);
  if (!all_finite(replies)) return nullptr;
  settle(replies, cut);
  replies = team_.ask(Command::find_tail, part_, cut.origin);
  const double count = sum_of(replies), mass = sum_of(replies);
  if (count > 0.4 * units_.count() || mass < 1.05 * risk_.spectrum.reach()) return nullptr;
  const int part = team_.new_part();
  team_.tell(Command::keep_tail, part_, part);
  return std::make_unique<ShardedRows>(model_, part, std::vector<Indices>());
}

void ShardedRows::adopt(Rows& tail) {
  const auto& other = dynamic_cast<ShardedRows&>(tail);
  team_.tell(Command::adopt, part_, other.part_);
  soft_.origin = sharp_.origin = other.sharp_.origin;
}

std::array<Vector, 2> ShardedRows::group_results() {
  if (!units_.are_groups()) return {};
  team_.tell(Command::evaluate, part_, 0, Softening{});
  team_.tell(Command::keys, part_);
  Packets replies = team_.ask(Command::held, part_);
  if (!all_finite(replies)) return {};
  return {units_.gather(replies, true), units_.gather(replies, false)};
}

}  // namespace lrisk
