// One worker's rows, and its answers to the driver's commands.
#ifndef LRISK_SHARDS_WORKER_H
#define LRISK_SHARDS_WORKER_H

#include <map>

#include "model/linear_rows.h"
#include "risk/threshold.h"
#include "shards/packet.h"

namespace lrisk {

// A worker's unit is a row, or its own rows of a group. Masses are shares of all workers' total.
class Worker {
 public:
  // The rows are part 0. The driver numbers the samples and tails.
  Worker(const Machine& machine, std::unique_ptr<LinearRows> rows);

  Packet answer(Packet request);
  LinearRows& rows() { return *parts_.at(0).rows; }

 private:
  struct Part {
    std::unique_ptr<LinearRows> rows;
    Vector unit_losses, exact_losses;
    Keys keys{};
    double t = 0;
    Histogram histogram;
    Indices tail;
  };

  // False if a loss overflowed.
  bool obey(Command command, int number, Packet& in, Packet& out);
  bool obey_ranking(Command command, Part& part, Packet& in, Packet& out) const;
  Vector weights_of(const Part& part, const Threshold& threshold, Vector q) const;
  std::unique_ptr<LinearRows> sample(LinearRows& rows, Index count) const;

  const Machine& machine_;
  std::map<int, Part> parts_;
};

}  // namespace lrisk

#endif
