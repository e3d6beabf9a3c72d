EXTRA_DIST += collector/trace/config.proto
collector_built_sources += collector/trace/config.pb-c.c collector/trace/config.pb-c.h

noinst_PROGRAMS += cdbx-trace
cdbx_trace_SOURCES = commands/cdbx_trace.c $(trace_sources) $(shell_sources) $(collector_layers)
nodist_cdbx_trace_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
