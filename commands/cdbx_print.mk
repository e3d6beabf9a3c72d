noinst_PROGRAMS += cdbx-print
cdbx_print_SOURCES = commands/cdbx_print.c $(shell_sources) $(print_sources) $(analyzer_layers)
nodist_cdbx_print_SOURCES = $(analyzer_built_sources)
