cmake_minimum_required(VERSION 3.22)
project(tpusim VERSION 1.0.0 LANGUAGES CXX)

option(TPUSIM_NATIVE "Use every SIMD extension of the host that builds" ON)
option(TPUSIM_TESTS "Build the tests and benchmarks" OFF)
option(TPUSIM_UNITY "Compile the sources of each target together, which builds the whole far sooner" ON)
option(TPUSIM_FUZZ "Build with sanitizers, and build the fuzzers; needs clang" OFF)

include(cmake/compiler_options.cmake)
include(cmake/dependencies.cmake)
include(cmake/component.cmake)
include(cmake/embed.cmake)

foreach(folder support isa assembler compiler sim traces kernels viz driver studies exporter cli)
  add_subdirectory(${folder})
endforeach()

if(SKBUILD)
  add_subdirectory(python)
else()
  include(cmake/package.cmake)
endif()

if(TPUSIM_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(TPUSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
