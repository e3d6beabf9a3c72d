#include "commands/trace/arguments.h"

#include "common/clock.h"
#include "common/units.h"

#include <getopt.h>
#include <limits.h>

const char trace_usage[] =
    "usage: cdbx-trace -o FILE [OPTION...] [CATEGORY | GROUP/NAME | GROUP/*]... [TARGET]\n"
    "       cdbx-trace -o FILE [OPTION...] [--txt] -c CONFIG [TARGET]\n"
    "Records a trace for the Perfetto UI. TARGET is --pid PID or -- PROGRAM [ARGUMENT...];\n"
    "without one, the whole machine is traced.\n"
    "\n"
    "  -o, --out FILE        the trace; - is standard output\n"
    "  --pid PID             trace this running process\n"
    "  --no-clobber          refuse to replace a file\n"
    "  -d, --background      print the process ID and return; SIGTERM ends the trace\n"
    "  -D, --background-wait the same\n"
    "  -t, --time N[s|m|h]   how long to trace (10s, or until PROGRAM exits)\n"
    "  -b, --buffer N[mb|gb] the ring that keeps the newest data (32mb)\n"
    "  -s, --size N[mb|gb]   stream to the file, up to this size\n"
    "  -a, --app NAME        for Android; ignored with a warning\n"
    "  -c, --config FILE     a binary TraceConfig; - is standard input\n"
    "  --txt                 the configuration is in text form\n"
    "  --query, --query-raw  show running traces, data sources and categories\n"
    "  --dropbox TAG         file the trace under TAG in the spool folder, in place of -o\n"
    "  --no-guardrails       ignore the dropbox's daily quota\n"
    "  --reset-guardrails    forget what has been used of that quota\n";

enum long_flag { FLAG_PID = 256, FLAG_DROPBOX };

static struct error *parse_time(const char *text, uint64_t *time_ns)
{
    TRY(units_parse_time(text, NS_PER_S, 60 * NS_PER_S, time_ns));
    if (*time_ns == 0 || *time_ns > UINT32_MAX * NS_PER_MS)
        return error_format("%s is not a time from 1ms to 1193h", text);
    return NULL;
}

static struct error *parse_size(const char *text, uint64_t *bytes)
{
    TRY(units_parse_size(text, MEGABYTE, bytes));
    if (*bytes < 4 * KILOBYTE || *bytes > 1024 * GIGABYTE)
        return error_format("%s is not a size from 4kb to 1024gb", text);
    return NULL;
}

static struct error *apply_flag(struct trace_arguments *arguments, int flag, const char *value)
{
    switch (flag) {
    case 't':
        return parse_time(value, &arguments->light.duration_ns);
    case 'b':
        return parse_size(value, &arguments->light.buffer_bytes);
    case 's':
        return parse_size(value, &arguments->light.file_bytes);
    case FLAG_PID:
        return units_parse_count(value, 1, INT_MAX, &arguments->pid);
    case 'o':
        arguments->output = value;
        break;
    case 'a':
        arguments->names_app = true;
        break;
    case 'c':
        arguments->config_path = value;
        break;
    case FLAG_DROPBOX:
        arguments->dropbox_tag = value;
        break;
    case 'd':
    case 'D':
        arguments->in_background = true;
        break;
    default: /* getopt_long() has set it */
        break;
    }
    return NULL;
}

static struct error *check(const struct trace_arguments *arguments)
{
    const struct trace_light_request *light = &arguments->light;
    bool is_light =
        light->duration_ns || light->buffer_bytes || light->file_bytes || light->word_count;
    if (arguments->config_path && is_light)
        return error_format("-c cannot be mixed with -t, -b, -s or events; put those in the "
                            "configuration, and -- before a program");
    if (arguments->is_text && !arguments->config_path)
        return error_format("--txt describes a configuration; name one with -c");
    if (arguments->command && !*arguments->command)
        return error_format("name a program after --");
    if (arguments->command && arguments->pid)
        return error_format("give either --pid or a program, not both");
    if (arguments->output && arguments->dropbox_tag)
        return error_format("give either -o or --dropbox, not both");
    if (arguments->in_background && arguments->output && strcmp(arguments->output, "-") == 0)
        return error_format("-d prints the process ID on standard output; give -o a file");
    if (arguments->action != TRACE_RECORD &&
        (is_light || arguments->config_path || arguments->command || arguments->pid))
        return error_format("--query, --query-raw and --reset-guardrails record nothing; run the "
                            "trace as a second command");
    return NULL;
}

struct error *trace_arguments_parse(struct trace_arguments *arguments, struct options *options,
                                    int argc, char **argv)
{
    const struct option long_flags[] = {
        {"out", required_argument, NULL, 'o'},
        {"no-clobber", no_argument, &arguments->keeps_old_file, true},
        {"app", required_argument, NULL, 'a'},
        {"background", no_argument, NULL, 'd'},
        {"background-wait", no_argument, NULL, 'D'},
        {"time", required_argument, NULL, 't'},
        {"buffer", required_argument, NULL, 'b'},
        {"size", required_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'},
        {"txt", no_argument, &arguments->is_text, true},
        {"pid", required_argument, NULL, FLAG_PID},
        {"query", no_argument, &arguments->action, TRACE_QUERY},
        {"query-raw", no_argument, &arguments->action, TRACE_QUERY_RAW},
        {"dropbox", required_argument, NULL, FLAG_DROPBOX},
        {"no-guardrails", no_argument, &arguments->has_no_guardrails, true},
        {"reset-guardrails", no_argument, &arguments->action, TRACE_RESET_GUARDRAILS},
        {0},
    };
    for (;;) {
        TRY(options_take(options, argc, argv, &optind));
        char *word = argv[optind];
        if (word && strcmp(word, "--") == 0)
            arguments->command = argv + optind + 1;
        if (!word || arguments->command)
            break;
        int flag = getopt_long(argc, argv, "+:a:o:dDt:b:s:c:", long_flags, NULL);
        if (flag == '?' || flag == ':')
            return error_format("%s %s; `cdbx-trace --help` lists the options", word,
                                flag == ':' ? "needs a value" : "is not an option");
        if (flag == -1)
            ARRAY_PUSH(&arguments->words, argv[optind++]);
        else
            TRY(error_prefix(apply_flag(arguments, flag, optarg), "%s", word));
    }
    struct trace_light_request *light = &arguments->light;
    light->words = arguments->words.items;
    light->word_count = arguments->words.count;
    TRY(check(arguments));
    light->buffer_bytes = light->buffer_bytes ?: 32 * MEGABYTE;
    if (light->duration_ns == 0 && !arguments->command)
        light->duration_ns = 10 * NS_PER_S;
    return NULL;
}
