#include "compiler/lowering/interpreter.hpp"

#include <algorithm>
#include <charconv>

#include "compiler/limits.hpp"
#include "compiler/syntax/parser.hpp"

namespace tpusim::compiler {

// Operations refuse without knowing where they are. This adds the place, and the calls that led there.
template <typename Work>
void Interpreter::with_located_errors(const Work& work) {
  constexpr size_t most_calls_shown = 6;
  try {
    work();
  } catch (const LocatedError&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input || location_.line == 0) throw;
    std::string message = sources_.quote(location_, error.what());
    for (size_t i = 0; i < std::min(calls_.size(), most_calls_shown); ++i) {
      message += "\n  called from " + sources_.describe(calls_[calls_.size() - 1 - i]);
    }
    const std::string reported = compiled_.program.describe(builder().source());
    if (!reported.empty() && !reported.starts_with(sources_.files()[location_.file].name) && calls_.empty()) {
      message += "\n  for " + reported;
    }
    throw LocatedError(message);
  }
}

Interpreter::Interpreter(const Request& request, Compiled& compiled)
    : request_(request), compiled_(compiled), stages_(compiled.program) {
  with_located_errors([&] {
    Module& module = load_module(request.source);
    find_kernel(module);
    header_scope_.parent = &module.scope;
    compiled.program.name = kernel_->name;
    compiled.program.mesh = request.mesh;
    header_ = std::make_unique<Header>(
        *kernel_, request, sources_, compiled.program,
        [this](const Expression& expression) { return evaluate(expression, header_scope_); },
        [&](const std::string& name) { return module.scope.names.contains(name) || name == "chip"; });
    compiled.signature = header_->signature();
  });
}

std::deque<ir::StageCode> Interpreter::lower(bool keeps_names) {
  keeps_names_ = keeps_names;
  std::deque<ir::StageCode> stages;
  with_located_errors([&] {
    header_->declare_tensors();
    Scope body{&header_scope_};
    for (const Statement& statement : kernel_->body) {
      if (!statement.is_declaration() && run(statement, body)) break;
    }
    location_ = kernel_->location;
    stages = stages_.finish();
  });
  compiled_.sources = sources_.files();
  return stages;
}

Interpreter::Module& Interpreter::load_module(SourceFile file) {
  const auto [found, is_new] = modules_.try_emplace(file.name);
  if (modules_.size() > limits::source_files) refuse("a kernel may have {} files", limits::source_files);
  Module& module = found->second;
  if (!is_new && !module.is_loaded) refuse("{} imports itself; move what the files share to a third", file.name);
  if (!is_new) return module;
  module.statements = parse(sources_, sources_.add(std::move(file)));
  for (const Statement& statement : *module.statements) {
    if (statement.kind == Statement::Kind::kernel) continue;
    if (run(statement, module.scope)) refuse("`return` must stand in a function");
    if (builder().stage() != Stage() || !builder().block().empty() || !compiled_.program.tensors.empty()) {
      refuse("outside a kernel, a file may only define functions and constants");
    }
  }
  module.is_loaded = true;
  return module;
}

void Interpreter::import(const Statement& statement, Scope& scope) {
  const std::string importer = sources_.files()[statement.location.file].name;
  std::optional<SourceFile> file =
      request_.resolve_import ? request_.resolve_import(statement.name, importer) : std::nullopt;
  if (!file) refuse("there is no file for '{}' beside {} or in the library", statement.name, importer);
  if (header_ != nullptr) refuse("`import` must stand at the top of the file");
  for (const auto& [name, value] : load_module(std::move(*file)).scope.names) scope.names[name] = value;
}

void Interpreter::find_kernel(Module& module) {
  for (const Statement& statement : *module.statements) {
    if (statement.kind != Statement::Kind::kernel) continue;
    if (kernel_ != nullptr)
      sources_.refuse_at(statement.location, "a file holds one kernel; chain several with `stage NAME:`");
    kernel_ = &statement;
  }
  if (kernel_ == nullptr) {
    throw LocatedError(
        fmt::format("{} has no kernel; begin one with `kernel NAME(inputs) -> (outputs):`", request_.source.name));
  }
}

const Value* Interpreter::find(const std::string& name, const Scope& scope) {
  for (const Scope* level = &scope; level != nullptr; level = level->parent) {
    if (const auto found = level->names.find(name); found != level->names.end()) return &found->second;
    if (const Value* declared = level == &header_scope_ ? header_->find(name) : nullptr) return declared;
  }
  return nullptr;
}

Value Interpreter::lookup(const std::string& name, const Scope& scope) {
  if (const Value* value = find(name, scope)) {
    if (const auto* unusable = value->get<Unusable>()) refuse("'{}' has no value here: {}", name, unusable->reason);
    return *value;
  }
  if (std::optional<Value> builtin = find_builtin(name)) return std::move(*builtin);

  std::vector<std::string> known = builtin_names();
  for (const Scope* level = &scope; level != nullptr; level = level->parent) {
    for (const auto& [other, value] : level->names) known.insert(known.begin(), other);
    if (level == &header_scope_) std::ranges::copy(header_->names(), std::inserter(known, known.begin()));
  }
  refuse("'{}' is not defined; {}", name, suggest(name, known, "docs/language.md lists the built-in functions"));
}

void Interpreter::retire(std::unique_ptr<Scope> scope) {
  if (scope->is_captured) captured_scopes_.push_back(std::move(scope));
}

SourceLine Interpreter::source_of(const Statement& statement) {
  std::string_view file = sources_.files()[statement.location.file].name;
  int line = statement.location.line;
  const std::string_view comment = statement.comment;
  if (const size_t colon = comment.rfind(':'); comment.starts_with("@ ") && colon != std::string_view::npos) {
    int given = 0;
    std::from_chars(comment.data() + colon + 1, comment.data() + comment.size(), given);
    if (given > 0 && colon > 2) std::tie(file, line) = std::pair(comment.substr(2, colon - 2), given);
  }
  std::vector<std::string>& files = compiled_.program.files;
  const auto found = std::ranges::find(files, file);
  const SourceLine source{static_cast<int>(found - files.begin()), line};
  if (found == files.end()) files.emplace_back(file);
  check_limit(files.size(), limits::files, "source files");
  return source;
}

// A register keeps the first name that it is assigned to.
void Interpreter::note_name(const std::string& name, const Value& value, bool is_assigned) {
  constexpr size_t shortest_named_list = 4;
  if (!keeps_names_ || name == "_") return;
  const Values values = value.is<List>() ? *value.list("") : Values{value};
  ir::ValueName noted{name, is_assigned && (!value.is<List>() || values.size() >= shortest_named_list)};
  for (int i = 0; i < std::ssize(values); ++i) {
    if (!values[i].is_run_time()) continue;
    const size_t key =
        values[i].is<Scalar>() ? ir::key_of(values[i].get<Scalar>()->id) : ir::key_of(values[i].tile("").id);
    ir::ValueName& known = stages_.spelling().names[key];
    if (!known.text.empty() && (known.is_assigned || !noted.is_assigned)) continue;
    if (value.is<List>() && noted.is_assigned) {
      if (!noted.item) noted.list = key;
      noted.item = i;
    }
    known = noted;
  }
}

void Interpreter::count_work(int64_t steps) {
  work_ += steps;
  if (work_ > limits::compile_steps) {
    refuse("compiling takes more than {} steps; write long loops with loop(...), and long lists as one comprehension",
           limits::compile_steps);
  }
  if (depth_ > limits::call_depth) {
    refuse("calls and expressions nest more than {} deep; functions are inlined, so recursion must end while compiling",
           limits::call_depth);
  }
}

}  // namespace tpusim::compiler
