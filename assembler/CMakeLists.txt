tpusim_component(assembler USES isa PRIVATE ZLIB::ZLIB)
