// Parses the instructions and labels of one stage, and checks each where it stands.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "assembler/scanner.hpp"
#include "assembler/symbols.hpp"
#include "isa/program.hpp"

namespace tpusim::assembler {

std::optional<Opcode> find_opcode(std::string_view mnemonic);
std::vector<std::string> mnemonics();

class CodeParser {
 public:
  // Adds to the program's last stage. The program and the scanner must outlive it.
  CodeParser(Program& program, Scanner& scanner)
      : program_(program), stage_(program.stages.back()), in_(scanner), symbols_(stage_, scanner) {}

  void label();
  void instruction(SourceLine source);
  // "t4: f32[8, 128]", for a register that the text reads above the line that sets it.
  void tile_declaration();
  void finish();

 private:
  struct Result {
    Place place;
    std::string_view name;  // empty when there is none
    std::optional<Type> type;
  };
  Result result();
  Type tile_type();
  void assign(const Result& result, Place mnemonic, Instruction& instruction);

  Operand operand(char letter);
  ScalarRegister scalar();
  View view();
  View named_memory();
  [[nodiscard]] View memory(std::optional<Space> space, const std::string& name, Place place) const;
  Range range(int64_t extent);
  void range_size(Range& range);

  Program& program_;
  Stage& stage_;
  Scanner& in_;
  Symbols symbols_;
  std::vector<Place> places_;  // of each instruction
};

}  // namespace tpusim::assembler
