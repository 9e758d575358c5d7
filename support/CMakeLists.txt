tpusim_component(support USES fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Iconv::Iconv libcsv ZLIB::ZLIB Threads::Threads)
target_compile_definitions(support PUBLIC TPUSIM_VERSION="${PROJECT_VERSION}")
