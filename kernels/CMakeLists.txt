tpusim_component(kernels USES isa PRIVATE Eigen3::Eigen)
tpusim_vectorise(kernels)
