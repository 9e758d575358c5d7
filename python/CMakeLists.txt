# What a wheel holds beside the Python sources.
install(TARGETS tpusim RUNTIME DESTINATION tpusim/bin COMPONENT wheel)
