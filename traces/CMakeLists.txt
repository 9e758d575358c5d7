tpusim_component(traces USES isa sim PRIVATE nlohmann_json::nlohmann_json)
