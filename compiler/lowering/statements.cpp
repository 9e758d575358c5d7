#include "compiler/lowering/interpreter.hpp"
#include "compiler/lowering/job_values.hpp"
#include "compiler/lowering/references.hpp"

namespace tpusim::compiler {
namespace {

Space space_of(const Statement& statement) {
  if (statement.option == "smem") return Space::smem;
  if (!statement.option.empty() && statement.option != "vmem")
    refuse("'{}' is no memory; write vmem or smem", statement.option);
  return Space::vmem;
}

}  // namespace

Interpreter::Returned Interpreter::run(const Statements& statements, Scope& scope) {
  ++depth_;
  Returned returned;
  for (size_t i = 0; i < statements.size() && !returned; ++i) returned = run(statements[i], scope);
  --depth_;
  return returned;
}

Interpreter::Returned Interpreter::run(const Statement& statement, Scope& scope) {
  location_ = statement.location;
  count_work();
  if (header_ != nullptr) builder().set_source(source_of(statement));
  const std::vector<Expression>& expressions = statement.expressions;
  switch (statement.kind) {
    case Statement::Kind::branch: return run_branch(statement, scope);
    case Statement::Kind::for_loop: return run_for(statement, scope);
    case Statement::Kind::stage: return run_stage(statement, scope);
    case Statement::Kind::leave: return evaluate(expressions[0], scope);
    case Statement::Kind::evaluate: evaluate(expressions[0], scope); break;
    case Statement::Kind::assign: assign(expressions[0], evaluate(expressions[1], scope), scope); break;
    case Statement::Kind::update: update(statement, scope); break;
    case Statement::Kind::while_loop: run_while(statement, scope); break;
    case Statement::Kind::function: define(statement, scope); break;
    case Statement::Kind::require: require(statement, scope); break;
    case Statement::Kind::import: import(statement, scope); break;
    case Statement::Kind::grid: run_grid(statement, scope); break;
    case Statement::Kind::block: scope.names[statement.name] = Reference{declare_block(statement, scope)}; break;
    case Statement::Kind::tensor:
    case Statement::Kind::prefetch:
    case Statement::Kind::scratch: scope.names[statement.name] = Reference{allocate(statement, scope)}; break;
    case Statement::Kind::kernel: refuse("a kernel must stand at the top of its file");
    default: refuse("a declaration must stand directly in the kernel's body");
  }
  return std::nullopt;
}

View Interpreter::part_of(const View& view, const Values& indices) {
  if (compiled_.program.is_imported) return index_view(builder(), view, indices, Bounds::as_in_pallas);
  return index_view(builder(), view, indices, stages_.is_conditional() ? Bounds::checked_when_run : Bounds::refused);
}

void Interpreter::assign(const Expression& target, const Value& value, Scope& scope) {
  if (target.kind == Expression::Kind::name) {
    scope.names[target.text] = value;
    note_name(target.text, value);
  } else if (target.kind == Expression::Kind::list) {
    const List elements = value.list("what is unpacked");
    if (elements->size() != target.parts.size())
      refuse("{} values do not fit {} names", elements->size(), target.parts.size());
    for (size_t i = 0; i < elements->size(); ++i) assign(target.parts[i], (*elements)[i], scope);
  } else if (target.kind == Expression::Kind::subscript) {
    const Value object = evaluate(target.parts[0], scope);
    const Values indices = evaluate_parts(target, 1, scope);
    store(builder(), part_of(object.view("what is stored to"), indices), value);
  } else {
    refuse("only a name, a list of names or x[...] can be assigned");
  }
}

void Interpreter::update(const Statement& statement, Scope& scope) {
  const Expression& target = statement.expressions[0];
  if (target.kind != Expression::Kind::subscript) {
    const Value before = evaluate(target, scope);
    if (before.is<List>()) count_work(weight(before) / 2);
    assign(target, apply_binary(statement.name, before, evaluate(statement.expressions[1], scope)), scope);
    return;
  }
  const Value object = evaluate(target.parts[0], scope);
  const Values indices = evaluate_parts(target, 1, scope);
  const View view = part_of(object.view("what is stored to"), indices);
  // The load comes last, so that the old value is not live while the new one is computed.
  const Value change = evaluate(statement.expressions[1], scope);
  store(builder(), view, apply_binary(statement.name, load(builder(), view), change));
}

void Interpreter::define(const Statement& statement, Scope& scope) {
  Values defaults;
  for (const Expression& parameter : statement.expressions) {
    defaults.push_back(parameter.kind == Expression::Kind::keyword ? evaluate(parameter, scope) : Value());
  }
  scope.capture();
  scope.names[statement.name] = Function{&statement, &scope, make_list(std::move(defaults))};
}

void Interpreter::require(const Statement& statement, Scope& scope) {
  const Value tested = condition(statement.expressions[0], scope);
  if (!tested.is<Scalar>() && tested.constant_truth("an assertion")) return;
  const Value message = evaluate(statement.expressions[1], scope);
  // An assertion of Pallas's is always about the run, even where its condition turns out to be constant.
  if (tested.is<Scalar>() || compiled_.program.is_imported) {
    const Operand holds = tested.is<Scalar>() ? tested.scalar("") : int64_t{0};
    builder().emit(Opcode::assert_set, {holds, message.is<None>() ? "" : to_text(message)});
    return;
  }
  if (message.is<None>()) refuse("this assertion does not hold");
  throw LocatedError(fmt::format("{} ({})", to_text(message), sources_.describe(statement.location)));
}

Interpreter::Returned Interpreter::run_stage(const Statement& statement, Scope& scope) {
  if (header_ == nullptr) refuse("a stage must stand in a kernel");
  stages_.begin(statement.name);
  auto inner = std::make_unique<Scope>(Scope{&scope});
  Returned returned = run(statement.body, *inner);
  if (returned && !returned->is<None>()) refuse("a stage cannot return a value; pass it on in a `tensor`");
  retire(std::move(inner));
  stages_.end();
  return returned;
}

void Interpreter::run_grid(const Statement& statement, Scope& scope) {
  if (header_ == nullptr) refuse("a grid must stand in a kernel");
  std::vector<std::string> names;
  Values extents;
  for (const Expression& axis : statement.expressions) {
    names.push_back(axis.text);
    extents.push_back(evaluate(axis, scope));
  }
  const Values indices = stages_.grid(names, extents);
  for (size_t i = 0; i < names.size(); ++i) scope.names[names[i]] = indices[i];
}

View Interpreter::allocate(const Statement& statement, Scope& scope) {
  const std::string& name = statement.name;
  const Value value = evaluate(statement.expressions[0], scope);
  if (statement.kind == Statement::Kind::prefetch) {
    if (value.is<None>()) return stages_.prefetch(name, lookup(name, scope).view(name));
    if (value.is<Reference>()) return stages_.prefetch(name, value.view(name));
    Type type{DType::i32, {}};
    for (Value level = value.list("the table"); level.is<List>() && !level.list("")->empty();
         level = Value(level.list("")->front())) {
      type.shape.push_back(std::ssize(*level.list("")));
    }
    return stages_.prefetch(name, stages_.add_tensor({name, type, Role::constant, to_fill(value, type, name)}));
  }
  const auto* type = value.get<TensorType>();
  if (type == nullptr || (type->is_semaphore && statement.kind == Statement::Kind::tensor))
    value.must_be("this", "a type such as f32[8, 128]");
  if (statement.kind == Statement::Kind::tensor && statement.expressions.size() > 1) {
    const Fill contents = to_fill(evaluate(statement.expressions[1], scope), type->type, name);
    return stages_.add_tensor({name, type->type, Role::constant, contents});
  }
  if (statement.kind == Statement::Kind::tensor) return stages_.add_tensor({name, type->type, Role::temporary});
  return stages_.scratch(name, *type, space_of(statement));
}

View Interpreter::declare_block(const Statement& statement, Scope& scope) {
  const std::vector<Expression>& expressions = statement.expressions;
  const Value tensor = lookup(statement.name, scope);
  Values sizes = expressions[0].kind == Expression::Kind::list ? evaluate_parts(expressions[0], 0, scope) : Values();
  if (sizes.size() == 1 && sizes[0].is<List>()) sizes = *sizes[0].list("");
  const Value index = evaluate(expressions[1], scope);
  const Value copies = evaluate(expressions[2], scope);
  return stages_.block(statement.name, tensor.view(statement.name), sizes,
                       index.is<List>() ? *index.list("") : Values{index}, space_of(statement),
                       copies.is<None>() ? 2 : copies.integer("the number of buffers"));
}

}  // namespace tpusim::compiler
