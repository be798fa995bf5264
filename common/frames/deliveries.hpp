// What a waker's stack says of data that arrives on a socket.
#pragma once

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"

namespace tsuite {

struct Delivery {
  bool known = false;     // the stack has the kernel's names; without them the rest say nothing
  bool network = false;   // a socket woke the waiter
  bool sent = false;      // in a softirq that delivers what the thread under it has just sent
  bool connects = false;  // what arrived is a new connection
};

class Deliveries {
 public:
  explicit Deliveries(const Catalog& catalog) : catalog_(catalog) {}

  Delivery of(StackId waker);

 private:
  Delivery read(StackId waker) const;

  const Catalog& catalog_;
  HashMap<StackId, Delivery> known_;
};

}  // namespace tsuite
