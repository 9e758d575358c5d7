tpusim_component(traces USES isa sim)
