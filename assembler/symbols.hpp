// The registers and labels of the stage being parsed, which come to exist as the text names them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "assembler/scanner.hpp"
#include "isa/program.hpp"

namespace tpusim::assembler {

class Symbols {
 public:
  // The stage and the scanner must outlive it.
  Symbols(Stage& stage, const Scanner& scanner) : stage_(stage), scanner_(scanner) {}

  // A register that is read: one that an earlier line set, or any numbered scalar.
  Operand read(std::string_view name, Place place);
  ScalarRegister scalar_result(std::string_view name, Place place);
  // A new register gets `type`.
  TileRegister tile_result(std::string_view name, const Type& type, Place place);
  [[nodiscard]] const Type* type_of_tile(std::string_view name) const;
  [[nodiscard]] std::string name_of(TileRegister tile) const;

  Label label(const std::string& name, Place place);
  // Before the next instruction.
  void define_label(const std::string& name, Place place);
  // Refuses a label that was never defined, and numbers the rest in order of position.
  void finish_labels();

 private:
  int new_number(char kind, std::string_view name, int64_t count, Place place);

  Stage& stage_;
  const Scanner& scanner_;
  std::map<std::string, Operand, std::less<>> registers_;
  std::set<std::pair<char, int64_t>> numbers_taken_;

  struct LabelUse {
    Label label;
    Place first_named;
  };
  std::map<std::string, LabelUse> labels_;
  std::vector<Label> defined_;  // in order
};

}  // namespace tpusim::assembler
