/* Plans probes for awkward functions of this very program, plants them, and calls the functions. */
#include "common/probes/probe_code.h"
#include "common/probes/probe_machine.h"
#include "common/symbols/internal.h"
#include "testsuite/unit/unit.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#define BEGIN(name) ".type " #name ", @function\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
#define FENCE ".rept 150\n1: ret\n.endr\n" /* no padding and no long run of code */

/* clang-format off */
__asm__(".pushsection .text\n"
    BEGIN(shape_fence) FENCE END(shape_fence)
    BEGIN(shape_crowded) "test %edi,%edi\n 1: inc %edi\n js 1b\n mov %edi,%eax\n ret\n"
    END(shape_crowded)
    BEGIN(shape_fence_again) FENCE END(shape_fence_again)
    BEGIN(shape_tiny) "mov %edi,%eax\n ret\n" END(shape_tiny) ".skip 2, 0x90\n"
    BEGIN(shape_loop) "1: dec %edi\n jg 1b\n lea 7(%rdi),%eax\n ret\n" END(shape_loop)
    BEGIN(shape_bare_return) "xor %eax,%eax\n test %edi,%edi\n je 1f\n mov $1000,%eax\n"
    "add %edi,%eax\n 1: ret\n" END(shape_bare_return)
    BEGIN(shape_tail) "cmp $2,%edi\n jg shape_tiny\n lea shape_loop(%rip),%rax\n test %edi,%edi\n"
    "je 1f\n add $1,%edi\n jmp *%rax\n 1: jmp shape_bare_return\n" END(shape_tail)
    BEGIN(shape_call) "push %rbx\n .cfi_def_cfa_offset 16\n call shape_tiny\n shape_call_return:\n"
    "add $1,%eax\n pop %rbx\n .cfi_def_cfa_offset 8\n ret\n" END(shape_call)
    BEGIN(shape_switch) "xor %eax,%eax\n and $3,%edi\n lea 9f(%rip),%rdx\n"
    "movslq (%rdx,%rdi,4),%rcx\n add %rdx,%rcx\n jmp *%rcx\n"
    "1: inc %eax\n 2: inc %eax\n 3: add $100000,%eax\n 4: add $5,%eax\n inc %eax\n ret\n"
    END(shape_switch)
    ".pushsection .rodata\n .balign 4\n 9: .long 1b-9b, 2b-9b, 3b-9b, 4b-9b, 0\n .popsection\n"
    BEGIN(shape_split) "mov %edi,%eax\n 5: inc %eax\n cmp $3,%eax\n jl shape_split.cold\n"
    "add $100000,%eax\n ret\n" END(shape_split) FENCE
    BEGIN(shape_split.cold) "cmp $1,%eax\n jne 5b\n mov $77,%eax\n ret\n" END(shape_split.cold)
    BEGIN(shape_system_call) "mov $39,%eax\n syscall\n ret\n" END(shape_system_call)
    ".popsection");
/* clang-format on */

typedef int shape(int);
shape shape_crowded, shape_tiny, shape_loop, shape_bare_return, shape_tail, shape_call,
    shape_switch, shape_split, shape_system_call;

enum { AREA_SIZE = 1 << 16, COUNTERS = 4096, LAST_ARGUMENT = 4 };

static struct symbols *program;
static struct probe_planner *planner;
static uint64_t bias;
static struct probe_code code;
static volatile uint64_t *counters; /* entries, then exits */

static void open_program(void)
{
    struct symbols_symbol symbol;
    ASSERT_OK(symbols_open("/proc/self/exe", &program));
    ck_assert(symbols_find_symbol(program, "shape_tiny", &symbol));
    bias = (uintptr_t)shape_tiny - symbol.address;
    planner = probe_planner_create(program);
    uint64_t wanted = bias + symbols_facts(program)->image.start - AREA_SIZE;
    counters = mmap((void *)wanted, AREA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    ck_assert_uint_eq((uintptr_t)counters, wanted);
    code = (struct probe_code){.base = wanted + COUNTERS, .has_gates = true};
}

static uint64_t linked(shape *function)
{
    return (uintptr_t)function - bias;
}

static void emit_count(void *context, struct probe_code *out, size_t point)
{
    static const uint8_t enter[] = {0x48, 0x8d, 0x64, 0x24, 0x80, 0x9c, 0x48, 0xff, 0x05};
    static const uint8_t leave[] = {0x9d, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0};
    (void)context;
    buffer_append(&out->bytes, enter, sizeof enter); /* skip the red zone; pushf; incq */
    int32_t offset = (int32_t)((uintptr_t)&counters[point > 0] - probe_code_end(out) - 4);
    buffer_append(&out->bytes, &offset, sizeof offset);
    buffer_append(&out->bytes, leave, sizeof leave);
}

static void write_patches(bool plants)
{
    memcpy((void *)code.base, code.bytes.bytes, code.bytes.size);
    ARRAY_FOREACH(patch, &code.patches) {
        uint64_t page = patch->address & -(uint64_t)getpagesize();
        ck_assert(!mprotect((void *)page, patch->address + patch->length - page,
                            PROT_READ | PROT_WRITE | PROT_EXEC));
        ck_assert(!memcmp((void *)patch->address, plants ? patch->original : patch->replacement,
                          patch->length));
        memcpy((void *)patch->address, plants ? patch->replacement : patch->original,
               patch->length);
    }
}

static void check_counts_of(shape *function)
{
    int alone[LAST_ARGUMENT + 1];
    for (int i = 0; i <= LAST_ARGUMENT; i++)
        alone[i] = function(i);
    AUTO_ARRAY probe_point_array points = {0};
    CLEANUP(probe_plan_deinit) struct probe_plan plan = {0};
    ARRAY_PUSH(&points, (struct probe_point){linked(function), .moment = PROBE_CALLED});
    ck_assert_int_eq(probe_planner_exits(planner, linked(function), &points), PROBE_ACCEPTED);
    ck_assert_int_eq(probe_plan_make(planner, points.items, points.count, NULL, &plan),
                     PROBE_ACCEPTED);
    ck_assert(probe_code_emit(&code, &plan, bias, emit_count, NULL));
    write_patches(true);
    counters[0] = counters[1] = 0;
    for (int i = 0; i <= LAST_ARGUMENT; i++) {
        ck_assert_int_eq(function(i), alone[i]);
        ck_assert_uint_eq(counters[0], i + 1);
        ck_assert_uint_eq(counters[1], i + 1);
    }
    write_patches(false);
    probe_code_deinit(&code);
}

START_TEST(each_call_passes_one_entry_and_one_exit)
{
    shape *const shapes[] = {shape_tiny, shape_loop,   shape_bare_return, shape_tail,
                             shape_call, shape_switch, shape_split};
    open_program();
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_counts_of(shapes[i]);
}

static enum probe_refusal plan_one(uint64_t address, enum probe_moment moment,
                                   const struct probe_limits *limits, struct probe_window *window)
{
    CLEANUP(probe_plan_deinit) struct probe_plan plan = {0};
    struct probe_point point = {address, .moment = moment};
    enum probe_refusal refusal = probe_plan_make(planner, &point, 1, limits, &plan);
    ARRAY_FOREACH(each, &plan.windows)
        if (address - each->start < each->size)
            *window = *each;
    return refusal;
}

static bool takes_all(void *context, struct symbols_range range)
{
    return context || range.end;
}

START_TEST(refusals_have_their_reasons)
{
    struct probe_window window = {0};
    open_program();
    uint64_t call = linked(shape_system_call) + 5;
    ck_assert_int_eq(plan_one(linked(shape_crowded), PROBE_BEFORE, NULL, &window), PROBE_NO_ROOM);
    ck_assert_int_eq(plan_one(call, PROBE_BEFORE, NULL, &window), PROBE_UNMOVABLE);
    ck_assert_int_eq(plan_one(call - 1, PROBE_BEFORE, NULL, &window), PROBE_NO_INSTRUCTION);
    ck_assert_int_eq(plan_one(1, PROBE_BEFORE, NULL, &window), PROBE_NO_FUNCTION);
    ck_assert_int_eq(plan_one(linked(shape_tiny), PROBE_BEFORE,
                              &(struct probe_limits){.is_taken = takes_all}, &window),
                     PROBE_TAKEN);
    ck_assert_int_eq(plan_one(linked(shape_call) + 1, PROBE_BEFORE,
                              &(struct probe_limits){.keeps_calls = true}, &window),
                     PROBE_UNMOVABLE);
    ck_assert_int_eq(plan_one(call, PROBE_INSTEAD, NULL, &window), PROBE_ACCEPTED);
    ck_assert_uint_eq(window.start + window.size, call + 2);
}

START_TEST(nearly_every_function_of_the_c_library_takes_a_probe)
{
    Dl_info library;
    struct probe_window window;
    ck_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
    ASSERT_OK(symbols_open(library.dli_fname, &program));
    planner = probe_planner_create(program);
    size_t accepted = 0;
    const struct intervals *functions = eh_frame_ranges(program);
    ARRAY_FOREACH(each, functions)
        accepted += !plan_one(each->range.start, PROBE_CALLED, NULL, &window);
    ck_assert_uint_gt(accepted * 100, functions->count * 95);
}

UNIT_SUITE(probe_planner, each_call_passes_one_entry_and_one_exit, refusals_have_their_reasons,
           nearly_every_function_of_the_c_library_takes_a_probe);
