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
    for (; j + 8 <= column_count; j += 8) {
      combine_some<8>(columns + j, coefficients + j, begin, count, out);
    }
    for (; j + 2 <= column_count; j += 2) {
      combine_some<2>(columns + j, coefficients + j, begin, count, out);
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
    for (; j + 8 <= column_count; j += 8) correlate_some<8>(columns + j, begin, count, r, out + j);
    for (; j + 2 <= column_count; j += 2) correlate_some<2>(columns + j, begin, count, r, out + j);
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

  LRISK_INLINE void to_sliver(Panel a, Index rows, double* sliver) {
    Index j = 0;
    for (; j + width <= a.columns; j += width) {
      const double* own = a.values + j * a.stride;
      for (Index i = 0; i < rows; ++i) {
        Lanes value = {};
        LRISK_UNROLL
        for (Index lane = 0; lane < width; ++lane) value[lane] = own[i + lane * a.stride];
        store(sliver + i * sliver_columns + j, value);
      }
    }
    for (; j < sliver_columns; ++j) {
      for (Index i = 0; i < rows; ++i) {
        sliver[i * sliver_columns + j] = j < a.columns ? a.values[i + j * a.stride] : 0;
      }
    }
  }

  // A tile of outer products is up to three vectors high, and fills three quarters of the
  // registers.
  static constexpr Index outer_columns = width == 8 ? 8 : 4;

  LRISK_INLINE void outer(Sliver a, Sliver b, Index rows, double sign, double* out, Index stride) {
    for (Index k = 0; k < b.columns; k += outer_columns) {
      const Index last = a.values == b.values ? std::min(a.columns, k + outer_columns) : a.columns;
      const Sliver right{b.values + k, std::min(outer_columns, b.columns - k)};
      for (Index j = 0; j < last; j += 3 * width) {
        const Sliver left{a.values + j, std::min(3 * width, last - j)};
        double* tile = out + j + k * stride;
        if (left.columns > 2 * width) {
          outer_tile<3>(left, right, rows, sign, tile, stride);
        } else if (left.columns > width) {
          outer_tile<2>(left, right, rows, sign, tile, stride);
        } else {
          outer_tile<1>(left, right, rows, sign, tile, stride);
        }
      }
    }
  }

  template <Index High>
  LRISK_INLINE void outer_tile(Sliver a, Sliver b, Index rows, double sign, double* out,
                               Index stride) {
    for (Index t = 0; t < b.columns; ++t) {
      for (Index s = 0; s < a.columns; s += 8) __builtin_prefetch(out + s + t * stride);
    }
    Lanes sums[outer_columns][High] = {};
    for (Index at = 0; at < rows * sliver_columns; at += sliver_columns) {
      Lanes x[High];
      LRISK_UNROLL
      for (Index s = 0; s < High; ++s) load(x[s], a.values + at + s * width);
      LRISK_UNROLL
      for (Index s = 0; s < High * width; s += 8)
        __builtin_prefetch(a.values + at + s + read_ahead);
      __builtin_prefetch(b.values + at + read_ahead);
      LRISK_UNROLL
      for (Index t = 0; t < outer_columns; ++t) {
        LRISK_UNROLL
        for (Index s = 0; s < High; ++s) sums[t][s] += x[s] * b.values[at + t];
      }
    }
    double tile[outer_columns][High * width];
    LRISK_UNROLL
    for (Index t = 0; t < outer_columns; ++t) {
      LRISK_UNROLL
      for (Index s = 0; s < High; ++s) store(tile[t] + s * width, sums[t][s] * sign);
    }
    for (Index t = 0; t < b.columns; ++t) {
      double* column = out + t * stride;
      Index s = 0;
      for (; s + width <= a.columns; s += width) {
        Lanes sum, more;
        load(sum, column + s);
        load(more, tile[t] + s);
        store(column + s, sum + more);
      }
      for (; s < a.columns; ++s) column[s] += tile[t][s];
    }
  }

  LRISK_INLINE void substitute(Panel upper, const double* reciprocals, double* sliver) {
    for (Index j = 0; j < sliver_columns; j += 3 * width) {
      for (Index i = 0; i < upper.columns; i += 4) {
        substitute_rows(upper, reciprocals, i, sliver + j);
      }
    }
  }

  // Four rows from `first` on, and three vectors of each.
  LRISK_INLINE void substitute_rows(Panel upper, const double* reciprocals, Index first,
                                    double* sliver) {
    const double* u = upper.values + first * upper.stride;
    Lanes sums[4][3] = {};
    for (Index k = 0; k < first; ++k) {
      Lanes x[3];
      LRISK_UNROLL
      for (Index s = 0; s < 3; ++s) load(x[s], sliver + k * sliver_columns + s * width);
      LRISK_UNROLL
      for (Index t = 0; t < 4; ++t) {
        LRISK_UNROLL
        for (Index s = 0; s < 3; ++s) sums[t][s] += x[s] * u[k + t * upper.stride];
      }
    }
    LRISK_UNROLL
    for (Index k = 0; k < 4; ++k) {
      LRISK_UNROLL
      for (Index s = 0; s < 3; ++s) {
        double* place = sliver + (first + k) * sliver_columns + s * width;
        Lanes x;
        load(x, place);
        x = (x - sums[k][s]) * reciprocals[first + k];
        store(place, x);
        LRISK_UNROLL
        for (Index t = k + 1; t < 4; ++t) sums[t][s] += x * u[first + k + t * upper.stride];
      }
    }
  }
};

}  // namespace lrisk

#endif
