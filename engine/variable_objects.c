#include "engine/variable_objects.h"

#include "engine/session_state.h"

#include <ctype.h>

/* Finding an element by its key or index may walk the container up to that element. */
enum { MOST_KEYS_CHECKED = 256, FARTHEST_INDEX_CHECKED = 1 << 16, MOST_FAILURES = 3 };

static struct error *find_object(struct session *session, variable_handle variable,
                                 struct value *result)
{
    TRY(variables_value(session, variable, result));
    return value_follow_reference(result);
}

struct error *session_variable_place(struct session *session, variable_handle variable,
                                     struct object_place *result)
{
    struct value value;
    *result = (struct object_place){0};
    TRY(find_object(session, variable, &value));
    result->size = value_size(&value);
    result->is_assignable = value.place != VALUE_COMPUTED && !value_problem(&value);
    if (value.place == VALUE_IN_MEMORY && !value.bit_size)
        result->address = value.offset;
    if (type_bare(value.type)->kind == TYPE_POINTER &&
        error_occurred(value_as_integer(&value, &result->target)))
        result->target = 0;
    return NULL;
}

/* Two evaluations of a variable in registers give two copies of its location. */
static bool is_same_object(const struct value *one, const struct value *other)
{
    const struct piece *piece = value_piece(one), *other_piece = value_piece(other);
    /* A reference to one of Python's objects is only that object's address. */
    if (one->place == VALUE_COMPUTED && other->place == VALUE_COMPUTED)
        return type_bare(one->type)->kind == TYPE_POINTER && value_view_of_type(one->type) &&
               memcmp(one->bytes, other->bytes, sizeof(uint64_t)) == 0;
    if (one->place != other->place || one->offset != other->offset ||
        one->bit_offset != other->bit_offset || value_size(one) != value_size(other) ||
        type_bare(one->type)->kind != type_bare(other->type)->kind)
        return false;
    if (one->place == VALUE_IN_MEMORY)
        return true;
    return piece && other_piece && piece->kind == other_piece->kind &&
           piece->address == other_piece->address &&
           piece->register_number == other_piece->register_number;
}

bool session_variable_is(struct session *session, const struct frame_handle *frame,
                         variable_handle variable, const char *text)
{
    variable_handle named;
    struct value one, other;
    if (error_occurred(session_evaluate(session, frame, text, EVALUATE_TO_LOOK, &named)))
        return false;
    bool is_same = !error_occurred(find_object(session, variable, &one)
                                       ?: find_object(session, named, &other)) &&
                   is_same_object(&one, &other);
    session_release_variables(session, named);
    return is_same;
}

bool session_is_global(struct session *session, const char *text)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct scope scope = scope_global(debugger_process(session->debugger));
    scope.convenience = session->user.convenience;
    return !error_occurred(expression_compile(&scope, text, &expression));
}

/* Whether a postfix operator would apply to all of the expression. */
static bool is_postfix(const char *text)
{
    int depth = 0;
    for (const char *at = text; *at; at++) {
        depth += (*at == '[' || (*at == '(' && (at > text || at[1] == '*'))) -
                 (*at == ']' || *at == ')');
        if (at[0] == '-' && at[1] == '>')
            at++;
        else if (depth <= 0 && !isalnum((unsigned char)*at) && !strchr("_$.:])", *at))
            return false;
    }
    return true;
}

/* In a form, P is the parent, and L the label without its brackets. */
static char *fill_form(const char *form, const char *parent, const char *label)
{
    struct buffer text = {0};
    bool is_element = *label == '[';
    for (; *form; form++) {
        if (*form == 'P')
            buffer_format(&text, is_postfix(parent) ? "%s" : "(%s)", parent);
        else if (*form == 'L')
            buffer_append(&text, label + is_element, strlen(label) - (is_element ? 2 : 0));
        else
            buffer_append_char(&text, *form);
    }
    return buffer_take(&text);
}

/* C's expressions take either sign for a member, so the one that is customary comes first. */
static const char *const *forms_for(struct session *session, struct child_naming *naming,
                                    const char *label)
{
    static const char *const elements[] = {"P[L]", "P(L)", "(*P)[L]", NULL};
    static const char *const of_pointer[] = {"P->L", "P.L", "P%L", NULL};
    static const char *const of_object[] = {"P.L", "P->L", "P%L", NULL};
    static const char *const targets[] = {"*P", NULL};
    struct variable_info info;
    variable_handle parent;
    if (*label == '[' || strcmp(label, "*") == 0)
        return *label == '[' ? elements : targets;
    if (naming->member_forms)
        return naming->member_forms;
    bool is_pointer = !error_occurred(session_evaluate(session, naming->frame, naming->parent,
                                                       EVALUATE_TO_LOOK, &parent)
                                          ?: session_variable(session, parent, &info)) &&
                      info.kind == TYPE_POINTER;
    return naming->member_forms = is_pointer ? of_pointer : of_object;
}

/* An expression is given only once it has been seen to lead to the child. For elements that are
 * numbered in a row, the first speaks for the others. */
char *session_child_expression(struct session *session, struct child_naming *naming,
                               variable_handle child, uint64_t position)
{
    struct variable_info info;
    char *end = NULL;
    if (!naming->parent || error_occurred(session_variable(session, child, &info)) || !*info.name ||
        *info.name == '<' || (*info.name == '[' && !strchr(info.name, ']')))
        return NULL;
    bool is_element = *info.name == '[';
    int64_t index = is_element ? strtoll(info.name + 1, &end, 10) : 0;
    bool has_index = is_element && end > info.name + 1 && strcmp(end, "]") == 0;
    bool is_next =
        has_index && naming->has_index && index > naming->index && index - 1 == naming->index;
    bool starts_row = has_index && !naming->has_index && position < FARTHEST_INDEX_CHECKED;
    const char *last_form = TAKE(naming->form);
    naming->has_index = has_index;
    naming->index = index;
    if (is_next && last_form)
        return fill_form(naming->form = last_form, naming->parent, info.name);
    if (is_element &&
        (naming->failures >= MOST_FAILURES || (position >= MOST_KEYS_CHECKED && !starts_row)))
        return NULL;
    for (const char *const *form = forms_for(session, naming, info.name); *form; form++) {
        AUTO_FREE char *text = fill_form(*form, naming->parent, info.name);
        if (session_variable_is(session, naming->frame, child, text)) {
            naming->form = *form;
            return TAKE(text);
        }
    }
    naming->failures += is_element;
    return NULL;
}

struct error *session_assign_variable(struct session *session, const struct frame_handle *handle,
                                      variable_handle variable, const char *text)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value target, *result;
    struct scope scope;
    const struct frame *frame;
    TRY(find_object(session, variable, &target));
    TRY(variables_find_scope(session, handle, &frame, &scope));
    TRY(expression_compile_assignment(&scope, &target, text, &expression));
    /* A write or a call starts a new generation, in which the session may drop its stacks. */
    AUTO_STACK struct stack *stack = frame ? focus_create_stack(session, frame->thread) : NULL;
    return expression_evaluate(expression, scope.process,
                               stack ? stack_frame(stack, frame->index) : NULL, &result);
}
