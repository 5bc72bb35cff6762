// A sum of terms mass * max_p a_p(x, t), as an interior-point method sees it. Each piece a_p has a
// dual variable z_p, and those of a term add up to its mass. Each also has a slack w_p, its
// distance below the maximum. The method keeps both positive while it takes their products to zero.
//
// A term depends on one variable x, its owner. The first few pieces of every term also have the
// threshold t subtracted.
#ifndef LRISK_SOLVERS_EXACT_MAXIMA_H
#define LRISK_SOLVERS_EXACT_MAXIMA_H

#include "numeric/arrays.h"

namespace lrisk {

struct Piece {
  double value = 0, slope = 0;  // of a_p, in x
  double z = 0, w = 0;
  double dz = 0, dw = 0;  // the last direction
  double coupling = 0;    // with the term's next piece, once z and w are eliminated
  double product = 0;     // what the direction aims z w at
  double height = 0;      // the maximum that this piece would then imply
};

class Maxima {
 public:
  Maxima(Index pieces, Index shifted) : size_(pieces), shifted_(shifted) {}

  Index count() const { return length(owners_); }
  int owner(Index term) const { return owners_[term]; }
  Piece* term(Index k) { return &pieces_[k * size_]; }
  const Piece* term(Index k) const { return &pieces_[k * size_]; }
  // The caller sets the new term's pieces.
  Piece* add(int owner);
  // The last term takes this one's place.
  void remove(Index term);
  // Moves each z inwards, as far as products of this size need, and sets the slacks to match.
  void centre(double product);

  // The number of products z w, and their sum after a step of this length.
  Index pairs() const { return size_ > 1 ? length(pieces_) : 0; }
  double complementarity(double step) const;
  // The terms' value less the z-weighted sum of their pieces.
  double shortage() const;
  // Adds that sum's derivative in each x.
  void add_pulls(Vector& pulls) const;

  // Aims all products at `product`, and may `correct` for the second-order terms of the last
  // direction.
  void aim(double product, bool correct);
  // Moves the aim of the products that a step of this length would leave far from `product`.
  void even_out(double step, double product);

  // The next two add to derivatives in each x, and return the one in t.
  // Newton's matrix: its `diagonal`, and the `cross` derivatives in x and t.
  double add_curvature(Vector& diagonal, Vector& cross);
  // The pulls that the aim gives if x and t stay.
  double add_aimed_pulls(Vector& pulls);
  // Completes the direction, and returns the step at which a z or a w would reach zero.
  double follow(const Vector& dx, double dt);
  void advance(double step);

 private:
  Index couplings() const { return size_ == 3 ? 3 : size_ - 1; }
  Index next(Index p) const { return p + 1 == size_ ? 0 : p + 1; }
  double shift(Index p) const { return p < shifted_ ? -1 : 0; }
  // Sets a term's dz for a change in its x and in t.
  void exchange(Piece* own, double dx, double dt) const;

  Index size_, shifted_;  // at most three pieces
  Indices owners_;
  std::vector<Piece> pieces_;
};

}  // namespace lrisk

#endif
