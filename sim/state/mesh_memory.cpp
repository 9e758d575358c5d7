#include "sim/state/mesh_memory.hpp"

#include <map>

#include "isa/values/shards.hpp"
#include "support/error.hpp"

namespace tpusim::sim {
namespace {

Tensor& whole_tensor(const HbmTensor& declared, Tensors& whole) {
  if (!declared.has_fill()) whole.insert_or_assign(declared.name, Tensor::poisoned(declared.type));
  const auto found = whole.find(declared.name);
  if (found == whole.end() || found->second.type != declared.type)
    refuse("the run needs the input {}: {}", declared.name, to_string(declared.type));
  return found->second;
}

}  // namespace

std::string name_on_chip(const std::string& output, int chip) { return fmt::format("{}/chip {}", output, chip); }

MeshMemory::MeshMemory(const Program& program, const std::vector<bool>& is_needed, Tensors& whole)
    : program_(program), whole_(whole), held_(program.chips(), std::vector<Tensor*>(program.tensors.size())) {
  for (size_t index = 0; index < program.tensors.size(); ++index) {
    if (!is_needed[index]) continue;
    const HbmTensor& declared = program.tensors[index];
    Tensor& tensor = whole_tensor(declared, whole);
    const bool is_read_only = declared.has_fill() && !declared.is_output();
    const bool is_one_for_all = program.chips() == 1 || (is_read_only && declared.splits.empty());
    for (int chip = 0; chip < program.chips(); ++chip) {
      held_[chip][index] =
          is_one_for_all
              ? &tensor
              : &shards_.emplace_back(take_shard(tensor, declared.shard(), shard_origin(program.mesh, declared, chip)));
    }
  }
}

void MeshMemory::collect_outputs() {
  for (int tensor = 0; program_.chips() > 1 && tensor < std::ssize(program_.tensors); ++tensor) {
    if (program_.tensors[tensor].is_output() && held_.front()[tensor] != nullptr) collect(tensor);
  }
}

void MeshMemory::collect(int tensor) {
  const HbmTensor& declared = program_.tensors[tensor];
  Tensor& whole = whole_.at(declared.name);
  std::map<Shape, const Tensor*> first_at;  // by origin
  std::map<int, Shape> dissenters;          // by chip, the origin of its part
  for (int chip = 0; chip < program_.chips(); ++chip) {
    const Tensor& shard = *held_[chip][tensor];
    const auto [first, is_new] = first_at.try_emplace(shard_origin(program_.mesh, declared, chip), &shard);
    if (is_new) put_shard(whole, shard, first->first);
    if (first->second->bytes != shard.bytes) dissenters[chip] = first->first;
  }
  for (const auto& [chip, origin] : dissenters)
    put_shard(whole_[name_on_chip(declared.name, chip)] = whole, *held_[chip][tensor], origin);
}

}  // namespace tpusim::sim
