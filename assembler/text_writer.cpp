// Writes a program as assembly.
#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "assembler/format.hpp"
#include "assembler/text.hpp"
#include "isa/listing.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace assembler {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t start = 0; start < text.size(); start += lines.back().size() + 1) {
    lines.push_back(text.substr(start, text.find('\n', start) - start));
  }
  return lines;
}

// Trimmed, with no control character that could end the comment or move a terminal's cursor.
std::string as_comment(std::string_view line) {
  std::string comment(line);
  std::ranges::replace_if(
      comment, [](unsigned char letter) { return letter < ' '; }, ' ');
  comment.erase(comment.find_last_not_of(' ') + 1);
  comment.erase(0, comment.find_first_not_of(' '));
  return comment.empty() ? "" : "  # " + comment;
}

std::string spell_bound(double value) {
  std::string text = spell_float(value);
  if (text.ends_with(".0") && text != "-0.0") text.resize(text.size() - 2);
  return text;
}

std::string spell(const Fill& fill) {
  constexpr size_t values_in_a_line = 16;
  if (fill.kind == Fill::Kind::values) {
    std::string list = "[";
    for (size_t i = 0; i < fill.values.size(); ++i) {
      if (i > 0) list += i % values_in_a_line == 0 ? ",\n    " : ", ";
      list += std::to_string(fill.values[i]);
    }
    return list + "]";
  }
  const std::string low = fill.kind == Fill::Kind::shuffled ? "" : spell_bound(fill.low) + ", ";
  return fmt::format("{}({}{})", fill_keywords.at(static_cast<size_t>(fill.kind)), low, spell_bound(fill.high));
}

// The tile registers whose types no instruction has given by the time that the text needs them.
std::vector<int> tiles_to_declare(const Stage& stage) {
  enum class FirstUse : uint8_t { none, read, result };
  std::vector<FirstUse> uses(stage.tile_types.size());
  for (const Instruction& instruction : stage.code) {
    for (size_t i = instruction.operands.size(); i-- > 0;) {
      const auto* tile = std::get_if<TileRegister>(&instruction.operands[i]);
      if (tile == nullptr || uses[tile->id] != FirstUse::none) continue;
      uses[tile->id] = i == 0 && has_result(instruction.opcode) ? FirstUse::result : FirstUse::read;
    }
  }
  std::vector<int> tiles;
  for (int id = 0; id < std::ssize(uses); ++id) {
    const bool is_gap = uses[id] == FirstUse::none && stage.tile_types[id] == Type{} && id + 1 < std::ssize(uses);
    if (uses[id] != FirstUse::result && !is_gap) tiles.push_back(id);
  }
  return tiles;
}

class TextWriter {
 public:
  TextWriter(const Program& program, const std::map<std::string, std::string>& source_texts) : program_(program) {
    for (const std::string& file : program.files) {
      const auto found = source_texts.find(file);
      source_lines_.push_back(lines_of(found == source_texts.end() ? std::string_view() : found->second));
    }
  }

  std::string run() {
    line("format {}", text_version);
    line("program {}", spell_name(program_.name));
    if (program_.useful_flops) line("useful_flops {}", *program_.useful_flops);
    if (program_.lenient) line("lenient");
    if (program_.is_imported) line("imported");
    for (const MeshAxis& axis : program_.mesh) line("mesh {}: {}", spell_name(axis.name), axis.size);
    for (const std::string& file : program_.files) line("file {}", spell_text(file));
    if (!program_.tensors.empty()) line("");
    for (const HbmTensor& tensor : program_.tensors) {
      line("{} {}: {}{}{}", role_keywords.at(static_cast<size_t>(tensor.role)), spell_name(tensor.name),
           to_string(tensor.type), tensor.has_fill() ? " = " + spell(tensor.fill) : "",
           tensor.in_vmem ? ", in_vmem" : "");
      for (const Split& split : tensor.splits)
        line("  split {} over {}", split.axis, spell_name(program_.mesh[split.mesh_axis].name));
    }
    for (const Stage& stage : program_.stages) {
      declarations(stage);
      code(stage);
    }
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    text_ += fmt::format(pattern, std::forward<Args>(args)...);
    text_ += '\n';
  }

  void declarations(const Stage& stage) {
    line("\nstage {}{}", spell_name(stage.name), stage.cores == 1 ? "" : fmt::format(" cores {}", stage.cores));
    std::vector<std::string> axes;
    axes.reserve(stage.grid.size());
    for (const GridAxis& axis : stage.grid) {
      axes.push_back(spell_name(axis.name) + (axis.extent == 0 ? "" : fmt::format(": {}", axis.extent)));
    }
    if (!axes.empty()) line("  grid {}", join(axes));
    for (const Buffer& buffer : stage.buffers) {
      const std::string shape = buffer.type.shape.empty() ? "" : to_string(buffer.type.shape);
      line("  {} {}{}{}{}", space_keywords.at(static_cast<size_t>(buffer.space)), spell_name(buffer.name),
           buffer.space == Space::semaphore ? shape : ": " + to_string(buffer.type),
           buffer.copies == 1 ? "" : fmt::format(" copies {}", buffer.copies), buffer.is_barrier ? " barrier" : "");
    }
    if (stage.unchecked_loads) line("  unchecked_loads");
    if (stage.scalar_registers > 0) line("  scalars {}", stage.scalar_registers);
    for (const int id : tiles_to_declare(stage)) line("  tile t{}: {}", id, to_string(stage.tile_types[id]));
    line("");
  }

  void code(const Stage& stage) {
    auto label = stage.labels.begin();
    for (int position = 0; position <= std::ssize(stage.code); ++position) {
      for (; label != stage.labels.end() && label->position == position; ++label) line("{}:", spell_name(label->name));
      if (position == std::ssize(stage.code)) break;
      source_line(stage.code[position].source);
      line("    {}", to_text(program_, stage, stage.code[position]));
    }
  }

  void source_line(SourceLine source) {
    if (std::exchange(source_, source) == source) return;
    if (source.line == 0) return line("  @ none");
    const std::vector<std::string_view>& lines = source_lines_[source.file];
    line("  @ {}:{}{}", spell_text(program_.files[source.file]), source.line,
         source.line <= std::ssize(lines) ? as_comment(lines[source.line - 1]) : "");
  }

  const Program& program_;
  std::vector<std::vector<std::string_view>> source_lines_;  // of each file
  std::optional<SourceLine> source_;
  std::string text_;
};

}  // namespace
}  // namespace assembler

std::string write_assembly(const Program& program, const std::map<std::string, std::string>& source_texts) {
  return assembler::TextWriter(program, source_texts).run();
}

}  // namespace tpusim
