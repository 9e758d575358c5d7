set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Only the folders on a simulation's hot path ask for more; the rest would just build slower.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises both falsely, inside its own AVX-512 and string headers.
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict)
endif()

if(TPUSIM_FUZZ)
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -gline-tables-only)
  add_compile_definitions(_GLIBCXX_ASSERTIONS FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  add_link_options(${sanitizers})
endif()

if(SKBUILD AND CMAKE_SYSTEM MATCHES "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  option(TPUSIM_AVX2 "Use AVX2 and no later extension, as a wheel runs on other hosts too" ON)
endif()

# For a target whose own code takes little of a run. It then builds a third sooner.
function(tpusim_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endfunction()

# Optimises a target's arithmetic for the SIMD of the host.
function(tpusim_vectorise target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)
  if(TPUSIM_NATIVE)
    target_compile_options(${target} PRIVATE -march=native)
  elseif(TPUSIM_AVX2)
    target_compile_options(${target} PRIVATE -mavx2 -mfma)
  endif()
endfunction()
