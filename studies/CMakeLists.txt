tpusim_component(studies USES driver PRIVATE Eigen3::Eigen)
