// Units of risk that are weighted means of rows.
#ifndef LRISK_MODEL_GROUPS_H
#define LRISK_MODEL_GROUPS_H

#include "numeric/arrays.h"

namespace lrisk {

// Without groups each row is its own unit.
class Groups {
 public:
  Groups() = default;
  // Each of the codes 0 ... count occurs. A row's share is its weight over its group's.
  Groups(Indices codes, Index count, const double* weights)
      : codes_(std::move(codes)),
        shares_(codes_.size()),
        members_(codes_.size()),
        starts_(count + 1, 0) {
    Vector totals(count, 0.0);
    for (Index i = 0; i < length(codes_); ++i) {
      totals[codes_[i]] += shares_[i] = weights == nullptr ? 1 : weights[i];
      ++starts_[codes_[i] + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Indices next = starts_;
    for (int i = 0; i < length(codes_); ++i) {
      shares_[i] /= totals[codes_[i]];
      members_[next[codes_[i]]++] = i;
    }
  }

  bool empty() const { return codes_.empty(); }
  Index count() const { return length(starts_) - 1; }

  // Calls visit(row, share) for the rows of a unit.
  template <class Visit>
  void each_row(int unit, Visit&& visit) const {
    if (empty()) return visit(unit, 1.0);
    for (Index k = starts_[unit]; k < starts_[unit + 1]; ++k)
      visit(members_[k], shares_[members_[k]]);
  }

  // The units' means of values by row. They are kept in `buffer` if they are not the values.
  const double* average(const Vector& values, Vector& buffer) const {
    if (empty()) return values.data();
    buffer.assign(count(), 0.0);
    for (Index i = 0; i < length(codes_); ++i) buffer[codes_[i]] += shares_[i] * values[i];
    return buffer.data();
  }

  // The units' weights, shared among their rows.
  const Vector& share(const Vector& weights, Vector& buffer) const {
    if (empty()) return weights;
    buffer.resize(codes_.size());
    for (Index i = 0; i < length(codes_); ++i) buffer[i] = shares_[i] * weights[codes_[i]];
    return buffer;
  }

 private:
  Indices codes_;
  Vector shares_;
  Indices members_, starts_;
};

}  // namespace lrisk

#endif
