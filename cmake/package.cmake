# `cmake --install`, and a Debian package. The executable holds the kernels, the chips and the viewer.
include(GNUInstallDirs)

install(TARGETS tpusim)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY configs kernels DESTINATION ${CMAKE_INSTALL_DATADIR}/tpusim
  PATTERN reference EXCLUDE PATTERN CMakeLists.txt EXCLUDE)

# A package travels, so a build for this host's processor makes none.
if(TPUSIM_NATIVE)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tpusim project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Cycle-approximate TPU simulator and kernel toolkit")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Compiles a TPU kernel, simulates it, verifies its outputs and explains its time.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
