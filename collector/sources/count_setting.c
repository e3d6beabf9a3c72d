/* The setting of `collector count`. collector/probes/call_requests.c is its data source. */
#include "collector/recording/settings_parser.h"

#include <string.h>
#include <strings.h>

static struct error *parse_count(struct settings_parser *parser)
{
    struct settings *settings = parser->settings;
    const char *pattern;
    TRY(settings_take_word(parser, "a pattern of functions, such as 'parse_*', or off", &pattern));
    if (!strcasecmp(pattern, "off")) {
        *settings->counted = '\0';
        settings_set_kind(settings, DATA_CALLS, false);
        return NULL;
    }
    for (; pattern; pattern = settings_take_list_word(parser)) {
        const char *mark = strchr(pattern, '`');
        if (!*pattern || (mark && (mark == pattern || !mark[1])))
            return error_format("\"%s\" is no pattern; write GLOB or OBJECT`GLOB", pattern);
        TRY(settings_add_text(settings->counted, pattern));
    }
    settings_set_kind(settings, DATA_CALLS, true);
    return NULL;
}

static void describe_count(const struct settings *settings, struct buffer *out)
{
    buffer_append_string(out, *settings->counted ? "count" : "count off");
    SETTINGS_FOREACH_TEXT(pattern, settings->counted)
    buffer_format(out, " %s", pattern);
    buffer_append_char(out, '\n');
}

static const struct setting_type count_setting = {
    "count",
    DATA_CALLS,
    parse_count,
    describe_count,
    .help = "count off|PATTERN...         Exact calls of the functions that match a glob\n",
    .usage = "  --count PATTERN       exact calls of the functions that match; may be repeated\n",
    .flags = {{"count", NULL, "count"}},
    .completions = {{"count", "off"}}};
REGISTRY_ADD(kind_settings, count_setting);
