if HAVE_CHECK
check_PROGRAMS = testsuite/unit-tests
testsuite_unit_tests_SOURCES = $(unit_sources) $(shell_sources) $(print_sources) $(engine_layers)
nodist_testsuite_unit_tests_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
testsuite_unit_tests_LDADD = $(CHECK_LIBS) $(LDADD)
endif

# Built on request only, by testsuite/fuzz/run.
EXTRA_PROGRAMS = testsuite/fuzzer
testsuite_fuzzer_SOURCES = testsuite/fuzz/commands.c testsuite/fuzz/configuration.c \
	testsuite/fuzz/confinement.c testsuite/fuzz/experiment.c testsuite/fuzz/expression.c \
	testsuite/fuzz/fuzz.h testsuite/fuzz/main.c testsuite/fuzz/reports.c testsuite/fuzz/unwind.c \
	testsuite/fuzz/damaged_views.c testsuite/fuzz/natvis_files.c testsuite/fuzz/stopped_target.c \
	testsuite/fuzz/dap_bytes.c testsuite/fuzz/dap_requests.c \
	$(dap_sources) $(dbx_sources) $(shell_sources) $(print_sources) $(engine_layers)
nodist_testsuite_fuzzer_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
testsuite_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer \
	-Wl,--wrap=fork,--wrap=posix_spawn,--wrap=ptrace,--wrap=ZSTD_compress2 \
	-Wl,--wrap=thread_call,--wrap=process_write

fuzzer: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory testsuite/fuzzer

EXTRA_DIST += testsuite/fuzz/run testsuite/fuzz/seeds testsuite/readers/package.json \
	testsuite/readers/package-lock.json testsuite/readers/speedscope.cjs
EXTRA_DIST += pytest.ini testsuite/conftest.py testsuite/unit/test_units.py testsuite/scenarios \
	testsuite/dap testsuite/targets testsuite/bench testsuite/real testsuite/experiments

PYTEST_FLAGS = -q -n auto
TEST_INTERPRETER = CDBX_BUILD="$(abs_builddir)" PYTHONDONTWRITEBYTECODE=1 $(PYTHON)

check-local: all $(check_PROGRAMS)
	@cd $(srcdir) && $(TEST_INTERPRETER) -m pytest $(PYTEST_FLAGS)

# BENCH names the benchmarks to run; the default is all of them.
bench: all
	@$(TEST_INTERPRETER) $(srcdir)/testsuite/bench/run.py $(BENCH)

# REAL names the programs to run; the default is all of them.
check-real: all
	@$(TEST_INTERPRETER) $(srcdir)/testsuite/real/run.py $(REAL)

.PHONY: bench check-real fuzzer
