/* Whole debugging sessions, driven through the engine with no shell. */
#include "engine/focus.h"
#include "engine/handlers.h"
#include "engine/running.h"
#include "engine/thread_list.h"
#include "engine/variables.h"
#include "testsuite/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

/* The tests name its lines. With an argument, it first waits until a file of that name exists. */
static const char source[] = "#include <stdio.h>\n"
                             "#include <unistd.h>\n"
                             "struct point { int x, y; };\n"
                             "struct shape { struct point corners[3]; struct point *origin; };\n"
                             "int big[10000000];\n"
                             "int area(struct shape *shape, int scale)\n"
                             "{\n"
                             "    int width = shape->corners[1].x;\n" /* line 8 */
                             "    return width * scale;\n"
                             "}\n"
                             "int main(int argc, char **argv)\n"
                             "{\n"
                             "    struct shape shape = {{{1, 2}, {3, 4}, {5, 6}}, 0};\n"
                             "    if (argc > 1 && fclose(fopen(\"started\", \"w\")) == 0)\n"
                             "        while (access(argv[1], F_OK) != 0) usleep(1000);\n"
                             "    shape.origin = &shape.corners[2];\n"
                             "    big[9999999] = 7;\n" /* line 17 */
                             "    return area(&shape, 10) + area(&shape, 1);\n"
                             "}\n";

static struct session *session;
static struct {
    int stops, actions, notices;
    pid_t pid;
    int scale_in_action;
} seen;

static int64_t integer(const char *expression)
{
    uint64_t result = 0;
    ASSERT_OK(session_evaluate_integer(session, expression, &result));
    return (int64_t)result;
}

static void on_event(UNUSED void *context, const struct session_event *event)
{
    seen.stops += event->kind == SESSION_EVENT_STOPPED;
    seen.notices += event->kind == SESSION_EVENT_NOTICE;
    if (event->kind == SESSION_EVENT_LAUNCHED)
        seen.pid = event->pid;
    if (event->kind == SESSION_EVENT_ACTION) {
        ck_assert_int_eq(session_state(session), SESSION_ACTING);
        seen.actions++;
        seen.scale_in_action = (int)integer("scale");
    }
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void load(void)
{
    write_file("a.c", source);
    ck_assert_int_eq(system("gcc -g -O0 a.c -o a"), 0);
    ASSERT_OK(session_create(&(struct session_options){.listener = on_event}, &session));
    ck_assert_int_eq(session_state(session), SESSION_EMPTY);
    ASSERT_OK(session_load(session, "./a"));
    ck_assert_int_eq(session_state(session), SESSION_LOADED);
}

static int add_handler(struct handler_request request)
{
    int id = 0;
    ASSERT_OK(session_add_handler(session, &request, &id));
    return id;
}

/* Waits for the one stop that a resumption leads to. */
static const struct stop *await(struct error *resumption)
{
    int stops = seen.stops;
    ASSERT_OK(resumption);
    ck_assert_int_eq(session_state(session), SESSION_RUNNING);
    session_wait(session);
    ck_assert_int_eq(seen.stops, stops + 1);
    return session_last_stop(session);
}

static struct frame_info assert_place(const char *function, int line)
{
    struct frame_info frame = {0};
    ASSERT_OK(session_current_frame(session, &frame));
    ck_assert_str_eq(frame.function, function);
    ck_assert_int_eq(frame.line, line);
    return frame;
}

static void assert_variable(variable_handle variable, const char *name, const char *type,
                            const char *summary, uint64_t child_count)
{
    struct variable_info info = {0};
    CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
    ASSERT_OK(session_variable(session, variable, &info));
    ASSERT_OK(session_outline_variable(session, variable, &(struct format_options){0}, &outline));
    ck_assert_str_eq(info.name, name);
    ck_assert_str_eq(outline.type, type);
    if (summary)
        ck_assert_str_eq(outline.summary, summary);
    ck_assert_uint_eq(outline.child_count, child_count);
}

static variable_handle child(variable_handle parent, uint64_t position)
{
    variable_handle result = 0;
    ASSERT_OK(session_variable_child(session, parent, position, &result));
    return result;
}

static void assert_kind(struct error *error, enum error_kind kind)
{
    ck_assert_ptr_nonnull(error);
    ck_assert_msg(error->kind == kind, "kind %d: %s", error->kind, error->message);
    error_destroy(error);
}

static void check_stack_in_area(void)
{
    CLEANUP(backtrace_deinit) struct backtrace stack;
    ASSERT_OK(
        session_backtrace(session, &(struct backtrace_request){1, .with_arguments = true}, &stack));
    ck_assert_uint_eq(stack.frames.count, 2);
    ck_assert_ptr_nonnull(strstr(stack.frames.items[0].arguments, ", scale = 10"));
    ASSERT_OK(session_select_frame(session, stack.frames.items[1].handle));
    assert_place("main", 18);
    ck_assert_int_eq(integer("shape.origin->y"), 6);
    ASSERT_OK(session_select_frame(session, stack.frames.items[0].handle));
}

static void check_variables_in_area(struct frame_handle frame)
{
    AUTO_ARRAY variable_handle_array variables = {0};
    ASSERT_OK(session_frame_variables(session, frame, &variables));
    ck_assert_uint_eq(variables.count, 3);
    assert_variable(variables.items[0], "shape", "struct shape *", NULL, 2);
    assert_variable(variables.items[1], "scale", "int", "10", 0);
    variable_handle corners = child(variables.items[0], 0);
    assert_variable(corners, "corners", "struct point [3]", "{3 elements}", 3);
    assert_variable(child(child(corners, 1), 1), "y", "int", "4", 0);
}

START_TEST(runs_a_program_from_launch_to_exit)
{
    load();
    int id = add_handler(
        (struct handler_request){.event = {"in", .name = "area"}, .is_temporary = true});
    const struct stop *stop = await(session_run(session));
    ck_assert_int_eq(session_pid(session), seen.pid);
    ck_assert_int_eq(stop->reason, STOP_HANDLER);
    ck_assert_uint_eq(stop->causes.count, 1);
    ck_assert_str_eq(stop->causes.items[0].kind, "in");
    ck_assert_int_eq(stop->causes.items[0].handler, id);
    ck_assert_int_eq(session_handler_after(session, 0), 0);
    check_stack_in_area();
    check_variables_in_area(assert_place("area", 8).handle);

    stop = await(session_step(session, (struct step_request){STEP_OVER, .count = 1}));
    ck_assert_int_eq(stop->reason, STOP_STEP);
    assert_place("area", 9);
    ck_assert_int_eq(integer("width"), 3);

    stop = await(session_step(session, (struct step_request){STEP_UP, .count = 1}));
    ck_assert_str_eq(cause_text(&stop->causes.items[0], "function"), "area");
    ck_assert_str_eq(cause_text(&stop->causes.items[0], "value"), "30");

    stop = await(session_continue(session, 0, FORK_AS_SET));
    ck_assert_int_eq(stop->reason, STOP_EXITED);
    ck_assert_int_eq(stop->exit_code, 33);
    ck_assert_int_eq(session_state(session), SESSION_LOADED);
    ck_assert_int_eq(seen.notices, 0);
    session_destroy(session);
}
END_TEST

START_TEST(takes_requests_while_the_target_runs)
{
    struct frame_info frame;
    struct thread_info thread;
    load();
    session_set_arguments(session, (char *[]){"go", NULL}, NULL, 0);
    ASSERT_OK(session_run(session));
    while (access("started", F_OK) != 0)
        session_poll(session, 10);
    assert_kind(session_current_frame(session, &frame), ERROR_STATE);
    assert_kind(session_thread(session, 1, &thread), ERROR_STATE);
    assert_kind(session_continue(session, 0, FORK_AS_SET), ERROR_STATE);
    ck_assert_int_eq(seen.stops, 0);

    session_interrupt(session);
    ck_assert_int_eq(await(NULL)->reason, STOP_INTERRUPTED);

    ASSERT_OK(session_continue(session, 0, FORK_AS_SET));
    add_handler((struct handler_request){.event = {"change", .expression = "big[9999999]"}});
    add_handler((struct handler_request){.event = {"at", .name = "a.c", .line = 17}});
    write_file("go", "");
    await(NULL);
    assert_place("main", 17);
    const struct stop_cause *change =
        await(session_continue(session, 0, FORK_AS_SET))->causes.items;
    ck_assert_str_eq(cause_text(change, "old"), "0");
    ck_assert_str_eq(cause_text(change, "new"), "7");
    session_destroy(session);
    ck_assert_int_ne(kill(seen.pid, 0), 0);
}
END_TEST

START_TEST(kills_a_running_target)
{
    load();
    session_set_arguments(session, (char *[]){"never", NULL}, NULL, 0);
    ASSERT_OK(session_run(session));
    ck_assert_int_eq(await(session_kill(session))->reason, STOP_KILLED);
    ck_assert(!session_has_crashed(session));
    ASSERT_OK(session_run(session));
    session_destroy(session);
    ck_assert_int_ne(kill(seen.pid, 0), 0);
}
END_TEST

START_TEST(handles_follow_assignments_and_end_with_the_stop)
{
    AUTO_ARRAY variable_handle_array variables = {0};
    variable_handle big = 0;
    load();
    add_handler((struct handler_request){.event = {"in", .name = "area"}});
    await(session_run(session));
    struct frame_handle frame = assert_place("area", 8).handle;
    ASSERT_OK(session_frame_variables(session, frame, &variables));
    variable_handle x = child(child(variables.items[0], 1), 0);
    assert_variable(x, "x", "int", "5", 0);
    integer("shape->origin = &shape->corners[0]");
    assert_variable(x, "x", "int", "1", 0);

    ASSERT_OK(session_evaluate(session, NULL, "big", EVALUATE_TO_SHOW, &big));
    assert_variable(big, "big", "int [10000000]", NULL, 10000000);
    assert_variable(child(big, 9999999), "[9999999]", "int", "7", 0);
    assert_kind(session_variable_child(session, big, 10000000, &big), ERROR_NOT_FOUND);

    await(session_continue(session, 0, FORK_AS_SET));
    assert_kind(session_variable(session, x, &(struct variable_info){0}), ERROR_NOT_FOUND);
    assert_kind(session_select_frame(session, frame), ERROR_NOT_FOUND);
    session_destroy(session);
}
END_TEST

START_TEST(evaluates_in_a_frame_that_is_not_current)
{
    struct frame_handle caller;
    variable_handle variable = 0;
    load();
    add_handler((struct handler_request){.event = {"in", .name = "area"}});
    await(session_run(session));
    ASSERT_OK(session_frame_numbered(session, 2, &caller));
    ASSERT_OK(
        session_evaluate(session, &caller, "shape.corners[2].y", EVALUATE_TO_SHOW, &variable));
    assert_variable(variable, "shape.corners[2].y", "int", "6", 0);
    assert_kind(session_evaluate(session, &caller, "scale", EVALUATE_TO_SHOW, &variable),
                ERROR_NOT_FOUND);
    assert_place("area", 8);

    await(session_continue(session, 0, FORK_AS_SET));
    assert_kind(session_evaluate(session, &caller, "1", EVALUATE_TO_SHOW, &variable),
                ERROR_NOT_FOUND);
    session_destroy(session);
}
END_TEST

START_TEST(runs_actions_and_goes_on)
{
    load();
    add_handler((struct handler_request){HANDLER_WHEN, .event = {"in", .name = "area"},
                                         .condition = "scale < 5"});
    ck_assert_int_eq(await(session_run(session))->reason, STOP_EXITED);
    ck_assert_int_eq(seen.actions, 1);
    ck_assert_int_eq(seen.scale_in_action, 1);
    session_destroy(session);
}
END_TEST

START_TEST(refuses_bad_requests_by_kind)
{
    int id;
    variable_handle variable;
    load();
    assert_kind(session_add_handler(session, &(struct handler_request){.event.kind = "rain"}, &id),
                ERROR_NOT_FOUND);
    assert_kind(session_add_handler(session, &(struct handler_request){.event.kind = "in"}, &id),
                ERROR_USAGE);
    assert_kind(session_add_handler(session, &(struct handler_request){.event.kind = "at"}, &id),
                ERROR_USAGE);
    assert_kind(
        session_add_handler(
            session, &(struct handler_request){.event = {"at", .name = "a.c", .line = 500}}, &id),
        ERROR_NOT_FOUND);
    assert_kind(session_step(session, (struct step_request){STEP_OVER, .count = 1}), ERROR_STATE);
    assert_kind(session_evaluate(session, NULL, "nothing", EVALUATE_TO_SHOW, &variable),
                ERROR_NOT_FOUND);
    assert_kind(session_evaluate(session, NULL, "1 +", EVALUATE_TO_SHOW, &variable), ERROR_USAGE);
    ck_assert_int_eq(session_handler_after(session, 0), 0);
    session_destroy(session);
}
END_TEST

UNIT_SUITE(engine, runs_a_program_from_launch_to_exit, takes_requests_while_the_target_runs,
           kills_a_running_target, handles_follow_assignments_and_end_with_the_stop,
           evaluates_in_a_frame_that_is_not_current, runs_actions_and_goes_on,
           refuses_bad_requests_by_kind);
