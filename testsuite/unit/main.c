/* usage: unit-tests [--list]. CK_RUN_SUITE in the environment selects one suite. */
#include "common/file.h"
#include "testsuite/unit/unit.h"

#include <unistd.h>

static void enter_scratch_folder(void)
{
    char name[] = "test-XXXXXX";
    ck_assert(mkdtemp(name) && chdir(name) == 0);
}

static int run_suites(void)
{
    SRunner *runner = srunner_create(NULL);
    REGISTRY_FOREACH(entry, unit_suites) {
        Suite *suite = suite_create((*entry)->name);
        TCase *tests = tcase_create((*entry)->name);
        tcase_set_timeout(tests, 120);
        tcase_add_checked_fixture(tests, enter_scratch_folder, NULL);
        (*entry)->add_tests(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_NORMAL);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        REGISTRY_FOREACH(entry, unit_suites)
            puts((*entry)->name);
        return EXIT_SUCCESS;
    }
    char scratch[] = "/tmp/cdbx-unit-XXXXXX";
    if (!mkdtemp(scratch) || chdir(scratch) != 0) {
        perror(scratch);
        return EXIT_FAILURE;
    }
    int status = run_suites();
    error_destroy(folder_remove(scratch));
    return status;
}
