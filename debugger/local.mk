collector_built_sources += debugger/process/syscall_names.h

# The names of system calls, as array initializers, from the kernel's own header.
debugger/process/syscall_names.h:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) -E -dM - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' > $@.new && mv $@.new $@
