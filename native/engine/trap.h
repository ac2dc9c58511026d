// Turns the engine's fatal errors into C++ exceptions, and collects its warnings, on any thread.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

namespace mjgym {

// Call once, before any engine function.
void install_trap();

void trap(void (*body)(void*), void* context);

// Runs `body`, and throws Error("ENGINE_ERROR") on a fatal engine error. The handler exits by longjmp, so
// `body` must have no live object with a destructor while it calls the engine.
template <typename Body>
void trap(Body&& body) {
  using Callable = std::remove_cvref_t<Body>;
  Callable callable = body;
  trap([](void* context) { (*static_cast<Callable*>(context))(); }, &callable);
}

// This thread's unreported warnings.
std::vector<std::string>& get_pending_warnings();

void warn(const char* message);

}  // namespace mjgym
