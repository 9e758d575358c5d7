// Variables: the registers that carry a value out of a run-time branch or round a run-time loop.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// The names that these statements may bind.
void collect_assigned(const std::vector<Statement>& statements, std::set<std::string>& names);
void collect_assigned(const Expression& target, std::set<std::string>& names);

// One value for both arms of a branch. It appends moves to the arms, and is empty if their values differ in type.
std::optional<Value> merge(Builder& builder, const Value& first, ir::Block& first_arm, const Value& second,
                           ir::Block& second_arm);

// New registers that can hold `value`. Empty unless it is a number, scalar or tile, or a list of those.
std::optional<Value> variable_like(Builder& builder, const Value& value);
bool can_hold(const Value& variable, const Value& value);
// Moves each value into its variable, all at once: a value may itself be one of the variables.
void assign_all(Builder& builder, const Values& variables, const Values& values);
bool reads(const ir::Block& block, const Value& variable);

}  // namespace tpusim::compiler
