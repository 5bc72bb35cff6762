// The driver's line to its workers. Commands wait until one of them needs an answer, so that those
// without a result cost no round trip.
#ifndef LRISK_SHARDS_CLUSTER_H
#define LRISK_SHARDS_CLUSTER_H

#include <functional>

#include "shards/packet.h"

namespace lrisk {

using Packets = std::vector<Packet>;

class Cluster {
 public:
  // One round trip: request w goes to worker w. If that fails, `b` is the place to resume from.
  using Exchange = std::function<Packets(Packets requests, const Vector& b)>;

  Cluster(Index size, Exchange exchange) : exchange_(std::move(exchange)), waiting_(size) {}

  Index size() const { return length(waiting_); }
  int new_part() { return ++parts_; }
  void reached(const Vector& b) { reached_ = b; }

  template <class... Arguments>
  void tell_one(Index worker, Command command, int part, const Arguments&... arguments) {
    waiting_[worker].put(command, part, arguments...);
  }
  template <class... Arguments>
  void tell(Command command, int part, const Arguments&... arguments) {
    for (Index w = 0; w < size(); ++w) tell_one(w, command, part, arguments...);
  }
  template <class... Arguments>
  Packets ask(Command command, int part, const Arguments&... arguments) {
    tell(command, part, arguments...);
    return send();
  }
  Packets send() {
    Packets requests(size());
    requests.swap(waiting_);
    return exchange_(std::move(requests), reached_);
  }

 private:
  Exchange exchange_;
  Packets waiting_;
  Vector reached_;
  int parts_ = 0;
};

inline void add_to(double& sum, double part) { sum += part; }
inline void add_to(Vector& sum, const Vector& part) { add_scaled(sum, 1, part); }
inline void add_to(Matrix& sum, const Matrix& part) { add_scaled(sum.values, 1, part.values); }

// The sum of the next value in each reply.
template <class T = double>
T sum_of(Packets& replies) {
  T sum = replies[0].take<T>();
  for (Index w = 1; w < length(replies); ++w) add_to(sum, replies[w].take<T>());
  return sum;
}

}  // namespace lrisk

#endif
