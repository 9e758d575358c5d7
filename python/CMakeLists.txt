# What a wheel holds beside the Python sources: the executable, and the processor features that it needs.
install(TARGETS tpusim RUNTIME DESTINATION tpusim/bin COMPONENT wheel)
