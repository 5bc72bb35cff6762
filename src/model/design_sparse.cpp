// X = V - 1 shift', with V in compressed rows. Centring stays implicit, so X is never dense.
#include "model/design.h"
#include "numeric/gram.h"

namespace lrisk {
namespace {

struct Entry {
  double value;
  int column;
};

// To the upper triangle, for entries in the order of their columns.
void add_outer_product(const std::vector<Entry>& entries, Matrix& sum) {
  for (Index b = 0; b < length(entries); ++b) {
    double* target = sum.column(entries[b].column);
    for (Index a = 0; a <= b; ++a) target[entries[a].column] += entries[a].value * entries[b].value;
  }
}

// The same by Kahan's summation, where `excess` has what rounding has added to `sum`. A factor's
// rows all add the same number, so their errors do not cancel, and would hide an aliased column.
void add_outer_product(const std::vector<Entry>& entries, Matrix& sum, Matrix& excess) {
  for (Index b = 0; b < length(entries); ++b) {
    for (Index a = 0; a <= b; ++a) {
      const Index i = entries[a].column, j = entries[b].column;
      const double term = entries[a].value * entries[b].value - excess(i, j);
      const double next = sum(i, j) + term;
      excess(i, j) = (next - sum(i, j)) - term;
      sum(i, j) = next;
    }
  }
}

class SparseDesign final : public Design {
 public:
  SparseDesign(const Machine& machine, Array<Index> starts, Array<Entry> entries, Vector shifts)
      : Design(machine, length(starts) - 1, length(shifts)),
        starts_(std::move(starts)),
        entries_(std::move(entries)),
        shifts_(std::move(shifts)) {}

  void multiply(const Vector& b, Index width, double* out) const override {
    for (Index k = 0; k < width; ++k) {
      const double* own = b.data() + k * columns_;
      const double shift = machine_.kernels().dot(own, shifts_.data(), columns_);
      machine_.for_rows(rows_, 1, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          double sum = -shift;
          for (const Entry& entry : row(i)) sum += entry.value * own[entry.column];
          out[i + k * rows_] = sum;
        }
      });
    }
  }

  Vector correlate(const double* weights, const double* r, Index width) const override {
    const Index slices = std::clamp<Index>(length(entries_) / (8 * columns_ + 1), 1, 8);
    const Index share = pieces(rows_, slices);
    Matrix sums(columns_ * width, slices);
    machine_.run(slices * width, 10.0 * length(entries_) * width, [&](Index task) {
      const Index slice = task % slices, k = task / slices;
      double* own = sums.column(slice) + k * columns_;
      double total = 0;
      for (Index i = slice * share; i < std::min(rows_, (slice + 1) * share); ++i) {
        const double factor = weights[i] * r[i + k * rows_];
        if (factor == 0) continue;
        total += factor;
        for (const Entry& entry : row(i)) own[entry.column] += factor * entry.value;
      }
      for (Index j = 0; j < columns_; ++j) own[j] -= total * shifts_[j];
    });
    return row_sums(sums);
  }

  Vector squares(const double* weights) const override {
    Vector result(columns_, 0.0);
    double total = 0;
    for (Index i = 0; i < rows_; ++i) {
      if (weights[i] == 0) continue;
      total += weights[i];
      for (const Entry& entry : row(i)) {
        result[entry.column] +=
            weights[i] * entry.value * (entry.value - 2 * shifts_[entry.column]);
      }
    }
    for (Index j = 0; j < columns_; ++j) {
      result[j] = std::max(0.0, result[j] + total * square(shifts_[j]));
    }
    return result;
  }

  void pack(const Terms& terms, const Indices& columns, Index first, Index count, double* out,
            Index stride) const override {
    const Indices places = places_of(columns);
    for (Index k = 0; k < terms.width; ++k) {
      const double* factors = terms.factors.data() + k * length(terms.rows);
      for (Index term = 0; term < count; ++term) {
        const Index begin = terms.begin(first + term), end = terms.begin(first + term + 1);
        double* target = out + term + k * length(columns) * stride;
        const double total = std::accumulate(factors + begin, factors + end, 0.0);
        for (Index j = 0; j < length(columns); ++j) {
          target[j * stride] = -total * shifts_[columns[j]];
        }
        for (Index i = begin; i < end; ++i) {
          for (const Entry& entry : row(terms.rows[i])) {
            const Index place = places[entry.column];
            if (place >= 0) target[place * stride] += factors[i] * entry.value;
          }
        }
      }
    }
  }

  Matrix gram(const Terms& terms, const Indices& columns) const override {
    // Dense panels are faster once more than a tenth of the entries are filled.
    if (!terms.ends.empty() || 10 * length(entries_) > rows_ * columns_) {
      return Design::gram(terms, columns);
    }
    const Index d = length(columns), count = terms.count();
    const Indices places = places_of(columns);
    Matrix result(d * terms.width, d * terms.width), excess = result;
    std::vector<Entry> own;
    for (Index i = 0; i < count; ++i) {
      if (i % 1024 == 1023) machine_.poll();
      own.clear();
      for (Index k = 0; k < terms.width; ++k) {
        for (const Entry& entry : row(terms.rows[i])) {
          if (places[entry.column] < 0) continue;
          own.push_back({terms.factors[i + k * count] * entry.value,
                         static_cast<int>(places[entry.column] + k * d)});
        }
      }
      add_outer_product(own, result, excess);
    }
    mirror_upper(result);
    centre_gram(result, pick(shifts_, columns));
    return result;
  }

  bool is_sparse() const override { return true; }
  bool has_levels() const override {
    // Below this many columns a dense matrix is as quick.
    constexpr Index least_columns = 100;
    if (columns_ < least_columns) return false;
    return 2 * std::count(is_level().begin(), is_level().end(), 1) > columns_;
  }

  Bordered bordered_gram(const Terms& terms, const Indices& columns) const override {
    if (!has_levels()) return Design::bordered_gram(terms, columns);
    Bordered result;
    Indices places(columns_, -1);  // among the levels, or among the others
    for (int k = 0; k < length(columns); ++k) {
      Indices& block = is_level_[columns[k]] != 0 ? result.levels : result.others;
      places[columns[k]] = static_cast<int>(block.size());
      block.push_back(k);
    }
    result.level_diagonal.assign(result.levels.size(), 0.0);
    result.border = Matrix(length(result.levels), length(result.others));
    result.corner = Matrix(length(result.others), length(result.others));
    result.shifts = pick(shifts_, columns);
    std::vector<Entry> others;
    for (Index i = 0; i < terms.count(); ++i) {
      if (i % 1024 == 1023) machine_.poll();
      Entry level{0, -1};
      others.clear();
      for (const Entry& entry : row(terms.rows[i])) {
        const Entry own{terms.factors[i] * entry.value, places[entry.column]};
        if (own.column < 0) continue;
        if (is_level_[entry.column] != 0) {
          level = own;
        } else {
          others.push_back(own);
        }
      }
      add_outer_product(others, result.corner);
      if (level.column < 0) continue;
      result.level_diagonal[level.column] += square(level.value);
      for (const Entry& own : others) {
        result.border(level.column, own.column) += level.value * own.value;
      }
    }
    mirror_upper(result.corner);
    return result;
  }

  std::unique_ptr<Design> select(const Indices& rows) const override {
    Array<Index> starts(1, 0);
    for (const int i : rows) starts.push_back(starts.back() + starts_[i + 1] - starts_[i]);
    Array<Entry> entries(starts.back());
    for (Index i = 0; i < length(rows); ++i) {
      std::copy(row(rows[i]).begin(), row(rows[i]).end(), entries.begin() + starts[i]);
    }
    return std::make_unique<SparseDesign>(machine_, std::move(starts), std::move(entries), shifts_);
  }

  std::unique_ptr<Design> narrow(const Indices& columns) const override {
    const Indices places = places_of(columns);
    Array<Index> starts(1, 0);
    Array<Entry> entries;
    for (Index i = 0; i < rows_; ++i) {
      for (const Entry& entry : row(i)) {
        if (places[entry.column] >= 0) entries.push_back({entry.value, places[entry.column]});
      }
      starts.push_back(length(entries));
    }
    return std::make_unique<SparseDesign>(machine_, std::move(starts), std::move(entries),
                                          pick(shifts_, columns));
  }

 private:
  struct Row {
    const Entry *first, *last;
    const Entry* begin() const { return first; }
    const Entry* end() const { return last; }
  };

  Row row(Index i) const {
    return {entries_.data() + starts_[i], entries_.data() + starts_[i + 1]};
  }

  Indices places_of(const Indices& columns) const {
    Indices places(columns_, -1);
    for (Index j = 0; j < length(columns); ++j) places[columns[j]] = static_cast<int>(j);
    return places;
  }

  // Marks columns of which no two share a row. Those with the fewest entries are taken first.
  const Indices& is_level() const {
    if (!is_level_.empty()) return is_level_;
    std::vector<std::vector<int>> rows_of(columns_);
    for (int i = 0; i < rows_; ++i) {
      for (const Entry& entry : row(i)) rows_of[entry.column].push_back(i);
    }
    Indices order = sequence(columns_), taken(rows_, 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return rows_of[a].size() < rows_of[b].size(); });
    is_level_.assign(columns_, 0);
    for (const int j : order) {
      const std::vector<int>& own = rows_of[j];
      if (std::any_of(own.begin(), own.end(), [&](int i) { return taken[i] != 0; })) continue;
      for (const int i : own) taken[i] = 1;
      is_level_[j] = 1;
    }
    return is_level_;
  }

  Array<Index> starts_;
  Array<Entry> entries_;
  Vector shifts_;
  mutable Indices is_level_;
};

}  // namespace

std::unique_ptr<Design> sparse_design(const Machine& machine, SparseColumns matrix,
                                      const Basis& basis) {
  const Index n = matrix.rows;
  const int first = basis.intercept ? 1 : 0;
  Array<Index> starts(n + 1, first);
  starts[0] = 0;
  for (const int j : basis.stored) {
    for (Index k = matrix.starts[j]; k < matrix.starts[j + 1]; ++k) ++starts[matrix.places[k] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Array<Entry> entries(starts.back());
  Array<Index> next = starts;
  for (Index i = 0; i < n && basis.intercept; ++i) entries[next[i]++] = {1, 0};
  Vector shifts(length(basis.stored) + first, 0.0);
  for (int j = 0; j < length(basis.stored); ++j) {
    const Index begin = matrix.starts[basis.stored[j]], end = matrix.starts[basis.stored[j] + 1];
    // Only a full column can have a mean far beyond its spread. It is centred as it is stored.
    const double taken = end - begin == n ? basis.centres[j] : 0;
    shifts[first + j] = (basis.centres[j] - taken) * basis.factors[j];
    for (Index k = begin; k < end; ++k) {
      const double value = (matrix.values[k] - taken) * basis.factors[j];
      entries[next[matrix.places[k]]++] = {value, first + j};
    }
  }
  return std::make_unique<SparseDesign>(machine, std::move(starts), std::move(entries),
                                        std::move(shifts));
}

}  // namespace lrisk
