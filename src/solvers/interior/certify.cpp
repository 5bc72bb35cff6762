#include "solvers/interior/certify.h"

#include "model/feasibility.h"

namespace lrisk {
namespace {

// Proximal terms this wide, beside the objective, leave the dual variables at their centres. The
// narrow ones then pool only the rows that tie, which loose_directions() needs.
constexpr double wide_width = 1e4, narrow_width = 1e-4;
// The slopes' term is so much wider again. Slopes that it clipped would be out of balance, and
// mending that would take the many slopes at the ends of their range beyond it.
constexpr double unmoved_slopes = 1e16;
// The method's iterates may exceed a cap by this share of its level, through rounding alone.
constexpr double cap_rounding = 1e-12;
// The share of a cap's multiplier that its cut takes. It need only exceed the multiplier's error.
constexpr double cut_share = 1e-6;
// The method leaves the slopes so nearly balanced that a small sample of the rows can take up the
// rest, which spares a Gram matrix of them all. It is this share of the usual sample, and is tried
// if there are this many rows for each column.
constexpr double balancing_sample = 0.01;
constexpr Index tall_rows_each = 40;

void probe_at_width(Rows& rows, double width, double slopes_factor = 1) {
  const double kink = rows.loss().traits().kink;
  rows.probe(0, {width, kink > 0 ? slopes_factor * width / square(kink) : 0});
}

// The units' weights under a mixture: `shares` has that of the objective's spectrum, then the
// caps'.
Vector mixed_weights(const Ranking& ranking, const std::vector<Tail>& tails, const Fills& fills,
                     const Vector& shares) {
  Vector q(ranking.units(), 0.0);
  for (Index k = 0; k < length(tails); ++k) {
    const Tail& tail = tails[k];
    for (Index u = 0; u < length(q); ++u) {
      const double fill = tail.has_threshold() ? fills[k][u] : 1;
      q[u] += shares[tail.cap + 1] * tail.bound(ranking.masses()[u]) * fill;
    }
  }
  return q;
}

void centre_rows(LinearRows& rows, const std::vector<Tail>& tails, const Fills& fills,
                 const Vector& shares) {
  rows.ranking().centre_on(mixed_weights(rows.ranking(), tails, fills, shares));
  const LossTraits& traits = rows.loss().traits();
  if (!traits.is_nonsmooth()) return;
  Vector slopes = fills.back();
  for (double& slope : slopes) slope = traits.tails.lowest + traits.kink * slope;
  rows.predictions().centre_on(slopes);
}

// L-risks of the same losses add up to that of the mixed spectrum. So the objective plus the caps'
// risks times their multipliers is an ordinary problem, and a bound for it gives one under the
// caps.
class CappedCertificate {
 public:
  CappedCertificate(const Objective& objective, const Caps& caps, Iterate iterate)
      : objective_(objective),
        caps_(caps),
        rows_(dynamic_cast<LinearRows&>(objective.rows)),
        tails_(tails_of(objective.risk.spectrum, caps)),
        iterate_(std::move(iterate)),
        constraints_(objective.penalty.constraints()) {}

  Solution run() {
    objective_.at(iterate_.b);
    now_ = assess(objective_, iterate_.b);
    for (Index c = 0; c < caps_.count(); ++c) add_cap(c);
    Certificate found = certify_mixture();
    rows_.set_risk(objective_.risk);
    centre_rows(rows_, tails_, iterate_.fills, alone(-1));
    probe_at_width(rows_, wide_width * now_.whole);
    rows_.hold();
    return {iterate_.b, now_.value, now_.exact.risk, now_.scale, std::move(found)};
  }

 private:
  Vector alone(Index cap) const {
    return spread({1}, {static_cast<int>(cap + 1)}, caps_.count() + 1);
  }

  void add_cap(Index c) {
    rows_.set_risk({caps_.spectra[c]});
    const double risk = rows_.probe(0, {}).value - dot(caps_.tilt, iterate_.b);
    const double room = caps_.levels[c] - risk;
    const double size = std::max(std::abs(caps_.levels[c]), objective_.magnitudes.floor);
    double& multiplier = iterate_.cap_multipliers[c];
    // Of the multiplier and the room, the method was taking the lesser to zero.
    if (room > 0 && multiplier * size / now_.whole < room / size) multiplier = 0;
    const double share = multiplier > 0 && rows_.loss().traits().linear ? cut_share : 0;
    if (share > 0) add_cut(c, share * multiplier);
    shares_.push_back((1 - share) * multiplier);
    unspent_ += room < -cap_rounding * size ? infinity : shares_.back() * room;
  }

  // Under a linear loss the mixture has a bound only for exactly the right multipliers, unless the
  // coefficients are bounded. But a cap implies a linear constraint, that on the mean loss under
  // any of its weights, and the certificate can adjust the multiplier of such a cut.
  void add_cut(Index c, double multiplier) {
    Ranking& ranking = rows_.ranking();
    ranking.centre_on(mixed_weights(ranking, tails_, iterate_.fills, alone(c)));
    probe_at_width(rows_, wide_width * now_.whole);
    Vector normal = rows_.gradient();
    if (!caps_.tilt.empty()) add_scaled(normal, -1, caps_.tilt);
    const double mean = dot(rows_.q(), rows_.predictions().losses()) - dot(caps_.tilt, iterate_.b);
    constraints_.add(normal, dot(normal, iterate_.b) + std::max(0.0, caps_.levels[c] - mean));
    iterate_.multipliers.push_back(multiplier);
  }

  Certificate certify_mixture() {
    const double whole = std::accumulate(shares_.begin(), shares_.end(), 0.0);
    const Vector shares = scaled(shares_, 1 / whole);
    Risk mixed{{{}, nullptr}};
    for (const Tail& tail : tails_) {
      const double weight = tail.weight * shares[tail.cap + 1];
      if (weight > 0)
        mixed.spectrum.parts.push_back({Spectrum::Kind::superquantile, tail.p, weight});
    }
    const Penalty penalty = objective_.penalty.scaled_within(1 / whole, constraints_);
    rows_.set_risk(mixed);
    centre_rows(rows_, tails_, iterate_.fills, shares);
    const Solution solution = certify_centres(
        {objective_.machine, rows_, mixed, penalty, objective_.magnitudes}, iterate_.b,
        scaled(iterate_.multipliers, 1 / whole), scaled(caps_.tilt, 1 / whole - 1));
    Certificate found = solution.certificate;
    found.gap = std::max(0.0, whole * found.gap * solution.scale + unspent_) / now_.scale;
    found.multipliers.resize(objective_.penalty.constraints().count(), 0.0);
    found.multipliers = scaled(std::move(found.multipliers), whole);
    found.gradient = scaled(std::move(found.gradient), whole);
    found.cap_multipliers = iterate_.cap_multipliers;
    return found;
  }

  const Objective& objective_;
  const Caps& caps_;
  LinearRows& rows_;
  const std::vector<Tail> tails_;
  Iterate iterate_;
  Constraints constraints_;
  Assessment now_;
  Vector shares_{1};    // as for mixed_weights(), but not yet scaled
  double unspent_ = 0;  // those shares times the caps' room
};

}  // namespace

Solution certify_centres(const Objective& objective, const Vector& b, const Vector& multipliers,
                         const Vector& tilt) {
  Rows& rows = objective.rows;
  const double size = std::max(std::abs(objective.at(b)), objective.magnitudes.floor);
  probe_at_width(rows, wide_width * size, unmoved_slopes);
  const Assessment now = assess(objective, b);
  const Certificate certificate = certify(objective, b, now, {rows.gradient(), multipliers, tilt});
  rows.hold();
  probe_at_width(rows, narrow_width * now.scale);
  return {b, now.value, now.exact.risk, now.scale, certificate};
}

Solution certify_iterate(const Objective& objective, const Caps& caps, Iterate iterate,
                         double tol) {
  auto& rows = dynamic_cast<LinearRows&>(objective.rows);
  // The method meets the limits only as nearly as it has converged.
  make_feasible(objective.machine, objective.penalty, iterate.b);
  if (caps.count() > 0) return CappedCertificate(objective, caps, std::move(iterate)).run();
  centre_rows(rows, tails_of(objective.risk.spectrum, caps), iterate.fills, {1});
  const Shape shape = rows.shape();
  if (rows.loss().traits().is_nonsmooth() && !objective.is_small() &&
      shape.rows > tall_rows_each * shape.columns) {
    Objective rough = objective;
    rough.large_slack = rough_slack;
    rows.set_dual_sampling(balancing_sample);
    Solution solution = certify_centres(rough, iterate.b, iterate.multipliers);
    rows.set_dual_sampling(1);
    if (solution.certificate.gap <= tol) return solution;
  }
  return certify_centres(objective, iterate.b, iterate.multipliers);
}

}  // namespace lrisk
