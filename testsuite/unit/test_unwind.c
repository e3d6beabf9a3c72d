#include "common/file.h"
#include "common/unwind/rules.h"
#include "testsuite/unit/unit.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum { MOST_FRAMES = 128 };

struct compared_walk {
    uint64_t ours[MOST_FRAMES];
    void *expected[MOST_FRAMES];
    size_t count, expected_count;
    enum unwind_status status;
};

static struct unwind_cache cache;
static const struct unwind_space own_space = {&cache, .find_object = unwind_find_loaded_object};
static struct unwind_memory own_stack;
static struct compared_walk last_walk;
static void *outermost_pc;
static volatile sig_atomic_t walks, disagreements;

static void find_own_stack(void)
{
    pthread_attr_t attributes;
    void *base;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    own_stack = (struct unwind_memory){(uint64_t)base, size, base};
    /* This also loads libgcc, which a signal handler must not do. */
    outermost_pc = last_walk.expected[backtrace(last_walk.expected, MOST_FRAMES) - 1];
}

/* libgcc's walk starts further in, so the two are matched from the outermost frame. */
static bool agrees_with_libgcc(const struct compared_walk *walk)
{
    if (walk->status != UNWIND_COMPLETE || walk->count > walk->expected_count)
        return false;
    for (size_t i = 1; i <= walk->count; i++)
        if ((uint64_t)walk->expected[walk->expected_count - i] - walk->ours[walk->count - i] > 1)
            return false;
    return true;
}

static __attribute__((noinline)) void walk_from_caller(void)
{
    const uint64_t *frame = __builtin_frame_address(0);
    struct unwind_cursor cursor;
    unwind_begin_at_return(&cursor, &own_space, &own_stack, (uint64_t)__builtin_return_address(0),
                           (uint64_t)(frame + 2), frame[0]);
    last_walk.status = unwind_stack(&cursor, last_walk.ours, MOST_FRAMES, &last_walk.count);
    last_walk.expected_count = (size_t)backtrace(last_walk.expected, MOST_FRAMES);
}

static void walk_through_signal_frame(int signal)
{
    (void)signal;
    walk_from_caller();
    if (last_walk.expected[last_walk.expected_count - 1] != outermost_pc)
        return; /* libgcc stops at a linkage stub that has no table, as those of mold and lld */
    disagreements += !agrees_with_libgcc(&last_walk);
    walks++;
}

static int compare_with_vdso_call(const void *a, const void *b)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return *(const int *)a - *(const int *)b;
}

START_TEST(agrees_with_libgcc_wherever_a_signal_lands)
{
    find_own_stack();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = walk_through_signal_frame}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    uint64_t seed = 1;
    while (walks < 400) {
        int numbers[64];
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = (int)(unit_random(&seed) % 1000);
        qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare_with_vdso_call);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    ck_assert_int_eq(disagreements, 0);
}
END_TEST

/* Callers of `callee`: as the lazy binder, with its CFA in rbx; and as generated code. */
void call_with_cfa_in_rbx(void (*callee)(void));
void call_without_table(void (*callee)(void));
void call_without_table_or_frame(void (*callee)(void));
__asm__(".text\n"
        "call_with_cfa_in_rbx: .cfi_startproc\n"
        "  push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "  mov %rsp, %rbx; .cfi_def_cfa_register rbx\n"
        "  and $-64, %rsp; call *%rdi; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc\n"
        "call_without_table: push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret\n"
        "call_without_table_or_frame: push %rbp; mov $1, %rbp; call *%rdi; pop %rbp; ret\n");

static void walk_with_rbx_overwritten(void)
{
    __asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
    walk_from_caller();
    __asm__ volatile("");
}

START_TEST(recovers_a_register_that_reduced_rules_do_not_track)
{
    find_own_stack();
    call_with_cfa_in_rbx(walk_with_rbx_overwritten);
    ck_assert(agrees_with_libgcc(&last_walk));
}
END_TEST

START_TEST(follows_the_frame_pointer_where_there_is_no_table)
{
    find_own_stack();
    walk_from_caller();
    size_t own_depth = last_walk.count;
    call_without_table(walk_from_caller);
    ck_assert_int_eq(last_walk.status, UNWIND_COMPLETE);
    ck_assert_uint_eq(last_walk.count, own_depth + 1);
}
END_TEST

START_TEST(says_why_a_walk_ended_early)
{
    find_own_stack();
    call_without_table_or_frame(walk_from_caller);
    ck_assert_int_eq(last_walk.status, UNWIND_NO_RULE);
    own_stack.size = (uint64_t)__builtin_frame_address(0) - own_stack.address;
    walk_from_caller();
    ck_assert_int_eq(last_walk.status, UNWIND_OUTSIDE_STACK);
}
END_TEST

struct library {
    const char *path;
    struct buffer image;
    struct unwind_object object;
    unsigned lookups;
};

static bool find_library(void *context, uint64_t address, struct unwind_object *object)
{
    (void)address;
    struct library *library = context;
    library->lookups++;
    *object = library->object;
    return true;
}

static void load_libc(struct library *library)
{
    Dl_info found;
    ck_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &found));
    *library = (struct library){.path = found.dli_fname};
    ASSERT_OK(file_read(library->path, SIZE_MAX, &library->image));
    ck_assert(
        unwind_object_from_file(&library->object, library->image.bytes, library->image.size, 0));
}

static bool libdw_agrees(Dwarf_Frame *frame, struct unwind_rule rule)
{
    Dwarf_Op *cfa, *saved, storage[3];
    size_t cfa_size, saved_size;
    dwarf_frame_cfa(frame, &cfa, &cfa_size);
    dwarf_frame_register(frame, UNWIND_FP, storage, &saved, &saved_size);
    return cfa_size == 1 && cfa->atom == DW_OP_bregx &&
           cfa->number == (rule.kind == UNWIND_RULE_SP ? UNWIND_SP : UNWIND_FP) &&
           (int64_t)cfa->number2 == rule.cfa_offset &&
           (saved_size == 2 ? (int64_t)saved[1].number : 0) == rule.fp_offset;
}

START_TEST(reduces_the_rules_of_libc_as_libdw_reads_them)
{
    struct library library;
    load_libc(&library);
    struct unwind_space space = {&cache, find_library, .context = &library};
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(library.image.bytes, library.image.size);
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    unsigned covered = 0, reduced = 0;
    for (uint64_t address = 0; address < library.image.size; address += 23) {
        struct unwind_rule rule = unwind_find_rule(&space, address);
        AUTO_FREE Dwarf_Frame *frame = NULL;
        bool is_covered = dwarf_cfi_addrframe(tables, address, &frame) == 0;
        bool is_reduced = rule.kind == UNWIND_RULE_SP || rule.kind == UNWIND_RULE_FP;
        if (is_reduced ? !is_covered || !libdw_agrees(frame, rule)
                       : is_covered && rule.kind == UNWIND_RULE_GUESS)
            ck_abort_msg("the rules differ at %#lx", address);
        covered += is_covered;
        reduced += is_reduced;
    }
    ck_assert_uint_gt(reduced, covered * 0.99);
    dwarf_cfi_end(tables);
    elf_end(elf);
    buffer_deinit(&library.image);
}
END_TEST

START_TEST(finds_the_same_rules_without_an_index_once_they_are_forgotten)
{
    struct library library;
    load_libc(&library);
    struct unwind_space space = {&cache, find_library, .context = &library};
    struct unwind_memory index = library.object.index;
    for (uint64_t address = 0; address < library.image.size; address += 9973) {
        library.object.index = index;
        library.lookups = 0;
        union unwind_packed_rule indexed = {unwind_find_rule(&space, address)};
        unwind_find_rule(&space, address);
        ck_assert_uint_eq(library.lookups, 1);
        unwind_cache_forget(&cache);
        library.object.index = (struct unwind_memory){0};
        union unwind_packed_rule searched = {unwind_find_rule(&space, address)};
        ck_assert_uint_eq(library.lookups, 2);
        ck_assert_uint_eq(searched.word, indexed.word);
    }
    buffer_deinit(&library.image);
}
END_TEST

START_TEST(every_walk_ends_with_damaged_tables_and_a_random_stack)
{
    enum { STACK_ADDRESS = 0x7000000, STACK_WORDS = 256 };
    struct library library;
    load_libc(&library);
    struct unwind_space space = {&cache, find_library, .context = &library};
    uint8_t *tables = (uint8_t *)library.object.frames.data;
    uint64_t seed = 7, words[STACK_WORDS], addresses[4 * STACK_WORDS];
    struct unwind_memory stack = {STACK_ADDRESS, sizeof words, (const uint8_t *)words};
    unsigned bad_rules = 0;
    for (unsigned round = 0; round < 20000; round++) {
        tables[unit_random(&seed) % library.object.frames.size] = (uint8_t)unit_random(&seed);
        for (size_t i = 0; i < STACK_WORDS; i++)
            words[i] = i % 4 ? unit_random(&seed) % library.image.size
                             : STACK_ADDRESS + unit_random(&seed) % sizeof words;
        unwind_cache_forget(&cache);
        struct unwind_cursor cursor;
        size_t count;
        unwind_begin_at_return(&cursor, &space, &stack, words[1], STACK_ADDRESS, words[0]);
        enum unwind_status status = unwind_stack(&cursor, addresses, COUNT_OF(addresses), &count);
        if (status == UNWIND_TOO_DEEP)
            ck_abort_msg("a walk went round in circles");
        bad_rules += status == UNWIND_BAD_RULE;
    }
    ck_assert_uint_gt(bad_rules, 0);
    buffer_deinit(&library.image);
}
END_TEST

UNIT_SUITE(unwind, agrees_with_libgcc_wherever_a_signal_lands,
           recovers_a_register_that_reduced_rules_do_not_track,
           follows_the_frame_pointer_where_there_is_no_table, says_why_a_walk_ended_early,
           reduces_the_rules_of_libc_as_libdw_reads_them,
           finds_the_same_rules_without_an_index_once_they_are_forgotten,
           every_walk_ends_with_damaged_tables_and_a_random_stack);
