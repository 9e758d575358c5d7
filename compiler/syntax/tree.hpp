// The syntax tree of a .tile file.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "isa/settings.hpp"

namespace tpusim::compiler {

struct Location {
  int file = 0;
  int line = 0;
  int column = 0;
};

struct Expression {
  enum class Kind : uint8_t {
    literal,
    ellipsis,
    name,           // text
    formatted,      // f"...": its pieces
    list,           // its elements; a tuple too
    comprehension,  // element, then a target, an iterable and a condition for each `for`
    unary,          // text: the operator; operand
    binary,         // text: the operator; left, right
    comparison,     // the first operand, then a `unary` with each operator and the operand after it
    conditional,    // condition, value if true, value if false
    call,           // function, arguments
    keyword,        // an argument: text = value
    attribute,      // object.text
    subscript,      // object, indices
    slice,          // start, stop, step
  };
  Kind kind = Kind::literal;
  Location location;
  std::string text;
  std::vector<Expression> parts;
  Setting literal;  // None also stands for a part that is left out
  int depth = 0;

  [[nodiscard]] bool is_none() const { return kind == Kind::literal && literal.index() == 0; }
};

struct Statement {
  enum class Kind : uint8_t {
    evaluate,  // expression
    assign,    // target, value
    update,    // name: the operator of `+=` and its kin; target, value
    branch,    // condition; body, otherwise
    for_loop,  // target, iterable; body
    while_loop,
    function,  // name; a `name` or a `keyword` with its default for each parameter; body
    leave,     // return value
    require,   // assert condition, message
    import,    // name
    kernel,    // name; body, which begins with the tensors of the signature
    stage,     // name; body
    tensor,    // name; type
    prefetch,  // name; a list of constants or None
    grid,      // a `keyword` with each axis's extent
    block,     // name; shape, index, number of buffers; option: the memory
    scratch,   // name; type; option: the memory
    // The rest are declarations.
    input_tensor,   // name; type; option: "optional"
    output_tensor,  // name; type
    shape,          // name; value
    example,        // name; value
    param,          // name; value, choices
    tiling,         // name; value, candidates; option: its stage
    alias,          // name; the other name
    shortlist,      // the name of each tiling key, then the rows of their sizes
    input,          // name; generator
  };
  Kind kind = Kind::evaluate;
  Location location;
  std::string name;
  std::vector<Expression> expressions;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
  std::string option;
  std::string comment;  // what follows the # at the end of its line

  [[nodiscard]] bool is_declaration() const {
    constexpr std::array declarations{Kind::input_tensor, Kind::output_tensor, Kind::shape,
                                      Kind::example,      Kind::param,         Kind::tiling,
                                      Kind::alias,        Kind::shortlist,     Kind::input};
    return std::ranges::find(declarations, kind) != declarations.end();
  }
};

}  // namespace tpusim::compiler
