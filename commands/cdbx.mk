bin_PROGRAMS += cdbx
cdbx_SOURCES = commands/cdbx.c $(dbx_sources) $(shell_sources) $(print_sources) $(collector_layers)
nodist_cdbx_SOURCES = $(analyzer_built_sources) $(collector_built_sources)

# bash loads a completion by the name of the command, so the other programs get links.
bashcompletiondir = $(datadir)/bash-completion/completions
completed_programs = cdbx-collect cdbx-print cdbx-trace
EXTRA_DIST += completion/cdbx.bash

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(bashcompletiondir)"
	$(INSTALL_DATA) $(srcdir)/completion/cdbx.bash "$(DESTDIR)$(bashcompletiondir)/cdbx"
	for name in $(completed_programs); do \
		ln -sf cdbx "$(DESTDIR)$(bashcompletiondir)/$$name"; done

uninstall-local:
	for name in cdbx $(completed_programs); do \
		rm -f "$(DESTDIR)$(bashcompletiondir)/$$name"; done
