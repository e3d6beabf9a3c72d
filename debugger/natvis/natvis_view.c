/* Chooses the entry for an object, and makes a value_view of it. */
#include "debugger/natvis/natvis_run.h"

#include "common/clock.h"
#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/format.h"
#include "debugger/values/object.h"

#include <inttypes.h>

/* A Type or Synthetic, applied to one object. */
struct natvis_object {
    struct natvis_text text;
    bool has_string_view, has_expansion;
    struct value string_view;
    struct natvis_item *fields;
    size_t field_count;
    struct natvis_list *lists;
    size_t list_count;
};

static void add_field(struct natvis_object *object, struct natvis_item field)
{
    object->fields =
        natvis_grow(field.value.context, object->fields, object->field_count, sizeof field);
    object->fields[object->field_count++] = field;
}

static void add_list(struct natvis_object *object, const struct natvis_list *list)
{
    object->lists =
        natvis_grow(list->scope.self.context, object->lists, object->list_count, sizeof *list);
    object->lists[object->list_count++] = *list;
}

/* Elements behind a list that has not been counted to its end cannot be reached yet. */
static void count_elements(struct viewed *viewed, uint64_t wanted)
{
    struct natvis_object *object = viewed->instance;
    viewed->count = 0;
    viewed->has_more = false;
    for (size_t i = 0; i < object->list_count && !viewed->has_more; i++) {
        if (wanted > viewed->count)
            natvis_list_count(&object->lists[i], wanted - viewed->count);
        viewed->count += MIN(object->lists[i].count, INT64_MAX - viewed->count);
        viewed->has_more = object->lists[i].has_more;
    }
}

static bool open_object(struct viewed *viewed)
{
    struct natvis_object *object = viewed->instance = (void *)viewed->view->data;
    const struct natvis_list *first = object->lists;
    viewed->field_count = object->field_count;
    viewed->is_text = object->has_string_view;
    viewed->summary = object->has_string_view ? object->string_view : viewed->object;
    viewed->summary.view = NULL;
    count_elements(viewed, 0);
    if (object->list_count > 0) {
        viewed->element = first->type;
        viewed->first_index = first->first_index;
        viewed->has_labels = first->has_labels || object->list_count > 1;
        viewed->is_indexable = (object->list_count == 1 || viewed->object.context->types_only) &&
                               natvis_list_is_flat(first);
    }
    viewed->prints_children = !object->has_string_view && (viewed->field_count || viewed->count);
    viewed->is_blank = object->text.template && !viewed->prints_children;
    return true;
}

static struct error *field_at(struct viewed *viewed, uint64_t index, const char **name,
                              struct value *result)
{
    const struct natvis_object *object = viewed->instance;
    *name = object->fields[index].label;
    *result = object->fields[index].value;
    return NULL;
}

static struct error *element_at(struct viewed *viewed, uint64_t index, struct value *result,
                                uint64_t *run)
{
    struct natvis_object *object = viewed->instance;
    struct natvis_list *list = object->lists;
    struct natvis_item item;
    for (; index >= list->count && list + 1 < object->lists + object->list_count; list++)
        index -= list->count;
    TRY(natvis_list_item(list, index, &item));
    if (!item.label && list != object->lists)
        item.label =
            arena_adopt(&item.value.context->scratch.memory,
                        string_format("[%" PRId64 "]", (int64_t)(list->first_index + index)));
    viewed->label = item.label;
    *result = item.value;
    if (list->array && !list->has_labels && item.value.place == VALUE_IN_MEMORY)
        *run = list->count - index;
    return NULL;
}

void natvis_write_viewed(struct viewed *viewed, const struct value_writer *writer, bool is_heading)
{
    const struct natvis_object *object = viewed->instance;
    if (object->has_string_view && (!object->text.template || writer->options->bare_strings))
        writer->write(writer, &object->string_view);
    else
        natvis_write(&object->text, writer, is_heading);
}

static void write_object(struct viewed *viewed, const struct value_writer *writer)
{
    enum { USUAL_ELEMENTS = 10000, OBJECT_US = 100 };
    if (writer->options->max_elements > USUAL_ELEMENTS)
        natvis_allow_time(viewed->object.context, OBJECT_US * NS_PER_US);
    natvis_write_viewed(viewed, writer, viewed->prints_children || writer->options->brief);
}

static const struct value_view *view_of(struct value_context *context,
                                        const struct natvis_object *object)
{
    struct arena *arena = &context->scratch.memory;
    struct value_view view = {VALUE_VIEW_RECORD,          arena_copy(arena, object, sizeof *object),
                              .child_count = open_object, .count_more = count_elements,
                              .child_at = element_at,     .field_at = field_at,
                              .text = write_object};
    return arena_copy(arena, &view, sizeof view);
}

static struct error *apply(const struct natvis_scope *scope, const struct natvis_element *entry,
                           bool wants_text_alone, struct natvis_object *object);

static struct error *add_expanded(const struct natvis_scope *scope,
                                  const struct natvis_element *element,
                                  struct natvis_object *object)
{
    struct value_context *context = scope->self.context;
    struct children children;
    struct value value;
    TRY(natvis_present(scope, element->expression, &value));
    if (value_problem(&value))
        return natvis_locate(element,
                             error_of_kind(ERROR_UNAVAILABLE, "%s", value_problem(&value)));
    /* The whole object would be shown by this same entry again. */
    bool is_self = value.place == scope->owner.place && value.offset == scope->owner.offset;
    TRY(natvis_locate(
        element,
        children_open(&children, &value, &(struct children_options){.dynamic_types = !is_self})));
    for (uint64_t i = 0;
         i < (children.kind == CHILDREN_NAMED ? children.count : children.named_count); i++) {
        struct value_child child;
        TRY(natvis_locate(element, natvis_step(context) ?: children_at(&children, i, &child)));
        add_field(object,
                  (struct natvis_item){arena_adopt(&context->scratch.memory, child_label(&child)),
                                       child.value});
    }
    struct natvis_list list = {.element = element, .scope = *scope};
    if (children.kind == CHILDREN_INDEXED) {
        natvis_list_of_children(&list, &children);
        add_list(object, &list);
    }
    return NULL;
}

static struct error *add_children(const struct natvis_scope *scope,
                                  const struct natvis_element *element,
                                  struct natvis_object *object)
{
    struct natvis_item field = {.value = scope->self};
    struct natvis_object inner = {0};
    struct natvis_list list = {.element = element, .scope = *scope};
    bool applies = false;
    if (element->kind != NATVIS_IGNORED)
        TRY(natvis_applies(scope, element, &applies));
    if (!applies)
        return NULL;
    switch (element->kind) {
    case NATVIS_ITEM:
        TRY(natvis_present(scope, element->expression, &field.value));
        break;
    case NATVIS_SYNTHETIC:
        TRY(apply(scope, element, false, &inner));
        field.value.view = view_of(scope->self.context, &inner);
        break;
    case NATVIS_EXPANDED_ITEM:
        return add_expanded(scope, element, object);
    default:
        TRY(natvis_list_open(&list));
        if (list.type)
            add_list(object, &list);
        return NULL;
    }
    TRY(natvis_label(scope, element, &field.label));
    add_field(object, field);
    return NULL;
}

static struct error *try_text(const struct natvis_scope *scope,
                              const struct natvis_element *element, struct natvis_text *text)
{
    bool applies;
    TRY(natvis_applies(scope, element, &applies));
    return applies ? natvis_fill(scope, element->template, text) : NULL;
}

static struct error *apply(const struct natvis_scope *scope, const struct natvis_element *entry,
                           bool wants_text_alone, struct natvis_object *object)
{
    const struct natvis_element *chosen, *expansion = natvis_child(entry, NATVIS_EXPAND);
    NATVIS_FOREACH(child, entry)
    if (child->kind == NATVIS_DISPLAY_STRING && !object->text.template)
        TRY(natvis_unless_optional(scope, child, try_text(scope, child, &object->text)));
    TRY(natvis_choose(scope, entry, NATVIS_STRING_VIEW, &chosen, &object->string_view));
    object->has_string_view = chosen;
    if (expansion)
        TRY(natvis_applies(scope, expansion, &object->has_expansion));
    if (!expansion || !object->has_expansion || wants_text_alone)
        return NULL;
    NATVIS_FOREACH(child, expansion)
    TRY(natvis_unless_optional(scope, child, add_children(scope, child, object)));
    return NULL;
}

/* A search through the entries for an object and for its bases. */
struct entry_trial {
    struct value whole;
    const char *view_name;
    /* Returns NULL with `is_done` unset to go on to the next entry. */
    struct error *(*attempt)(struct entry_trial *search, const struct natvis_scope *scope);
    bool is_done;
    struct error *error; /* of the first entry that failed */
    const struct natvis_element *failed;

    const struct natvis_request *request;
    struct natvis_object object;
    struct view_call *call;
};

static bool try_match(struct entry_trial *search, const struct natvis_match *match,
                      const struct value *object)
{
    struct natvis_scope scope = {match, *object, *object, .view_name = search->view_name};
    bool applies;
    struct error *error =
        natvis_descend(object->context) ?: natvis_applies(&scope, match->pattern->entry, &applies);
    error = error     ? natvis_locate(match->pattern->entry, error)
            : applies ? search->attempt(search, &scope)
                      : NULL;
    natvis_ascend(object->context);
    if (!error || search->error)
        return !error_occurred(error);
    search->error = error;
    search->failed = match->pattern->entry;
    return false;
}

/* Visual Studio lets the entry of a base use the members of the derived class. */
static void search_entries(struct entry_trial *search, const struct value *part, unsigned depth)
{
    for (const struct natvis_match *match = natvis_matches(part->context, part->type);
         match && !search->is_done; match = match->next)
        if ((depth == 0 || match->pattern->is_inheritable) && !try_match(search, match, part) &&
            depth > 0)
            try_match(search, match, &search->whole);
    ARRAY_FOREACH(member, type_members(part->type)) {
        struct value base;
        if (member->is_base && !search->is_done && depth < DIE_MAX_DEPTH &&
            !error_occurred(object_member(part, member, &base)))
            search_entries(search, &base, depth + 1);
    }
}

static struct error *attempt_view(struct entry_trial *search, const struct natvis_scope *scope)
{
    struct natvis_object *object = &search->object;
    *object = (struct natvis_object){0};
    TRY(apply(scope, scope->match->pattern->entry, search->request->wants_text_alone, object));
    search->is_done = object->text.template || object->has_string_view || object->has_expansion;
    return NULL;
}

/* One warning for each entry at a stop is enough, however many objects it fails for. */
static void report_failure(struct entry_trial *search)
{
    struct value_context *context = search->whole.context;
    if (context->types_only)
        return;
    uint64_t *warned =
        table_insert(&natvis_state_of(context)->library->warned, (uintptr_t)search->failed);
    if (*warned != context->process->generation + 1)
        process_warn(context->process,
                     error_format("%s; the view of %s is not used", search->error->message,
                                  natvis_attribute(search->failed, "Name")));
    *warned = context->process->generation + 1;
}

static bool is_readable(const struct value *object)
{
    return object->place == VALUE_IN_MEMORY ? !error_occurred(value_read(object, &(char){0}, 1))
                                            : !value_problem(object) || object->context->types_only;
}

bool natvis_open(struct viewed *viewed, const struct value *object,
                 const struct natvis_request *request)
{
    if (type_bare(object->type)->kind != TYPE_STRUCT || !natvis_state_of(object->context))
        return false;
    struct entry_trial search = {.whole =
                                     request->dynamic_types ? object_most_derived(object) : *object,
                                 .view_name = request->view_name,
                                 .attempt = attempt_view,
                                 .request = request};
    search.whole.view = NULL;
    search_entries(&search, &search.whole, 0);
    bool is_present = (search.is_done || search.error) && is_readable(&search.whole);
    if (is_present && !search.is_done)
        report_failure(&search);
    error_destroy(search.error);
    if (!is_present || !search.is_done ||
        (request->wants_text_alone && !search.object.text.template &&
         !search.object.has_string_view))
        return false;
    value_view_open_as(viewed, &search.whole, view_of(object->context, &search.object));
    viewed->lists_members = !search.object.has_expansion;
    return true;
}

static bool open_users(struct viewed *viewed, const struct value *object, bool dynamic_types)
{
    return natvis_open(viewed, object, &(struct natvis_request){.dynamic_types = dynamic_types});
}

static struct error *attempt_call(struct entry_trial *search, const struct natvis_scope *scope)
{
    TRY(natvis_call(scope, true, search->call));
    search->is_done = search->call->is_answered;
    return NULL;
}

static struct error *users_method(const struct value *object, struct view_call *call)
{
    struct entry_trial search = {.whole = *object, .attempt = attempt_call, .call = call};
    if (natvis_state_of(object->context))
        search_entries(&search, object, 0);
    AUTO_ERROR struct error *error = search.error;
    return search.is_done ? NULL : TAKE(error);
}

static const struct value_view_provider natvis = {.open_users = open_users,
                                                  .users_method = users_method};
REGISTRY_ADD(value_view_providers, natvis);
