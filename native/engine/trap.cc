#include "engine/trap.h"

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "engine/error.h"
#include "engine/version.h"

namespace mjgym {
namespace {

constexpr size_t kMaxPendingWarnings = 32;

struct ThreadState {
  std::jmp_buf* jump_buffer = nullptr;
  std::string error;
  std::vector<std::string> warnings;
};

ThreadState& get_thread_state() {
  thread_local ThreadState state;
  return state;
}

void handle_error(const char* message) {
  ThreadState& state = get_thread_state();
  if (state.jump_buffer == nullptr) {
    // The engine's error handler must not return, and there is no jump target.
    std::fprintf(stderr, "mjgym: MuJoCo failed outside a trap: %s\n", message);
    std::abort();
  }
  state.error = message;
  std::longjmp(*state.jump_buffer, 1);
}

class JumpBufferScope {
 public:
  JumpBufferScope(ThreadState& state, std::jmp_buf* jump_buffer)
      : state_(state), previous_(state.jump_buffer) {
    state.jump_buffer = jump_buffer;
  }
  JumpBufferScope(const JumpBufferScope&) = delete;
  JumpBufferScope& operator=(const JumpBufferScope&) = delete;
  ~JumpBufferScope() { state_.jump_buffer = previous_; }

 private:
  ThreadState& state_;
  std::jmp_buf* previous_;
};

}  // namespace

void install_trap() {
  static std::once_flag once;
  std::call_once(once, version::route_messages<handle_error, warn>);
}

void trap(void (*body)(void*), void* context) {
  std::jmp_buf jump_buffer;
  const JumpBufferScope scope(get_thread_state(), &jump_buffer);
  if (setjmp(jump_buffer) != 0) throw Error("ENGINE_ERROR", "MuJoCo: " + get_thread_state().error);
  body(context);
}

std::vector<std::string>& get_pending_warnings() { return get_thread_state().warnings; }

void warn(const char* message) {
  auto& warnings = get_pending_warnings();
  const bool is_new = std::find(warnings.begin(), warnings.end(), message) == warnings.end();
  if (is_new && warnings.size() < kMaxPendingWarnings) warnings.emplace_back(message);
}

}  // namespace mjgym
