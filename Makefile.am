ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) $(PROGRAM_CPPFLAGS) \
	-DCDBX_BINDIR='"$(bindir)"' -DCDBX_PKGLIBDIR='"$(pkglibdir)"'
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed $(SANITIZER_FLAGS)
LDADD = $(PROGRAM_LIBS)

# Libraries that are loaded into a target set these as their own flags.
target_cflags = -std=gnu11 $(WARNING_CFLAGS) -fvisibility=hidden
# Libtool makes a shared library only if given some -rpath, which it does not put in the file.
target_ldflags = -rpath /unused -Wl,-z,now -Wl,-z,defs
# Their wrappers end in tail calls, which keep them out of the target's stacks, so they are optimised
# whatever CFLAGS says.
%.lo: override CFLAGS += -O2 -foptimize-sibling-calls

# install.mk installs these two.
noinst_PROGRAMS =
noinst_LTLIBRARIES =
include_HEADERS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md quickstart docs build-aux/lint build-aux/embed testsuite/systems \
	testsuite/conda-tools

include sources.mk

dist_man_MANS = $(manual_pages)

# Programs list their layers' sources, not archives: a linker drops the members of an archive that
# only a registry (common/registry.h) refers to. Each file is still compiled once.
analyzer_built_sources =
collector_built_sources =
analyzer_layers = $(common_sources) $(analyzer_sources)
collector_layers = $(analyzer_layers) $(debugger_sources) $(collector_sources)
engine_layers = $(collector_layers) $(engine_sources)
BUILT_SOURCES += $(analyzer_built_sources) $(collector_built_sources)
CLEANFILES += $(analyzer_built_sources) $(collector_built_sources)

# Turns any file into a C array: `build-aux/embed NAME FILE... > NAME.c`.
EMBED = $(SHELL) $(srcdir)/build-aux/embed

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) -I$(srcdir) --c_out=. $(srcdir)/$*.proto

include libcollector/local.mk
include libcollector/mpi/local.mk
include debugger/local.mk
include analyzer/export/local.mk
include analyzer/page/local.mk
include commands/cdbx.mk
include commands/cdbx_collect.mk
include commands/cdbx_print.mk
include commands/cdbx_trace.mk
include editors/vscode/local.mk
include testsuite/local.mk
include install.mk
