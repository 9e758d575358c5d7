// The named values that specialise a kernel: its dimensions, parameters and tiling.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>

namespace tpusim {

// std::monostate is None, or JSON's null. A data type is its name.
using Setting = std::variant<std::monostate, bool, int64_t, double, std::string>;
using Settings = std::map<std::string, Setting, std::less<>>;

}  // namespace tpusim
