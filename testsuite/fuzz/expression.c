/* Expressions: parsed, typed, evaluated and formatted, with no process. */
#include "debugger/values/expression.h"
#include "debugger/debugger.h"
#include "debugger/values/format.h"
#include "testsuite/fuzz/fuzz.h"

static struct error *evaluate(struct expression *expression, struct debugger *debugger)
{
    struct type *type;
    struct value *value;
    TRY(expression_type(expression, NULL, &type));
    TRY(expression_evaluate(expression, debugger, NULL, &value));
    free(format_value(value, &(struct format_options){0}));
    return NULL;
}

static void run(const uint8_t *bytes, size_t size)
{
    static struct debugger *debugger;
    if (!debugger)
        fuzz_require(debugger_create(&debugger));
    AUTO_FREE char *text = fuzz_text(bytes, size);
    error_destroy(expression_check_syntax(text));
    struct scope scope = scope_global(NULL);
    struct expression *expression = NULL;
    AUTO_ERROR struct error *refusal = expression_compile(&scope, text, &expression);
    if (!refusal) {
        error_destroy(evaluate(expression, debugger));
        expression_destroy(expression);
    }
}

FUZZ_HARNESS("expression", run);
