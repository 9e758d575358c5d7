tpusim_component(isa USES fmt::fmt PRIVATE Eigen3::Eigen)
tpusim_vectorise(isa)
