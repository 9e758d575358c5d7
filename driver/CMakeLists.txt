tpusim_component(driver USES isa assembler compiler sim traces kernels PRIVATE PkgConfig::LIBZIP)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels/*.tile
  ${PROJECT_SOURCE_DIR}/exporter/runtime/*.py
  ${PROJECT_SOURCE_DIR}/configs/chips/*.json
  ${PROJECT_SOURCE_DIR}/configs/families.json
  ${PROJECT_SOURCE_DIR}/configs/measurements/*
  ${PROJECT_SOURCE_DIR}/configs/models/*.json)
set(viewer
  ${PROJECT_SOURCE_DIR}/viz/page.html ${PROJECT_SOURCE_DIR}/viz/src/data/outlines.json
  ${PROJECT_BINARY_DIR}/viz/viewer.js ${PROJECT_BINARY_DIR}/viz/viewer.css)
tpusim_embed(driver ${embedded} ${viewer})
add_dependencies(driver viewer)
