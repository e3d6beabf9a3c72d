if HAVE_CHECK
check_PROGRAMS = testsuite/unit-tests
testsuite_unit_tests_SOURCES = $(unit_sources) $(shell_sources) $(print_sources) $(collector_layers)
nodist_testsuite_unit_tests_SOURCES = $(analyzer_built_sources) $(collector_built_sources)
testsuite_unit_tests_LDADD = $(CHECK_LIBS) $(LDADD)
endif

EXTRA_DIST += pytest.ini testsuite/conftest.py testsuite/unit/test_units.py testsuite/scenarios \
	testsuite/targets testsuite/bench

PYTEST_FLAGS = -q -n auto
TEST_INTERPRETER = CDBX_BUILD=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 $(PYTHON)

check-local: all $(check_PROGRAMS)
	@cd $(srcdir) && $(TEST_INTERPRETER) -m pytest $(PYTEST_FLAGS)

# BENCH names the benchmarks to run; the default is all of them.
bench: all
	@$(TEST_INTERPRETER) $(srcdir)/testsuite/bench/run.py $(BENCH)

.PHONY: bench
