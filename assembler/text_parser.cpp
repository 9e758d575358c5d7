// Parses the lines of an assembly file, and the declarations among them.
#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "assembler/code_parser.hpp"
#include "assembler/format.hpp"
#include "assembler/scanner.hpp"
#include "assembler/text.hpp"
#include "isa/listing.hpp"
#include "isa/validate/validate.hpp"
#include "support/lookup.hpp"

namespace tpusim {
namespace assembler {
namespace {

class TextParser {
 public:
  TextParser(std::string_view text, const std::string& file_name) : in_(text, file_name), path_(file_name) {
    program_.name = path_.stem();
  }

  Program run() {
    while (in_.skip_empty_lines()) statement();
    if (!code_) in_.fail(in_.place(), "the program has no code; add an instruction");
    code_->finish();
    in_.check_at({}, [&] { validate(program_); });
    return std::move(program_);
  }

 private:
  using Directive = std::pair<std::string_view, void (TextParser::*)()>;
  static const std::array<Directive, 13> directives;

  void statement() {
    start_ = in_.place();
    if (in_.accept("@")) {
      source_line();
      return in_.expect_line_end();
    }
    if (!starts_word(in_.peek()) && in_.peek() != '"') in_.fail_expecting("an instruction, a label or a declaration");
    const std::string first = in_.name("a label");
    const Place after_first = in_.place();
    const bool has_colon = in_.accept(":");
    if (has_colon && !in_.at_type()) {
      in_.go_back(start_);
      return code().label();
    }
    if (has_colon || in_.peek() == '=' || find_opcode(first)) {
      in_.go_back(start_);
      code().instruction(source_ ? *source_ : SourceLine{file_number(path_.filename()), start_.line});
    } else {
      in_.go_back(after_first);
      declaration(first);
    }
    in_.expect_line_end();
  }

  void declaration(const std::string& keyword) {
    if (const auto role = keyword_value<Role>(role_keywords, keyword)) return tensor(*role);
    if (const auto space = keyword_value<Space>(space_keywords, keyword)) return buffer(*space);
    std::vector<std::string> known = mnemonics();
    for (const auto& [name, parse] : directives) {
      if (name == keyword) return (this->*parse)();
      known.emplace_back(name);
    }
    known.insert(known.end(), role_keywords.begin(), role_keywords.end());
    known.insert(known.end(), space_keywords.begin(), space_keywords.end());
    in_.fail(start_,
             fmt::format("unknown instruction or declaration {}; {}", spell_text(keyword), suggest(keyword, known)));
  }

  // Code and buffers before any `stage` line belong to one that is implied.
  CodeParser& code() { return code_ ? *code_ : begin_stage("main"); }

  Stage& current_stage() {
    code();
    return program_.stages.back();
  }

  CodeParser& begin_stage(std::string name) {
    if (code_) code_->finish();
    append(program_.stages, {.name = std::move(name)}, limits::stages, "stages");
    return code_.emplace(program_, in_);
  }

  template <typename Item>
  void append(std::vector<Item>& items, Item item, int64_t limit, std::string_view things) {
    in_.check_at(start_, [&] { check_limit(items.size() + 1, limit, things); });
    items.push_back(std::move(item));
  }

  template <typename Item>
  std::string new_name(const std::vector<Item>& items, std::string_view what) {
    const Place place = in_.place();
    std::string name = in_.name(what);
    if (index_named(items, name))
      in_.fail(place, fmt::format("{} already names {}; choose another name", spell_name(name), what));
    return name;
  }

  int file_number(const std::string& name) {
    const auto number = std::ranges::find(program_.files, name) - program_.files.begin();
    if (!has_index(program_.files, number)) append(program_.files, name, limits::files, "source files");
    return static_cast<int>(number);
  }

  void source_line() {
    source_.emplace();
    if (in_.accept_word("none")) return;
    const int file = file_number(in_.text());
    in_.expect(":");
    source_ = {file, static_cast<int>(in_.integer(1, INT32_MAX))};
  }

  void format() {
    const int64_t version = in_.integer(1, INT32_MAX);
    if (version > text_version) {
      in_.fail(start_, fmt::format("this is assembly format {}, but this tpusim reads up to {}; upgrade it", version,
                                   text_version));
    }
  }

  void program_name() { program_.name = in_.name("the program"); }
  void useful_flops() { program_.useful_flops = in_.integer(0, INT64_MAX); }
  void lenient() { program_.lenient = true; }
  void imported() { program_.is_imported = true; }
  void unchecked_loads() { current_stage().unchecked_loads = true; }
  void file() { file_number(in_.text()); }
  void tile() { code().tile_declaration(); }

  void mesh() {
    do {
      MeshAxis& axis = program_.mesh.emplace_back(MeshAxis{in_.name("an axis of the mesh")});
      in_.expect(":");
      axis.size = static_cast<int>(in_.integer(1, max_chips));
      in_.check_at(start_, [&] { check_mesh(program_.mesh); });
    } while (in_.accept(","));
  }

  // Of the tensor above it.
  void split() {
    if (program_.tensors.empty() || code_) in_.fail(start_, "`split` follows its tensor, above the first stage");
    const auto axis = static_cast<int>(in_.integer(0, max_rank - 1));
    in_.expect("over");
    const Place place = in_.place();
    const std::string name = in_.name("an axis of the mesh");
    const std::optional<int> mesh_axis = index_named(program_.mesh, name);
    if (!mesh_axis)
      in_.fail(place, fmt::format("the mesh has no axis {0}; declare it first, as in `mesh {0}: 4`", spell_name(name)));
    HbmTensor& tensor = program_.tensors.back();
    tensor.splits.push_back({axis, *mesh_axis, program_.mesh[*mesh_axis].size});
    in_.check_at(start_, [&] { check_splits(program_.mesh, tensor); });
  }

  void stage() {
    begin_stage(in_.name("the stage"));
    if (in_.accept_word("cores")) current_stage().cores = static_cast<int>(in_.integer(1, limits::cores));
  }

  void scalars() {
    int& count = current_stage().scalar_registers;
    count = std::max(count, static_cast<int>(in_.integer(0, limits::registers)));
  }

  void grid() {
    Stage& owner = current_stage();
    if (!owner.grid.empty() || !owner.code.empty()) in_.fail(start_, "a stage has one grid, above its instructions");
    do {
      GridAxis axis{.name = in_.name("a grid axis")};
      if (in_.accept(":")) axis.extent = in_.integer(1, max_dimension);
      append(owner.grid, std::move(axis), limits::grid_axes, "grid axes");
    } while (in_.accept(","));
  }

  void tensor(Role role) {
    HbmTensor declared{.name = new_name(program_.tensors, "a tensor"), .role = role};
    in_.expect(":");
    declared.type = in_.type();
    if (declared.has_fill()) {
      if (role == Role::constant && in_.peek() != '=') in_.fail_expecting("the constant's values, as in `= [1, 2]`");
      declared.fill = in_.accept("=") ? fill() : default_fill(declared.type.dtype);
      if (role != Role::in_out && in_.accept(",")) {
        in_.expect("in_vmem");
        declared.in_vmem = true;
      }
    }
    in_.check_at(start_, [&] { check_tensor(declared); });
    append(program_.tensors, std::move(declared), limits::tensors, "tensors");
  }

  Fill fill() {
    if (in_.accept("[")) return {.kind = Fill::Kind::values, .values = list()};
    if (in_.at_number()) {
      const double value = in_.real();
      return {Fill::Kind::uniform, value, value};
    }
    const Place place = in_.place();
    const auto kind = keyword_value<Fill::Kind>(fill_keywords, in_.word());
    if (!kind) in_.fail(place, "expected a number, a list, normal(...), uniform(...), rising(...) or shuffled(...)");
    Fill parsed{.kind = *kind};
    in_.expect("(");
    if (*kind != Fill::Kind::shuffled) {
      parsed.low = in_.real();
      in_.expect(",");
    }
    parsed.high = in_.real();
    in_.expect(")");
    return parsed;
  }

  // It may run over several lines, and end in a comma.
  std::vector<int32_t> list() {
    std::vector<int32_t> values;
    while (in_.skip_empty_lines() && in_.peek() != ']') {
      values.push_back(static_cast<int32_t>(in_.integer(INT32_MIN, INT32_MAX)));
      if (in_.skip_empty_lines() && !in_.accept(",")) break;
    }
    if (!in_.accept("]")) in_.fail_expecting("',' or ']'");
    return values;
  }

  void buffer(Space space) {
    if (space == Space::hbm) in_.fail(start_, "declare a tensor in HBM as input, output, inout, temporary or constant");
    std::vector<Buffer>& buffers = current_stage().buffers;
    Buffer declared{.name = new_name(buffers, "a buffer"), .space = space};
    if (space == Space::semaphore) {
      declared.type = {DType::i32, in_.peek() == '[' ? in_.shape() : Shape{}};
    } else {
      in_.expect(":");
      declared.type = in_.type();
    }
    if (in_.accept_word("copies")) declared.copies = static_cast<int>(in_.integer(1, INT32_MAX));
    declared.is_barrier = in_.accept_word("barrier");
    in_.check_at(start_, [&] { check_buffer(declared); });
    append(buffers, std::move(declared), limits::buffers, "buffers");
  }

  Scanner in_;
  std::filesystem::path path_;
  Program program_;
  std::optional<CodeParser> code_;
  Place start_;                       // of the statement being parsed
  std::optional<SourceLine> source_;  // from the last `@` line; before the first, code stands for itself
};

const std::array<TextParser::Directive, 13> TextParser::directives{{
    {"format", &TextParser::format},
    {"program", &TextParser::program_name},
    {"useful_flops", &TextParser::useful_flops},
    {"lenient", &TextParser::lenient},
    {"imported", &TextParser::imported},
    {"unchecked_loads", &TextParser::unchecked_loads},
    {"mesh", &TextParser::mesh},
    {"split", &TextParser::split},
    {"file", &TextParser::file},
    {"stage", &TextParser::stage},
    {"grid", &TextParser::grid},
    {"scalars", &TextParser::scalars},
    {"tile", &TextParser::tile},
}};

}  // namespace
}  // namespace assembler

Program parse_assembly(std::string_view text, const std::string& file_name) {
  assembler::check_file_size(text, file_name);
  if (text.starts_with(assembler::binary_magic)) {
    refuse("{} is a binary program, not assembly; name it .tbin, or read it with `tpusim disasm`", file_name);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) refuse("{} is UTF-16; save it as UTF-8", file_name);
  return assembler::TextParser(text, file_name).run();
}

}  // namespace tpusim
