# What a wheel holds beside the Python sources: the executable, and the processor features that it needs.
install(TARGETS tpusim RUNTIME DESTINATION tpusim/bin COMPONENT wheel)
if(TPUSIM_AVX2)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cpu_features.txt "avx2 fma\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cpu_features.txt DESTINATION tpusim/bin COMPONENT wheel)
endif()
