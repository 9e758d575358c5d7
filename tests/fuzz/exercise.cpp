#include "exercise.hpp"

#include <pthread.h>
#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "isa/analysis/footprint.hpp"
#include "sim/simulate.hpp"
#include "support/error.hpp"

namespace tpusim::testing {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (holds) return;
  std::puts(otherwise.c_str());
  std::fflush(stdout);
  std::abort();
}

bool is_small(const Program& program) {
  const auto is_large = [](const Type& type) { return vreg_count(type) > 64; };
  return std::ranges::none_of(program.tensors, is_large, &HbmTensor::type) &&
         std::ranges::none_of(program.stages, [&](const Stage& stage) {
           return std::ranges::any_of(stage.tile_types, is_large) ||
                  std::ranges::any_of(stage.buffers, is_large, &Buffer::type);
         });
}

struct Impatience : sim::Listener {
  int regions_left = 300;
  void region_ran(int /*core*/, int /*region*/, const sim::RegionTiming& /*timing*/, Cycles /*start*/) override {
    if (--regions_left < 0) refuse("this runs too long");
  }
};

// SystemC 2 tells AddressSanitizer when it leaves the main stack, and then gives it wrong bounds on the way back.
struct MainStack {
  void* bottom = nullptr;
  size_t size = 0;

  MainStack() {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  ~MainStack() {
    void* frames = nullptr;
    __sanitizer_start_switch_fiber(&frames, bottom, size);
    __sanitizer_finish_switch_fiber(frames, nullptr, nullptr);
  }
};

Cycles cycles_of(const Program& program, const sim::Schedule& schedule, bool timing_only) {
  const sim::Options options{.timing_only = timing_only};
  Tensors hbm;
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    const HbmTensor& tensor = program.tensors[i];
    if (tensor.has_fill() && sim::needs_values(program, i, options)) {
      hbm[tensor.name] = generate(tensor.fill, tensor.type, 0, tensor.name);
    }
  }
  const MainStack restored_afterwards;
  Impatience impatience;
  sim::Listener* const listener = &impatience;
  return sim::simulate(program, small_chip(), schedule, hbm, options, {&listener, 1});
}

}  // namespace

const Chip& small_chip() {
  static const Chip chip = [] {
    Chip made{"small"};
    for (const ChipFigure& figure : chip_figures()) figure.set(made, std::clamp(2.0, figure.lowest, figure.highest));
    made.mxu.size = made.schedule.window = 128;
    made.smem.capacity_kib = 64;
    return made;
  }();
  return chip;
}

void exercise(const Program& program) {
  // Compared as text, since a NaN in a program does not equal itself.
  const std::string text = write_assembly(program);
  try {
    require(write_assembly(decode_binary(encode_binary(program), "a.tbin")) == text, "the binary differs:\n" + text);
    parse_assembly(text, "a.tasm");
  } catch (const Error& error) {
    require(false, fmt::format("a stored form is refused: {}\n{}", error.what(), text));
  }
  if (!is_small(program)) return;
  const sim::Schedule schedule = sim::schedule_program(program, small_chip());
  check_capacity(program, schedule.footprints, small_chip(), int64_t{2} << 20);
  const Cycles without_values = cycles_of(program, schedule, true);
  require(cycles_of(program, schedule, false) == without_values, "values change the cycles:\n" + text);
}

}  // namespace tpusim::testing
