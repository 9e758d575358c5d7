tpusim_component(cli USES studies exporter PRIVATE Boost::program_options)

add_executable(tpusim main/main.cpp main/heap.cpp)
target_link_libraries(tpusim PRIVATE cli)
set_target_properties(tpusim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
