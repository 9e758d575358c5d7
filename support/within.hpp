// Adds a file or key to the errors of code that does not know where its input came from.
#pragma once

#include <string>

#include "support/error.hpp"

namespace tpusim {

// Calls `action`. An Error from it gains "PLACE: " in front, unless it starts with that place.
template <typename Action>
auto within(const std::string& place, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    const std::string message = error.what();
    throw Error(error.kind(), message.starts_with(place + ":") ? message : place + ": " + message);
  }
}

}  // namespace tpusim
