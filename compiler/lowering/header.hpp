// A kernel's declarations: tensors, dimensions, parameters and tiling. They may use each other in any order, so each is
// resolved against the job when it is first needed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/lowering/splits.hpp"
#include "compiler/lowering/value.hpp"
#include "compiler/request.hpp"
#include "compiler/syntax/sources.hpp"

namespace tpusim::compiler {

class Header {
 public:
  using Evaluate = std::function<Value(const Expression&)>;
  // Whether the file or the language defines the name, which then is no dimension.
  using IsDefined = std::function<bool(const std::string&)>;

  // The kernel, the request, the sources and the program must outlive it.
  Header(const Statement& kernel, const Request& request, const Sources& sources, Program& program, Evaluate evaluate,
         const IsDefined& is_defined);

  // Null if the name is not declared.
  const Value* find(std::string_view name);
  [[nodiscard]] std::vector<std::string> names() const;

  Signature signature();
  // Adds the tensors to the program, in the order of the signature.
  void declare_tensors();
  // How an input's contents are made, whether supplied or generated.
  const Fill& fill(int tensor);
  [[nodiscard]] Value given(const std::string& name) const;

 private:
  enum class Sort : uint8_t { tensor, dimension, param, tiling };

  struct Entry {
    std::string name;
    Sort sort = Sort::tensor;
    const Statement* declaration = nullptr;
    const Statement* example = nullptr;    // of a dimension
    const Statement* generator = nullptr;  // of an input
    const Statement* as_output = nullptr;  // of a tensor that is updated in place
    Role role = Role::input;
    std::optional<Value> value;
    bool is_resolving = false;
    bool has_fill = false;
  };

  Entry& declare(const std::string& name, Sort sort, const Statement* declaration);
  void declare(const Statement& statement);
  void declare_dimensions(const Expression& type, bool in_subscript, const IsDefined& is_defined);
  void check_job_keys();
  Entry* entry(std::string_view name);
  [[nodiscard]] std::vector<std::string> names_of(Sort sort) const;

  const Splits& splits();
  const Value& resolve(Entry& entry);
  Value resolve_tensor(const Entry& tensor);
  Value resolve_dimension(const Entry& dimension);
  std::optional<int64_t> dimension_from_inputs(const std::string& name);
  Value resolve_param(const Entry& param);
  Value resolve_tiling(const Entry& key);
  Values choices(const Entry& entry);
  std::vector<Settings> shortlist();

  const Statement& kernel_;
  const Request& request_;
  const Sources& sources_;
  Program& program_;
  Evaluate evaluate_;
  std::optional<Splits> splits_;
  const Expression* deciding_ = nullptr;  // the condition that making `splits_` is asking about
  std::vector<Entry> entries_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace tpusim::compiler
