#include "isa/analysis/footprint.hpp"

#include <algorithm>

#include "isa/product_rate.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

constexpr int64_t kib = 1024;
constexpr int64_t smem_granule = 512;

int64_t bytes_of(const Buffer& buffer) {
  Type one = buffer.type;
  if (buffer.copies > 1) one.shape.erase(one.shape.begin());
  return buffer.copies * (buffer.space == Space::vmem ? padded_bytes(one) : round_up(one.bytes(), smem_granule));
}

struct Item {
  std::string name;
  int64_t bytes = 0;
  std::string detail;
};

std::vector<Item> items_of(const std::vector<Allocation>& allocations) {
  std::vector<Item> items;
  for (const Allocation& allocation : allocations) {
    Type one = allocation.type;
    if (allocation.copies > 1) one.shape.erase(one.shape.begin());
    const std::string copies = allocation.copies > 1 ? fmt::format("{} x ", allocation.copies) : "";
    items.push_back({allocation.name, allocation.bytes, copies + to_string(one)});
  }
  return items;
}

[[noreturn]] void overflow(std::string message, std::vector<Item> items, std::string_view way_out) {
  constexpr size_t most_listed = 12;
  std::ranges::stable_sort(items, std::greater(), &Item::bytes);
  items.resize(std::min(items.size(), most_listed));
  for (const Item& item : items)
    message += fmt::format("\n  {:>10}  {:<16} {}", format_bytes(item.bytes), item.name, item.detail);
  throw Error(ErrorKind::does_not_fit, fmt::format("{}\n{}", message, way_out));
}

void check_hbm(const Program& program, const Chip& chip) {
  std::vector<Item> items;
  int64_t total = 0;
  for (const HbmTensor& tensor : program.tensors) {
    items.push_back({tensor.name, tensor.shard().bytes(), to_string(tensor.shard())});
    total += items.back().bytes;
  }
  const auto capacity = static_cast<int64_t>(chip.hbm.capacity_gib * kib * kib * kib);
  if (total <= capacity) return;
  overflow(fmt::format("{} needs {} of HBM, and {} has {}", program.name, format_bytes_beside(total, capacity),
                       chip.name, format_bytes_beside(capacity, total)),
           items, "Use a smaller shape, or a chip with more HBM.");
}

void check_vmem(const Program& program, const std::string& name, const Footprint& used, const Chip& chip,
                int64_t limit) {
  if (used.vmem_bytes() <= limit) return;
  std::vector<Item> items = items_of(used.vmem);
  if (used.spill_bytes > 0) {
    const std::string line = program.describe(used.largest_spill_source);
    items.push_back({"spills", used.spill_bytes,
                     "the largest is " + to_string(used.largest_spill) + (line.empty() ? "" : " from " + line)});
  }
  items.push_back({"reserved", used.reserved_bytes, "the TPU compiler's own scratch"});
  const auto capacity = chip.vmem_bytes();
  const std::string way_out =
      used.vmem_bytes() <= capacity
          ? fmt::format("Use smaller blocks, or set vmem_limit_mib to {}: {} has {}.",
                        cdiv(used.vmem_bytes(), kib * kib), chip.name, format_bytes(capacity))
          : fmt::format("Use smaller blocks: {} has {} in all.", chip.name, format_bytes(capacity));
  overflow(fmt::format("{} needs {} of VMEM, and the limit is {}", name, format_bytes_beside(used.vmem_bytes(), limit),
                       format_bytes_beside(limit, used.vmem_bytes())),
           items, way_out);
}

void check_products(const Program& program, const Stage& stage, const Chip& chip) {
  for (const Instruction& instruction : stage.code) {
    if (info(instruction.opcode).cost != Cost::product) continue;
    const DType left = stage.type_of(instruction.operands[1]).dtype;
    const DType right = stage.type_of(instruction.operands[2]).dtype;
    if (product_speedup(chip, left, right) > 0) continue;
    const std::string line = program.describe(instruction.source);
    refuse("{}{}the matrix unit of {} does not take {}; use bf16 or another chip", line, line.empty() ? "" : ": ",
           chip.name, name(left));
  }
}

}  // namespace

Footprint lay_out_buffers(const Stage& stage, const Chip& chip) {
  Footprint result{.reserved_bytes = static_cast<int64_t>(chip.vmem.reserved_kib * kib)};
  for (const Buffer& buffer : stage.buffers) {
    if (buffer.space == Space::semaphore) continue;
    const bool in_vmem = buffer.space == Space::vmem;
    int64_t& top = in_vmem ? result.declared_bytes : result.smem_bytes;
    const int64_t bytes = std::min(bytes_of(buffer), max_elements);
    (in_vmem ? result.vmem : result.smem).push_back({buffer.name, buffer.type, buffer.copies, top, bytes});
    top += bytes;
  }
  return result;
}

void check_capacity(const Program& program, std::span<const Footprint> footprints, const Chip& chip,
                    int64_t vmem_limit_bytes) {
  check_hbm(program, chip);
  for (const Stage& stage : program.stages) {
    const std::string name =
        program.stages.size() == 1 ? program.name : fmt::format("stage {} of {}", stage.name, program.name);
    if (stage.cores > chip.cores) {
      refuse("{} was compiled for {} cores, and {} has {}; compile it for this chip", name, stage.cores, chip.name,
             chip.cores);
    }
    check_products(program, stage, chip);
    const Footprint& used = footprints[&stage - program.stages.data()];
    const auto smem = static_cast<int64_t>(chip.smem.capacity_kib * kib);
    if (used.smem_bytes > smem) {
      overflow(
          fmt::format("{} needs {} of SMEM, and {} has {}", name, format_bytes_beside(used.smem_bytes, smem), chip.name,
                      format_bytes_beside(smem, used.smem_bytes)),
          items_of(used.smem),
          "Make the largest table smaller. A page table shrinks with fewer or shorter sequences, or larger pages.");
    }
    check_vmem(program, name, used, chip, vmem_limit_bytes);
  }
}

}  // namespace tpusim
