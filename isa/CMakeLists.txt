tpusim_component(isa USES support PRIVATE Eigen3::Eigen)
tpusim_vectorise(isa)
# Generated inputs are the same on every host only if none fuses a multiply with an add.
set_source_files_properties(values/fill.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(evaluate/reduce.cpp PROPERTIES COMPILE_OPTIONS "-fassociative-math;-fno-signed-zeros")
# GCC 12 raises this falsely, inside its own AVX-512 header.
set_source_files_properties(evaluate/vector_math.cpp PROPERTIES COMPILE_OPTIONS -Wno-uninitialized)
