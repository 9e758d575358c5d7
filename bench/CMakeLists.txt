add_executable(eigen_attention peers/eigen_attention.cpp)
target_link_libraries(eigen_attention PRIVATE Eigen3::Eigen)
tpusim_vectorise(eigen_attention)
# GCC 12 raises this falsely, inside its own AVX-512 header.
target_compile_options(eigen_attention PRIVATE -Wno-uninitialized)
