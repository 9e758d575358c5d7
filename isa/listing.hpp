// The assembly spelling of instructions and their parts, for listings and messages. docs/isa.md gives the syntax.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "isa/program.hpp"

namespace tpusim {

// "t4: f32[8, 128] = load vmem.x[s1]". A label, buffer or tile register that is not defined yet shows as its number.
std::string to_text(const Program& program, const Stage& stage, const Instruction& instruction);
// "hbm.q[s0, s1+8:+512]"
std::string to_text(const Program& program, const Stage& stage, const View& view);

constexpr std::array<std::string_view, 4> space_prefixes{"hbm", "vmem", "smem", "sem"};

// Reads back as the same bits, and never as an integer: "1.0", "-inf", "nan(0x7ff8000000000001)".
std::string spell_float(double value);
// In double quotes, with escapes for all but printable UTF-8.
std::string spell_text(std::string_view text);

constexpr bool starts_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
}
constexpr bool continues_word(char letter) {
  return starts_word(letter) || (letter >= '0' && letter <= '9') || letter == '.';
}

// Quoted unless it is a plain word that cannot be taken for a guard.
std::string spell_name(std::string_view name);

}  // namespace tpusim
