// RAII and errors for zenoh-c.
#pragma once

#include <zenoh.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace mjgym::zenoh {

// Owns one z_owned_*_t, which starts empty and is filled through out().
template <typename T>
class Owned {
 public:
  Owned() { z_internal_null(&value_); }
  ~Owned() { z_drop(z_move(value_)); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  T* out() { return &value_; }
  auto loan() const { return z_loan(value_); }
  auto loan_mut() { return z_loan_mut(value_); }
  auto move() { return z_move(value_); }

 private:
  T value_;
};

inline std::string to_string(const z_view_string_t& view) {
  return {z_string_data(z_loan(view)), z_string_len(z_loan(view))};
}

// Throws on failure, with Zenoh's thread-local error message.
inline void check_result(z_result_t result) {
  if (result == Z_OK) return;
  z_view_string_t reason;
  zc_get_last_error(&reason);
  const std::string text = to_string(reason);
  throw std::runtime_error(text.empty() ? "Zenoh error " + std::to_string(result) : text);
}

class Key : public Owned<z_owned_keyexpr_t> {
 public:
  explicit Key(const std::string& text) { check_result(z_keyexpr_from_str(out(), text.c_str())); }
};

// Binds `state` to a Zenoh closure: State::call() runs for each event, and dropping the closure deletes it.
template <typename State, typename Event, typename Closure>
void make_closure(Owned<Closure>& closure, std::unique_ptr<State> state) {
  z_closure(
      closure.out(), [](Event* event, void* context) { static_cast<State*>(context)->call(event); },
      [](void* context) { delete static_cast<State*>(context); }, state.release());
}

}  // namespace mjgym::zenoh
