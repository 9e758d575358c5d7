#include "studies/sweep/carried_schedule.hpp"

#include <bit>
#include <charconv>
#include <memory>

namespace tpusim::sweep {
namespace {

// Calls `visit` with each number that scheduling finds, and with each list before its items.
template <typename MaybeConstSchedule, typename Visitor>
void visit_schedule(MaybeConstSchedule& schedule, Visitor& visit) {
  for (auto& space : schedule.footprints) {
    visit.numbers(space.spill_bytes, space.largest_spill.dtype, space.largest_spill_source.file,
                  space.largest_spill_source.line);
    for (auto& size : visit.list(space.largest_spill.shape)) visit.numbers(size);
  }
  for (auto& stage : visit.list(schedule.regions)) {
    for (auto& region : visit.list(stage)) {
      visit.numbers(region.first_instruction, region.length, region.flops, region.vmem_read_bytes,
                    region.vmem_write_bytes);
      for (auto& cycles : region.causes) visit.numbers(cycles);
      for (auto& cycles : region.busy) visit.numbers(cycles);
      for (auto& instruction : visit.list(region.instructions)) {
        visit.numbers(instruction.start, instruction.end, instruction.spilled_vregs);
        for (auto& cycles : instruction.causes) visit.numbers(cycles);
      }
    }
  }
}

struct NumberWriter {
  std::string text;

  void write(double number) { write(std::bit_cast<int64_t>(number)); }
  template <typename Integer>
  void write(Integer number) {
    text += std::to_string(static_cast<int64_t>(number)) + ' ';
  }
  template <typename... Numbers>
  void numbers(Numbers... all) {
    (write(all), ...);
  }
  template <typename List>
  const List& list(const List& items) {
    write(items.size());
    return items;
  }
};

struct NumberReader {
  const char* next;
  const char* end;

  int64_t read() {
    int64_t number = 0;
    next = std::from_chars(next, end, number).ptr + 1;
    return number;
  }
  void read(double& number) { number = std::bit_cast<double>(read()); }
  template <typename Integer>
  void read(Integer& number) {
    number = static_cast<Integer>(read());
  }
  template <typename... Numbers>
  void numbers(Numbers&... all) {
    (read(all), ...);
  }
  template <typename List>
  List& list(List& items) {
    items.resize(read());
    return items;
  }
};

}  // namespace

std::string pack_schedule(const driver::CompiledJob& compiled) {
  // The text grows with the instructions, and a large sweep holds one for each point.
  constexpr int64_t fewest_operations_per_instruction = 20;
  int64_t instructions = 0;
  for (const Stage& stage : compiled.program.stages) instructions += std::ssize(stage.code);
  if (compiled.schedule().operations < fewest_operations_per_instruction * instructions) return "";
  NumberWriter writer;
  visit_schedule(compiled.schedule(), writer);
  return std::move(writer.text);
}

void unpack_schedule(const std::string& text, driver::CompiledJob& compiled) {
  if (text.empty()) return;
  sim::Schedule schedule;
  for (const Stage& stage : compiled.program.stages)
    schedule.footprints.push_back(lay_out_buffers(stage, compiled.chip()));
  NumberReader reader{text.data(), text.data() + text.size()};
  visit_schedule(schedule, reader);
  compiled.known_schedule = std::make_shared<const sim::Schedule>(std::move(schedule));
}

}  // namespace tpusim::sweep
