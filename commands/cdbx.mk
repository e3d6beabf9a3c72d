noinst_PROGRAMS += cdbx
cdbx_SOURCES = commands/cdbx.c $(dap_sources) $(dbx_sources) $(shell_sources) $(print_sources) \
	$(engine_layers)
nodist_cdbx_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
