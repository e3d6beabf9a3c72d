# Libtool builds the programs and libraries, but does not install them: it splits paths at blanks,
# and refuses a prefix that has changed since it linked.

preloaded_libraries = $(patsubst %.la,%.so, \
	$(filter-out libcollectorAPI.la libcollector_hooks.la,$(noinst_LTLIBRARIES)))
api_file = libcollectorAPI.so.0.0.0
api_links = libcollectorAPI.so.0 libcollectorAPI.so
api_functions = $(shell sed -n 's/^\.Nm \(collector_[a-z_]*\).*/\1/p' $(srcdir)/man/collectorAPI.3)
bashcompletiondir = $(datadir)/bash-completion/completions

# It holds the way from bindir to pkglibdir.
collector/library.$(OBJEXT): config.status

install-exec-local: $(noinst_PROGRAMS) $(noinst_LTLIBRARIES)
	$(MKDIR_P) "$(DESTDIR)$(bindir)" "$(DESTDIR)$(pkglibdir)"
	$(INSTALL_PROGRAM) $(noinst_PROGRAMS) "$(DESTDIR)$(bindir)"
	$(INSTALL_PROGRAM) $(preloaded_libraries:%=.libs/%) "$(DESTDIR)$(pkglibdir)"
	$(INSTALL_PROGRAM) .libs/$(api_file) "$(DESTDIR)$(libdir)"
	for name in $(api_links); do ln -sf $(api_file) "$(DESTDIR)$(libdir)/$$name" || exit; done

# bash and man look for a file named after the command or function, so the other names get links.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(bashcompletiondir)"
	$(INSTALL_DATA) $(srcdir)/completion/cdbx.bash "$(DESTDIR)$(bashcompletiondir)/cdbx"
	for name in $(filter-out cdbx,$(noinst_PROGRAMS)); do \
		ln -sf cdbx "$(DESTDIR)$(bashcompletiondir)/$$name" || exit; done
	$(MKDIR_P) "$(DESTDIR)$(man3dir)"
	for name in $(api_functions); do \
		ln -sf collectorAPI.3 "$(DESTDIR)$(man3dir)/$$name.3" || exit; done

uninstall-local:
	rm -f $(noinst_PROGRAMS:%="$(DESTDIR)$(bindir)/%") \
		$(noinst_PROGRAMS:%="$(DESTDIR)$(bashcompletiondir)/%") \
		$(preloaded_libraries:%="$(DESTDIR)$(pkglibdir)/%") \
		$(api_functions:%="$(DESTDIR)$(man3dir)/%.3") \
		"$(DESTDIR)$(libdir)/$(api_file)" $(api_links:%="$(DESTDIR)$(libdir)/%")
	test ! -d "$(DESTDIR)$(pkglibdir)" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(pkglibdir)"

# Outside the loader's own folders, a program that links to the API needs a run path.
pkgconfig_DATA = collectorAPI.pc
collectorAPI.pc: libcollector/api/collectorAPI.pc.in config.status
	$(AM_V_GEN)case "$(libdir)" in /lib* | /usr/lib*) rpath= ;; *) rpath='-Wl,-rpath,$${libdir} ' ;; esac; \
	sed -e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' -e '/dir=/s/ /\\ /g' \
		-e "s|@rpath[@] |$$rpath|" -e 's|@VERSION[@]|$(VERSION)|' \
		$(srcdir)/libcollector/api/collectorAPI.pc.in > $@

CLEANFILES += collectorAPI.pc
EXTRA_DIST += completion/cdbx.bash libcollector/api/collectorAPI.pc.in
