tpusim_component(traces USES isa sim PRIVATE ZLIB::ZLIB)
