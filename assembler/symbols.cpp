#include "assembler/symbols.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "isa/listing.hpp"
#include "isa/validate/validate.hpp"
#include "support/lookup.hpp"

namespace tpusim::assembler {
namespace {

constexpr int undefined = -1;

// 12 for "s12". A number past the limit comes back as the limit.
std::optional<int64_t> number_in(std::string_view name, char kind) {
  if (name.size() < 2 || name[0] != kind) return std::nullopt;
  int64_t number = 0;
  for (const char digit : name.substr(1)) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = std::min(10 * number + (digit - '0'), limits::registers);
  }
  return number;
}

}  // namespace

// A numbered register keeps its number unless a named one has taken it. Any other gets `count`, the next number.
int Symbols::new_number(char kind, std::string_view name, int64_t count, Place place) {
  if (number_in(name, kind == 's' ? 't' : 's') || name == "inf" || name == "nan") {
    scanner_.fail(place, fmt::format("{} cannot name a {} register; try {}{}", name, kind == 's' ? "scalar" : "tile",
                                     kind, count));
  }
  int64_t number = number_in(name, kind).value_or(count);
  if (numbers_taken_.contains({kind, number})) number = count;
  scanner_.check_at(place, [&] { check_limit(number + 1, limits::registers, "registers of each kind"); });
  numbers_taken_.emplace(kind, number);
  return static_cast<int>(number);
}

Operand Symbols::read(std::string_view name, Place place) {
  if (const auto found = registers_.find(name); found != registers_.end()) return found->second;
  if (number_in(name, 's')) return scalar_result(name, place);
  std::vector<std::string> known;
  known.reserve(registers_.size());
  for (const auto& entry : registers_) known.push_back(entry.first);
  const bool can_guess = !known.empty() && !number_in(name, 't');
  scanner_.fail(place, fmt::format("no earlier line sets the register '{}'; {}", name,
                                   can_guess ? suggest(name, known) : "set it first"));
}

ScalarRegister Symbols::scalar_result(std::string_view name, Place place) {
  if (const auto found = registers_.find(name); found != registers_.end()) {
    if (const auto* scalar = std::get_if<ScalarRegister>(&found->second)) return *scalar;
    scanner_.fail(place, fmt::format("{} holds a tile; give this scalar another name", name));
  }
  const ScalarRegister scalar{new_number('s', name, stage_.scalar_registers, place)};
  stage_.scalar_registers = std::max(stage_.scalar_registers, scalar.id + 1);
  registers_.emplace(name, scalar);
  return scalar;
}

TileRegister Symbols::tile_result(std::string_view name, const Type& type, Place place) {
  if (const auto found = registers_.find(name); found != registers_.end()) {
    const Type* held = type_of_tile(name);
    if (held != nullptr && *held == type) return std::get<TileRegister>(found->second);
    scanner_.fail(place, fmt::format("{} holds {}; give this {} another name", name,
                                     held != nullptr ? to_string(*held) : "a scalar", to_string(type)));
  }
  const TileRegister tile{new_number('t', name, std::ssize(stage_.tile_types), place)};
  if (!has_index(stage_.tile_types, tile.id)) stage_.tile_types.resize(tile.id + 1);
  stage_.tile_types[tile.id] = type;
  registers_.emplace(name, tile);
  return tile;
}

const Type* Symbols::type_of_tile(std::string_view name) const {
  const auto found = registers_.find(name);
  const bool is_tile = found != registers_.end() && std::holds_alternative<TileRegister>(found->second);
  return is_tile ? &stage_.type_of(found->second) : nullptr;
}

std::string Symbols::name_of(TileRegister tile) const {
  return std::ranges::find_if(registers_, [&](const auto& entry) { return entry.second == Operand(tile); })->first;
}

Label Symbols::label(const std::string& name, Place place) {
  const auto [entry, is_new] = labels_.try_emplace(name, LabelUse{{static_cast<int>(labels_.size())}, place});
  if (is_new) stage_.labels.push_back({name, undefined});
  scanner_.check_at(place, [&] { check_limit(labels_.size(), limits::labels, "labels"); });
  return entry->second.label;
}

void Symbols::define_label(const std::string& name, Place place) {
  defined_.push_back(label(name, place));
  int& position = stage_.labels[defined_.back().id].position;
  if (position != undefined)
    scanner_.fail(place, fmt::format("the label {} is defined twice; rename one", spell_name(name)));
  position = static_cast<int>(stage_.code.size());
}

void Symbols::finish_labels() {
  std::vector<LabelDefinition> ordered;
  std::vector<Label> renumbered(stage_.labels.size());
  for (const Label label : defined_) {
    renumbered[label.id].id = static_cast<int>(ordered.size());
    ordered.push_back(stage_.labels[label.id]);
  }
  for (const auto& [name, position] : stage_.labels) {
    if (position != undefined) continue;
    scanner_.fail(labels_.at(name).first_named,
                  fmt::format("unknown label {}; {}", spell_name(name), suggest(name, names_in(ordered))));
  }
  stage_.labels = std::move(ordered);
  for (Instruction& instruction : stage_.code) {
    for (Operand& operand : instruction.operands) {
      if (auto* label = std::get_if<Label>(&operand)) *label = renumbered[label->id];
    }
  }
}

}  // namespace tpusim::assembler
