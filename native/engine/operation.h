#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "engine/deferred_outputs.h"
#include "engine/resource.h"
#include "engine/simulation.h"
#include "render/parallel.h"

namespace mjgym {

struct OperationCall {
  // The program does not finish until the result is released, so `output` may be written after run() returns.
  [[nodiscard]] std::shared_ptr<DeferredOutputs> defer() const {
    if (!deferred) deferred = std::make_shared<DeferredOutputs>();
    return deferred;
  }

  int argument;
  std::span<std::byte> output;  // owned by JavaScript; may be empty
  const Parallel& parallel;     // the threads that this simulation may use
  std::shared_ptr<DeferredOutputs>& deferred;
};

// Native work on a simulation that is not an engine function, such as rendering or a controller's substeps.
class Operation : public Resource {
 public:
  // Called on any thread, concurrently if several simulations use this operation. An exception fails only
  // `simulation`.
  virtual void run(Simulation& simulation, const OperationCall& call) = 0;
};

}  // namespace mjgym
