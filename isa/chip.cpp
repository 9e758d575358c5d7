#include "isa/chip.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <type_traits>
#include <vector>

#include "isa/type.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

// clang-format off
#define ROW(member, lowest, highest, meaning, default_for)                                           \
  ChipFigure{#member, meaning, lowest, highest, std::is_integral_v<decltype(Chip().member)>,         \
             [](const Chip& chip) { return static_cast<double>(chip.member); },                      \
             [](Chip& chip, double value) { chip.member = static_cast<decltype(chip.member)>(value); }, default_for}
// Every chip file gives these. There will be no more of them, since a file that was whole must stay so.
#define FIGURE(member, lowest, highest, meaning) ROW(member, lowest, highest, meaning, nullptr)
// The default is a number, or an expression of `chip`.
#define OPTIONAL_FIGURE(member, lowest, highest, otherwise, meaning) \
  ROW(member, lowest, highest, meaning, []([[maybe_unused]] const Chip& chip) -> double { return otherwise; })

constexpr std::array figures{
  FIGURE(clock_ghz, 0.01, 20, "clock of the cores"),
  FIGURE(cores, 1, max_cores, "cores that share the HBM and split a parallel grid axis"),
  OPTIONAL_FIGURE(generation, 2, 99, chip.mxu.size > 128 ? 6 : 5, "the TPU generation whose compiler's rules apply"),
  FIGURE(mxu.count, 1, 64, "matrix units"),
  FIGURE(mxu.size, 8, 2048, "side of each systolic array"),
  FIGURE(mxu.rows_per_cycle, 1, 8, "bf16 rows that an array takes each cycle"),
  FIGURE(mxu.push_cycles_per_row, 0.01, 16, "cycles to push one row of weights"),
  FIGURE(mxu.transposed_push_cycles_per_row, 0.01, 16, "the same, transposing on the way"),
  FIGURE(mxu.latency_cycles, 1, 10000, "from feeding a row to its result"),
  FIGURE(mxu.int8_speedup, 0, 8, "int8 rate against bf16; 0 if it has none"),
  OPTIONAL_FIGURE(mxu.int4_speedup, 0, 16, 2 * chip.mxu.int8_speedup, "int4 rate against bf16; 0 if it has none"),
  FIGURE(mxu.fp8_speedup, 0, 8, "fp8 rate against bf16; 0 if it has none"),
  FIGURE(mxu.accumulates, 0, 1, "1 if partial sums add up inside the array, 0 if in the vector ALUs"),
  FIGURE(vpu.slots, 1, 64, "vector ALU operations issued each cycle"),
  FIGURE(vpu.slot_efficiency, 0.1, 1, "share of those slots that may be filled; below 1, it derates the ALUs"),
  FIGURE(vpu.latency_cycles, 1, 100, "from a vector ALU operation to its use"),
  FIGURE(vpu.registers, 8, 65536, "vector registers"),
  FIGURE(vpu.shuffle_slots, 1, 64, "ALU operations that move rows of one vreg to other sublanes of another"),
  FIGURE(vpu.pop_slots, 1, 64, "results popped from the MXUs, EUP and XLUs each cycle"),
  FIGURE(vpu.native_bf16, 0, 1, "1 if the ALUs compute in bf16, 0 if they unpack to f32"),
  FIGURE(eup.cycles_per_vreg, 0.05, 64, "spacing of transcendental operations"),
  FIGURE(eup.latency_cycles, 1, 1000, "from a transcendental operation to its result"),
  FIGURE(xlu.count, 1, 64, "cross-lane units"),
  FIGURE(xlu.cycles_per_vreg, 0.25, 64, "cycles that a rotation or transpose holds one unit, for each vreg"),
  FIGURE(xlu.reduce_cycles_per_vreg, 0.25, 64, "the same for a reduction across lanes"),
  FIGURE(xlu.latency_cycles, 1, 10000, "from a reduction or rotation to its result"),
  FIGURE(xlu.transpose_latency_cycles, 1, 10000, "from a transpose's first input to its first output"),
  FIGURE(scalar.slots, 1, 16, "scalar operations issued each cycle"),
  FIGURE(scalar.load_latency_cycles, 1, 1000, "from an SMEM load to its use"),
  OPTIONAL_FIGURE(scalar.tile_read_cycles, 0, 10000, 30, "to bring a value from a vector register to a scalar one"),
  FIGURE(scalar.branch_cycles, 1, 1000, "a branch and its delay slots"),
  FIGURE(scalar.step_cycles, 0, 100000, "bookkeeping of a grid step, beyond the pipeline's own instructions"),
  FIGURE(schedule.window, 1, 1 << 20, "how many vreg operations the compiler's scheduler looks ahead"),
  // A `vpu.slot_efficiency` below 1 already includes the cost of spills, so such a chip is not charged for them twice.
  OPTIONAL_FIGURE(schedule.spill_cycles, 0, 16, chip.vpu.slot_efficiency < 1 ? 0 : 0.16, "cycles that a spilled vreg adds to a schedule, beyond its store and loads"),
  FIGURE(vmem.capacity_mib, 0.25, 4096, "vector memory"),
  FIGURE(vmem.scoped_limit_mib, 0.25, 4096, "what a kernel may use unless it raises the limit"),
  FIGURE(vmem.reserved_kib, 0, 65536, "the compiler's own scratch, counted against that limit"),
  OPTIONAL_FIGURE(vmem.operand_mib, 0, 4096, chip.vmem.capacity_mib < 64 ? 0 : 8, "the largest operand that XLA fetches to VMEM while it computes another"),
  FIGURE(vmem.banks, 8, 1024, "banks of 512-byte rows; strided rows that share one take turns"),
  FIGURE(vmem.load_slots, 1, 64, "vregs loaded each cycle"),
  FIGURE(vmem.store_slots, 1, 64, "vregs stored each cycle"),
  FIGURE(vmem.reload_cycles, 1, 1000, "from a store to a load of the same address"),
  FIGURE(smem.capacity_kib, 1, 1 << 20, "scalar memory"),
  FIGURE(dma.issue_cycles, 1, 10000, "scalar work to check and describe one DMA"),
  FIGURE(dma.wait_cycles, 1, 10000, "scalar work to wait for a DMA, and to reset its semaphore"),
  FIGURE(dma.read_startup_ns, 0, 1e6, "from starting a read of HBM to its first byte"),
  FIGURE(dma.write_startup_ns, 0, 1e6, "the same for a write"),
  FIGURE(hbm.capacity_gib, 0.01, 1 << 16, "main memory"),
  OPTIONAL_FIGURE(hbm.reserved_gib, 0, 1 << 16, std::min(0.25, chip.hbm.capacity_gib / 64), "the part of it that the runtime keeps from a model"),
  FIGURE(hbm.bandwidth_gb_per_s, 1, 1e6, "peak bandwidth, shared by reads, writes and cores"),
  FIGURE(hbm.read_efficiency, 0.01, 1, "share of the peak that reads sustain"),
  FIGURE(hbm.write_efficiency, 0.01, 1, "share of the peak that writes sustain"),
  FIGURE(hbm.refresh_ns, 0, 1e6, "extra start-up of a large transfer, which is sure to meet a busy bank"),
  FIGURE(hbm.turnaround, 0, 10, "bytes of peak bandwidth lost to turning the bus round, for each byte read and byte written"),
  FIGURE(hbm.piece_ns, 0, 1000, "extra time for each contiguous piece of a transfer"),
  FIGURE(ici.dimensions, 1, 3, "dimensions of the torus between chips"),
  FIGURE(ici.link_gb_per_s, 0.1, 1e5, "one-way bandwidth of a link"),
  FIGURE(ici.efficiency, 0.01, 1, "share of that bandwidth that transfers sustain"),
  FIGURE(ici.hop_us, 0, 1000, "latency of one hop"),
  // On v4, a small copy arrives after 1.26 us, and its sender knows after 1.85.
  OPTIONAL_FIGURE(ici.acknowledgement_us, 0, 1000, 0.47 * chip.ici.hop_us, "for each hop, from a copy's arrival until its sender knows"),
  OPTIONAL_FIGURE(host.link_gb_per_s, 0.1, 1e5, 16, "one-way bandwidth between the chip and its host"),
};
// clang-format on
#undef OPTIONAL_FIGURE
#undef FIGURE
#undef ROW

// A datasheet has many figures that the model has no use for, so an unknown key need not be a misspelling.
[[noreturn]] void refuse_figure(std::string_view key) {
  std::string unit(key.substr(0, key.find('.') + 1));
  if (std::ranges::none_of(figures, [&](const ChipFigure& figure) { return figure.key.starts_with(unit); }))
    unit.clear();
  std::vector<std::string> names;
  for (const ChipFigure& figure : figures) {
    if (figure.key.starts_with(unit)) names.emplace_back(figure.key.substr(unit.size()));
  }
  const std::string name(key.substr(unit.size()));
  std::optional<std::string> meant = misspelt_choice(name, names);
  for (const std::string& longer : names) {
    if (!meant && (longer.starts_with(name) || longer.ends_with("." + name))) meant = longer;
  }
  if (meant) refuse("a chip has no figure '{}'; did you mean '{}{}'?", key, unit, *meant);
  refuse("tpusim does not model a chip's '{}'; leave it out. {}", key,
         unit.empty() ? "`tpusim chips v5e` lists the figures that it has"
                      : fmt::format("Of {} it has {}", key.substr(0, unit.size() - 1), join(names)));
}

}  // namespace

std::span<const ChipFigure> chip_figures() { return figures; }

const ChipFigure& chip_figure(std::string_view key) {
  for (const ChipFigure& figure : figures) {
    if (figure.key == key) return figure;
  }
  refuse_figure(key);
}

void set_figure(Chip& chip, std::string_view key, double value) {
  const ChipFigure& figure = chip_figure(key);
  const bool in_range = value >= figure.lowest && value <= figure.highest;
  if (!in_range || (figure.is_integer && value != std::floor(value))) {
    refuse("the chip's {} is {}; give {} from {} to {}", key, value, figure.is_integer ? "a whole number" : "a number",
           figure.lowest, figure.highest);
  }
  figure.set(chip, value);
}

void check_chip(const Chip& chip) {
  if (chip.vmem.scoped_limit_mib > chip.vmem.capacity_mib) {
    refuse("the chip's vmem.scoped_limit_mib ({}) exceeds its vmem.capacity_mib ({}); lower the limit too",
           chip.vmem.scoped_limit_mib, chip.vmem.capacity_mib);
  }
  if (chip.mxu.size % sublanes != 0) {
    refuse("the chip's mxu.size is {}; give a multiple of {}", chip.mxu.size, sublanes);
  }
}

}  // namespace tpusim
