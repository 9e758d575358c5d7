tpusim_component(studies USES driver PRIVATE Eigen3::Eigen)
tpusim_optimise_lightly(studies)
