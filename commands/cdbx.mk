# A program's fragment reads:
#   bin_PROGRAMS += NAME
#   NAME_SOURCES = commands/NAME.c $(shell_sources) $(print_sources) $(collector_layers)
#   nodist_NAME_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
