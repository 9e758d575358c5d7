tpusim_component(assembler USES isa)
