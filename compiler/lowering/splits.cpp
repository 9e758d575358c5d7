#include "compiler/lowering/splits.hpp"

#include <numeric>

#include "support/lookup.hpp"

namespace tpusim::compiler {
namespace {

bool is_split_call(const Expression& size) {
  return size.kind == Expression::Kind::call && size.parts.size() > 1 && size.parts.front().text == "split";
}

// The sizes in a type such as `f32[rows, cols]`. A condition is asked only if it chooses between two shapes.
std::span<const Expression> sizes_in(const Expression& type, const Splits::Holds& holds) {
  if (type.kind == Expression::Kind::subscript) return std::span(type.parts).subspan(1);
  if (type.kind != Expression::Kind::conditional) return {};
  const std::span<const Expression> first = sizes_in(type.parts[1], holds);
  const std::span<const Expression> second = sizes_in(type.parts[2], holds);
  return second.empty() || (!first.empty() && holds(type.parts[0])) ? first : second;
}

Partition partition_in(std::span<const Expression> sizes, const Sources& sources) {
  Partition partition;
  for (const Expression& size : sizes) {
    std::vector<std::string>& names = partition.emplace_back();
    if (!is_split_call(size)) continue;
    for (const Expression& axis : std::span(size.parts).subspan(2)) {
      const auto* name = std::get_if<std::string>(&axis.literal);
      if (name == nullptr) sources.refuse_at(axis.location, R"(name an axis of the mesh in quotes: split(rows, "x"))");
      names.push_back(*name);
    }
    if (names.empty()) names.emplace_back(all_chips);
  }
  return partition;
}

}  // namespace

std::vector<int> mesh_axes_named(const Mesh& mesh, const std::string& name) {
  if (const std::optional<int> axis = index_named(mesh, name)) return {*axis};
  if (name != all_chips && !mesh.empty())
    refuse(R"(the mesh ({}) has no axis '{}'; name one of those, or "{}" for all)", to_string(mesh), name, all_chips);
  std::vector<int> axes(mesh.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

const Expression& without_split(const Expression& size) { return is_split_call(size) ? size.parts[1] : size; }

Splits::Splits(const Statement& kernel, const Request& request, const Sources& sources, const Holds& holds)
    : request_(request) {
  for (const Statement& statement : kernel.body) {
    const bool is_tensor =
        statement.kind == Statement::Kind::input_tensor || statement.kind == Statement::Kind::output_tensor;
    if (is_tensor && !tensors_.contains(statement.name))
      declare(statement, sizes_in(statement.expressions.front(), holds), sources);
  }
  std::vector<std::string> names;
  for (const auto& [name, declared] : tensors_) names.push_back(name);
  for (const auto& [name, partition] : request.split) {
    if (tensors_.contains(name)) continue;
    throw LocatedError(fmt::format("split.{}: {} has no such tensor; {}", name, kernel.name, suggest(name, names)));
  }
}

void Splits::declare(const Statement& tensor, std::span<const Expression> sizes, const Sources& sources) {
  Declared& declared = tensors_[tensor.name];
  for (const Expression& size : sizes) {
    const Expression& bare = without_split(size);
    declared.dimensions.push_back(bare.kind == Expression::Kind::name ? bare.text : "");
  }
  const auto given = request_.split.find(tensor.name);
  const bool is_given = given != request_.split.end();
  const Partition partition = is_given ? given->second : partition_in(sizes, sources);
  try {
    if (partition.size() > sizes.size())
      refuse("it names {} axes, but the tensor has {}", partition.size(), sizes.size());
    for (int axis = 0; axis < std::ssize(partition); ++axis) {
      const std::string& dimension = declared.dimensions[axis];
      if (dimension.empty() && !partition[axis].empty() && !is_split_call(sizes[axis]))
        refuse("the size of axis {} is not one dimension, so only the kernel can split it", axis);
      for (const std::string& name : partition[axis]) {
        for (const int mesh_axis : mesh_axes_named(request_.mesh, name))
          declared.splits.push_back({axis, mesh_axis, request_.mesh[mesh_axis].size});
      }
      const int64_t parts = parts_along(declared.splits, axis);
      if (parts > max_chips) refuse("it names an axis of the mesh twice");
      if (!dimension.empty() && parts > parts_of(dimension)) dimensions_[dimension] = {parts, tensor.name};
    }
  } catch (const Error& error) {
    if (is_given) throw LocatedError(fmt::format("split.{}: {}", tensor.name, error.what()));
    sources.refuse_at(tensor.location, error.what());
  }
}

int64_t Splits::parts_of(const std::string& dimension) const {
  const auto found = dimensions_.find(dimension);
  return found == dimensions_.end() ? 1 : found->second.parts;
}

int64_t Splits::share_of(const std::string& dimension, int64_t whole) const {
  const int64_t parts = parts_of(dimension);
  if (whole % parts == 0) return whole / parts;
  throw LocatedError(fmt::format(
      "shape.{} is {}, which does not divide among the {} chips that {} is split over; give a multiple, such as {}",
      dimension, whole, parts, dimensions_.at(dimension).tensor, round_up(whole, parts)));
}

Shape Splits::shard_of(const std::string& input, Shape whole) const {
  for (int axis = 0; axis < std::ssize(whole); ++axis) {
    const int64_t parts = parts_along(of_tensor(input), axis);
    if (whole[axis] % parts != 0) {
      throw LocatedError(
          fmt::format("axis {} of inputs.{} has {} elements, which do not divide among {} chips; pad it to {}", axis,
                      input, whole[axis], parts, round_up(whole[axis], parts)));
    }
    whole[axis] /= parts;
  }
  return whole;
}

Type Splits::whole_of(const std::string& tensor, Type shard) const {
  const Declared& declared = tensors_.at(tensor);
  for (int axis = 0; axis < std::min<int64_t>(shard.rank(), std::ssize(declared.dimensions)); ++axis) {
    const std::string& dimension = declared.dimensions[axis];
    const int64_t parts = parts_along(declared.splits, axis);
    shard.shape[axis] *= parts;
    if (dimension.empty() || parts == parts_of(dimension)) continue;
    throw LocatedError(
        fmt::format("{0} is split in {1} along {2}, which is also axis {3} of {4}; split {4} there as well, with the "
                    "job's split.{4}",
                    dimensions_.at(dimension).tensor, parts_of(dimension), dimension, axis, tensor));
  }
  return shard;
}

}  // namespace tpusim::compiler
