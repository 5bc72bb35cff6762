#include "risk/sort.h"

#include <cstdint>
#include <cstring>

namespace lrisk {
namespace {

constexpr Index few = 24;

// An integer with the order of the double; adding 0 makes -0 equal to 0.
std::uint64_t ordinal(double key) {
  key += 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &key, sizeof bits);
  return bits ^ ((0 - (bits >> 63)) | (std::uint64_t{1} << 63));
}

// At most `most` buckets that cover low ... high evenly in ordinal().
struct Buckets {
  std::uint64_t origin;
  int shift = 0;
  Index count;

  Buckets(double low, double high, Index most) : origin(ordinal(low)) {
    const std::uint64_t range = ordinal(high) - origin;
    while ((range >> shift) >= static_cast<std::uint64_t>(most)) ++shift;
    count = static_cast<Index>(range >> shift) + 1;
  }
  Index of(double key) const { return static_cast<Index>((ordinal(key) - origin) >> shift); }
};

void insertion_sort(const Item* from, Index count, Item* to) {
  for (Index i = 0; i < count; ++i) {
    const Item item = from[i];
    Index place = i;
    for (; place > 0 && to[place - 1].key > item.key; --place) to[place] = to[place - 1];
    to[place] = item;
  }
}

// Every level removes at least four bits from the range of the keys, which bounds the depth.
void bucket_sort(Item* items, Index count, Item* scratch) {  // NOLINT(misc-no-recursion)
  if (count <= few) return insertion_sort(items, count, items);
  double low = infinity, high = -infinity;
  for (Index i = 0; i < count; ++i) {
    low = std::min(low, items[i].key);
    high = std::max(high, items[i].key);
  }
  if (low == high) return;
  const Buckets buckets(low, high, count > 32768 ? 1024 : 4 * count);
  Indices next(buckets.count + 1, 0);
  for (Index i = 0; i < count; ++i) ++next[buckets.of(items[i].key) + 1];
  const bool high_dimensional = *std::max_element(next.begin(), next.end()) > few;
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (Index i = 0; i < count; ++i) scratch[next[buckets.of(items[i].key)]++] = items[i];
  for (Index k = 0, begin = 0; high_dimensional && k < buckets.count; begin = next[k++]) {
    if (next[k] - begin > few) bucket_sort(scratch + begin, next[k] - begin, items + begin);
  }
  insertion_sort(scratch, count, items);
}

}  // namespace

void sort_units(const Machine& machine, Keys keys, const int* units, Index count, Items& sorted) {
  sorted.resize(count);
  const auto item = [&](Index i) {
    const int unit = units == nullptr ? static_cast<int>(i) : units[i];
    return Item{keys[unit], unit};
  };
  if (count <= 16384) {
    for (Index i = 0; i < count; ++i) sorted[i] = item(i);
    Items scratch(count);
    return bucket_sort(sorted.data(), count, scratch.data());
  }

  // The first level is shared by the threads. Its range comes from a sample, and keys beyond that
  // go to the end buckets.
  double low = infinity, high = -infinity;
  for (const int i : spaced_sample(count, 512)) {
    low = std::min(low, item(i).key);
    high = std::max(high, item(i).key);
  }
  const Buckets buckets(low, high, std::min<Index>(2048, count / 128));
  const auto bucket = [&](double key) { return buckets.of(std::clamp(key, low, high)); };
  constexpr Index slices = 8;
  const Index share = pieces(count, slices);
  std::vector<Indices> next(slices, Indices(buckets.count, 0));
  const auto for_slices = [&](auto&& visit) {
    machine.run(slices, 40.0 * count, [&](Index slice) {
      int* own = next[slice].data();
      for (Index i = slice * share; i < std::min(count, (slice + 1) * share); ++i) {
        const Item current = item(i);
        visit(current, own[bucket(current.key)]);
      }
    });
  };
  for_slices([](const Item& /*current*/, int& size) { ++size; });
  Indices starts(buckets.count + 1, 0);
  for (Index k = 0; k < buckets.count; ++k) {
    starts[k + 1] = starts[k];
    for (Indices& own : next) starts[k + 1] += std::exchange(own[k], starts[k + 1]);
  }
  // The processor cannot follow so many streams, so each asks for its own next line of the cache.
  constexpr Index line_items = 64 / sizeof(Item);
  for_slices([&, out = sorted.data()](const Item& current, int& place) {
    prefetch(out + std::min(place + line_items, count - 1));
    out[place++] = current;
  });

  // A task takes the buckets that start in its share of the items.
  constexpr Index tasks = 32;
  machine.run(tasks, 40.0 * count, [&](Index task) {
    Items scratch;
    for (Index k = 0; k < buckets.count; ++k) {
      const Index size = starts[k + 1] - starts[k];
      if (size == 0 || starts[k] * tasks / count != task) continue;
      if (length(scratch) < size) scratch.resize(size);
      bucket_sort(sorted.data() + starts[k], size, scratch.data());
    }
  });
}

Indices spaced_sample(Index n, Index count) {
  count = std::min(count, n);
  Indices places(count);
  std::uint64_t state = 1;
  for (Index k = 0; k < count; ++k) {
    state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's congruential generator
    const Index begin = k * n / count;
    const auto size = static_cast<std::uint64_t>((k + 1) * n / count - begin);
    places[k] = static_cast<int>(begin + static_cast<Index>(((state >> 32) * size) >> 32));
  }
  return places;
}

}  // namespace lrisk
