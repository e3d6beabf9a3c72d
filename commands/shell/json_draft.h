/* A JSON object that is being put together. Each member is held as its finished text, so a list of
 * a million items takes no more memory than its output. A zeroed draft is empty. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"

#include <jansson.h>

struct draft_member {
    char *key;
    struct buffer text; /* of a list, without the brackets */
    bool is_list;
};

typedef ARRAY(struct draft_member) json_draft;

/* NULL if there is none. */
struct draft_member *json_draft_find(const json_draft *draft, const char *key);

/* Makes `key` an empty list, unless it is a list already. */
void json_draft_list(json_draft *draft, const char *key);

/* Returns the buffer to which the caller must append one value: that of `key`, or if that is a
 * list, its next item. */
struct buffer *json_draft_place(json_draft *draft, const char *key);

/* Moves the members of `from` to `draft`; and copies those that `draft` lacks. */
void json_draft_take_members(json_draft *draft, json_draft *from);
void json_draft_copy_missing(json_draft *draft, const json_draft *from);

/* Appends the object as text, and leaves the draft empty. */
void json_draft_finish(json_draft *draft, struct buffer *out);
void json_draft_deinit(json_draft *draft);

/* Appends `value` as text, and takes over the reference. All text is ASCII, since some readers take
 * U+2028 or U+0085 for the end of a line. */
void json_draft_encode(json_t *value, struct buffer *out);
