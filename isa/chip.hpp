// The figures that describe a chip. A chip is what JAX calls a device. Unit counts and memories are for each core,
// except HBM, which the cores share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tpusim {

using Cycles = int64_t;
constexpr int max_cores = 2;

struct Chip {
  std::string name;
  double clock_ghz = 0;
  int cores = 0;
  int generation = 0;

  struct Mxu {
    int count = 0;
    int size = 0;
    int rows_per_cycle = 0;
    double push_cycles_per_row = 0;
    double transposed_push_cycles_per_row = 0;
    int latency_cycles = 0;
    int int8_speedup = 0;
    int int4_speedup = 0;
    int fp8_speedup = 0;
    int accumulates = 0;
  } mxu;

  struct Vpu {
    int slots = 0;
    double slot_efficiency = 0;
    int latency_cycles = 0;
    int registers = 0;
    int shuffle_slots = 0;
    int pop_slots = 0;
    int native_bf16 = 0;
  } vpu;

  struct Eup {
    double cycles_per_vreg = 0;
    int latency_cycles = 0;
  } eup;

  struct Xlu {
    int count = 0;
    double cycles_per_vreg = 0;
    double reduce_cycles_per_vreg = 0;
    int latency_cycles = 0;
    int transpose_latency_cycles = 0;
  } xlu;

  struct Scalar {
    int slots = 0;
    int load_latency_cycles = 0;
    int tile_read_cycles = 0;
    int branch_cycles = 0;
    int step_cycles = 0;
  } scalar;

  struct Schedule {
    int window = 0;
    double spill_cycles = 0;
  } schedule;

  struct Vmem {
    double capacity_mib = 0;
    double scoped_limit_mib = 0;
    double reserved_kib = 0;
    double operand_mib = 0;
    int banks = 0;
    int load_slots = 0;
    int store_slots = 0;
    int reload_cycles = 0;
  } vmem;

  struct Smem {
    double capacity_kib = 0;
  } smem;

  struct Dma {
    int issue_cycles = 0;
    int wait_cycles = 0;
    double read_startup_ns = 0;
    double write_startup_ns = 0;
  } dma;

  struct Hbm {
    double capacity_gib = 0;
    double reserved_gib = 0;
    double bandwidth_gb_per_s = 0;
    double read_efficiency = 0;
    double write_efficiency = 0;
    double refresh_ns = 0;
    double turnaround = 0;
    double piece_ns = 0;
  } hbm;

  struct Ici {
    int dimensions = 0;
    double link_gb_per_s = 0;
    double efficiency = 0;
    double hop_us = 0;
    double acknowledgement_us = 0;
  } ici;

  struct Host {
    double link_gb_per_s = 0;
  } host;

  // In bf16, over all cores.
  [[nodiscard]] double peak_flops_per_cycle() const {
    return 2.0 * cores * mxu.count * mxu.size * mxu.size * mxu.rows_per_cycle;
  }
  [[nodiscard]] double hbm_bytes_per_cycle() const { return hbm.bandwidth_gb_per_s / clock_ghz; }
  [[nodiscard]] int64_t vmem_bytes() const { return static_cast<int64_t>(vmem.capacity_mib * (1 << 20)); }
  [[nodiscard]] double microseconds(Cycles cycles) const { return static_cast<double>(cycles) / (1e3 * clock_ghz); }
};

// One number of a chip, by its dotted key in chip files.
struct ChipFigure {
  std::string_view key;
  std::string_view meaning;
  double lowest;
  double highest;
  bool is_integer;
  double (*get)(const Chip&);
  void (*set)(Chip&, double);
  // The value for a chip file that leaves the figure out, or null if it is required. It may read required figures.
  double (*default_for)(const Chip&);
};

std::span<const ChipFigure> chip_figures();
// Refuses an unknown key, with the nearest valid one.
const ChipFigure& chip_figure(std::string_view key);
// Refuses a value that the figure cannot have.
void set_figure(Chip& chip, std::string_view key, double value);
// Refuses figures that contradict each other.
void check_chip(const Chip& chip);

}  // namespace tpusim
