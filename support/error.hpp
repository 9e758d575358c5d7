// The one exception that reaches users. Its kind decides the exit status.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tpusim {

enum class ErrorKind {
  fault = 1,         // the kernel is wrong
  input = 2,         // the input is wrong
  does_not_fit = 3,  // VMEM, SMEM or HBM is too small
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// Throws an Error for wrong input. Where a comment says that a function "refuses" something, it calls this.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::input, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fault(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::fault, fmt::format(message, std::forward<Args>(args)...));
}

// Ends the message about an unknown name: "did you mean 'x'?" if a choice is near, or else a list of the choices.
// In place of a list that is too long, it gives `where_listed`, or the nearest choice if that is empty.
std::string suggest(std::string_view unknown, const std::vector<std::string>& choices,
                    std::string_view where_listed = "");

// The choice of which `unknown` is a misspelling, if any. This is stricter than suggest(), so use it where an unknown
// name may well be what the user meant.
std::optional<std::string> misspelt_choice(std::string_view unknown, const std::vector<std::string>& choices);

}  // namespace tpusim
