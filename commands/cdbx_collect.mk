noinst_PROGRAMS += cdbx-collect
cdbx_collect_SOURCES = commands/cdbx_collect.c $(shell_sources) $(print_sources) $(collector_layers)
nodist_cdbx_collect_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
