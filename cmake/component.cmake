# Compiles a target's sources as one unit, so that the headers which they share are parsed, and their templates
# instantiated, once. The private names of its files must therefore differ. A source with compile options of its own
# stays apart.
function(tpusim_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TPUSIM_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Makes the current folder a library. Its headers are visible only to the targets that link it, so a dependency
# that runs the wrong way fails to build.
#
#   tpusim_component(NAME [USES public libraries...] [PRIVATE libraries...])
function(tpusim_component name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/${name}/main/[^/]*$")
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_include_directories(${name} INTERFACE ${headers})
    return()
  endif()

  add_library(${name} STATIC ${sources})
  tpusim_unity(${name})
  target_include_directories(${name} PUBLIC ${headers})
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()
