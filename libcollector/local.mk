noinst_LTLIBRARIES += libcollector.la
libcollector_la_SOURCES = $(target_sources) $(unwind_sources) common/format/events.c \
	common/format/records.c common/format/stack_table.c common/format/stream.c \
	common/python/python_code.c common/python/python_frames.c common/python/python_runtime.c
# Vector loads of fields that were just stored one by one stall the hot paths.
libcollector_la_CFLAGS = $(target_cflags) -fno-plt -fno-tree-slp-vectorize -U_FORTIFY_SOURCE
# initfirst: the constructors of the target's libraries are recorded too.
# nodelete: timers and rebound calls lead into the library for the rest of the process's life.
libcollector_la_LDFLAGS = -module -avoid-version -shared $(target_ldflags) -Wl,-z,initfirst \
	-Wl,-z,nodelete -Wl,--version-script=$(srcdir)/libcollector/versions.map
libcollector_la_LIBADD = libcollector_hooks.la

# What probes call must leave the vector registers alone: see probes/probe_entry.h.
noinst_LTLIBRARIES += libcollector_hooks.la
libcollector_hooks_la_SOURCES = libcollector/calls/count_probe.c libcollector/probes/probe_clock.c \
	libcollector/calls/span_label.c libcollector/calls/span_probes.c \
	libcollector/calls/label_pages.c libcollector/io/io_probes.c libcollector/probes/probe_entry.c \
	libcollector/core/own_stack.c libcollector/core/sandbox.c libcollector/stacks/stack_bounds.c \
	common/format/system_calls.c
libcollector_hooks_la_CFLAGS = $(libcollector_la_CFLAGS) -mgeneral-regs-only -fno-stack-protector

noinst_LTLIBRARIES += libcollectorAPI.la
include_HEADERS += libcollector/api/collectorAPI.h
libcollectorAPI_la_SOURCES = libcollector/api/collectorAPI.c libcollector/api/request.h
libcollectorAPI_la_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)
libcollectorAPI_la_LDFLAGS = -version-info 0:0:0 $(target_ldflags)

EXTRA_DIST += libcollector/versions.map
