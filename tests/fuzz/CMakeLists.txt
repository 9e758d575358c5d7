# libFuzzer targets, for the `fuzz` preset. tests/fuzz/run runs them.

# An exception on SystemC's own stacks leaves AddressSanitizer's marks behind, and it then reports errors that are none.
target_compile_options(sim PRIVATE "SHELL:-mllvm -asan-stack=0")

add_library(exercise STATIC exercise.cpp)
target_compile_options(exercise PRIVATE "SHELL:-mllvm -asan-stack=0")
target_link_libraries(exercise PUBLIC assembler sim)

# Just the part of the driver that reads tensors, as the whole takes minutes to build.
file(GLOB readers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/driver/tensors/formats/*.cpp)
add_library(tensor_readers STATIC ${readers} ${PROJECT_SOURCE_DIR}/driver/tensors/tensor_file.cpp)
tpusim_unity(tensor_readers)
target_include_directories(tensor_readers PUBLIC ${PROJECT_BINARY_DIR}/include/driver)
target_link_libraries(tensor_readers PUBLIC isa PRIVATE Eigen3::Eigen PkgConfig::LIBZIP)

add_custom_target(fuzzers)
function(tpusim_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_compile_definitions(${name}_fuzzer PRIVATE TPUSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

tpusim_fuzzer(kernel exercise compiler)
tpusim_fuzzer(assembly exercise)
tpusim_fuzzer(binary exercise ZLIB::ZLIB)
tpusim_fuzzer(tensor tensor_readers)
