# Bundles the viewer into viewer.js and viewer.css, which the driver embeds. The packages are installed in the build
# folder, so a build leaves the sources as they are.
find_program(NPM npm REQUIRED)

set(modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
set(manifests package.json package-lock.json)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --no-update-notifier --prefer-offline
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the viewer's packages with npm"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT viewer.js viewer.css
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${modules} ${modules}/.bin/esbuild
          viewer=${CMAKE_CURRENT_SOURCE_DIR}/src/main.ts viewer=${CMAKE_CURRENT_SOURCE_DIR}/src/styles/viewer.css
          --bundle --minify --target=es2022 --outdir=. --log-level=warning
  DEPENDS packages.stamp ${sources}
  COMMENT "Bundling the viewer"
  VERBATIM)
add_custom_target(viewer DEPENDS viewer.js viewer.css)
