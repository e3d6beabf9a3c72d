#include "commands/shell/shell.h"
#include "commands/shell/syntax.h"
#include "commands/shell/words.h"
#include "common/memory.h"
#include "testsuite/unit/unit.h"

enum { ROUNDS = 3000, LONGEST = 24 };

static char *random_text(uint64_t *seed)
{
    static const char alphabet[] = "ab  ;#{}'\"\\\n$~*<>2&\t\xc2\xa0";
    size_t length = unit_random(seed) % LONGEST;
    char *text = memory_allocate(length + 1);

    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[unit_random(seed) % (sizeof alphabet - 1)];
    return text;
}

static unsigned flags_by_name(UNUSED void *context, struct slice name)
{
    return *name.start == 'a' ? COMMAND_RAW | COMMAND_BODY : 0;
}

static const struct syntax_rules rules = {flags_by_name, NULL};

START_TEST(any_text_is_cut_to_its_end_or_refused)
{
    uint64_t seed = 1;

    for (int round = 0; round < 10 * ROUNDS; round++) {
        AUTO_FREE char *text = random_text(&seed);

        for (const char *at = text; *at;) {
            struct statement statement;
            AUTO_ERROR struct error *error = syntax_scan(&rules, at, &statement);

            if (error)
                break;
            if (statement.next <= at || statement.next > strchr(text, '\0'))
                ck_abort_msg("no progress in: %s", text);
            at = statement.next;
        }
    }
}
END_TEST

START_TEST(quoted_words_come_back_unchanged)
{
    struct shell *shell = shell_create("test", 0, NULL);
    uint64_t seed = 2;

    shell_set_variable(shell, "a", "expanded");
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE char *first = random_text(&seed);
        AUTO_FREE char *second = random_text(&seed);
        AUTO_FREE char *line = words_quote(3, (char *[]){"run", first, second});
        AUTO_WORDS struct words words = {0};
        struct statement statement;

        ASSERT_OK(syntax_scan(&rules, line, &statement));
        ck_assert(!statement.unclosed && *statement.next == '\0');
        words_split(&words, shell, line, COMMAND_PROGRAM_WORDS);
        ck_assert_int_eq(words.count, 3);
        ck_assert_str_eq(words.items[1], first);
        ck_assert_str_eq(words.items[2], second);
    }
    shell_destroy(shell);
}
END_TEST

UNIT_SUITE(syntax, any_text_is_cut_to_its_end_or_refused, quoted_words_come_back_unchanged);
