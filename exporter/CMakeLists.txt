tpusim_component(exporter USES driver)
tpusim_optimise_lightly(exporter)
