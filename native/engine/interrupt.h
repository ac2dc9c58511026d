// Lets a thread that is blocked in native work detect a stop request, such as worker termination.
#pragma once

#include <functional>

namespace mjgym {

// Sets the calling thread's `check`, which returns whether the thread must stop. An empty `check` removes it.
void set_interrupt_check(std::function<bool()> check);

// Runs the calling thread's check on every few calls, so it is cheap enough for each substep.
// The caller must hold no lock.
bool poll_interrupt();

}  // namespace mjgym
