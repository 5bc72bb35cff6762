// The kernels for vectors of `Width` doubles. They are always inlined into a function that names
// the instruction set, and no vector crosses a call, so one text serves every width.
#ifndef LRISK_NUMERIC_KERNEL_LOOPS_H
#define LRISK_NUMERIC_KERNEL_LOOPS_H

#include <cstring>

#include "numeric/kernels.h"

#define LRISK_INLINE __attribute__((always_inline)) static inline
#define LRISK_UNROLL _Pragma("GCC unroll 8")

namespace lrisk {

template <class Lanes>
struct KernelLoops {
  static constexpr Index width = sizeof(Lanes) / sizeof(double);
  // A tile of accumulators and its operands must fit the 16 or 32 vector registers.
  static constexpr Index tile_long = 4;
  static constexpr Index tile_short = width == 8 ? 4 : 3;

  LRISK_INLINE void load(Lanes& to, const double* from) { std::memcpy(&to, from, sizeof to); }
  LRISK_INLINE void store(double* to, const Lanes& from) { std::memcpy(to, &from, sizeof from); }
  LRISK_INLINE double total(const Lanes& lanes) {
    if constexpr (width == 8) {
      return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
             ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    } else if constexpr (width == 4) {
      return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    } else {
      return lanes[0] + lanes[1];
    }
  }

  LRISK_INLINE double dot(const double* a, const double* b, Index count) {
    Lanes sums[2] = {};
    Index i = 0;
    for (; i + 2 * width <= count; i += 2 * width) {
      LRISK_UNROLL
      for (Index k = 0; k < 2; ++k) {
        Lanes x, y;
        load(x, a + i + k * width);
        load(y, b + i + k * width);
        sums[k] += x * y;
      }
    }
    sums[0] += sums[1];
    double sum = total(sums[0]);
    for (; i < count; ++i) sum += a[i] * b[i];
    return sum;
  }

  template <Index Streams>
  LRISK_INLINE void combine_some(const Centred* columns, const double* coefficients, Index begin,
                                 Index count, double* out) {
    Centred own[Streams];
    double factor[Streams];
    std::copy_n(columns, Streams, own);
    std::copy_n(coefficients, Streams, factor);
    Index i = 0;
    for (; i + width <= count; i += width) {
      Lanes sum, x;
      load(sum, out + i);
      LRISK_UNROLL
      for (Index j = 0; j < Streams; ++j) {
        load(x, own[j].values + begin + i);
        sum += (x - own[j].centre) * factor[j];
      }
      store(out + i, sum);
    }
    for (; i < count; ++i) {
      for (Index j = 0; j < Streams; ++j) {
        out[i] += (own[j].values[begin + i] - own[j].centre) * factor[j];
      }
    }
  }

  LRISK_INLINE void combine(const Centred* columns, const double* coefficients, Index column_count,
                            Index begin, Index count, double* out) {
    Index j = 0;
    for (; j + 4 <= column_count; j += 4) {
      combine_some<4>(columns + j, coefficients + j, begin, count, out);
    }
    for (; j < column_count; ++j) combine_some<1>(columns + j, coefficients + j, begin, count, out);
  }

  template <Index Streams>
  LRISK_INLINE void correlate_some(const Centred* columns, Index begin, Index count,
                                   const double* r, double* out) {
    Lanes sums[Streams] = {};
    Index i = 0;
    for (; i + width <= count; i += width) {
      Lanes factor, x;
      load(factor, r + i);
      LRISK_UNROLL
      for (Index j = 0; j < Streams; ++j) {
        load(x, columns[j].values + begin + i);
        sums[j] += (x - columns[j].centre) * factor;
      }
    }
    LRISK_UNROLL
    for (Index j = 0; j < Streams; ++j) {
      double sum = total(sums[j]);
      for (Index k = i; k < count; ++k) {
        sum += (columns[j].values[begin + k] - columns[j].centre) * r[k];
      }
      out[j] += sum;
    }
  }

  LRISK_INLINE void correlate(const Centred* columns, Index column_count, Index begin, Index count,
                              const double* r, double* out) {
    Index j = 0;
    for (; j + 4 <= column_count; j += 4) correlate_some<4>(columns + j, begin, count, r, out + j);
    for (; j < column_count; ++j) correlate_some<1>(columns + j, begin, count, r, out + j);
  }

  LRISK_INLINE void moments(Centred x, const double* w, Index count, double* out) {
    Lanes first = {}, second = {};
    Index i = 0;
    for (; i + width <= count; i += width) {
      Lanes value, weighted;
      load(value, x.values + i);
      load(weighted, w + i);
      value -= x.centre;
      weighted *= value;
      first += weighted;
      second += weighted * value;
    }
    out[0] += total(first);
    out[1] += total(second);
    for (; i < count; ++i) {
      const double value = x.values[i] - x.centre;
      out[0] += w[i] * value;
      out[1] += w[i] * value * value;
    }
  }

  LRISK_INLINE void pack(Centred x, double scale, const double* factors, Index count, double* out) {
    Index i = 0;
    for (; i + width <= count; i += width) {
      Lanes value, factor;
      load(value, x.values + i);
      load(factor, factors + i);
      value = (value - x.centre) * scale * factor;
      store(out + i, value);
    }
    for (; i < count; ++i) out[i] = (x.values[i] - x.centre) * scale * factors[i];
  }

  LRISK_INLINE void add_rows(const double* const* rows, const double* multiples, Index count,
                             Index columns, double* out, Index stride) {
    Index i = 0;
    for (; i + width <= count; i += width) {
      const double* own[width];
      std::copy_n(rows + i, width, own);
      Lanes multiple;
      load(multiple, multiples + i);
      for (Index j = 0; j < columns; ++j) {
        Lanes value = {}, sum;
        LRISK_UNROLL
        for (Index lane = 0; lane < width; ++lane) value[lane] = own[lane][j];
        load(sum, out + i + j * stride);
        sum += multiple * value;
        store(out + i + j * stride, sum);
      }
    }
    for (; i < count; ++i) {
      for (Index j = 0; j < columns; ++j) out[i + j * stride] += multiples[i] * rows[i][j];
    }
  }

  LRISK_INLINE void row_squares(Panel a, Index rows, double* out) {
    Index i = 0;
    for (; i + width <= rows; i += width) {
      Lanes sum = {}, x;
      for (Index j = 0; j < a.columns; ++j) {
        load(x, a.values + j * a.stride + i);
        sum += x * x;
      }
      store(out + i, sum);
    }
    for (; i < rows; ++i) {
      out[i] = 0;
      for (Index j = 0; j < a.columns; ++j) out[i] += square(a.values[j * a.stride + i]);
    }
  }

  // Tiles that hang over an edge read the last column again and do not store it.
  LRISK_INLINE void cross(Panel a, Panel b, Index rows, double sign, bool upper, double* out,
                          Index stride) {
    const Index whole = rows - rows % width;
    for (Index k = 0; k < b.columns; k += tile_long) {
      const double* right[tile_long];
      for (Index t = 0; t < tile_long; ++t) {
        right[t] = b.values + std::min(k + t, b.columns - 1) * b.stride;
      }
      const Index last = upper ? std::min(a.columns, k + tile_long) : a.columns;
      for (Index j = 0; j < last; j += tile_short) {
        const double* left[tile_short];
        for (Index s = 0; s < tile_short; ++s) {
          left[s] = a.values + std::min(j + s, a.columns - 1) * a.stride;
        }
        double tile[tile_long][tile_short];
        cross_tile(left, right, whole, tile);
        for (Index t = 0; t < std::min(tile_long, b.columns - k); ++t) {
          for (Index s = 0; s < std::min(tile_short, a.columns - j); ++s) {
            for (Index i = whole; i < rows; ++i) tile[t][s] += left[s][i] * right[t][i];
            out[j + s + (k + t) * stride] += sign * tile[t][s];
          }
        }
      }
    }
  }

  LRISK_INLINE void cross_tile(const double* const* left, const double* const* right, Index rows,
                               double (*tile)[tile_short]) {
    Lanes sums[tile_long][tile_short] = {};
    for (Index i = 0; i < rows; i += width) {
      Lanes x[tile_short], y;
      LRISK_UNROLL
      for (Index s = 0; s < tile_short; ++s) load(x[s], left[s] + i);
      LRISK_UNROLL
      for (Index t = 0; t < tile_long; ++t) {
        load(y, right[t] + i);
        LRISK_UNROLL
        for (Index s = 0; s < tile_short; ++s) sums[t][s] += x[s] * y;
      }
    }
    LRISK_UNROLL
    for (Index t = 0; t < tile_long; ++t) {
      LRISK_UNROLL
      for (Index s = 0; s < tile_short; ++s) tile[t][s] = total(sums[t][s]);
    }
  }

  LRISK_INLINE void product(Panel a, Panel b, Index rows, double* out, Index stride) {
    constexpr Index deep = width == 8 ? 4 : 2;
    for (Index i = 0; i < rows; i += deep * width) {
      for (Index k = 0; k < b.columns; k += tile_long) {
        const double* right[tile_long];
        for (Index t = 0; t < tile_long; ++t) {
          right[t] = b.values + std::min(k + t, b.columns - 1) * b.stride;
        }
        Lanes sums[tile_long][deep] = {};
        for (Index j = 0; j < a.columns; ++j) {
          Lanes x[deep];
          LRISK_UNROLL
          for (Index s = 0; s < deep; ++s) load(x[s], a.values + j * a.stride + i + s * width);
          LRISK_UNROLL
          for (Index t = 0; t < tile_long; ++t) {
            LRISK_UNROLL
            for (Index s = 0; s < deep; ++s) sums[t][s] += x[s] * right[t][j];
          }
        }
        LRISK_UNROLL
        for (Index t = 0; t < tile_long; ++t) {
          if (k + t >= b.columns) break;
          double* target = out + i + (k + t) * stride;
          double edge[deep * width];
          const bool whole = i + deep * width <= rows;
          LRISK_UNROLL
          for (Index s = 0; s < deep; ++s) store((whole ? target : edge) + s * width, sums[t][s]);
          if (!whole) std::copy_n(edge, rows - i, target);
        }
      }
    }
  }
};

}  // namespace lrisk

#endif
