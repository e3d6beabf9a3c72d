/* Children, views and the kinds of errors, on the static data of a program that is never run. */
#include "debugger/values/children.h"
#include "debugger/values/expression.h"
#include "debugger/values/format.h"
#include "testsuite/unit/unit.h"

#include <stdio.h>

/* The list has the layout of libstdc++'s, but is filled in by the compiler. */
static const char program[] =
    "struct Empty {}; struct Base { int inherited; };\n"
    "struct Record : Empty, Base { union { int whole; char low; }; int field : 3;\n"
    "                              static int shared; };\n"
    "int Record::shared = 9; Record record = {{}, {1}, {2}, -3}, *pointer = &record, *null;\n"
    "int three[3] = {4, 5, 6}, *second = three + 1, (&reference)[3] = three;\n"
    "struct Shape { virtual void draw() {} int sides = 4; };\n"
    "struct Square : Shape { int length = 7; } square; Shape *shape = &square;\n"
    "struct Node { Node *next, *previous; int item; } c = {0, 0, 30}, b = {&c, 0, 20},\n"
    "                                                 a = {&b, 0, 10};\n"
    "namespace std { namespace __cxx11 { template <class _Tp> struct list {\n"
    "    struct { struct { Node *_M_next; long _M_size; } _M_node; } _M_impl; _Tp *unused; }; } }\n"
    "std::__cxx11::list<int> list = {&a, 3}, cut = {&a, 5};\n"
    "struct Squares { int unused; } squares;\n"
    "int main() {}\n";

static struct value *evaluate(const char *text, struct error **error)
{
    static struct process_host host;
    static struct process *process;
    static struct expression *expressions[32];
    static size_t count;
    if (!process) {
        FILE *compiler = popen("g++ -std=c++17 -O1 -g -no-pie -x c++ -o program -", "w");
        fputs(program, compiler);
        ck_assert_int_eq(pclose(compiler), 0);
        ASSERT_OK(process_create_image(&host, "./program", &process));
    }
    struct scope scope = scope_global(process);
    struct expression **expression = &expressions[count++];
    struct value *value = NULL;
    *error = expression_compile(&scope, text, expression)
                 ?: expression_evaluate(*expression, process, NULL, &value);
    return value;
}

static struct value *value_of(const char *text)
{
    struct error *error;
    struct value *value = evaluate(text, &error);
    ASSERT_OK(error);
    return value;
}

static const struct children_options everything = {.dynamic_types = true, .static_members = true};

static void assert_summary(const struct value *value, const char *wanted)
{
    AUTO_FREE char *summary = format_summary(value, &(struct format_options){0});
    ck_assert_str_eq(summary, wanted);
}

static void assert_children(const struct value *value, const char *wanted)
{
    struct children children;
    AUTO_BUFFER struct buffer text = {0};
    ASSERT_OK(children_open(&children, value, &everything));
    for (uint64_t i = 0; i < children.count; i++) {
        struct value_child child;
        ASSERT_OK(children_at(&children, i, &child));
        AUTO_FREE char *label = child_label(&child);
        AUTO_FREE char *summary = format_summary(&child.value, &(struct format_options){0});
        buffer_format(&text, "%s%s=%s", i ? " " : "", label, summary);
    }
    ck_assert_str_eq(buffer_string(&text), wanted);
}

static struct value child_of(struct children *children, uint64_t position)
{
    struct value_child child;
    ASSERT_OK(children_at(children, position, &child));
    return child.value;
}

static void assert_child(struct children *children, uint64_t position, const char *wanted)
{
    struct value value = child_of(children, position);
    assert_summary(&value, wanted);
}

START_TEST(each_kind_of_value_lists_its_children)
{
    assert_children(value_of("record"), "<Base>={...} ={...} field=-3 shared=9");
    assert_children(value_of("pointer"), "<Base>={...} ={...} field=-3 shared=9");
    assert_children(value_of("null"), "");
    assert_children(value_of("second"), "*=5");
    assert_children(value_of("*second"), "");
    assert_children(value_of("reference"), "[0]=4 [1]=5 [2]=6");
    assert_children(value_of("three[1..2]"), "[1]=5 [2]=6");
    assert_children(value_of("list"), "[0]=10 [1]=20 [2]=30");
    assert_summary(value_of("list"), "{3 elements}");
}

START_TEST(a_base_class_does_not_become_its_derived_class_again)
{
    struct children children;
    assert_children(value_of("shape"), "<Shape>={...} length=7");
    ASSERT_OK(children_open(&children, value_of("shape"), &everything));
    struct value base = child_of(&children, 0);
    assert_children(&base, "sides=4");
}

START_TEST(children_can_be_asked_for_in_any_order)
{
    struct children children;
    ASSERT_OK(children_open(&children, value_of("record"), &everything));
    assert_child(&children, 3, "9");
    assert_child(&children, 2, "-3");
    assert_child(&children, 2, "-3");
    ASSERT_OK(children_open(&children, value_of("cut"), &everything));
    ASSERT_FAILS(children_at(&children, 3, &(struct value_child){0}), "damaged");
    assert_child(&children, 2, "30");
    assert_child(&children, 0, "10");
}

static unsigned elements_made;

static bool count_squares(struct viewed *viewed)
{
    viewed->count = 10000000;
    viewed->element = type_builtin(viewed->object.context->types, BUILTIN_LONG);
    return true;
}

static struct error *square_at(struct viewed *viewed, uint64_t index, struct value *result,
                               UNUSED uint64_t *run)
{
    elements_made++;
    *result = value_of_integer(viewed->object.context, viewed->element, (__int128)index * index);
    return NULL;
}

static const struct value_view *matches(const struct type *type)
{
    static const struct value_view view = {VALUE_VIEW_SEQUENCE, .child_count = count_squares,
                                           .child_at = square_at};
    return strcmp(type->name, "Squares") == 0 ? &view : NULL;
}

static const struct value_view_provider squares = {.matches = matches};
REGISTRY_ADD(value_view_providers, squares);

START_TEST(a_new_view_serves_every_use_and_makes_only_what_is_asked_for)
{
    struct children children;
    ASSERT_OK(children_open(&children, value_of("squares"), &everything));
    assert_summary(value_of("squares"), "{10000000 elements}");
    assert_summary(value_of("squares.size()"), "10000000");
    ck_assert_uint_eq(elements_made, 0);
    assert_child(&children, 9000000, "81000000000000");
    assert_summary(value_of("squares[3000000]"), "9000000000000");
    ck_assert_uint_eq(elements_made, 2);
    AUTO_FREE char *text =
        format_value(value_of("squares"), &(struct format_options){.max_elements = 3});
    ck_assert_str_eq(text, "(0, 1, 4, ... 9999997 more)");
    ck_assert_uint_lt(elements_made, 50);
    assert_children(value_of("squares[2..3]"), "[2]=4 [3]=9");
}

START_TEST(errors_have_their_kinds)
{
    static const struct {
        const char *text;
        enum error_kind kind;
    } cases[] = {
        {"missing", ERROR_NOT_FOUND}, {"record.missing", ERROR_NOT_FOUND},
        {"1 +", ERROR_USAGE},         {"*(int *)0x7000000 + 1", ERROR_UNAVAILABLE},
        {"main()", ERROR_STATE},      {"three[0] = 1", ERROR_STATE},
        {"$pc", ERROR_STATE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ERROR struct error *error = NULL;
        evaluate(cases[i].text, &error);
        ck_assert_msg(error && error->kind == cases[i].kind, "%s", cases[i].text);
    }
}

UNIT_SUITE(children, each_kind_of_value_lists_its_children,
           a_base_class_does_not_become_its_derived_class_again,
           children_can_be_asked_for_in_any_order,
           a_new_view_serves_every_use_and_makes_only_what_is_asked_for, errors_have_their_kinds);
