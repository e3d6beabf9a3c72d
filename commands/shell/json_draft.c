#include "commands/shell/json_draft.h"

#include <float.h>

struct draft_member *json_draft_find(const json_draft *draft, const char *key)
{
    ARRAY_FOREACH(member, draft)
        if (strcmp(member->key, key) == 0)
            return member;
    return NULL;
}

static struct draft_member *find_or_add(json_draft *draft, const char *key)
{
    return json_draft_find(draft, key)
               ?: ARRAY_PUSH(draft, (struct draft_member){.key = string_copy(key)});
}

void json_draft_list(json_draft *draft, const char *key)
{
    struct draft_member *member = find_or_add(draft, key);
    if (!member->is_list)
        buffer_truncate(&member->text, 0);
    member->is_list = true;
}

struct buffer *json_draft_place(json_draft *draft, const char *key)
{
    struct draft_member *member = find_or_add(draft, key);
    if (!member->is_list)
        buffer_truncate(&member->text, 0);
    else if (member->text.size)
        buffer_append_string(&member->text, ", ");
    return &member->text;
}

void json_draft_take_members(json_draft *draft, json_draft *from)
{
    ARRAY_FOREACH(member, from) {
        struct draft_member *own = find_or_add(draft, member->key);
        buffer_deinit(&own->text);
        own->text = member->text;
        own->is_list = member->is_list;
        member->text = (struct buffer){0};
    }
    json_draft_deinit(from);
}

void json_draft_copy_missing(json_draft *draft, const json_draft *from)
{
    ARRAY_FOREACH(member, from) {
        if (json_draft_find(draft, member->key))
            continue;
        struct draft_member *copy = find_or_add(draft, member->key);
        buffer_append_string(&copy->text, buffer_string(&member->text));
        copy->is_list = member->is_list;
    }
}

void json_draft_finish(json_draft *draft, struct buffer *out)
{
    buffer_append_char(out, '{');
    ARRAY_FOREACH(member, draft) {
        buffer_append_string(out, member == draft->items ? "" : ", ");
        json_draft_encode(json_string(member->key), out);
        buffer_append_string(out, member->is_list ? ": [" : ": ");
        buffer_append(out, buffer_string(&member->text), member->text.size);
        buffer_append_string(out, member->is_list ? "]" : "");
    }
    buffer_append_char(out, '}');
    json_draft_deinit(draft);
}

void json_draft_deinit(json_draft *draft)
{
    ARRAY_FOREACH(member, draft) {
        free(member->key);
        buffer_deinit(&member->text);
    }
    ARRAY_DEINIT(draft);
}

static int append_dumped(const char *bytes, size_t size, void *out)
{
    buffer_append(out, bytes, size);
    return 0;
}

/* With all the digits that a double may need, 0.1 would be 0.10000000000000001. */
static int digits_for(const json_t *value)
{
    AUTO_FREE char *text =
        json_is_real(value) ? string_format("%.*g", DBL_DIG, json_real_value(value)) : NULL;
    return text && strtod(text, NULL) != json_real_value(value) ? DBL_DECIMAL_DIG : DBL_DIG;
}

void json_draft_encode(json_t *value, struct buffer *out)
{
    json_dump_callback(value ?: json_null(), append_dumped, out,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII |
                           JSON_REAL_PRECISION(digits_for(value)));
    json_decref(value);
}
