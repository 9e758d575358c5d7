// A Python function while it is being made: one statement for each operation, over variables that are assigned once and
// have no names yet. In a statement's text, a mark stands for each variable. finish() turns that into readable code.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/program.hpp"

namespace tpusim::exporter {

// How tightly an expression holds together, from the loosest.
enum class Binding : char { any = 'a', comparison, bit_or, bit_xor, bit_and, shift, sum, product, unary, atom };

struct Variable {
  std::string hint;         // what to call it
  bool is_kept = false;     // the author named it, so it keeps a statement of its own
  std::optional<int> item;  // its position in the author's list, which becomes a dict
  size_t list = 0;          // the same for all items of a list
};
using Variables = std::vector<Variable>;

// What keeps a statement from being dropped or moved.
struct Effects {
  bool reads = false;
  bool writes = false;
  bool multiplies = false;  // the matrix units work in program order

  Effects& operator|=(const Effects& other);
};

struct Statement;
using Statements = std::vector<Statement>;

struct Statement {
  std::string text;                 // an expression if there is a `target`; a decorator ends in a newline
  std::optional<int> target;        // the variable that the expression is assigned to
  Binding binding = Binding::atom;  // of that expression
  Effects effects;                  // those of the body included
  std::vector<SourceLine> sources;
  bool has_body = false;
  Statements body;
  int operations = 1;
};

// Marks. A use is put in parentheses if its variable is replaced by an expression that binds less than `needs`.
std::string use_mark(int variable, Binding needs = Binding::any);
std::string target_mark(int variable);
std::string parameter_mark(int variable);

struct Mark {
  enum class Role : uint8_t { use, target, parameter };
  Role role = Role::use;
  int variable = 0;
  Binding needs = Binding::any;
};
std::vector<Mark> marks_in(std::string_view text);
// Keeps the marks for which `replacement` gives nothing.
std::string replace_marks(std::string_view text,
                          const std::function<std::optional<std::string>(const Mark&)>& replacement);

// The text of a source line, for comments and for the names of loops. Empty if it is unknown.
struct SourceTexts {
  std::vector<std::string> files;
  std::vector<std::vector<std::string>> lines;  // by file

  [[nodiscard]] std::string_view at(SourceLine source) const;
};

// Drops what nothing uses, and moves each unnamed value that is used once into the statement that uses it.
void tidy(Statements& statements, const Variables& variables);
// Replaces each mark by a name. A name is used again once its value is dead.
void assign_names(Statements& statements, const Variables& variables);
// Folds statements that repeat, but for evenly spaced integers, into `for` loops. Python unrolls those again while JAX
// traces the kernel.
void roll_loops(Statement& function, const SourceTexts& sources);

// All three, for one `def`.
Statement finish(Statement function, const Variables& variables, const SourceTexts& sources);

}  // namespace tpusim::exporter
