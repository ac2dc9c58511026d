#include "engine/interrupt.h"

#include <utility>

namespace mjgym {
namespace {

constexpr unsigned kPollsPerCheck = 8;

struct InterruptState {
  std::function<bool()> check;
  unsigned poll_count = 0;
};

thread_local InterruptState interrupt_state;

}  // namespace

void set_interrupt_check(std::function<bool()> check) { interrupt_state.check = std::move(check); }

bool poll_interrupt() {
  InterruptState& state = interrupt_state;
  return state.check && ++state.poll_count % kPollsPerCheck == 0 && state.check();
}

}  // namespace mjgym
