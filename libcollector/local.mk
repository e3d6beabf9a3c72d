# libcollector.so: $(target_sources), $(unwind_sources) and the writer of common/format.
