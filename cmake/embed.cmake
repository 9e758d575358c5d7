# Compiles files into a target, as the table behind support/embedded.hpp. Each is named by its path from the project's
# root, or from the build folder if it is generated.
#
#   tpusim_embed(TARGET files...)
function(tpusim_embed target)
  set(entries "")
  foreach(path IN LISTS ARGN)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${path}" is_generated)
    if(is_generated)
      file(RELATIVE_PATH name "${PROJECT_BINARY_DIR}" "${path}")
    else()
      file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${path}")
    endif()
    string(APPEND entries "embed([[${name}]] [[${path}]])\n")
  endforeach()

  set(list_file "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cmake")
  set(table "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_embedded.cmake")
  file(GENERATE OUTPUT "${list_file}" CONTENT "${entries}")
  add_custom_command(
    OUTPUT "${table}"
    COMMAND "${CMAKE_COMMAND}" "-DLIST_FILE=${list_file}" "-DOUTPUT=${table}" -P "${script}"
    DEPENDS "${script}" "${list_file}" ${ARGN}
    COMMENT "Embedding files"
    VERBATIM)
  target_sources(${target} PRIVATE "${table}")
endfunction()
