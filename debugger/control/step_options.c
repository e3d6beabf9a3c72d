#include "debugger/control/step_options.h"

#include "common/symbols/names.h"
#include "common/text.h"

#include <fnmatch.h>

static void rule_deinit(struct skip_rule *rule)
{
    if (rule->expression)
        regfree(rule->expression);
    free(rule->expression);
    free(rule->function);
    free(rule->file);
}

void step_options_deinit(struct step_options *options)
{
    ARRAY_FOREACH(rule, &options->skips)
        rule_deinit(rule);
    ARRAY_DEINIT(&options->skips);
}

struct error *step_options_add_skip(struct step_options *options, const char *function,
                                    bool is_regular_expression, const char *file)
{
    AUTO_FREE regex_t *expression =
        is_regular_expression ? memory_allocate(sizeof *expression) : NULL;
    int code = expression ? regcomp(expression, function, REG_EXTENDED | REG_NOSUB) : 0;
    if (code) {
        char reason[128];
        regerror(code, expression, reason, sizeof reason);
        return error_of_kind(ERROR_USAGE, "\"%s\" is not a regular expression: %s", function,
                             reason);
    }
    ARRAY_PUSH(&options->skips, (struct skip_rule){.id = ++options->last_skip_id,
                                                   .function = string_copy(function),
                                                   .expression = TAKE(expression),
                                                   .file = string_copy(file)});
    return NULL;
}

void step_options_delete_skip(struct step_options *options, int id)
{
    ARRAY_FOREACH(rule, &options->skips)
        if (rule->id == id)
            rule_deinit(rule);
    ARRAY_REMOVE_IF(rule, &options->skips, rule->id == id);
}

static bool fits_function(const struct skip_rule *rule, const struct symbols_function *function)
{
    if (rule->expression)
        return regexec(rule->expression, function->name, 0, NULL, 0) == 0 ||
               regexec(rule->expression, function->short_name, 0, NULL, 0) == 0;
    return !rule->function || symbols_name_matches(function->name, rule->function) ||
           fnmatch(rule->function, function->short_name, 0) == 0;
}

static bool fits_file(const struct skip_rule *rule, const char *path)
{
    if (!rule->file || (path && symbols_path_matches(path, rule->file)))
        return true;
    for (const char *end = path; end; end = strchr(end, '/') ? strchr(end, '/') + 1 : NULL)
        if (fnmatch(rule->file, end, 0) == 0)
            return true;
    return false;
}

bool step_options_is_wrapper_file(const char *path)
{
    /* libstdc++ and libc++, glibc's inline functions, the compilers' intrinsics, and Rust's
     * library with the crates that it is built from. */
    static const char *const patterns[] = {"*/include/c++/*",
                                           "*/include/*-linux*/c++/*",
                                           "/usr/include/bits/*",
                                           "/usr/include/*-linux*/bits/*",
                                           "*/lib/gcc/*/include/*",
                                           "*/lib/clang/*/include/*",
                                           "/rustc/*/library/*",
                                           "/rust/deps/*",
                                           "/usr/src/rustc-*/library/*",
                                           "/usr/src/rustc-*/vendor/*",
                                           "*/lib/rustlib/src/rust/library/*"};
    for (size_t index = 0; path && index < COUNT_OF(patterns); index++)
        if (fnmatch(patterns[index], path, 0) == 0)
            return true;
    return false;
}

enum step_treatment step_options_treatment(const struct step_options *options,
                                           const struct symbols_frame *frame)
{
    const char *file = frame->function->file ?: frame->file;
    ARRAY_FOREACH(rule, &options->skips)
        if (!rule->is_disabled && fits_function(rule, frame->function) && fits_file(rule, file))
            return TREATMENT_SKIP;
    /* Go grows a stack by a call from the prologue, which returns on another stack. */
    if (text_starts_with(frame->function->name, "runtime.morestack"))
        return TREATMENT_SKIP;
    return options->skips_wrappers && step_options_is_wrapper_file(file) ? TREATMENT_PASS
                                                                         : TREATMENT_ENTER;
}
