#pragma once

#include <functional>

namespace mjgym {

// The threads that one task may use, the caller's included.
class Parallel {
 public:
  virtual ~Parallel() = default;

  // Runs body(0) to body(count - 1), in any order, and returns when all are done.
  // The first exception is rethrown here. Calls may nest.
  virtual void for_each(int count, const std::function<void(int)>& body) const = 0;
};

class Serial final : public Parallel {
 public:
  void for_each(int count, const std::function<void(int)>& body) const override {
    for (int index = 0; index < count; ++index) body(index);
  }
};

}  // namespace mjgym
