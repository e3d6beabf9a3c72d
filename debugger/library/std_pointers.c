/* Classes that stand for one pointer or value: smart pointers, reference_wrapper, atomic, complex.
 */
#include "debugger/library/std.h"

#include "debugger/values/complex.h"
#include "debugger/values/format.h"

#include <inttypes.h>

static bool unique_part(const struct value *pointer, bool is_deleter, struct value *result)
{
    struct value tuple;
    if (std_find(pointer, "_M_t._M_t", &tuple))
        return std_tuple_member(&tuple, is_deleter, result);
    return std_find(pointer, is_deleter ? "__ptr_+|__deleter_" : "__ptr_", result);
}

static bool summarize_unique(struct viewed *viewed, struct value *result)
{
    return unique_part(&viewed->object, false, result);
}

static struct error *unique_method(struct viewed *viewed, struct view_call *call)
{
    if (view_call_is(call, "get", 0))
        return view_call_answer(call, viewed->summary);
    if (view_call_is(call, "get_deleter", 0))
        call->is_answered = unique_part(&viewed->object, true, &call->result);
    return NULL;
}

static bool summarize_shared(struct viewed *viewed, struct value *result)
{
    *result = std_member(viewed, "_M_ptr|__ptr_");
    return true;
}

struct owner_counts {
    int64_t strong, weak;
};

/* Both counts follow the pointer to a virtual table. The owners together hold one weak reference,
 * and libc++ counts from -1. */
static struct owner_counts read_counts(struct viewed *viewed)
{
    bool is_gnu = std_find(&viewed->object, "_M_refcount", &(struct value){0});
    uint64_t block = std_number(viewed, "_M_refcount._M_pi|__cntrl_");
    if (!block)
        return (struct owner_counts){0};
    struct owner_counts counts;
    if (is_gnu) {
        uint64_t both = std_fetch(viewed, block + 8, 8);
        counts = (struct owner_counts){(int32_t)both, (int32_t)(both >> 32)};
    } else {
        counts = (struct owner_counts){(int64_t)(std_fetch(viewed, block + 8, 8) + 1),
                                       (int64_t)(std_fetch(viewed, block + 16, 8) + 1)};
    }
    if (!std_require(viewed, (uint64_t)counts.strong <= INT32_MAX && counts.weak > 0 &&
                                 counts.weak <= INT32_MAX))
        return (struct owner_counts){0};
    counts.weak -= counts.strong > 0;
    return counts;
}

static struct error *shared_method(struct viewed *viewed, struct view_call *call)
{
    struct value_context *context = viewed->object.context;
    if (view_call_is(call, "get", 0) && viewed->view->kind == VALUE_VIEW_WRAPPER)
        return view_call_answer(call, viewed->summary);
    if (view_call_is(call, "use_count", 0))
        return view_call_answer(call, value_of_integer(context,
                                                       type_builtin(context->types, BUILTIN_LONG),
                                                       read_counts(viewed).strong));
    if (view_call_is(call, "expired unique", 0))
        return view_call_answer_bool(call, viewed,
                                     read_counts(viewed).strong == view_call_is(call, "unique", 0));
    return NULL;
}

static void write_counts(struct viewed *viewed, const struct value_writer *writer)
{
    struct owner_counts counts = read_counts(viewed);
    if (counts.strong || counts.weak)
        buffer_format(writer->out, " <use count %" PRId64 ", weak count %" PRId64 ">",
                      counts.strong, counts.weak);
}

/* Where lines are not filled a script may be reading, and expects the pointer alone. */
static void write_shared(struct viewed *viewed, const struct value_writer *writer)
{
    if (!writer->options->width || writer->options->brief)
        return;
    writer->write(writer, &viewed->summary);
    write_counts(viewed, writer);
}

static bool summarize_weak(struct viewed *viewed, struct value *result)
{
    if (read_counts(viewed).strong == 0)
        viewed->no_target = "the object has expired";
    return summarize_shared(viewed, result);
}

static void write_weak(struct viewed *viewed, const struct value_writer *writer)
{
    if (viewed->no_target && read_counts(viewed).weak)
        buffer_append_string(writer->out, "expired");
    else
        writer->write(writer, &viewed->summary);
    write_counts(viewed, writer);
}

/* lock() gives the plain pointer, since a new owner would have to be counted. */
static struct error *weak_method(struct viewed *viewed, struct view_call *call)
{
    struct value null = value_of_integer(viewed->object.context, viewed->summary.type, 0);
    if (view_call_is(call, "lock", 0))
        return view_call_answer(call, viewed->no_target ? null : viewed->summary);
    return shared_method(viewed, call);
}

static bool summarize_reference(struct viewed *viewed, struct value *result)
{
    struct value pointer = std_member(viewed, viewed->view->data);
    if (type_bare(pointer.type)->kind != TYPE_POINTER)
        return false;
    *result = value_at(pointer.context, type_bare(pointer.type)->target, 0);
    value_view_fail(viewed, value_follow(&pointer, result));
    return true;
}

static void write_reference(struct viewed *viewed, const struct value_writer *writer)
{
    std_write_referred(writer, &viewed->summary);
}

static struct error *value_method(struct viewed *viewed, struct view_call *call)
{
    bool is_atomic = !std_is(viewed->object.type, "reference_wrapper");
    return view_call_is(call, is_atomic ? "load test" : "get", 0)
               ? view_call_answer(call, viewed->summary)
               : NULL;
}

static bool summarize_atomic(struct viewed *viewed, struct value *result)
{
    *result = std_member(viewed, "_M_i|_M_base._M_i|_M_b._M_p|_M_fp|_M_impl._M_ptr|__a_.__a_value");
    return true;
}

static bool summarize_complex(struct viewed *viewed, struct value *result)
{
    struct value real;
    if (std_find(&viewed->object, "_M_value", result))
        return true;
    if (!std_find(&viewed->object, "__re_|_M_real", &real) ||
        type_bare(real.type)->kind != TYPE_FLOAT)
        return false;
    *result = value_part(&real, complex_type(&real.context->scratch, real.type), 0);
    return true;
}

static struct error *complex_method(struct viewed *viewed, struct view_call *call)
{
    if (!view_call_is(call, "real imag", 0))
        return NULL;
    return view_call_answer(call, viewed->summary)
               ?: complex_part(&call->result, view_call_is(call, "imag", 0));
}

#define REFERENCE(paths)                                                                           \
    VALUE_VIEW_WRAPPER, paths, .summary = summarize_reference, .text = write_reference,            \
                               .method = value_method

static const struct std_class classes[] = {
    {"unique_ptr", .view = {VALUE_VIEW_WRAPPER, .summary = summarize_unique,
                            .method = unique_method, .has_fixed_summary = true}},
    {"shared_ptr __shared_ptr",
     .view = {VALUE_VIEW_WRAPPER, .summary = summarize_shared, .text = write_shared,
              .method = shared_method, .has_fixed_summary = true}},
    {"weak_ptr", .view = {VALUE_VIEW_RECORD, .summary = summarize_weak, .text = write_weak,
                          .method = weak_method}},
    {"reference_wrapper", .view = {REFERENCE("_M_data|__f_")}},
    {"atomic_ref", .view = {REFERENCE("_M_ptr|__ptr_")}},
    {"atomic atomic_flag", .view = {VALUE_VIEW_WRAPPER, .summary = summarize_atomic,
                                    .method = value_method, .has_fixed_summary = true}},
    {"complex",
     .view = {VALUE_VIEW_WRAPPER, .summary = summarize_complex, .method = complex_method}},
};
STD_CLASSES(classes);
