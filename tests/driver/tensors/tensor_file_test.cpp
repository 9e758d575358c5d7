#include "driver/tensors/tensor_file.hpp"

#include <cmath>
#include <random>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "isa/values/fill.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::driver {
namespace {

// samples/make_samples.py wrote these with NumPy.
const std::vector<float> sample_values{-1.5, -0.25, 0, 0.5, 1, 2, 3, 4, 6, 8, 12, 16};
const std::vector<int32_t> table{0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110};
const Shape sample_shape{2, 3, 2};
const std::vector<std::string> archives{"stored.npz", "deflated.npz", "zip64.npz", "arrays.safetensors"};

TensorPath sample(const std::string& file, const std::string& array = "") {
  return {TPUSIM_SOURCE_DIR "/tests/driver/tensors/samples/" + file, array};
}

TEST_CASE("floats read the same from every form that NumPy saves") {
  const std::map<std::string, DType> forms{
      {"float16.npy", DType::f32},   {"float32.npy", DType::f32},          {"float64.npy", DType::f32},
      {"bfloat16.npy", DType::bf16}, {"float8_e5m2.npy", DType::fp8_e5m2}, {"float8_e4m3fn.npy", DType::fp8_e4m3},
      {"version_2.npy", DType::f32}, {"version_3.npy", DType::f32},        {"fortran_big_endian.npy", DType::f32}};
  for (const auto& [file, stored] : forms) {
    INFO(file);
    CHECK(read_tensor_type(sample(file), "x") == Type{stored, sample_shape});
    for (const DType dtype : {DType::f32, DType::bf16})
      CHECK(read_tensor(sample(file), "x", dtype).floats() == sample_values);
  }
  const std::vector<float> extremes = read_tensor(sample("half_extremes.npy"), "x", DType::f32).floats();
  CHECK(std::vector(extremes.begin(), extremes.end() - 1) == std::vector<float>{0x1p-24, 65504, -INFINITY});
  CHECK(std::isnan(extremes.back()));
}

TEST_CASE("tables read from any integer type that holds them") {
  for (const char* file : {"int8.npy", "uint8.npy", "int64.npy"}) {
    for (const DType dtype : {DType::i32, DType::i8}) CHECK(read_tensor(sample(file), "x", dtype).integers() == table);
  }
  CHECK_THROWS_WITH(read_tensor(sample("too_large.npy"), "x", DType::i32), says("element [1, 0] is 2147483648"));
  CHECK_THROWS_WITH(read_tensor(sample("float32.npy"), "x", DType::i32), says("element [0, 0, 0] is -1.5"));
}

TEST_CASE("raw bytes are of the kernel's type, and unsigned words keep their bits") {
  const std::vector<int32_t> nibbles{-6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5};
  CHECK(read_tensor(sample("int4.npy"), "x", DType::i4).integers() == nibbles);
  CHECK(read_tensor(sample("int4.npy"), "x", DType::i32, DType::i4).integers() == nibbles);
  CHECK(read_tensor(sample("float4_e2m1fn.npy"), "x", DType::fp4_e2m1).floats() == std::vector<float>{-6, 0.5, 3});
  CHECK_THROWS_WITH(read_tensor(sample("float8_e4m3fn.npy"), "x", DType::fp4_e2m1),
                    says("not of the kernel's type fp4_e2m1"));
  CHECK_THROWS_WITH(read_tensor(sample("int8.npy"), "x", DType::i4), says("element [0, 0, 1] is 10"));
  CHECK(read_tensor(sample("uint32.npy"), "x", DType::u32).integers() == std::vector{1, -1});
}

TEST_CASE("safetensors holds two fp4 in a byte") {
  const testing::ScratchFolder folder;
  const std::string header = R"({"x": {"dtype": "F4", "shape": [4], "data_offsets": [0, 2]}})";
  const std::string size = static_cast<char>(header.size()) + std::string(7, '\0');
  const std::string file = folder.write("x.safetensors", size + header + "\x1F\x25");
  CHECK(read_tensor({file}, "x", DType::f32).floats() == std::vector<float>{-6, 0.5, 3, 1});
}

TEST_CASE("a tensor of any type reads back as it was written") {
  const testing::ScratchFolder folder;
  for (const DTypeInfo& row : dtype_table) {
    INFO(name(row.dtype));
    const Tensor tensor = generate(default_fill(row.dtype), {row.dtype, {3, 5}}, 1, "x");
    write_npy(folder / "x.npy", tensor);
    CHECK(read_tensor({folder / "x.npy"}, "x", row.dtype).bytes == tensor.bytes);
  }
}

TEST_CASE("an archive gives the array that is named, else the tensor's namesake") {
  for (const std::string& file : archives) {
    INFO(file);
    CHECK(read_tensor(sample(file), "x", DType::f32).floats() == sample_values);
    CHECK(read_tensor(sample(file, "table"), "x", DType::i32).integers() == table);
    CHECK_THROWS_WITH(read_tensor_type(sample(file), "tabel"), says("no array 'tabel'; did you mean 'table'?"));
  }
}

TEST_CASE("files that hold no plain numbers are refused by name") {
  const auto open = [](const std::string& file) { return read_tensor_type(sample(file), "x"); };
  CHECK_THROWS_WITH(open("objects.npy"), says("objects.npy: it holds pickled Python objects"));
  CHECK_THROWS_WITH(open("pickled.npy"), says("pickled.npy: it is a Python pickle"));
  CHECK_THROWS_WITH(open("complex.npy"), says("'<c8' is not supported"));
  CHECK_THROWS_WITH(open("records.npy"), says("it holds records"));
  CHECK_THROWS_WITH(open("make_samples.py"), says("not a .npy, .npz or .safetensors file"));
  CHECK_THROWS_WITH(open("absent.npy"), says("absent.npy: cannot read it: No such file"));
}

TEST_CASE("a file cut anywhere is refused") {
  const testing::ScratchFolder folder;
  for (const char* file : {"float32.npy", "deflated.npz", "arrays.safetensors"}) {
    const std::string bytes = read_file(sample(file).file);
    for (size_t size = 0; size < bytes.size(); ++size) {
      const TensorPath cut{folder.write("cut", bytes.substr(0, size))};
      CHECK_THROWS_WITH(read_tensor(cut, "x", DType::f32), says("cut: "));
    }
  }
}

TEST_CASE("a damaged file is refused or read, and an archive's checksum shows the damage") {
  const testing::ScratchFolder folder;
  std::mt19937 random(1);
  for (const std::string file : {"float32.npy", "stored.npz", "deflated.npz", "zip64.npz", "arrays.safetensors"}) {
    int refused = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = read_file(sample(file).file);
      const size_t position = random() % bytes.size();
      bytes[position] = static_cast<char>(random());
      try {
        const Tensor tensor = read_tensor({folder.write("damaged", bytes)}, "x", DType::f32);
        if (file.ends_with(".npz")) CHECK(tensor.floats() == sample_values);
      } catch (const Error&) {
        ++refused;
      }
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("a saved tensor is the file that NumPy would write") {
  const testing::ScratchFolder folder;
  save_tensors(folder / "new/deep", {{"x", Tensor::from_floats({DType::bf16, sample_shape}, sample_values)},
                                     {"table", Tensor::from_integers({DType::i8, sample_shape}, table)}});
  CHECK(read_file(folder / "new/deep/x.npy") == read_file(sample("float32.npy").file));
  CHECK(read_file(folder / "new/deep/table.npy") == read_file(sample("int8.npy").file));
}

}  // namespace
}  // namespace tpusim::driver
