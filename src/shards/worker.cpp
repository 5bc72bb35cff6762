#include "shards/worker.h"

namespace lrisk {
namespace {

void clamp_pool(Ranking& ranking, const Threshold& threshold) {
  Pools& pools = ranking.pools();
  pools.clear();
  for (int i = 0; i < ranking.units(); ++i) {
    const double q = ranking.weights()[i], mass = ranking.masses()[i];
    if (q <= std::max(mass * threshold.least, 1e-100) || q >= mass * threshold.most) continue;
    pools.units.push_back(i);
    pools.stiffness.push_back((threshold.entropic > 0 ? q : mass) / threshold.strength);
  }
  if (!pools.units.empty()) pools.ends.push_back(static_cast<int>(pools.units.size()));
}

// For each pool, and then for each of the units `alone`: the stiffness, and the mean gradient.
void put_pool_sums(LinearRows& rows, const Indices& alone, Packet& out) {
  Pools pools = rows.ranking().pools();
  for (const int unit : alone) {
    pools.units.push_back(unit);
    pools.stiffness.push_back(1);
    pools.ends.push_back(static_cast<int>(pools.units.size()));
  }
  const Predictions& state = rows.predictions();
  Terms terms{{}, {}, state.width(), {}};
  Vector totals, shares;
  for (Index pool = 0, place = 0; pool < length(pools.ends); ++pool) {
    const auto stiffness = pools.stiffness.begin();
    totals.push_back(std::accumulate(stiffness + place, stiffness + pools.ends[pool], 0.0));
    for (; place < pools.ends[pool]; ++place) {
      state.data().groups.each_row(pools.units[place], [&](int row, double share) {
        terms.rows.push_back(row);
        shares.push_back(share * stiffness[place] / totals.back());
      });
    }
    terms.ends.push_back(static_cast<int>(terms.rows.size()));
  }
  for (Index k = 0; k < terms.width; ++k) {
    for (Index i = 0; i < length(shares); ++i) {
      terms.factors.push_back(shares[i] * state.slopes()[terms.rows[i] + k * state.rows()]);
    }
  }
  const Index count = length(totals);
  Vector means(count * rows.shape().size(), 0.0);
  if (count > 0) {
    state.design().pack(terms, sequence(rows.shape().columns), 0, count, means.data(), count);
  }
  out.put(totals, means);
}

// The commands that are methods of Rows. False for any other.
bool obey_rows(Command command, LinearRows& rows, Packet& in, Packet& out) {
  switch (command) {
    case Command::move_to:
      rows.move_to(in.take<Vector>());
      break;
    case Command::set_direction:
      rows.set_direction(in.take<Vector>());
      break;
    case Command::advance:
      rows.advance(in.take());
      break;
    case Command::gradient:
      out.put(rows.gradient());
      break;
    case Command::recentre:
      if (in.take<bool>()) rows.ranking().recentre();
      rows.predictions().recentre();
      break;
    case Command::hold:
      rows.hold();
      break;
    case Command::hessian: {
      const auto columns = in.take<Indices>();
      out.put(rows.hessian(columns, in.take()).dense());
      break;
    }
    case Command::hessian_times: {
      const auto v = in.take<Vector>();
      out.put(rows.hessian_times(v, in.take<Indices>()));
      break;
    }
    case Command::hessian_diagonal:
      out.put(rows.hessian_diagonal());
      break;
    case Command::hessian_block: {
      const auto columns = in.take<Indices>();
      out.put(rows.hessian_block(columns, in.take<Index>()));
      break;
    }
    case Command::active_gram:
      out.put(rows.active_gram(in.take<Indices>()).dense());
      break;
    default:
      return false;
  }
  return true;
}

// The same for the methods that certify a solution or show it to be separated.
bool obey_certificate(Command command, LinearRows& rows, Packet& in, Packet& out) {
  switch (command) {
    case Command::median_loss:
      out.put(rows.median_loss());
      break;
    case Command::blend:
      rows.blend(in.take());
      break;
    case Command::begin_dual:
      out.put(rows.begin_dual());
      break;
    case Command::dual_gram: {
      const auto columns = in.take<Indices>();
      out.put(rows.dual_gram(columns, in.take()).dense());
      break;
    }
    case Command::dual_step:
      out.put(rows.dual_step(in.take<Vector>()));
      break;
    case Command::dual_gradient:
      out.put(rows.dual_gradient());
      break;
    case Command::dual_magnitudes:
      out.put(rows.dual_magnitudes(in.take<Indices>()));
      break;
    case Command::dual_gap: {
      const double scale = in.take();
      out.put(rows.dual_gap(scale, in.take()));
      break;
    }
    case Command::mark_receding:
      rows.mark_receding(in.take());
      break;
    case Command::resting_gram:
      out.put(rows.resting_gram(in.take<Indices>()));
      break;
    case Command::test_recession: {
      const auto d = in.take<Vector>();
      out.put(rows.test_recession(d, in.take()));
      break;
    }
    default:
      return false;
  }
  return true;
}

}  // namespace

Worker::Worker(const Machine& machine, std::unique_ptr<LinearRows> rows) : machine_(machine) {
  parts_[0].rows = std::move(rows);
}

Packet Worker::answer(Packet request) {
  Packet reply;
  while (!request.done()) {
    const auto command = request.take<Command>();
    if (!obey(command, request.take<int>(), request, reply)) break;
  }
  return reply;
}

bool Worker::obey(Command command, int number, Packet& in, Packet& out) {
  Part& part = parts_.at(number);
  LinearRows& rows = *part.rows;
  Ranking& ranking = rows.ranking();
  switch (command) {
    case Command::describe:
      out.put(Extent{static_cast<double>(rows.shape().rows), static_cast<double>(ranking.units()),
                     ranking.lightest(), ranking.masses().equal() ? ranking.masses().each : 0});
      break;
    case Command::masses:
      out.put(ranking.masses().equal() ? Vector(ranking.units(), ranking.masses().each)
                                       : ranking.masses().values);
      break;
    case Command::set_risk: {
      // The spectrum is the driver's business.
      Risk risk;
      risk.smoothing = in.take();
      risk.divergence = in.take<Divergence>();
      rows.set_risk(risk);
      break;
    }
    case Command::sample: {
      Part& other = parts_[in.take<int>()];
      other.rows = sample(rows, std::max<Index>(1, std::llround(in.take() * ranking.units())));
      break;
    }
    case Command::find_tail:
      part.tail = rows.tail_rows(in.take());
      // No part is empty.
      if (part.tail.empty()) part.tail.push_back(0);
      out.put(length(part.tail), ranking.masses().sum(part.tail));
      break;
    case Command::keep_tail:
      parts_[in.take<int>()].rows = rows.keep_tail(std::move(part.tail));
      break;
    case Command::adopt:
      rows.adopt(*parts_.at(in.take<int>()).rows);
      break;
    case Command::drop:
      parts_.erase(number);
      break;
    case Command::weights:
      out.put(ranking.weights());
      break;
    case Command::held:
      out.put(rows.held());
      break;
    default:
      return obey_rows(command, rows, in, out) || obey_certificate(command, rows, in, out) ||
             obey_ranking(command, part, in, out);
  }
  return true;
}

bool Worker::obey_ranking(Command command, Part& part, Packet& in, Packet& out) const {
  LinearRows& rows = *part.rows;
  Ranking& ranking = rows.ranking();
  Predictions& state = rows.predictions();
  const Groups& groups = state.data().groups;
  switch (command) {
    case Command::evaluate: {
      part.t = in.take();
      const auto proximal = in.take<Proximal>();
      const bool finite = state.evaluate(part.t, proximal.slopes);
      part.keys = {groups.average(state.losses(), part.unit_losses),
                   ranking.centre().empty() ? nullptr : ranking.centre().data(), proximal.weights};
      out.put(finite);
      return finite;
    }
    case Command::unround:
      part.keys = {groups.average(state.exact_losses(part.exact_losses), part.unit_losses)};
      if (in.take<bool>()) {
        out.put(machine_.kernels().dot(ranking.weights().data(), part.keys.values, ranking.units()),
                state.fenchel_gap(rows.q(), state.slopes(), 1));
      }
      break;
    case Command::keys: {
      Vector keys(ranking.units());
      for (Index i = 0; i < length(keys); ++i) keys[i] = part.keys[i];
      out.put(keys);
      break;
    }
    case Command::histogram:
      out.put(
          part.histogram.build(part.keys, ranking.masses(), ranking.units(), in.take<Threshold>()));
      break;
    case Command::split:
      out.put(part.histogram.split(in.take<Brackets>()));
      break;
    case Command::try_weights: {
      const Vector q = weights_of(part, in.take<Threshold>(), {});
      out.put(ranking.measure(part.keys.values, q, 0).value());
      break;
    }
    case Command::apply:
    case Command::impose:
      ranking.weights() = command == Command::impose ? in.take<Vector>()
                                                     : weights_of(part, in.take<Threshold>(),
                                                                  std::move(ranking.weights()));
      ranking.pools().clear();
      rows.take_weights();
      break;
    case Command::measure:
      out.put(ranking.measure(part.keys.values, ranking.weights(), part.keys.factor),
              part.t == 0 ? 0 : state.slope(rows.q()), state.proximal_term(rows.q()));
      break;
    case Command::clamp_pool:
      clamp_pool(ranking, in.take<Threshold>());
      rows.take_weights();
      break;
    case Command::set_pools:
      ranking.pools() = {in.take<Indices>(), in.take<Vector>(), in.take<Indices>()};
      rows.take_weights();
      break;
    case Command::pool_sums:
      put_pool_sums(rows, in.take<Indices>(), out);
      break;
    default:
      throw std::invalid_argument("A worker got a command that it does not know.");
  }
  return true;
}

// `q` lends its storage.
Vector Worker::weights_of(const Part& part, const Threshold& threshold, Vector q) const {
  const Masses& masses = part.rows->ranking().masses();
  q.resize(part.rows->ranking().units());
  machine_.for_rows(length(q), 1, [&, threshold, keys = part.keys](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      q[i] = masses[i] * threshold.density(keys[i] - threshold.origin);
    }
  });
  return q;
}

// Workers are the strata: the sample has the mass of the rows that it stands for.
std::unique_ptr<LinearRows> Worker::sample(LinearRows& rows, Index count) const {
  const Ranking& ranking = rows.ranking();
  const Indices chosen = spaced_sample(ranking.units(), count);
  Masses masses = ranking.masses().select(chosen);
  const double factor = ranking.total() / ranking.masses().sum(chosen);
  masses.each *= factor;
  for (double& mass : masses.values) mass *= factor;
  return std::make_unique<LinearRows>(machine_, rows.predictions().data().select(chosen),
                                      std::move(masses));
}

}  // namespace lrisk
