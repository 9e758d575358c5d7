// Programs survive both forms, and damaged ones are refused or are as sound as any other.
#include <algorithm>
#include <fstream>
#include <functional>
#include <iterator>
#include <random>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "harness/catch.hpp"
#include "isa/values/tile.hpp"
#include "support/error.hpp"

namespace tpusim {
namespace {

std::string project_file(const std::string& path) {
  std::ifstream file(TPUSIM_SOURCE_DIR "/" + path, std::ios::binary);
  REQUIRE(file);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string sample(const std::string& extension) {
  return project_file("tests/assembler/samples/format_1." + extension);
}

// Binaries are compared, since a NaN makes a program unequal to itself.
bool survives_both_forms(const Program& program) {
  const std::string binary = encode_binary(program);
  return encode_binary(parse_assembly(write_assembly(decode_binary(binary, "a.tbin")), "other.tasm")) == binary;
}

// Under a sanitizer, this shows that what is valid stays within its tiles.
void evaluate_tile_instructions(const Stage& stage) {
  const auto is_large = [](const Type& type) { return element_count(type.shape) > 20'000; };
  if (stage.tile_types.size() > 1000 || std::ranges::any_of(stage.tile_types, is_large)) return;
  std::vector<Tile> tiles(stage.tile_types.begin(), stage.tile_types.end());
  for (Tile& tile : tiles) std::fill_n(tile.integers(), tile.size(), 0);
  Tile literal(Type{});
  *literal.integers() = 0;
  for (const Instruction& instruction : stage.code) {
    if (!is_tile_instruction(instruction.opcode) || info(instruction.opcode).unit == Unit::vmem) continue;
    std::vector<const Tile*> values;
    std::vector<int64_t> integers;
    for (size_t i = 1; i < instruction.operands.size(); ++i) {
      const Operand& operand = instruction.operands[i];
      if (const auto* tile = std::get_if<TileRegister>(&operand)) {
        values.push_back(&tiles[tile->id]);
      } else if (operand_letter(instruction.opcode, i) == 'v') {
        values.push_back(&literal);
      } else {
        integers.push_back(std::holds_alternative<int64_t>(operand) ? std::get<int64_t>(operand) : -5);
      }
    }
    Tile result(stage.type_of(instruction.operands[0]));
    evaluate(instruction.opcode, values, integers, result);
  }
}

// Reads many changed files. Each must be refused by name, or be sound.
void check_mutants(const std::function<Program(std::mt19937&)>& read_mutant) {
  std::mt19937 random(7);
  int accepted = 0;
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    INFO("trial " << trial);
    Program program;
    try {
      program = read_mutant(random);
    } catch (const Error& error) {
      REQUIRE(std::string_view(error.what()).starts_with("mutant"));
      ++refused;
      continue;
    }
    ++accepted;
    REQUIRE(survives_both_forms(program));
    for (const Stage& stage : program.stages) evaluate_tile_instructions(stage);
  }
  CHECK(accepted > 200);
  CHECK(refused > 200);
}

// Gives a changed body the length and CRC-32 that let it past the header.
std::string sealed(std::string header, const std::string& body) {
  uint32_t crc = UINT32_MAX;
  for (const unsigned char byte : body) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0xEDB88320);
  }
  for (int i = 0; i < 4; ++i) {
    header[12 + i] = static_cast<char>(body.size() >> (8 * i));
    header[16 + i] = static_cast<char>(~crc >> (8 * i));
  }
  return header + body;
}

TEST_CASE("the stored samples of format 1 read, and are written again to the byte") {
  CHECK(write_assembly(decode_binary(sample("tbin"), "a.tbin")) == sample("tasm"));
  CHECK((encode_binary(parse_assembly(sample("tasm"), "a.tasm")) == sample("tbin")));
}

TEST_CASE("the marks of a program and its stages survive both forms") {
  const Program program = parse_assembly(
      "imported\nstage a\ns0 = smov 1\nstage b\nunchecked_loads\nassert.multiple s0, 8\n"
      "vmem b: bf16[4, 256]\nt0 = load b<i32[4, 128] packed 256>",
      "a.tasm");
  const Program stored = parse_assembly(write_assembly(decode_binary(encode_binary(program), "a.tbin")), "b.tasm");
  CHECK(stored == program);
  CHECK(
      (stored.is_imported && !stored.lenient && !stored.stages[0].unchecked_loads && stored.stages[1].unchecked_loads));
}

TEST_CASE("the examples assemble, and keep their own line numbers") {
  const std::string page = project_file("docs/isa.md");
  const size_t begin = page.find("```tasm\n") + 8;
  const std::string in_page = page.substr(begin, page.find("```", begin) - begin);
  const Program program = parse_assembly(in_page, "folder/twice.tasm");
  CHECK(program.name == "twice");
  CHECK(program.describe(program.stages[0].code[0].source) == "twice.tasm:6");
  CHECK(parse_assembly(write_assembly(program), "other.tasm") == program);
  CHECK(survives_both_forms(parse_assembly(project_file("kernels/examples/softmax.tasm"), "softmax.tasm")));
}

TEST_CASE("source lines become comments that cannot turn into code") {
  const Program program = parse_assembly("@ \"k.tile\":2\ns0 = smov 1\n@ \"k.tile\":9\ns0 = smov 2", "a.tasm");
  const std::string text = write_assembly(program, {{"k.tile", "first\r\n\tx = 1\rscore\r\n"}});
  CHECK_THAT(text, says("@ \"k.tile\":2  # x = 1 score\n"));
  CHECK(parse_assembly(text, "b.tasm") == program);
}

TEST_CASE("any bytes serve as names and text, and any bits as a float") {
  std::mt19937_64 random(3);
  const auto bytes = [&] {
    std::string text(random() % 6, ' ');
    for (char& letter : text) letter = static_cast<char>(random() % 2 == 0 ? random() : "a.\"\\#:"[random() % 6]);
    return text;
  };
  Program program = parse_assembly("grid i\nvmem b: f32[]\nl: store b, 0.0\nprint \"\"\njump l", "a.tasm");
  Stage& stage = program.stages[0];
  for (int trial = 0; trial < 2000; ++trial) {
    for (std::string* name : {&program.name, program.files.data(), &stage.name, &stage.grid[0].name,
                              &stage.buffers[0].name, &stage.labels[0].name}) {
      *name = bytes();
    }
    stage.code[0].operands[1] = std::bit_cast<double>(random() | (trial % 4 == 0 ? uint64_t{0x7FF} << 52 : 0));
    stage.code[1].operands[0] = bytes();
    INFO(write_assembly(program));
    REQUIRE(survives_both_forms(program));
  }
}

TEST_CASE("mutated assembly is refused or sound") {
  const std::string original = sample("tasm");
  const std::vector<std::string> pieces{"0", "1", "2",  "9",  "-",           ":",          ",",
                                        "[", "]", "\n", "\"", "99999999999", "2147483647", ""};
  check_mutants([&](std::mt19937& random) {
    std::string text = original;
    size_t place = random() % text.size();
    if (random() % 2 == 0) place = std::min(text.find_first_of("0123456789", place), text.size());
    const std::string copied = original.substr(random() % original.size(), random() % 12);
    text.replace(place, random() % 3, random() % 4 == 0 ? copied : pieces[random() % pieces.size()]);
    return parse_assembly(text, "mutant.tasm");
  });
}

TEST_CASE("a mutated binary with a matching checksum is refused or sound") {
  const std::string original = sample("tbin");
  check_mutants([&](std::mt19937& random) {
    std::string body = original.substr(20);
    const size_t place = random() % body.size();
    const auto byte = static_cast<char>(random() % 2 == 0 ? random() : body[place] + 2 * (random() % 5) - 4);
    body.replace(place, 1, random() % 8 == 0 ? random() % 12 : 1, byte);
    return decode_binary(sealed(original.substr(0, 20), body), "mutant.tbin");
  });
}

TEST_CASE("a binary that is not whole is refused by name") {
  const std::string whole = sample("tbin");
  const auto changed = [&](size_t place, int by) {
    std::string bytes = whole;
    bytes[place] = static_cast<char>(bytes[place] + by);
    return bytes;
  };
  for (size_t size = 1; size < whole.size(); ++size) {
    REQUIRE_THROWS_WITH(decode_binary(whole.substr(0, size), "a.tbin"), says("a.tbin is truncated"));
    REQUIRE_THROWS_WITH(decode_binary(changed(size, -1), "a.tbin"), says("a.tbin is "));
  }
  CHECK_THROWS_WITH(decode_binary(changed(99, 1), "a.tbin"), says("a.tbin is damaged"));
  CHECK_THROWS_WITH(decode_binary(whole + "\n", "a.tbin"), says("a.tbin is damaged"));
  CHECK_THROWS_WITH(decode_binary(changed(8, 2), "a.tbin"), says("format 3, but this tpusim reads up to 2"));
  CHECK_THROWS_WITH(decode_binary(sample("tasm"), "a.tbin"), says("a.tbin is not a tpusim binary"));
  CHECK_THROWS_WITH(parse_assembly(whole, "a.tasm"), says("a.tasm is a binary program"));
  CHECK_THROWS_WITH(parse_assembly(std::string((64 << 20) + 1, '\n'), "a.tasm"), says("larger than the 64 MiB"));
}

TEST_CASE("an invalid program in a whole binary is refused at its source line") {
  Program program = parse_assembly("vmem b: f32[8]\nx = load b[0:4]", "a.tasm");
  std::get<View>(program.stages[0].code[0].operands[1]).ranges[0].offset = 5;
  CHECK_THROWS_WITH(
      decode_binary(encode_binary(program), "a.tbin"),
      says("a.tbin holds no valid program: a.tasm:2: `t0: f32[4] = load vmem.b[5:9]`: vmem.b[5:9] is out of bounds"));
}

}  // namespace
}  // namespace tpusim
