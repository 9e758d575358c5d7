// Turns the intermediate form of one launch into the statements of one Python function: its kernel, or an index map.
// This class knows the values and the control flow. The functions in rules.hpp spell the instructions.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exporter/launch/launch.hpp"
#include "exporter/python/code.hpp"

namespace tpusim::exporter {

// What JAX has for a register. A scalar has no axes, and is an i32, or a bool if it comes from a comparison.
struct Value {
  Type type;
  std::optional<int> variable;  // without one it is a literal, which has no axes
  double number = 0;

  [[nodiscard]] bool is(double literal) const { return !variable && number == literal; }
};

Value literal(double number, DType dtype = DType::i32);
// A literal is a plain Python number, which takes the type of the array that it meets.
std::string text_of(const Value& value, Binding needs = Binding::any);

// A Pallas reference. Its type is that of the buffer or tensor, or the same bytes in another shape.
struct Ref {
  int variable = 0;
  Type type;
  bool hides_copies = false;  // a block's buffer has an axis that picks one of its copies, which Pallas does not show
};

class Writer {
 public:
  // All three must outlive it.
  Writer(const Program& program, const Launch& launch, Findings& findings);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Stage& stage() const { return launch_.code.stage; }
  [[nodiscard]] const Variables& variables() const { return variables_; }
  int new_variable(std::string hint, bool is_kept = true);

  void bind_buffer(int buffer, Ref ref) { buffers_[buffer] = std::move(ref); }
  void bind_tensor(int tensor, Ref ref) { tensors_[tensor] = std::move(ref); }
  [[nodiscard]] const Ref& ref(const View& view) const;

  [[nodiscard]] const Value& own_chip() const { return own_chip_; }
  // The instruction just before the one that is being translated, or null.
  [[nodiscard]] const Instruction* previous() const { return previous_; }
  // Of a register or a number.
  [[nodiscard]] Value value(const Operand& operand) const;
  void set(const Operand& result, const Value& value);

  // These append a statement, from the current source line.
  Value let(const Type& type, std::string expression, Binding binding = Binding::atom, Effects effects = {});
  void act(std::string statement);
  void give_back(const std::string& expression);
  // For an unnamed value, should it need a name.
  Value suggest_name(const Value& value, const std::string& hint);
  void name_as_item(const Value& value, const std::string& list, size_t key, int position);
  Value name_like(const Value& value, const Value& other);
  Value keep_name(const Value& value, const std::string& name);

  void set_source(SourceLine source) { source_ = source; }
  template <typename... Args>
  [[noreturn]] void refuse_here(fmt::format_string<Args...> message, Args&&... args) const {
    findings_.refuse_at(source_, message, std::forward<Args>(args)...);
  }
  void warn_here(const std::string& message) { findings_.warn_at(source_, message); }

  void write(const ir::Block& block);
  Statements take_statements() { return std::exchange(statements_, {}); }

 private:
  using Registers = std::vector<Operand>;

  [[nodiscard]] bool is_update(const ir::Node& load, const ir::Node& operation, const ir::Node& store) const;
  void write_instruction(const Instruction& instruction);
  void write_branch(const ir::Node& branch);
  void write_counted_loop(const ir::Node& loop, const ir::CountedLoop& counted);
  void write_while_loop(const ir::Node& loop);
  Value count_trips(const Value& start, const Value& stop, const Value& step);

  // Appends a `def`. `write_body` makes its body, and may complete its header. The registers that it sets are forgotten
  // afterwards. Returns the body's effects.
  template <typename WriteBody>
  Effects define(const std::string& header, const WriteBody& write_body);
  [[nodiscard]] Registers changed_by(const ir::Node& node) const;
  [[nodiscard]] std::string name_of(const Operand& result) const;
  // These give each register a new variable.
  int bind_anew(const Operand& result);
  std::string bind_targets(const Registers& registers);
  std::string bind_carry(const Registers& registers);
  std::string packed(const Registers& registers);
  void assign(const Registers& registers, const std::string& call, Effects effects);

  const Program& program_;
  const Launch& launch_;
  Findings& findings_;
  Variables variables_;
  Statements statements_;
  SourceLine source_;
  Value own_chip_ = literal(0);
  const Instruction* previous_ = nullptr;
  std::map<int, Ref> buffers_;
  std::map<int, Ref> tensors_;
  std::vector<std::optional<Value>> values_;                       // by key
  std::vector<std::pair<size_t, std::optional<Value>>> replaced_;  // what `set` overwrote, for define() to put back
};

}  // namespace tpusim::exporter
