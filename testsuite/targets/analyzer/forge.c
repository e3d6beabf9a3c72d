/* Writes an experiment with made-up records, so that every figure of a report is known exactly.
 *
 * usage: forge FOLDER open|closed
 * Each line of input is a record: kind, process, thread, time and fields, with tabs between. A
 * stack is its addresses from the innermost, with commas between, and "..." if it was cut. The line
 * "halt" halts the experiment at its limit; "sync" is echoed once what precedes it is written.
 */
#include "common/format/compaction.h"
#include "common/format/experiment.h"
#include "common/format/stack_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_FRAMES = 4096, MOST_PROCESSES = 64 };

static struct stream stream;
static struct stack_table tables[MOST_PROCESSES];

static uint64_t next_number(char **rest)
{
    return strtoull(strsep(rest, "\t"), NULL, 0);
}

static uint64_t intern(char *text, uint64_t time_ns)
{
    uint64_t addresses[MOST_FRAMES];
    size_t count = 0;
    while (*text && *text != '.' && count < MOST_FRAMES) {
        addresses[count++] = strtoull(text, &text, 0);
        text += *text == ',';
    }
    if (!count)
        return NODE_ROOT;
    return stack_table_intern(&tables[stream.process % MOST_PROCESSES], &stream, time_ns, addresses,
                              count, *text == '.');
}

static void write_line(char *rest)
{
    enum record_kind kind = next_number(&rest);
    uint32_t process = next_number(&rest), tid = next_number(&rest);
    uint64_t time_ns = next_number(&rest);
    stream_set_context(&stream, process, tid);
    if (kind == RECORD_OBJECT_UNLOAD || kind == RECORD_CODE_UNLOAD)
        stack_table_clear(&tables[process % MOST_PROCESSES]);
    union record_field fields[RECORD_FIELD_LIMIT] = {0};
    for (int i = 0; rest; i++) {
        char coding = record_layouts[kind].codings[i];
        if (coding == FIELD_TEXT)
            fields[i].pointer = strsep(&rest, "\t");
        else if (coding == FIELD_STACK)
            fields[i].number = intern(strsep(&rest, "\t"), time_ns);
        else
            fields[i].number = next_number(&rest);
    }
    stream_write(&stream, kind, time_ns, fields);
}

static void check(struct error *error)
{
    if (error) {
        fprintf(stderr, "forge: %s\n", error->message);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    struct events_header *events;
    if (argc != 3 || mkdir(argv[1], 0777))
        return 2;
    check(experiment_create_events(argv[1], 0, &events));
    stream_init(&stream, events);
    char *line = NULL;
    for (size_t capacity; getline(&line, &capacity, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        if (!strcmp(line, "halt"))
            events_halt(events, HALT_LIMIT);
        else if (strcmp(line, "sync") != 0)
            write_line(line);
        else if (puts(line) < 0 || fflush(stdout))
            return 1;
    }
    if (!strcmp(argv[2], "closed"))
        check(compaction_finish(NULL, argv[1], (struct compaction_visitor){0}));
    return 0;
}
