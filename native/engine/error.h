#pragma once

#include <optional>
#include <stdexcept>
#include <string>

namespace mjgym {

// Converted to an MjgymError with this code at the N-API boundary.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] const char* code() const { return code_; }

 private:
  const char* code_;
};

inline Error make_argument_error(const std::string& message) { return {"INVALID_ARGUMENT", message}; }

inline Error make_cancelled_error() { return {"ABORTED", "The work was cancelled before it finished."}; }

// Runs `body`, and returns its exception, if any, as an Error.
template <typename Body>
std::optional<Error> catch_error(Body body) {
  try {
    body();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Error("NATIVE_ERROR", error.what());
  }
}

}  // namespace mjgym
