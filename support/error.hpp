// The one exception that reaches users. Its kind decides the exit status.
#pragma once

#include <fmt/core.h>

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

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::input, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fault(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::fault, fmt::format(message, std::forward<Args>(args)...));
}

// The way out of an unknown name: "did you mean 'x'?" if a choice is near, else the choices. If they are too many, it
// is `where_listed`, or without that the nearest.
std::string suggest(std::string_view unknown, const std::vector<std::string>& choices,
                    std::string_view where_listed = "");

}  // namespace tpusim
