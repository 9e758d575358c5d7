tpusim_component(exporter USES driver)
