tpusim_component(kernels USES isa Boost::headers PRIVATE Eigen3::Eigen)
tpusim_vectorise(kernels)
