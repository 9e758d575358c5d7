// The rules that a program keeps. The simulator trusts a valid program in all but its run-time indices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/program.hpp"

namespace tpusim {

// Each lies far above any real kernel. All but the first four count within one stage.
namespace limits {
constexpr int64_t stages = 256;
constexpr int64_t tensors = 1024;
constexpr int64_t files = 4096;
constexpr int64_t tile_elements = int64_t{1} << 28;
constexpr int64_t cores = 64;
constexpr int64_t grid_axes = 32;
constexpr int64_t buffers = 4096;
constexpr int64_t semaphores = 1 << 16;  // in one buffer
constexpr int64_t registers = 1 << 21;   // of each kind
constexpr int64_t labels = 1 << 20;
constexpr int64_t instructions = 1 << 21;
}  // namespace limits

// Refuses a program that breaks a rule, naming the instruction and its source line.
// A tile past the limit is an ErrorKind::does_not_fit.
void validate(const Program& program);

// The parts of `validate`, for a parser that reports each fault where it was written. Their messages name no place.

void check_limit(size_t count, int64_t limit, std::string_view things);
void check_mesh(const Mesh& mesh);
void check_tensor(const HbmTensor& tensor);
void check_splits(const Mesh& mesh, const HbmTensor& tensor);
void check_buffer(const Buffer& buffer);
void check_tile_type(const Type& type);
void check_instruction(const Program& program, const Stage& stage, const Instruction& instruction);

// The type of tile that an instruction makes. Its result operand is not looked at.
// Refuses one that needs the type stated, such as `reshape`.
Type infer_result_type(const Program& program, const Stage& stage, const Instruction& instruction);

struct UnsetRead {
  int position = 0;  // in the stage's code
  TileRegister tile;
};
// A read of a tile register that some path reaches without setting it.
std::optional<UnsetRead> find_unset_read(const Stage& stage);

}  // namespace tpusim
