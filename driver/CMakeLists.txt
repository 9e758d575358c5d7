tpusim_component(driver USES isa assembler compiler sim traces kernels nlohmann_json::nlohmann_json)
