// Node handles signals on the event loop, so JavaScript that never yields would ignore Ctrl-C. This ends the
// process if the event loop has not acknowledged SIGINT or SIGTERM in time. It does nothing on Windows.
#include "addon/addon.h"

#ifndef _WIN32
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <string_view>
#endif

namespace mjgym {
namespace {

#ifndef _WIN32
constexpr suseconds_t kTimeoutMicroseconds = 700'000;
constexpr std::string_view kMessage =
    "Stopped: JavaScript code, such as a policy, was blocking the main thread. Finished episodes are "
    "saved.\n";

std::atomic<int> pending_signal = 0;
std::array<void (*)(int), NSIG> node_handlers;

void set_timer(suseconds_t microseconds) {
  const itimerval timer{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void exit_on_timeout(int /*signal_number*/) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(128 + pending_signal);
}

void handle_signal(int signal_number) {
  if (pending_signal.exchange(signal_number) == 0) {
    static_cast<void>(std::signal(SIGALRM, exit_on_timeout));
    set_timer(kTimeoutMicroseconds);
  }
  node_handlers[signal_number](signal_number);
}
#endif

// Call after process.on(). Node replaces these handlers when the last listener is removed.
Napi::Value arm_signal_watchdog(const Call& /*call*/) {
#ifndef _WIN32
  for (const int signal_number : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    const auto handler = action.sa_handler;
    if (handler == SIG_DFL || handler == SIG_IGN || handler == handle_signal) continue;
    if ((action.sa_flags & SA_SIGINFO) != 0) continue;
    node_handlers[signal_number] = handler;
    action.sa_handler = handle_signal;
    sigaction(signal_number, &action, nullptr);
  }
#endif
  return {};
}

Napi::Value acknowledge_signal(const Call& /*call*/) {
#ifndef _WIN32
  if (pending_signal.exchange(0) != 0) set_timer(0);
#endif
  return {};
}

const Exports kExports{{"armSignalWatchdog", arm_signal_watchdog}, {"acknowledgeSignal", acknowledge_signal}};

}  // namespace
}  // namespace mjgym
