#include "compiler/lowering/header.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "compiler/limits.hpp"
#include "compiler/lowering/job_values.hpp"
#include "support/text.hpp"

namespace tpusim::compiler {
namespace {

const Statement& precision_declaration() {
  static const Statement declaration = [] {
    const Expression usual{.literal = "default"};
    const Expression choices{.kind = Expression::Kind::list, .parts = {usual, {.literal = "highest"}}};
    return Statement{.kind = Statement::Kind::param,
                     .name = "precision",
                     .expressions = {usual, choices},
                     .comment = "highest keeps the f32 operands of products, at six times the cost"};
  }();
  return declaration;
}

const Setting* lookup(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() || found->second.index() == 0 ? nullptr : &found->second;
}

// Solves `size` = `dimension`, for forms such as `2 * name + 1`.
std::optional<int64_t> solve(const Expression& dimension, const std::string& name, int64_t size) {
  if (dimension.kind == Expression::Kind::name) return dimension.text == name ? std::optional(size) : std::nullopt;
  if (dimension.kind != Expression::Kind::binary) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const auto* constant = std::get_if<int64_t>(&dimension.parts[side].literal);
    if (constant == nullptr || *constant < 1 || *constant > max_dimension) continue;
    const Expression& other = dimension.parts[1 - side];
    if (dimension.text == "*") return solve(other, name, cdiv(size, *constant));
    if (dimension.text == "+") return solve(other, name, size - *constant);
    if (dimension.text == "-" && side == 1) return solve(other, name, size + *constant);
  }
  return std::nullopt;
}

bool is_sized_by(const Expression& type, const std::string& name) {
  const auto gives = [&](const Expression& part) {
    return type.kind == Expression::Kind::subscript ? solve(without_split(part), name, 1).has_value()
                                                    : is_sized_by(part, name);
  };
  return std::ranges::any_of(type.parts, gives);
}

std::span<const Expression> shortlisted_keys(const Statement& shortlist) {
  return std::span(shortlist.expressions).first(shortlist.expressions.size() - 1);
}

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

}  // namespace

Header::Header(const Statement& kernel, const Request& request, const Sources& sources, Program& program,
               Evaluate evaluate, const IsDefined& is_defined)
    : kernel_(kernel), request_(request), sources_(sources), program_(program), evaluate_(std::move(evaluate)) {
  const auto declare_each = [&](std::initializer_list<Statement::Kind> kinds) {
    for (const Statement& statement : kernel.body) {
      if (std::ranges::find(kinds, statement.kind) != kinds.end()) declare(statement);
    }
  };
  declare_each(
      {Statement::Kind::input_tensor, Statement::Kind::output_tensor, Statement::Kind::param, Statement::Kind::tiling});
  if (entry("precision") == nullptr) declare(precision_declaration());
  for (const Statement& statement : kernel.body) {
    if (statement.kind != Statement::Kind::input_tensor && statement.kind != Statement::Kind::output_tensor) continue;
    declare_dimensions(statement.expressions.front(), false, is_defined);
  }
  declare_each({Statement::Kind::shape, Statement::Kind::example, Statement::Kind::alias, Statement::Kind::shortlist,
                Statement::Kind::input});
  check_job_keys();
}

Header::Entry* Header::entry(std::string_view name) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &*found;
}

std::vector<std::string> Header::names() const {
  std::vector<std::string> all;
  std::ranges::transform(entries_, std::back_inserter(all), &Entry::name);
  return all;
}

std::vector<std::string> Header::names_of(Sort sort) const {
  std::vector<std::string> found;
  for (const Entry& entry : entries_) {
    if (entry.sort == sort && entry.role != Role::output) found.push_back(entry.name);
  }
  return found;
}

Header::Entry& Header::declare(const std::string& name, Sort sort, const Statement* declaration) {
  if (entry(name) != nullptr) sources_.refuse_at(declaration->location, fmt::format("'{}' is declared twice", name));
  if (entries_.size() == limits::declarations) {
    sources_.refuse_at(kernel_.location, fmt::format("a kernel may declare {} names", limits::declarations));
  }
  return entries_.emplace_back(Entry{name, sort, declaration});
}

void Header::declare(const Statement& statement) {
  const std::string& name = statement.name;
  Entry* const known = entry(name);
  const auto require = [&](const std::string& other, Sort sort, std::string_view what) {
    const std::vector<std::string> candidates = names_of(sort);
    if (std::ranges::find(candidates, other) != candidates.end()) return;
    sources_.refuse_at(statement.location, fmt::format("'{}' is not {}; {}", other, what, suggest(other, candidates)));
  };
  switch (statement.kind) {
    case Statement::Kind::input_tensor: declare(name, Sort::tensor, &statement); break;
    case Statement::Kind::param: declare(name, Sort::param, &statement); break;
    case Statement::Kind::tiling: declare(name, Sort::tiling, &statement); break;
    case Statement::Kind::output_tensor:
      if (known != nullptr && known->sort == Sort::tensor && known->role == Role::input) {
        known->role = Role::in_out;
        known->as_output = &statement;
      } else {
        declare(name, Sort::tensor, &statement).role = Role::output;
      }
      break;
    case Statement::Kind::alias:
      require(statement.expressions.front().text, Sort::tiling, "a tiling key");
      aliases_[name] = statement.expressions.front().text;
      break;
    case Statement::Kind::shortlist:
      for (const Expression& key : shortlisted_keys(statement)) require(key.text, Sort::tiling, "a tiling key");
      break;
    case Statement::Kind::input:
      require(name, Sort::tensor, "an input");
      known->generator = &statement;
      break;
    default:
      Entry& dimension =
          known != nullptr && known->sort == Sort::dimension ? *known : declare(name, Sort::dimension, &statement);
      (statement.kind == Statement::Kind::shape ? dimension.declaration : dimension.example) = &statement;
      if (dimension.declaration == dimension.example) dimension.declaration = nullptr;
  }
}

void Header::declare_dimensions(const Expression& type, bool in_subscript, const IsDefined& is_defined) {
  if (in_subscript && type.kind == Expression::Kind::name && entry(type.text) == nullptr && !is_defined(type.text)) {
    declare(type.text, Sort::dimension, nullptr);
  }
  for (size_t i = 0; i < type.parts.size(); ++i) {
    const bool is_function = type.kind == Expression::Kind::call && i == 0;
    if (!is_function)
      declare_dimensions(type.parts[i], in_subscript || (type.kind == Expression::Kind::subscript && i > 0),
                         is_defined);
  }
}

void Header::check_job_keys() {
  const auto check = [&](const auto& given, Sort sort, std::string_view section, std::string_view what) {
    const std::vector<std::string> known = names_of(sort);
    for (const auto& [key, value] : given) {
      if (std::ranges::find(known, key) != known.end() || (sort == Sort::tiling && aliases_.contains(key))) continue;
      throw LocatedError(
          fmt::format("{}.{}: {} has no such {}; {}", section, key, kernel_.name, what, suggest(key, known)));
    }
  };
  check(request_.shape, Sort::dimension, "shape", "dimension");
  check(request_.params, Sort::param, "params", "parameter");
  check(request_.tiling, Sort::tiling, "tiling", "tiling key");
  check(request_.inputs, Sort::tensor, "inputs", "input");
}

// Made when first needed, since a parameter may choose a tensor's shape. On one chip the choice changes no share.
const Splits& Header::splits() {
  if (splits_) return *splits_;
  return splits_.emplace(kernel_, request_, sources_, [this](const Expression& condition) {
    if (request_.mesh.empty()) return true;
    deciding_ = &condition;
    const bool holds = evaluate_(condition).constant_truth("the condition");
    deciding_ = nullptr;
    return holds;
  });
}

const Value* Header::find(std::string_view name) {
  Entry* const found = entry(name);
  return found == nullptr ? nullptr : &resolve(*found);
}

const Value& Header::resolve(Entry& entry) {
  if (deciding_ != nullptr && (entry.sort == Sort::dimension || entry.sort == Sort::tensor)) {
    sources_.refuse_at(deciding_->location,
                       "on several chips, a dimension cannot choose between a tensor's shapes; use a parameter");
  }
  if (entry.value) return *entry.value;
  if (std::exchange(entry.is_resolving, true)) {
    throw LocatedError(
        fmt::format("{} needs '{}' to work out '{}' itself; give it in the job", kernel_.name, entry.name, entry.name));
  }
  switch (entry.sort) {
    case Sort::tensor: return entry.value.emplace(resolve_tensor(entry));
    case Sort::dimension: return entry.value.emplace(resolve_dimension(entry));
    case Sort::param: return entry.value.emplace(resolve_param(entry));
    default: return entry.value.emplace(resolve_tiling(entry));
  }
}

Value Header::resolve_tensor(const Entry& tensor) {
  const auto supplied = request_.inputs.find(tensor.name);
  const bool is_supplied = supplied != request_.inputs.end();
  if (tensor.declaration->option == "optional" && !is_supplied) return {};
  const Value declared = evaluate_(tensor.declaration->expressions.front());
  if (declared.is<None>()) {
    if (!is_supplied) return {};
    throw LocatedError(
        fmt::format("inputs.{}: with these parameters {} does not use it (see {}); leave it out or change them",
                    tensor.name, kernel_.name, sources_.describe(tensor.declaration->location)));
  }
  if (!declared.is<TensorType>() || declared.get<TensorType>()->is_semaphore) {
    sources_.refuse_at(tensor.declaration->location, "a tensor needs a type such as f32[rows, cols]");
  }
  const Type& type = declared.get<TensorType>()->type;
  if (tensor.as_output != nullptr) {
    const Value updated = evaluate_(tensor.as_output->expressions.front());
    if (!updated.is<TensorType>() || updated.get<TensorType>()->type != type) {
      sources_.refuse_at(tensor.as_output->location,
                         fmt::format("{} is updated in place, so it stays {}", tensor.name, to_string(type)));
    }
  }
  const Type whole = splits().whole_of(tensor.name, type);
  if (is_supplied && supplied->second.shape.value_or(whole.shape) != whole.shape) {
    throw LocatedError(fmt::format("inputs.{} has the shape {}, but with the other inputs and dimensions {} needs {}",
                                   tensor.name, to_string(supplied->second.shape.value_or(Shape())), kernel_.name,
                                   to_string(whole.shape)));
  }
  program_.tensors.push_back(
      {.name = tensor.name, .type = whole, .role = tensor.role, .splits = splits().of_tensor(tensor.name)});
  return Reference{whole_view(Space::hbm, static_cast<int>(program_.tensors.size()) - 1, type)};
}

std::optional<int64_t> Header::dimension_from_inputs(const std::string& name) {
  for (const Entry& tensor : entries_) {
    const auto supplied = request_.inputs.find(tensor.name);
    if (supplied == request_.inputs.end() || !supplied->second.shape) continue;
    const Shape& shape = *supplied->second.shape;
    const Expression* type = &tensor.declaration->expressions.front();
    if (!is_sized_by(*type, name)) continue;
    while (type->kind == Expression::Kind::conditional) {
      type = &type->parts[evaluate_(type->parts.front()).constant_truth("the condition") ? 1 : 2];
    }
    if (type->kind != Expression::Kind::subscript) continue;
    if (type->parts.size() != shape.size() + 1) {
      throw LocatedError(
          fmt::format("inputs.{} has the shape {}, but {} needs {} dimensions; `tpusim kernels` shows the layout",
                      tensor.name, to_string(shape), kernel_.name, type->parts.size() - 1));
    }
    const Shape shard = splits().shard_of(tensor.name, shape);
    for (size_t i = 0; i < shape.size(); ++i) {
      if (const std::optional<int64_t> size = solve(without_split(type->parts[i + 1]), name, shard[i])) return size;
    }
  }
  return std::nullopt;
}

Value Header::resolve_dimension(const Entry& dimension) {
  const std::string key = "shape." + dimension.name;
  if (const std::optional<int64_t> size = dimension_from_inputs(dimension.name)) return read_size(*size, key);
  if (const Setting* given = lookup(request_.shape, dimension.name))
    return splits().share_of(dimension.name, read_size(from_setting(*given), key));
  const bool uses_example = request_.use_example_shape && dimension.example != nullptr;
  const Statement* fallback = uses_example ? dimension.example : dimension.declaration;
  if (fallback == nullptr) throw LocatedError(fmt::format("{} needs {}; add it to the job", kernel_.name, key));
  Value size = evaluate_(fallback->expressions.front());
  if (size.is<None>()) return size;
  // A default may be made of other dimensions, which are shares already.
  return uses_example ? splits().share_of(dimension.name, read_size(size, key)) : read_size(size, key);
}

Values Header::choices(const Entry& entry) {
  if (entry.sort == Sort::dimension || entry.declaration->expressions.back().is_none()) return {};
  return *evaluate_(entry.declaration->expressions.back()).list("what follows `in`");
}

Value Header::resolve_param(const Entry& param) {
  const std::string key = "params." + param.name;
  const Values legal = choices(param);
  const auto typical = std::ranges::find_if(legal, [](const Value& choice) { return !choice.is<None>(); });
  const Setting* given = lookup(request_.params, param.name);
  // With legal values at hand the default is not needed, and it may depend on something that depends on this.
  Value value =
      given != nullptr && typical != legal.end() ? *typical : evaluate_(param.declaration->expressions.front());
  if (given != nullptr) {
    // The legal types are a better way out than all of them.
    const bool is_no_type = value.is<DType>() && !parse_dtype(lower_case(to_text(from_setting(*given))));
    value = is_no_type && !legal.empty() ? from_setting(*given) : read_as(*given, value, key);
  }
  if (legal.empty() || value.is<None>()) return value;

  std::vector<std::string> texts;
  for (const Value& choice : legal) {
    if (same(choice, value) || (value.is<std::string>() && lower_case(to_text(value)) == to_text(choice)))
      return choice;
    texts.push_back(to_text(from_setting(to_setting(choice))));
  }
  throw LocatedError(
      fmt::format("{} is {}; choose from {}", key, to_text(from_setting(to_setting(value))), join(texts)));
}

Value Header::resolve_tiling(const Entry& key) {
  std::string spelling = key.name;
  const Setting* given = lookup(request_.tiling, spelling);
  for (const auto& [alias, name] : aliases_) {
    if (name != key.name || lookup(request_.tiling, alias) == nullptr) continue;
    if (given != nullptr)
      throw LocatedError(fmt::format("tiling.{} and tiling.{} are the same key; give one", alias, spelling));
    spelling = alias;
    given = lookup(request_.tiling, alias);
  }
  return read_size(given != nullptr ? from_setting(*given) : evaluate_(key.declaration->expressions.front()),
                   "tiling." + spelling);
}

std::vector<Settings> Header::shortlist() {
  std::vector<Settings> tilings;
  for (const Statement& statement : kernel_.body) {
    if (statement.kind != Statement::Kind::shortlist) continue;
    const std::span<const Expression> keys = shortlisted_keys(statement);
    const List rows = evaluate_(statement.expressions.back()).list("a shortlist");
    for (const Value& row : *rows) {
      const Values sizes = row.is<List>() ? *row.list("a row") : Values{row};
      if (sizes.size() != keys.size()) {
        sources_.refuse_at(
            statement.location,
            fmt::format("each row needs a size for each of the {} keys, but one has {}", keys.size(), sizes.size()));
      }
      Settings tiling;
      for (size_t i = 0; i < keys.size(); ++i) tiling[keys[i].text] = read_size(sizes[i], keys[i].text);
      if (std::ranges::find(tilings, tiling) == tilings.end()) tilings.push_back(std::move(tiling));
    }
  }
  return tilings;
}

Signature Header::signature() {
  Signature signature{.name = kernel_.name, .aliases = aliases_};
  const auto first =
      std::ranges::find_if(kernel_.body, [](const Statement& statement) { return !statement.is_declaration(); });
  if (first != kernel_.body.end() && first->kind == Statement::Kind::evaluate) {
    if (const auto* text = std::get_if<std::string>(&first->expressions.front().literal)) signature.summary = *text;
  }
  for (Entry& entry : entries_) {
    if (entry.sort == Sort::tensor) {
      if (entry.declaration->option == "optional") signature.optional_inputs.push_back(entry.name);
      continue;
    }
    Option option{entry.name, to_setting(resolve(entry))};
    auto* const size = entry.sort == Sort::dimension ? std::get_if<int64_t>(&option.value) : nullptr;
    if (size != nullptr) *size *= splits().parts_of(entry.name);
    std::ranges::transform(choices(entry), std::back_inserter(option.choices), to_setting);
    if (entry.declaration != nullptr) {
      option.stage = entry.declaration->option;
      option.help = trimmed(entry.declaration->comment);
    }
    if (const Setting* given = entry.sort == Sort::dimension ? lookup(request_.shape, entry.name) : nullptr)
      option.overrides_job = Setting(read_size(from_setting(*given), "shape." + entry.name)) != option.value;
    auto& options = entry.sort == Sort::dimension ? signature.shape
                                                  : (entry.sort == Sort::param ? signature.params : signature.tiling);
    options.push_back(std::move(option));
  }
  signature.shortlist = shortlist();
  return signature;
}

void Header::declare_tensors() {
  for (Entry& entry : entries_) {
    if (entry.sort == Sort::tensor) resolve(entry);
  }
  for (int i = 0; i < std::ssize(program_.tensors); ++i) fill(i);
}

const Fill& Header::fill(int tensor) {
  const HbmTensor declared = program_.tensors[tensor];
  Entry* const input = declared.is_input() ? entry(declared.name) : nullptr;
  if (input == nullptr || std::exchange(input->has_fill, true)) return program_.tensors[tensor].fill;

  Fill fill = default_fill(declared.type.dtype);
  const auto supplied = request_.inputs.find(declared.name);
  if (supplied != request_.inputs.end() && supplied->second.fill) {
    fill = *supplied->second.fill;
    if (!is_float(declared.type.dtype) && (fill.low != std::floor(fill.low) || fill.high != std::floor(fill.high))) {
      throw LocatedError(fmt::format("inputs.{} holds integers; give whole numbers", declared.name));
    }
  } else if (input->generator != nullptr) {
    fill = to_fill(evaluate_(input->generator->expressions.front()), declared.type, declared.name);
  }
  return program_.tensors[tensor].fill = std::move(fill);
}

Value Header::given(const std::string& name) const {
  const std::vector<std::string> inputs = names_of(Sort::tensor);
  if (std::ranges::find(inputs, name) == inputs.end()) refuse("'{}' is not an input; {}", name, suggest(name, inputs));
  const auto supplied = request_.inputs.find(name);
  if (supplied == request_.inputs.end()) return {};
  return supplied->second.dtype ? Value(*supplied->second.dtype) : Value(true);
}

}  // namespace tpusim::compiler
