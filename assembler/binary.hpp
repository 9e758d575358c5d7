// The binary form of a program (.tbin), both ways. docs/isa.md gives the layout.
#pragma once

#include <string>
#include <string_view>

#include "isa/program.hpp"

namespace tpusim {

std::string encode_binary(const Program& program);

// Refuses a truncated, damaged, foreign or newer file by name, and anything but a valid program.
Program decode_binary(std::string_view bytes, const std::string& file_name);

}  // namespace tpusim
