#include "shards/units.h"

namespace lrisk {

Units::Units(const std::vector<Extent>& extents, std::vector<Indices> groups)
    : starts_(1, 0), groups_(std::move(groups)) {
  for (const Extent& extent : extents) {
    starts_.push_back(starts_.back() + static_cast<Index>(extent.units));
  }
  count_ = are_groups() ? 0 : starts_.back();
  for (const Indices& own : groups_) {
    count_ = std::max<Index>(count_, 1 + *std::max_element(own.begin(), own.end()));
  }
}

Masses Units::weigh(Packets& replies) {
  if (!are_groups()) return {0, gather(replies, false)};
  Packets again = replies;
  Masses masses{0, gather(replies, false)};
  pieces_.resize(count_);
  for (Index w = 0; w < length(groups_); ++w) {
    shares_.push_back(again[w].take<Vector>());
    for (int i = 0; i < length(groups_[w]); ++i) {
      shares_[w][i] /= masses[groups_[w][i]];
      pieces_[groups_[w][i]].push_back({w, i, shares_[w][i]});
    }
  }
  return masses;
}

Vector Units::gather(Packets& replies, bool mean, Vector values) const {
  values.assign(count_, 0.0);
  for (Index w = 0; w < length(replies); ++w) {
    const auto count = replies[w].take<Index>();
    const double* own = replies[w].next(count);
    if (!are_groups()) std::copy_n(own, count, values.begin() + starts_[w]);
    for (Index i = 0; are_groups() && i < count; ++i) {
      values[groups_[w][i]] += own[i] * (mean ? shares_[w][i] : 1);
    }
  }
  return values;
}

Vector Units::scatter(const Vector& q, Index worker) const {
  if (!are_groups()) return {q.begin() + starts_[worker], q.begin() + starts_[worker + 1]};
  Vector own = pick(q, groups_[worker]);
  for (Index i = 0; i < length(own); ++i) own[i] *= shares_[worker][i];
  return own;
}

std::vector<UnitPiece> Units::pieces_of(int unit) const {
  if (are_groups()) return pieces_[unit];
  const Index worker = std::upper_bound(starts_.begin(), starts_.end(), unit) - starts_.begin() - 1;
  return {{worker, static_cast<int>(unit - starts_[worker]), 1}};
}

}  // namespace lrisk
