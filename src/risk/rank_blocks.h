// Units gathered into blocks of neighbouring ranks, so that the rank term of the standard errors
// costs little however many units there are.
#ifndef LRISK_RISK_RANK_BLOCKS_H
#define LRISK_RISK_RANK_BLOCKS_H

#include "numeric/machine.h"

namespace lrisk {

struct RankedUnits {
  Index count;
  const double *losses, *masses, *weights;
  const double* frequencies;  // null for ones
};

// Blocks are by increasing loss. The units far below the last with weight make one first block,
// and are not listed.
struct RankBlocks {
  Indices units, blocks;  // the listed units in their own order, and their blocks
  // For each block: its mean loss, the range of its losses, and its sums.
  Vector losses, ranges, masses, weights, frequencies;
  double least_loss = 0;
  double unlisted_squares = 0;  // the sum of mass^2 / frequency over the units not listed
};

// `margin` is the half-width of a window of ranks. If about `most` blocks cannot each have one
// unit, they grow with their distance from the top. Equal losses share a block.
RankBlocks rank_blocks(const Machine& machine, const RankedUnits& units, double margin, Index most);

}  // namespace lrisk

#endif
