/* Paths and lines, as the client writes them. */
#include "commands/dap/adapter_state.h"

#include "common/file.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "engine/focus.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_SCHEME "file://"

enum { MOST_SOURCES = 10000 }; /* whose names are kept */

static struct error *decode_uri(const char *uri, char **path)
{
    AUTO_BUFFER struct buffer decoded = {0};
    for (const char *at = strchrnul(uri + strlen(FILE_SCHEME), '/'); *at; at++) {
        bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        buffer_append_char(&decoded,
                           (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
        at += is_escape ? 2 : 0;
    }
    if (!decoded.size || strlen(decoded.bytes) != decoded.size)
        return error_of_kind(ERROR_USAGE, "%s names no file", uri);
    *path = buffer_take(&decoded);
    return NULL;
}

struct error *client_path_of(const struct adapter *adapter, const json_t *source, char **path)
{
    TRY(fields_check(source, "path?text name?text"));
    const char *text = field_words(source, "path") ?: field_words(source, "name");
    if (!text)
        return error_of_kind(ERROR_USAGE, "\"source\" has no \"path\"");
    if (adapter->client.uses_uris && text_starts_with(text, FILE_SCHEME))
        return decode_uri(text, path);
    *path = string_copy(text);
    return NULL;
}

struct error *client_line_of(const struct adapter *adapter, const json_t *object, const char *name,
                             int *line)
{
    int64_t number = field_number(object, name);
    if (number < adapter->client.first_line || number >= INT_MAX)
        return error_of_kind(ERROR_USAGE, "there is no line %lld", (long long)number);
    *line = (int)number + 1 - adapter->client.first_line;
    return NULL;
}

void client_put_line(const struct adapter *adapter, json_t *object, int line)
{
    field_put_number(object, "line", line - 1 + adapter->client.first_line);
}

void client_put_path(const struct adapter *adapter, json_t *object, const char *name,
                     const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_uri = adapter->client.uses_uris && *path == '/';
    buffer_append_string(&text, is_uri ? FILE_SCHEME : path);
    for (const unsigned char *at = (const unsigned char *)path; is_uri && *at; at++)
        buffer_format(&text, (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X",
                      *at);
    field_put_bytes(object, name, text.bytes, text.size);
}

const struct source_naming *client_name_source(struct adapter *adapter, const char *path)
{
    struct source_naming *naming = NULL;
    ARRAY_FOREACH(known, &adapter->sources)
        if (strcmp(known->path, path) == 0)
            naming = known;
    if (!naming && adapter->sources.count == MOST_SOURCES)
        client_forget_sources(adapter);
    if (!naming)
        naming = ARRAY_PUSH(&adapter->sources, (struct source_naming){.path = string_copy(path)});
    session_name_source(adapter->session, naming);
    return naming;
}

void client_forget_sources(struct adapter *adapter)
{
    ARRAY_FOREACH(naming, &adapter->sources)
        source_naming_deinit(naming);
    ARRAY_DEINIT(&adapter->sources);
}

/* If the client has a name of its own for the file, another would make it open a second window. */
char *client_find_source(const struct adapter *adapter, const char *file)
{
    struct stat status;
    ARRAY_FOREACH(naming, &adapter->sources)
        if (*naming->path == '/' && strcmp(naming->name, file) == 0 &&
            access(naming->path, R_OK) == 0)
            return string_copy(naming->path);
    AUTO_FREE char *path = source_files_locate(session_sources(adapter->session), file);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return *path == '/' && !strstr(path, "./") ? TAKE(path) : realpath(path, NULL);
}

json_t *client_describe_source(const struct adapter *adapter, const char *file)
{
    AUTO_FREE char *path = file ? client_find_source(adapter, file) : NULL;
    if (!path)
        return NULL;
    json_t *source = json_object();
    field_put_text(source, "name", basename(path));
    client_put_path(adapter, source, "path", path);
    return source;
}
