#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "driver/tensors/tensor_file.hpp"
#include "support/error.hpp"

namespace tpusim {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {  // NOLINT(*-identifier-naming)
  static const int file = memfd_create("tensor", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  const driver::TensorPath path{fmt::format("/proc/self/fd/{}", file)};
  try {
    const Type type = driver::read_tensor_type(path, "x");
    for (const DType dtype : {type.dtype, DType::bf16, DType::i8}) {
      if (driver::read_tensor(path, "x", dtype).type != Type{dtype, type.shape}) std::abort();
    }
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}

}  // namespace tpusim
