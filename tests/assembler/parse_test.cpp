// What hand-written assembly means, and what is said when it is wrong.
#include <utility>

#include "assembler/text.hpp"
#include "harness/catch.hpp"
#include "isa/listing.hpp"
#include "support/error.hpp"

namespace tpusim {
namespace {

// Ten lines, so that a case's own first line is the eleventh.
const std::string prelude = R"(input x: f32[16, 128]
input both: f32[8]
vmem both: f32[8]
vmem buffer: f32[8, 128]
smem table: i32[4]
semaphore done[2]
a = load buffer
h: bf16[8, 128] = convert a
n: i32[8, 128] = iota 0
i = smov 1
)";

Program parsed(const std::string& lines) { return parse_assembly(prelude + lines, "k.tasm"); }

std::string last_instruction(const std::string& lines) {
  const Program program = parsed(lines);
  return to_text(program, program.stages[0], program.stages[0].code.back());
}

void check_refusals(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [lines, message] : cases) CHECK_THROWS_WITH(parsed(lines), says(message));
}

TEST_CASE("ranges") {
  const auto range = [](const std::string& text) {
    return std::get<View>(parsed("wait x[" + text + "], done[0]").stages[0].code.back().operands[0]).ranges[0];
  };
  const ScalarRegister i{0};
  CHECK(range("3") == Range{.offset = 3, .squeezed = true});
  CHECK(range("i - 2") == Range{.base = i, .offset = -2, .squeezed = true});
  CHECK(range(":") == Range{.size = 16});
  CHECK(range("4:") == Range{.offset = 4, .size = 12});
  CHECK(range("1:8:3") == Range{.offset = 1, .size = 3, .step = 3});
  CHECK(range("::2") == Range{.size = 8, .step = 2});
  CHECK(range("i+0x2:+4:2") == Range{.base = i, .offset = 2, .size = 4, .step = 2});
  CHECK(range("2:+i<=4") == Range{.offset = 2, .size = 4, .count = i});
}

TEST_CASE("a result's type is inferred") {
  CHECK(last_instruction("r = load buffer[i, ::2]") == "t3: f32[64] = load vmem.buffer[s0, 0:+64:2]");
  CHECK(last_instruction("r = matmul.nt h, a, 1") == "t3: f32[8, 8] = matmul.nt t1, t0, 1");
  CHECK(last_instruction("r = le i, n") == "t3: bool[8, 128] = le s0, t2");
  CHECK(last_instruction("r = concat 0, a, a") == "t3: f32[16, 128] = concat 0, t0, t0");
  CHECK(last_instruction("r = transpose h, 1, 0") == "t3: bf16[128, 8] = transpose t1, 1, 0");
  CHECK(last_instruction("c = reduce.sum a, 1\nr = reduce.max a, 0\no = mul c, r") == "t5: f32[8, 128] = mul t3, t4");
  CHECK(last_instruction("h = broadcast -.5") == "t1: bf16[8, 128] = broadcast -0.5");
}

TEST_CASE("a numbered register never shares a named one's value") {
  CHECK(last_instruction("s5 = sadd s0, i") == "s5 = sadd s1, s0");
  CHECK(last_instruction("t0 = neg a") == "t3: f32[8, 128] = neg t0");
}

TEST_CASE("labels may be used before they stand, and share a line") {
  const Stage stage = parsed("jump last\nfirst: bz i, first\nlast:").stages[0];
  CHECK(stage.labels == std::vector<LabelDefinition>{{"first", 5}, {"last", 6}});
  CHECK(std::get<Label>(stage.code[4].operands[0]) == Label{1});
}

TEST_CASE("an editor's habits change nothing") {
  const Program clean = parse_assembly("input x: i8[2] = [1, 2]\ns0 = smov 1\n", "k.tasm");
  for (const char* text : {"\xEF\xBB\xBFinput\tx:int8[ 2 ]=[1,2,]\r\n\ts0=smov\t+1 ; é\r\n\r\n",
                           "input x: i8[2] = [1, 2] # c\rs0 = smov 1"}) {
    CHECK(parse_assembly(text, "k.tasm") == clean);
  }
  CHECK_THROWS_WITH(parse_assembly("\xFF\xFEs", "k.tasm"), says("save it as UTF-8"));
  CHECK_THROWS_WITH(parse_assembly("# nothing\n", "k.tasm"), says("k.tasm:2:1: the program has no code"));
}

TEST_CASE("faults of syntax are located, with a way out") {
  check_refusals({
      {"r = matmull a, a, 1", "k.tasm:11:5: unknown instruction 'matmull'; did you mean 'matmul'?"},
      {"\n  semaphor s", "k.tasm:12:3: unknown instruction or declaration \"semaphor\"; did you mean 'semaphore'?"},
      {"r = add a a", "11:11: expected ',', not \"a\""},
      {"r = add a,", "11:11: expected a register or a number before the line ends"},
      {"r = neg a, a", "11:12: neg takes no more operands"},
      {"add a, a", "11:1: add has a result; write `x = add ...`"},
      {"r = store buffer, a", "11:1: store has no result"},
      {"r = neg aa", "11:9: no earlier line sets the register 'aa'; did you mean 'a'?"},
      {"r = load bufer", "11:10: no tensor or buffer above is named bufer; did you mean 'buffer'?"},
      {"r = load both", "11:10: both is ambiguous; write hbm.both or vmem.both"},
      {"r = load smem.buffer", "write vmem.buffer"},
      {"r = load buffer[0, 0, 0]", "11:23: f32[8, 128] has no more axes"},
      {"r = load buffer[i:4]", "11:17: a range with a register needs its size after a plus"},
      {"r = load buffer[4:2]", "11:17: this range is empty"},
      {"r = load buffer[a]", "11:17: expected a scalar register"},
      {"again:\njump agian", "12:6: unknown label agian; did you mean 'again'?"},
      {"l:\nl:", "12:1: the label l is defined twice"},
      {"print \"é\", 1x", "11:12: this is not a number"},
      {"print \"open", "11:7: this text has no closing quote"},
      {"print \"\\q\"", "11:8: unknown escape"},
      {"i = smov 99999999999999999999", "at most 64 bits"},
      {"i = neg a", "11:1: i holds a scalar"},
      {"a: f32[8] = iota 0", "11:1: a holds f32[8, 128]; give this f32[8] another name"},
      {"t9 = smov 1", "t9 cannot name a scalar register"},
      {"s99999999999999999999 = smov 1", "at most 2097152 registers"},
      {"r = reshape a", "needs its result's type"},
      {"vmem b: f33[8]", "11:9: unknown element type 'f33'; did you mean 'f32'?"},
      {"vmem b: f32[0]", "11:13: expected an integer from 1 to"},
      {"vmem b: f32[65536, 65536, 65536]", "more than 2^44 elements"},
      {"vmem table: f32[8]", "11:6: table already names a buffer"},
      {"constant c: i32[2]", "the constant's values"},
      {"input y: i32[3] = [1,\n2]", "11:1: i32[3] needs 3 values, not 2"},
      {"format 2", "format 2, but this tpusim reads up to 1"},
  });
}

TEST_CASE("an instruction that could not run safely is refused") {
  check_refusals({
      {"r = add a", "11:5: add takes 2 operands, not 1"},
      {"r = sadd a, 1", "operand 1 of sadd must be a scalar register or an integer"},
      {"r = smov 4294967296", "does not fit in 32 bits"},
      {"r = neg a if i", "neg cannot have a guard"},
      {"step i", "each of the grid's 0 axes, not 1"},
      {"r = add a, h", "bf16[8, 128] stands where f32 is needed"},
      {"r = add n, 0.5", "0.5 stands where i32 is needed"},
      {"r: f32[8, 64] = add a, 1", "f32[8, 128] does not broadcast to [8, 64]"},
      {"r: f32[8, 128] = lt a, 1", "the result is bool[8, 128], but its register holds f32[8, 128]"},
      {"r: bool[] = lt i, 1", "needs a tile to compare"},
      {"r = select n, a, a", "stands where bool is needed"},
      {"r = and a, a", "and does not take f32"},
      {"r = exp n", "exp does not take i32"},
      {"r: f32[9] = reshape a", "differ in their number of elements"},
      {"r: f32[4, 128] = slice a, 2, 2, 0, 1", "axis 0 of f32[8, 128] has no 4 elements from 2, 2 apart"},
      {"r = transpose a, 1, 1", "lists axis 1 twice"},
      {"r = transpose a, 0", "takes 2 integers"},
      {"r = concat 0, a, h", "may differ only along axis 0"},
      {"r = reduce.sum a, 2", "has no axis 2"},
      {"c = reduce.sum h, 0\nr: i32[1, 128] = bitcast c", "do not make whole rows of i32"},
      {"r = matmul a, a, 1", "it takes [m, k] and [k, n]"},
      {"r = matmul.nt n, n, 1", "it takes floats, and integers of up to 8 bits"},
      {"r = matmul.nt a, a, 2", "1, 3 or 6 passes, not 2"},
      {"r = gather a, 1, a", "must be integers of the shape [8, 128], not f32[8, 128]"},
      {"r = roll.strided a, 1, 0, 1, 2", "has no axis 2"},
      {"r = pack n, n, n", "as many of integers as share out their bits evenly"},
      {"r = pack a, n", "pack cannot join"},
      {"r: f32[8, 128] = unpack n, 8, 0", "has no part 0 of 8 bits that widens to f32"},
      {"r: i32[8, 128] = unpack n, 8, 4", "has no part 4 of 8 bits"},
      {"r: bf16[8, 128] = convert.rand a, a", "32-bit integers of its shape"},
      {"r = load x", "it needs VMEM or SMEM"},
      {"r = load buffer[8]", "vmem.buffer[8] is out of bounds"},
      {"r = load buffer[i:+5:2]", "is out of bounds"},
      {"r = load buffer[0:+i<=4]", "only dma and wait take a size from a register"},
      {"r = load buffer<f32[9, 128]>", "the sizes in bytes differ"},
      {"vmem b: i32[3]\nr = load b<i16[3, 2]>", "its rows do not make whole words"},
      {"vmem b: i8[4]\nr = load b<i32[]>", "packing rows needs an axis"},
      {"r = sload table<i16[2, 4]>[0, 0]", "only tiles and DMAs may see another width"},
      {"r = sload table[0:1]", "sload moves one integer"},
      {"store buffer[0], a", "does not broadcast to [128]"},
      {"store.masked buffer, a, a", "stands where bool is needed"},
      {"dma x, buffer, done[0]", "cannot copy f32[16, 128] to f32[8, 128]"},
      {"dma x[12:20], buffer, done[0]", "hbm.x[12:20] is out of bounds"},
      {"dma.block buffer, buffer, done[0]", "exactly one end"},
      {"wait buffer, done", "sem.done is several semaphores"},
      {"wait buffer, table[0]", "it needs a semaphore"},
      {"vmem b: f32[3, 8] copies 2", "must count its 2 copies"},
      {"output \"../y\": f32[1]", "without slashes"},
  });
}

TEST_CASE("a tile must be set on every path to a read") {
  check_refusals({
      {"bz i, skip\nr = neg a\nskip: store buffer, r", "13:7: r may be read here before it is set"},
      {"tile r: f32[8, 128]\nagain: r = add r, a\nbnz i, again", "12:12: r may be read here"},
  });
  CHECK_NOTHROW(parsed("bz i, other\nr = neg a\njump end\nother: r = abs a\nend: r = add r, a\nbnz i, end"));
}

TEST_CASE("only a lenient program may read SMEM out of range") {
  CHECK_THROWS_WITH(parsed("r = sload table[4]"), says("out of bounds"));
  CHECK_NOTHROW(parsed("lenient\nr = sload table[4]"));
  CHECK_THROWS_WITH(parsed("lenient\nsstore table[4], 1"), says("out of bounds"));
}

TEST_CASE("a tile larger than any VMEM does not fit") {
  CHECK_THROWS_MATCHES(
      parsed("r: f32[32768, 32768] = broadcast 0"), Error,
      Catch::Matchers::Predicate<Error>([](const Error& error) { return error.kind() == ErrorKind::does_not_fit; }));
}

TEST_CASE("a listing shows what is not defined yet by its number") {
  CHECK(to_text({}, {}, Instruction{Opcode::branch_if_zero, {ScalarRegister{3}, Label{7}}}) == "bz s3, L7");
  CHECK(to_text({}, {}, whole_view(Space::vmem, 2, {DType::i8, {4}})) == "vmem.2<i8[4]>");
}

}  // namespace
}  // namespace tpusim
