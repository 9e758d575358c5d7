// Constants, scalars, control flow and declarations. The expected answers are Python's.
#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

std::string output_of(const std::string& source, const std::string& json = "{}", const Tensors& inputs = {}) {
  const Outcome outcome = outcome_of(kernel_job(source, inputs, json));
  return outcome.output + outcome.error;
}

// s(n) is n, but as a run-time scalar.
std::string prints(const std::string& body) {
  return output_of(
      with_body("def s(n):\n    scratch cell: i32[1] in smem\n    cell[0] = n\n    return cell[0]\n"
                "kernel test() -> ():",
                body));
}

void check_each(const Cases& cases) {
  for (const auto& [expression, expected] : cases) {
    INFO(expression);
    CHECK(prints("print(" + expression + ")") == expected);
  }
}

TEST_CASE("constants follow Python") {
  check_each({
      {"1 + 2 * 3 - 4, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, 7 / 2", "3 512 -4 0.5 3.5"},
      {"1 | 6 ^ 3 & 5 << 1 + 1, 20 - 4 - 3 * 8 // 5 % 3, 64 >> 1 >> 2 & 12 ^ 5 | 2, 0 or 1 and not 2 | 1 < 3",
       "7 15 15 True"},
      {"-7 // 2, -7 % 2, 7 // -2, 7 % -2, quot(-7, 2), rem(-7, 2), -7.5 % 2", "-4 1 -4 -1 -3 -1 0.5"},
      {"1 << 40, -9 >> 1, 6 & 3 | 8 ^ 1, ~5, 0xFF, 1_000, shift_logical(-1, 28)", "1099511627776 -5 11 -6 255 1000 15"},
      {"1 < 2 < 3, 3 > 2 > 2, 1 == 1.0, not 1 == 2, None is None, 0 is not None", "True False True True True True"},
      {"0 or 5, 3 and 0, None or 'a', 0 and 1 // 0, 1 if [] else 2", "5 0 a 0 2"},
      {"2 in (1, 2), 2 not in range(2), bf16 in (f32, 'bfloat16')", "True True True"},
      {"[i * i for i in range(5) if i % 2], (1, 2) + (3,), [0] * 2, ()", "(1, 9) (1, 2, 3) (0, 0) ()"},
      {"[a + b for a, b in [(1, 2), (3, 4)]], range(10)[2:8:3], (4, 5, 6)[-1]", "(3, 7) (2, 5) 6"},
      {"[10 * i + j for i in range(4) if i != 2 for j in range(i)]", "(10, 30, 31, 32)"},
      {"len(range(10, 0, -3)), sum(range(5)), min(3, 1, 2), max([4, 9]), int(-2.7)", "4 10 1 9 -2"},
      {"cdiv(9, 4), round_up(9, 8), powers_of_two(100, 600), abs(-3)", "3 16 (128, 256, 512) 3"},
      {"f'{1 + 1} {{rows}} of {bf16}' ' and' + \"\\tmore\"", "2 {rows} of bf16 and\tmore"},
      {"bf16.bytes, i8.is_float, int8, chip.mxu.size, chip.cores", "2 False i8 128 1"},
      {"i32(2.9), i8(1000.0), i8(200), bool(2), bf16(1.01)", "2 127 -56 True 1.0078125"},
      {"sqrt(6.25), exp2(-1), -inf < -1e308, where(0, 1, 2)", "2.5 0.5 True 2"},
  });
}

TEST_CASE("scalars follow Python, in 32 bits") {
  check_each({
      {"s(-7) // 2, s(-7) % 2, s(-7) // 3, s(7) % s(-3), quot(s(-7), 2), rem(s(-7), 2)", "-4 1 -3 -2 -3 -1"},
      {"s(2147483647) + 1, s(-8) >> 1, shift_logical(s(-1), 28), s(-1) & 0xFFFF0000", "-2147483648 -4 15 -65536"},
      {"-s(3), ~s(3), abs(s(-3)), not s(3), s(3) ** 3, s(3) ** 0, 10 - s(3)", "-3 -4 3 0 27 1 7"},
      {"1 < s(2) < 3, s(2) >= 3, s(2) in (1, 2), s(0) or 5, s(3) and s(4)", "1 0 1 5 4"},
      {"s(0) and 1 // s(0), 9 if s(1) else 1 // s(0)", "0 9"},
      {"cdiv(s(9), 4), round_up(s(9), 8), min(s(5), 3, s(4)), i8(s(200)), bool(s(7))", "3 16 3 -56 1"},
      {"s(7) / 2, s(3) * 0.5, sqrt(s(16)), 1.5 if s(0) else 2", "3.5 1.5 4 2"},
  });
}

TEST_CASE("functions take defaults and keywords, nest and recurse") {
  CHECK(prints(R"(
    def adder(n, scale=10):
        def add(x):
            return scale * n + x
        return add
    def factorial(n):
        if n == 0:
            return 1
        return n * factorial(n - 1)
    a, (b, c) = adder(1)(2), (adder(scale=2, n=s(3))(1), factorial(10))
    print(a, b, c))") == "12 7 3628800");
}

TEST_CASE("run-time branches merge scalars, floats, tiles and lists") {
  CHECK(prints(R"(
    for i in loop(3):
        kept = 7
        if i == 0:
            n, x, pair = 10, 0.5, (i, 1)
        elif i == 1:
            n, x, pair = i, 1.5, (2, 3)
            kept += 1
        else:
            n, x, pair = -i, f32(i), (4, i)
        row = iota((2,), 0) if i else full((2,), 9)
        print(n, x, pair[0], pair[1], kept, row))") == "10 0.5 0 1 7 [9, 9] | 1 1.5 2 3 8 [0, 1] | -2 2 4 2 7 [0, 1]");
}

TEST_CASE("run-time loops carry their values all at once") {
  CHECK(prints(R"(
    a, b = 0, 1
    u, v = full((2,), 0), iota((2,), 0)
    for i in range(s(10)):
        a, b = b, a + b
        u, v = v, u + v
    print(a, b, u, v))") == "55 89 [0, 55] [0, 89]");
  CHECK(prints(R"(
    n, steps = s(27), 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    print(steps))") == "111");
  CHECK(prints(R"(
    total = 0.25
    for i in loop(s(4), 0, -1):
        for j in range(i):
            total += j
    for i in range(s(3), 3):
        total = -1.0
    print(total))") == "10.25");
}

TEST_CASE("only short loops of constants are unrolled") {
  const auto size = [](const std::string& range) {
    const std::string source = with_body("kernel test() -> ():", "for i in " + range + ":\n    print(i)");
    return driver::compile_job(kernel_job(source)).program.stages[0].code.size();
  };
  CHECK(size("range(256)") == 256);
  CHECK(size("unrolled(300)") == 300);
  CHECK(size("range(257)") < 10);
  CHECK(size("loop(20)") < 10);
}

TEST_CASE("tabs, CRLF, a byte-order mark and continued lines change nothing") {
  const std::string expected = "0 é | 1 é";
  const auto run = [](const std::string& text) {
    driver::Job job = kernel_job("");
    job.kernel_text = text;
    const Outcome outcome = outcome_of(job);
    return outcome.output + outcome.error;
  };
  CHECK(run("format 1\nkernel k() -> ():\n  for i in range(2): print(i, 'é')") == expected);
  CHECK(run("\xEF\xBB\xBFkernel k() -> ():\r\n\tfor i in \\\r\n range(2):  # é\r\n\r\n\t\tprint(i,\r\n'é')\r\n") ==
        expected);
  CHECK(run("kernel k() -> ():\r\tfor i in range(2):\r\t\tprint(i, 'é')\r") == expected);
}

const std::string declaring = R"(
    kernel test(x: dtype[rows, 2 * half], bias: f32[rows] = None, scales: f32[1] if dtype == i8) -> ():
        tiling block = min(rows, 64) in powers_of_two(8, 64)  # rows in a step
        shape half = 3 * rows
        example rows = 5
        param dtype = bf16 in (bf16, f32, i8), causal = False, cap = None
        alias block_major = block
        print(x.shape, x.dtype, block, causal, cap, bias is None, scales is None, given("x")))";

TEST_CASE("declarations resolve against the job, in any order") {
  CHECK(output_of(declaring) == "(5, 30) bf16 5 False None True True None");
  CHECK(output_of(declaring, R"({"shape": {"rows": "100", "half": 2.0}, "tiling": {"block_major": 16},
                                 "params": {"dtype": "INT8", "causal": true, "cap": 1.5}})") ==
        "(100, 4) i8 16 True 1.5 True False None");
  const Tensors inputs{{"x", Tensor::zeros({DType::f32, {7, 8}})}, {"bias", Tensor::zeros({DType::f32, {7}})}};
  CHECK(output_of(declaring, "{}", inputs) == "(7, 8) bf16 7 False None False True f32");

  const compiler::Option block = driver::describe_job(kernel_job(declaring)).tiling.at(0);
  CHECK(block.help == "rows in a step");
  CHECK(block.choices == std::vector<Setting>{int64_t{8}, int64_t{16}, int64_t{32}, int64_t{64}});
}

TEST_CASE("a shortlist holds each different tiling once") {
  const auto kernel_with = [](const std::string& line) {
    return "kernel test() -> ():\n    tiling a = 1, b = 2\n    param n = 8\n    " + line;
  };
  const auto shortlist = [&](const std::string& line) {
    return driver::describe_job(kernel_job(kernel_with(line))).shortlist;
  };
  const auto tiling = [](int64_t a, int64_t b) { return Settings{{"a", a}, {"b", b}}; };
  CHECK(shortlist("shortlist b, a = (n, 1), (4, 2), (8, 1)") == std::vector{tiling(1, 8), tiling(2, 4)});
  CHECK(shortlist("shortlist a = powers_of_two(1, n)").size() == 4);
  CHECK_THAT(output_of(kernel_with("shortlist a, n = [(1, 2)]")), says("'n' is not a tiling key"));
  CHECK_THAT(output_of(kernel_with("shortlist a, b = 1, 2")), says("a size for each of the 2 keys, but one has 1"));
}

TEST_CASE("an endless grid and a fractional table are refused at once") {
  CHECK_THAT(output_of("kernel test() -> ():\n    grid i: 2000000000, j: 2000000000", "{}"),
             says("a grid may have 2147483647 steps"));
  CHECK_THAT(output_of("kernel test(x: i32[8]) -> ():\n    assert_within(x, 0, 9)", R"({"inputs": {"x": 1.5}})"),
             says("inputs.x holds integers; give whole numbers"));
}

TEST_CASE("a job that does not fit the declarations is refused by key") {
  for (const auto& [json, message] : Cases{
           {R"({"shape": {"row": 1}})", "shape.row: test has no such dimension; did you mean 'rows'?"},
           {R"({"shape": {"rows": 0}})", "shape.rows is 0; give a whole number from 1 to 2147483647"},
           {R"({"params": {"dtype": "i16"}})", "params.dtype is i16; choose from bf16, f32, int8"},
           {R"({"params": {"causal": 2}})", "params.causal is 2; give true or false"},
           {R"({"tiling": {"block": 8.5}})", "tiling.block is 8.5; give a whole number"},
           {R"({"inputs": {"scales": [1]}})", "inputs.scales: with these parameters test does not use it"},
       }) {
    CHECK_THAT(output_of(declaring, json), says(message));
  }
}

TEST_CASE("inputs are generated as declared, and tables are checked") {
  const std::string source = R"(
    kernel test(a: i32[2, 2], b: i32[50], c: i32[50], d: i32[2]) -> ():
        input a = [3, 4], b = shuffled(50), c = rising(0, 9), d = 7
        assert_within(d, 0, 7)
        print(values(a), values(d), [i for i in range(50) if i not in values(b)])
        print([i for i in range(49) if values(c)[i] > values(c)[i + 1]], min(values(c)) < max(values(c)) <= 9))";
  CHECK(output_of(source) == "(3, 3, 4, 4) (7, 7) () | () True");
  CHECK_THAT(output_of(source, R"({"inputs": {"d": [0, 8]}})"), says("d[1] is 8, but must be from 0 to 7"));
}

TEST_CASE("imports come from beside the file, then from the library") {
  const ScratchFolder folder;
  const std::string kernel = folder.write("k.tile",
                                          "import mine.near\nimport parts.tiling\n"
                                          "kernel k() -> ():\n  print(twice(four), fitted_block is None)");
  folder.write("mine/near.tile", "four = 4\ndef twice(x):\n  return 2 * x");
  CHECK(outcome_of(driver::load_job(kernel)).output == "8 False");
  folder.write("mine/near.tile", "import k");
  CHECK_THAT(outcome_of(driver::load_job(kernel)).error, says("k.tile imports itself"));
}

void check_refusals(const Cases& cases) {
  for (const auto& [body, message] : cases) {
    INFO(body.substr(0, 200));
    const std::string heading = "kernel test(x: f32[16, 256], n: i32[4]) -> (y: f32[16, 256]):";
    const Outcome outcome = outcome_of(kernel_job(with_body(heading, body)));
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.error, says(message));
  }
}

TEST_CASE("an error quotes its line, and the calls that led there") {
  CHECK(output_of("def half(n):\n  return n // 0\nkernel test() -> ():\n  half(1)") ==
        "test.tile:2:12: this divides by zero\n    return n // 0\n             ^\n  called from test.tile:4:3");
  CHECK_THAT(output_of("kernel test() -> ():\n  print(z)  #@ model.py:12"), says("for model.py:12"));
  CHECK_THAT(output_of("format 2\n"), says("test.tile:1:8: this file is in format 2 of the language"));
  CHECK_THAT(output_of("x = 1"), says("test.tile has no kernel"));
  CHECK_THAT(output_of("kernel k(x: f32[8]) -> (x: bf16[8]): pass"),
             says("test.tile:1:25: x is updated in place, so it stays f32[8]"));
}

TEST_CASE("faults of syntax") {
  check_refusals({
      {"a = (1 +\n2", "test.tile:2:9: this bracket is never closed"},
      {"a = 'text", "test.tile:2:9: this string never ends"},
      {"a = 1 $ 2", "test.tile:2:11: '$' has no meaning here"},
      {"a = “b”", "test.tile:2:9: the byte 0xE2 may stand only in a comment or a string"},
      {"if 1\n    pass", "test.tile:2:9: expected ':', but found the end of the line"},
      {"if 1:\n    pass\n  pass", "test.tile:4:7: this indentation matches no line above"},
      {"while 1:\n    break", "test.tile:3:9: the language has no such jump"},
      {"a = 99999999999999999999", "test.tile:2:9: this is not an integer of 64 bits"},
  });
}

TEST_CASE("faults of names, calls and control flow") {
  check_refusals({
      {"a = cdvi(1, 2)", "test.tile:2:9: 'cdvi' is not defined; did you mean 'cdiv'?"},
      {"a = softplus(1)", "'softplus' is not defined; docs/language.md lists the built-in functions"},
      {"a = cdiv(1)", "test.tile:2:9: this call of cdiv(a, b) lacks 'b'"},
      {"a = cdiv(1, a=2)", "test.tile:2:9: this call gives 'a' twice"},
      {"a, b = 1, 2, 3", "test.tile:2:5: 3 values do not fit 2 names"},
      {"a = 2 ** 64", "test.tile:2:11: this integer does not fit in 64 bits"},
      {"assert 1 > 2, f'{1} is too small'", "1 is too small (test.tile:2:5)"},
      {"param x = 1", "test.tile:2:11: 'x' is declared twice"},
      {"param a = b, b = a", "test needs 'a' to work out 'a' itself"},
      {"if 1:\n    param a = 1", "test.tile:3:15: a declaration must stand directly in the kernel's body"},
      {"if iota((8,), 0) > 1: pass", "test.tile:2:5: a condition cannot be a tile bool[8]"},
      {"grid i: 2\nif i:\n    a = 1\nprint(a)",
       "test.tile:5:11: 'a' has no value here: only one arm of the branch on line 3"},
      {"a = 0\nfor i in loop(2):\n    a = a + 0.5", "test.tile:3:5: 'a' must keep its type"},
      {"for i in loop(2):\n    return", "`return` cannot stand in a run-time branch or loop"},
      {"for i in loop(3000000000): pass", "a bound of a run-time loop is 3000000000, but may be at most 2147483647"},
  });
}

TEST_CASE("faults of tiles, memory and blocks") {
  const std::string scratch = "scratch a: f32[8, 128], done: semaphore[1]\n";
  check_refusals({
      {scratch + "b = a[...] + bf16(a[...])", "test.tile:3:16: one side is bf16[8, 128], where f32 is needed"},
      {scratch + "b = a[...] + a[0:4]", "test.tile:3:16: the shapes [8, 128] and [4, 128] do not broadcast"},
      {scratch + "b = a[...] @ a[...]", "test.tile:3:16: a product needs matrices [m, k] and [k, n]"},
      {scratch + "b = a + 1",
       "test.tile:3:11: '+' does not apply to a reference to f32[8, 128] in VMEM (x[...] loads it)"},
      {scratch + "b = i8(a[...]) < 300", "test.tile:3:20: one side is 300, which does not fit in i8"},
      {scratch + "b = i8(a[...]) + 300", "test.tile:3:20: one side is 300, which does not fit in i8"},
      {scratch + "b = i8(a[...]) < 200", "test.tile:3:20: 200 is past 127, the largest i8; convert the tile"},
      {scratch + "b = i32(a[...]) / 2", "'/' needs floats, but has a tile i32[8, 128]; convert it with f32(...)"},
      {scratch + "b = sum(a[...])", "for a tile, use reduce_sum(x, axis)"},
      {scratch + "b = a[...].astype(bf16)", "there is no 'astype'; call the type"},
      {scratch + "b = a[8]", "test.tile:3:9: the index is 8, but must be from 0 to 7"},
      {scratch + "b = a[ds(4, 8)]", "test.tile:3:9: this slice takes 8 elements from 4 on, but the axis has 8"},
      {scratch + "b = a.at[:, 0:64].reshape(512)", "this view is not one aligned, contiguous piece"},
      {scratch + "start_copy(x, a, done)", "test.tile:3:5: a DMA cannot copy f32[16, 256] to f32[8, 128]"},
      {scratch + "start_copy(a, x.at[0:8, 0:128], done)", "test.tile:3:5: x is an input"},
      {"y[...] = 0", "test.tile:2:5: this is in HBM, which only DMAs reach"},
      {"block x[8, 128] at (0, 0)", "test.tile:2:11: `block` must come after `grid`"},
      {"grid i: 2\nblock x[8, 100] at (i, 0)", "its last dimension must be a multiple of 128, such as 128"},
      {"grid i: 2\nblock x[8, 128] at (i, 2)", "test.tile:3:11: index 2 is outside the 2 blocks that axis 1 of x has"},
      {"grid i: 2\nif i:\n    block x[8, 128] at (i, 0)", "`block` cannot stand in a run-time branch or loop"},
      {"grid i: 2\nblock n[1] at (i,) in smem\nblock x[8, 128] at (n[0], 0)",
       "test.tile:4: a block's index cannot depend on another block; `prefetch n`"},
  });
}

TEST_CASE("past a limit comes a refusal") {
  check_refusals({
      {"a = " + std::string(300, '(') + "1" + std::string(300, ')'), "this nests more than 200 deep"},
      {"def f(n):\n    return f(n + 1)\nf(0)", "calls and expressions nest more than 600 deep"},
      {"a = [0] * 2000000", "a list or string may have 1048576 elements"},
      {"a = 'ab'\nfor i in range(30):\n    a += a", "a list or string may have 1048576 elements"},
      {"a = [[0] * 1000 for i in range(100000)]", "a list or string may have 1048576 elements"},
      {"a = []\nfor i in range(40):\n    a = [a]", "lists may nest 32 deep"},
      {"a = [0] * 100000\nfor i in unrolled(100000):\n    a += [i]", "compiling takes more than 20000000 steps"},
      {"for i in unrolled(600000):\n    print(i)", "the stage unrolls into more than 500000 instructions"},
      {"for i in unrolled(2000):\n    tensor t: f32[1]", "there may be at most 1024 tensors"},
      {"scratch a: f32[65536, 65536, 65536]", "has more than 2^44 elements"},
  });
}

}  // namespace
}  // namespace tpusim::testing
