#include "testsuite/unit/unit.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/file.h"
#include "common/symbols/abbreviate.h"
#include "common/symbols/cache.h"
#include "common/symbols/demangle.h"
#include "common/symbols/disassemble.h"
#include "common/symbols/names.h"
#include "common/symbols/source_file.h"

static const char c_program[] =
    /* 1 */ "#include <stdio.h>\n"
            /* 2 */ "struct point { int x, y; }; enum colour { RED, GREEN };\n"
            /* 3 */ "volatile struct point origin; volatile enum colour paint;\n"
            /* 4 */ "static inline __attribute__((always_inline)) void inner(int n)\n"
            /* 5 */ "{\n"
            /* 6 */ "    origin.x = n;\n"
            /* 7 */ "}\n"
            /* 8 */ "__attribute__((noinline)) void outer(int n)\n"
            /* 9 */ "{\n"
            /* 10 */ "    origin.y = paint;\n"
            /* 11 */ "\n"
            /* 12 */ "    inner(n);\n"
            /* 13 */ "}\n"
            /* 14 */ "int main(int count, char **words)\n"
            /* 15 */ "{\n"
            /* 16 */ "    outer(count);\n"
            /* 17 */ "    inner(count + 1);\n"
            /* 18 */ "    return puts(words[0]) < 0;\n"
            /* 19 */ "}\n";

static const char cplusplus_program[] =
    "namespace geometry {\n"
    "struct shape { static int count; enum kind { ROUND }; kind k; int area(int), area(double) "
    "const; };\n"
    "int shape::count;\n"
    "int shape::area(int n) { return n + count; }\n"
    "int shape::area(double n) const { return n; }\n"
    "namespace { int hidden; int helper(int n) { return hidden += n; } }\n"
    "template <class T> T twice(T n) { return helper(n) * 2; }\n"
    "}\n"
    "int area(int n) { return n; }\n"
    "int main() { return geometry::twice(1) + geometry::twice(1L) + [](int n) { return n; }(0); "
    "}\n";

static void write_file(const char *path, const char *text)
{
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ASSERT_OK(file_write_all(descriptor, text, strlen(text), path));
}

static void shell(const char *command)
{
    ck_assert_msg(system(command) == 0, "failed: %s", command);
}

static void close_symbols(struct symbols **symbols)
{
    symbols_close(*symbols);
}

#define AUTO_SYMBOLS CLEANUP(close_symbols) struct symbols

/* Runs a command that turns a.c or a.cc into `a`, and opens that. */
static struct symbols *build(const char *command)
{
    write_file("a.c", c_program);
    write_file("a.cc", cplusplus_program);
    shell(command);
    struct symbols *symbols = NULL;
    ASSERT_OK(symbols_open("a", &symbols));
    return symbols;
}

static size_t count_places(struct symbols *symbols, const char *name)
{
    AUTO_FREE struct symbols_place *places = NULL;
    return symbols_find_function(symbols, name, &places);
}

static struct symbols_place only_place(struct symbols *symbols, const char *name)
{
    AUTO_FREE struct symbols_place *places = NULL;
    ck_assert_uint_eq(symbols_find_function(symbols, name, &places), 1);
    return places[0];
}

static bool accept(UNUSED const struct symbols_entry *entry, UNUSED void *context)
{
    return true;
}

static bool has_entry(struct symbols *symbols, const char *name, unsigned kinds)
{
    return symbols_find_entries(symbols, name, kinds, accept, NULL);
}

static void check_inlining(struct symbols *symbols)
{
    AUTO_FREE struct symbols_place *places = NULL;
    ck_assert_uint_eq(count_places(symbols, "inner"), 2);
    ck_assert_uint_eq(symbols_find_line(symbols, "a.c", 6, &places), 2);
    struct symbols_range outer;
    symbols_code_at(symbols, only_place(symbols, "outer").entry, &outer);
    size_t inlined = 0;
    for (uint64_t address = outer.start; address < outer.end; address++) {
        struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
        size_t count = symbols_resolve(symbols, address, frames);
        ck_assert_str_eq(frames[count - 1].function->name, "outer");
        if (count == 1 || frames[0].line != 6)
            continue;
        inlined++;
        ck_assert_ptr_eq(frames[0].function, places[0].function);
        ck_assert_int_eq(frames[0].function->line, 4);
        ck_assert_int_eq(frames[1].line, 12);
        ck_assert(frames[1].file[0] == '/' && frames[1].file == frames[0].function->file);
    }
    ck_assert_uint_gt(inlined, 0);
    ck_assert(has_entry(symbols, "origin", SYMBOLS_ENTRY_VARIABLE));
    ck_assert(has_entry(symbols, "point", SYMBOLS_ENTRY_TYPE));
    ck_assert(has_entry(symbols, "GREEN", SYMBOLS_ENTRY_ENUMERATOR));
    ck_assert(!has_entry(symbols, "point", SYMBOLS_ENTRY_VARIABLE));
}

#define SEPARATE                                                                                   \
    " && objcopy --only-keep-debug a a.debug && objcopy -S --add-gnu-debuglink=a.debug a"

#define DEBUG_FORMAT_TEST(name, command)                                                           \
    START_TEST(name)                                                                               \
    {                                                                                              \
        AUTO_SYMBOLS *symbols = build(command);                                                    \
        check_inlining(symbols);                                                                   \
    }                                                                                              \
    END_TEST

DEBUG_FORMAT_TEST(reads_dwarf_4, "gcc -O2 -gdwarf-4 a.c -o a")
DEBUG_FORMAT_TEST(reads_dwarf_5, "gcc -O2 -gdwarf-5 a.c -o a")
DEBUG_FORMAT_TEST(reads_clang_without_aranges, "clang -O2 -g a.c -o a")
DEBUG_FORMAT_TEST(reads_split_dwarf, "gcc -O2 -g -gsplit-dwarf a.c -o a")
DEBUG_FORMAT_TEST(reads_split_dwarf_4, "gcc -O2 -gdwarf-4 -gsplit-dwarf a.c -o a")
DEBUG_FORMAT_TEST(reads_split_dwarf_of_clang, "clang -O2 -g -gsplit-dwarf -c a.c && clang a.o -o a")
DEBUG_FORMAT_TEST(reads_compressed_sections, "gcc -O2 -g -gz a.c -o a")
DEBUG_FORMAT_TEST(reads_sections_that_zstd_compressed,
                  "gcc -O2 -g a.c -o a && objcopy --compress-debug-sections=zstd a")
DEBUG_FORMAT_TEST(reads_compressed_split_dwarf_beside_the_program,
                  "gcc -O2 -g -gz -gsplit-dwarf -c a.c && gcc -gz a.o -o a")
DEBUG_FORMAT_TEST(reads_compressed_dwz,
                  "gcc -O2 -g a.c -o a && cp a b && dwz -m shared a b && "
                  "objcopy --compress-debug-sections a && objcopy --compress-debug-sections shared")
DEBUG_FORMAT_TEST(reads_link_time_optimisation, "gcc -O2 -g -flto -rdynamic a.c -o a")
DEBUG_FORMAT_TEST(follows_a_debug_link, "gcc -O2 -g -gz a.c -o a" SEPARATE)
DEBUG_FORMAT_TEST(follows_a_debug_link_by_checksum,
                  "gcc -O2 -g -Wl,--build-id=none a.c -o a" SEPARATE)
DEBUG_FORMAT_TEST(reads_what_mold_linked, "gcc -O2 -g -fuse-ld=mold a.c -o a")
DEBUG_FORMAT_TEST(reads_dwz, "gcc -O2 -g a.c -o a && cp a b && dwz -m shared a b")
DEBUG_FORMAT_TEST(ignores_discarded_code,
                  "echo 'int unused(int n) { return n * n; }' >b.c && "
                  "gcc -O2 -g -ffunction-sections -Wl,--gc-sections -fuse-ld=gold b.c a.c -o a")

/* The first searches of a file skip the units that do not mention the name; later ones do not. */
START_TEST(finds_a_name_wherever_its_unit_keeps_it)
{
    const char *compilers[] = {
        "gcc",  "gcc -gdwarf-4", "gcc -gdwarf64", "gcc -flto", "gcc -fno-merge-debug-strings",
        "clang"};
    const char *names[] = {"origin", "gin", "rigin", "the_origin", "paint", "z"};
    write_file("b.c", "int the_origin, rigin, gin, z;");
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        AUTO_FREE char *command = string_format("%s -g -rdynamic b.c a.c -o a", compilers[i]);
        AUTO_SYMBOLS *used = build(command);
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            AUTO_SYMBOLS *fresh = NULL;
            ASSERT_OK(symbols_open("a", &fresh));
            ck_assert_msg(has_entry(fresh, names[j], SYMBOLS_ENTRY_VARIABLE), "%s", command);
            ck_assert(has_entry(used, names[j], SYMBOLS_ENTRY_VARIABLE));
            ck_assert(!has_entry(fresh, "igin", SYMBOLS_ENTRY_ANY));
        }
    }
}
END_TEST

START_TEST(ignores_the_debug_file_of_another_build)
{
    AUTO_SYMBOLS *symbols = build("gcc -O2 -g a.c -o a" SEPARATE " && gcc -O1 -g a.c -o a.debug");
    ck_assert_ptr_null(symbols_dwarf(symbols));
}
END_TEST

START_TEST(places_breakpoints_after_the_prologue)
{
    const char *commands[] = {"gcc -g a.c -o a", "clang -g a.c -o a"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        AUTO_SYMBOLS *symbols = build(commands[i]);
        struct symbols_place outer = only_place(symbols, "outer");
        ck_assert_int_eq(outer.line, 10);
        ck_assert_uint_gt(outer.address, outer.entry);
        ck_assert_int_eq(symbols_optimization_at(symbols, outer.entry), SYMBOLS_UNOPTIMIZED);
        AUTO_FREE struct symbols_place *heading = NULL;
        ck_assert_uint_eq(symbols_find_line(symbols, "./a.c", 14, &heading), 1);
        ck_assert_int_eq(heading->line, 16);
        AUTO_FREE struct symbols_place *past_the_end = NULL;
        ck_assert_uint_eq(symbols_find_line(symbols, "a.c", 20, &past_the_end), 0);
        ck_assert_ptr_null(symbols_find_file(symbols, ".c"));
    }
}
END_TEST

START_TEST(names_stripped_code_by_its_range)
{
    AUTO_SYMBOLS *full = build(
        "gcc -O2 -fno-toplevel-reorder -Wl,--export-dynamic-symbol=outer a.c -o a && strip a -o b");
    AUTO_SYMBOLS *stripped = NULL;
    ASSERT_OK(symbols_open("b", &stripped));
    struct symbols_symbol hidden;
    ck_assert(symbols_find_symbol(full, "main", &hidden));
    struct symbols_range range;
    AUTO_FREE char *expected =
        string_format("<b+%#lx-%#lx>", hidden.address, hidden.address + hidden.size);
    ck_assert_str_eq(symbols_code_at(stripped, hidden.address + 1, &range)->name, expected);
    ck_assert_str_eq(only_place(stripped, "outer").function->name, "outer");
}
END_TEST

static bool has_stub(struct symbols *symbols, const char *name)
{
    struct symbols_range range = symbols_facts(symbols)->image;
    for (uint64_t address = range.start, end = range.end; address < end; address += 8)
        if (strcmp(symbols_code_at(symbols, address, &range)->name, name) == 0)
            return true;
    return false;
}

START_TEST(names_stubs_in_every_layout)
{
    const char *commands[] = {"gcc a.c -o a", "gcc a.c -fuse-ld=lld -o a",
                              "gcc a.c -fuse-ld=mold -o a",
                              "gcc a.c -fcf-protection -Wl,-z,ibtplt -o a"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        AUTO_SYMBOLS *symbols = build(commands[i]);
        ck_assert(has_stub(symbols, "puts@plt"));
        ck_assert_uint_eq(count_places(symbols, "puts"), 0);
    }
}
END_TEST

START_TEST(does_not_take_a_file_offset_for_an_address)
{
    /* lld puts the code in the first page of the file, but in the second page of memory. */
    AUTO_SYMBOLS *symbols = build("gcc a.c -fuse-ld=lld -o a");
    uint64_t bias = 0;
    ck_assert(symbols_load_bias(symbols, 0x701000, 0, true, &bias));
    ck_assert_uint_eq(bias, 0x700000);
    ck_assert(symbols_load_bias(symbols, 0x700000, 0, false, &bias));
    ck_assert_uint_eq(bias, 0x700000);
}
END_TEST

START_TEST(reads_the_symbols_that_fedora_leaves_in_a_stripped_file)
{
    AUTO_SYMBOLS *symbols = build("gcc -O2 a.c -o a && objcopy --only-keep-debug a mini && xz mini "
                                  "&& strip a && objcopy --add-section .gnu_debugdata=mini.xz a");
    ck_assert_str_eq(only_place(symbols, "outer").function->name, "outer");
}
END_TEST

static void gather(const char *name, void *context)
{
    if (!strstr(buffer_string(context), name))
        buffer_format(context, "%s ", name);
}

static void check_completion(struct symbols *symbols, typeof(symbols_complete_file) *complete,
                             const char *prefix, const char *expected)
{
    AUTO_BUFFER struct buffer offered = {0};
    complete(symbols, prefix, gather, &offered);
    ck_assert_str_eq(buffer_string(&offered), expected);
}

START_TEST(completes_names)
{
    AUTO_SYMBOLS *symbols = build("gcc -O2 -g -c a.c -Dmain=start && g++ -g a.cc a.o -o a");
    check_completion(symbols, symbols_complete_function, "inn", "inner ");
    check_completion(symbols, symbols_complete_function, "shape::a", "shape::area ");
    check_completion(symbols, symbols_complete_variable, "geometry::s", "geometry::shape::count ");
    check_completion(symbols, symbols_complete_file, "a.cc", "a.cc ");
    check_completion(symbols, symbols_complete_function, "nothing", "");
}
END_TEST

#define TEXT "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"

START_TEST(abbreviates_only_long_names)
{
    static const char *const cases[][2] = {
        {"std::vector<std::pair<int, int> >::size() const", NULL},
        {"std::map<" TEXT ", int>::operator[](" TEXT "&&)", "std::map<...>::operator[](...)"},
        {"std::operator< <" TEXT " >(int)", "std::operator< <...>(int)"},
        {"(anonymous namespace)::box<" TEXT " >::operator->() const",
         "(anonymous namespace)::box<...>::operator->() const"},
        {"<core::iter::Map<I, fn(u32) -> alloc::string::String> as core::iter::Iterator>::next",
         "<core::iter::Map<...> as core::iter::Iterator>::next"},
        {"never<closed<in_a_name_that_is_long_enough_for_abbreviating_to_be_tried", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = abbreviate_name(cases[i][0]);
        ck_assert_str_eq(name, cases[i][1] ? cases[i][1] : cases[i][0]);
    }
}
END_TEST

START_TEST(finds_overloads_and_qualified_names)
{
    const char *commands[] = {"g++ -g a.cc -o a", "clang++ -g a.cc -o a", "g++ a.cc -o a"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        AUTO_SYMBOLS *symbols = build(commands[i]);
        ck_assert_uint_eq(count_places(symbols, "area"), 3);
        ck_assert_uint_eq(count_places(symbols, "shape::area"), 2);
        ck_assert_uint_eq(count_places(symbols, "ape::area"), 0);
        ck_assert_uint_eq(count_places(symbols, "twice"), 2);
        ck_assert_uint_eq(count_places(symbols, "operator()"), 1);
        ck_assert_str_eq(only_place(symbols, "::area").function->name, "area(int)");
        ck_assert_str_eq(only_place(symbols, "area(double)").function->short_name,
                         "geometry::shape::area");
        ck_assert_str_eq(only_place(symbols, "twice<long>").function->name,
                         "geometry::twice<long>(long)");
        ck_assert_str_eq(only_place(symbols, "geometry::helper").function->name,
                         "geometry::(anonymous namespace)::helper(int)");
        bool has_dwarf = symbols_dwarf(symbols) != NULL;
        ck_assert(has_entry(symbols, "geometry::shape::count", SYMBOLS_ENTRY_VARIABLE) ==
                  has_dwarf);
        ck_assert(has_entry(symbols, "geometry::hidden", SYMBOLS_ENTRY_VARIABLE) == has_dwarf);
        ck_assert(!has_entry(symbols, "count", SYMBOLS_ENTRY_ANY));
    }
}
END_TEST

START_TEST(matches_operators_and_templates)
{
    ck_assert(
        symbols_name_matches("a<b<int> >::operator<(a<b<int> > const&) const", "a::operator<"));
    ck_assert(!symbols_name_matches("a::operator<<(int)", "operator<"));
    ck_assert(symbols_name_matches("a::operator()(int)", "operator ()"));
    ck_assert(symbols_name_matches("a::name[abi:cxx11]() const", "name"));
    ck_assert(!symbols_name_matches("a::get()", "get() const"));
    ck_assert(!symbols_name_matches("a::~a()", "a"));
    ck_assert(!symbols_name_matches("f(int)", "f<("));
}
END_TEST

START_TEST(demangles_and_folds_clones)
{
    const char *cases[][2] = {
        {"f.cold", "f"},
        {"f.constprop.0.isra.1.cold", "f"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {"runtime.resume", "runtime.resume"},
        {"_ZN2ns1fEi.part.0", "ns::f(int)"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = demangle(cases[i][0], true);
        ck_assert_str_eq(name, cases[i][1]);
    }
}
END_TEST

START_TEST(tells_facts_about_a_program)
{
    AUTO_SYMBOLS *dynamic = build("gcc a.c -o a");
    const struct symbols_facts *facts = symbols_facts(dynamic);
    ck_assert(facts->interpreter && !facts->is_static);
    ck_assert_str_eq(facts->needed[0], "libc.so.6");
    struct symbols_symbol origin;
    uint64_t offset = 0;
    ck_assert(!symbols_find_export(dynamic, "origin", &origin));
    ck_assert(symbols_find_symbol(dynamic, "origin", &origin));
    ck_assert_str_eq(symbols_variable_at(dynamic, origin.address + 4, &offset), "origin");
    ck_assert_uint_eq(offset, 4);
    AUTO_SYMBOLS *alone = build("gcc a.c -static-pie -o a");
    ck_assert(symbols_facts(alone)->is_static);
    ck_assert_str_eq(only_place(alone, "__libc_malloc").function->name, "malloc");
}
END_TEST

START_TEST(reads_the_vdso_from_memory)
{
    AUTO_SYMBOLS *symbols = NULL;
    ASSERT_OK(symbols_open_vdso("[vdso]", &symbols));
    ck_assert_str_eq(only_place(symbols, "__vdso_clock_gettime").function->name, "clock_gettime");
}
END_TEST

START_TEST(explains_what_is_not_a_program)
{
    struct symbols *symbols = NULL;
    write_file("script", "#!/bin/sh\r\n");
    write_file("empty", "");
    shell("mkfifo pipe && gcc -c -x c empty -o empty.o");
    ASSERT_FAILS(symbols_open("absent", &symbols), "No such file");
    ASSERT_FAILS(symbols_open("script", &symbols), "its interpreter (/bin/sh)");
    ASSERT_FAILS(symbols_open("empty", &symbols), "not an ELF file");
    ASSERT_FAILS(symbols_open(".", &symbols), "a folder");
    ASSERT_FAILS(symbols_open("pipe", &symbols), "a special file");
    ASSERT_FAILS(symbols_open("empty.o", &symbols), "link it first");
}
END_TEST

START_TEST(answers_for_any_address_of_a_damaged_file)
{
    AUTO_SYMBOLS *whole = build("gcc -O2 -g a.c -o a");
    uint64_t entry = only_place(whole, "outer").entry;
    size_t size = 0;
    const char *bytes = elf_rawfile(symbols_elf(whole), &size);
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        AUTO_FREE char *damaged = memory_copy(bytes, size);
        for (int i = 0; i < 30; i++)
            damaged[unit_random(&seed) % size] = (char)unit_random(&seed);
        AUTO_SYMBOLS *symbols = NULL;
        AUTO_ERROR struct error *error = symbols_open_memory("damaged", damaged, size, &symbols);
        if (error)
            continue;
        struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
        for (uint64_t address = entry - 400; address < entry + 40; address += 4)
            ck_assert_ptr_nonnull(frames[symbols_resolve(symbols, address, frames) - 1].function);
        AUTO_FREE struct symbols_place *places = NULL;
        symbols_find_line(symbols, "a.c", 6, &places);
        count_places(symbols, "inner");
        has_entry(symbols, "origin", SYMBOLS_ENTRY_ANY);
    }
}
END_TEST

START_TEST(the_cache_outlives_a_rebuild)
{
    const char *commands[] = {
        "gcc -O2 -g a.c -o a" SEPARATE, "gcc -O2 -g -gsplit-dwarf a.c -o a",
        "gcc -O2 -g -Wl,--build-id=none a.c -o a && cp a b && dwz -m shared a b"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        AUTO_SYMBOLS *old = build(commands[i]);
        ASSERT_OK(symbols_cache_store("cache", old, SYMBOLS_STORE_REBUILDABLE));
        shell("rm -f a.debug *.dwo shared && gcc a.c -o a");
        AUTO_SYMBOLS *kept = NULL;
        ASSERT_FAILS(symbols_cache_open((const char *[]){NULL}, "a", symbols_identity(old), &kept),
                     "rebuilt");
        ASSERT_OK(
            symbols_cache_open((const char *[]){"cache", NULL}, "a", symbols_identity(old), &kept));
        ck_assert_str_eq(symbols_name(kept), "a");
        check_inlining(kept);
    }
}
END_TEST

START_TEST(the_cache_keeps_a_package_of_split_units)
{
    AUTO_SYMBOLS *old = build("gcc -O2 -gdwarf-4 -gsplit-dwarf a.c -o a && dwp -e a && rm *.dwo");
    ASSERT_OK(symbols_cache_store("cache", old, SYMBOLS_STORE_REBUILDABLE));
    shell("cmp a.dwp cache/*/executable.dwp && rm a a.dwp");
    AUTO_SYMBOLS *kept = NULL;
    ASSERT_OK(
        symbols_cache_open((const char *[]){"cache", NULL}, "a", symbols_identity(old), &kept));
    if (strverscmp(dwfl_version(NULL), "0.191") >= 0)
        check_inlining(kept);
}
END_TEST

START_TEST(trimming_removes_the_oldest_and_only_ours)
{
    shell(
        "mkdir -p cache/aa cache/bb cache/cc && for file in aa/executable bb/executable cc/notes; "
        "do truncate -s 1000 cache/$file; done && touch -d 2020-01-01 cache/aa cache/cc && "
        "touch -d 2021-01-01 cache/bb");
    symbols_cache_trim("cache", 1500);
    shell("test ! -e cache/aa && test -e cache/bb/executable && test -e cache/cc/notes");
}
END_TEST

START_TEST(finds_moved_sources)
{
    struct source_files *files = source_files_create();
    const struct source_file *file = NULL;
    write_file("a.c", "\xef\xbb\xbf"
                      "one\r\ntwo\rthree");
    ASSERT_FAILS(source_files_open(files, "/old/a.c", &file), "pathmap");
    source_files_map(files, "/old/", ".");
    ASSERT_FAILS(source_files_open(files, "/older/a.c", &file), "pathmap");
    ASSERT_OK(source_files_open(files, "/old/a.c", &file));
    ck_assert_int_eq(file->line_count, 3);
    ck_assert_str_eq(file->lines[0], "one");

    AUTO_FREE char *path = realpath("a.c", NULL);
    ASSERT_OK(symbols_cache_store_source("store", path));
    write_file("a.c", "edited");
    source_files_add_store(files, "store");
    ASSERT_OK(source_files_open(files, path, &file));
    ck_assert_str_eq(file->lines[1], "two");
    source_files_destroy(files);
}
END_TEST

START_TEST(decodes_instructions)
{
    struct instruction found;
    ck_assert(instruction_decode((const uint8_t *)"\xe8\x0b\x00\x00\x00", 5, 0x1000, &found));
    ck_assert(found.kind == INSTRUCTION_CALL && found.target == 0x1010);
    ck_assert_str_eq(found.text, "call 0x1010");
    ck_assert(
        instruction_decode((const uint8_t *)"\x48\xf7\x35\x09\x00\x00\x00", 7, 0x1000, &found));
    ck_assert(found.kind == INSTRUCTION_DIVIDE && found.reference == 0x1010);
    ck_assert_str_eq(found.text, "divq 0x9(%rip)");
    ck_assert(!instruction_decode((const uint8_t *)"\xe8\x0b", 2, 0x1000, &found));
    ck_assert_uint_eq(found.size, 1);
}
END_TEST

UNIT_SUITE(symbols, reads_dwarf_4, reads_dwarf_5, reads_clang_without_aranges, reads_split_dwarf,
           reads_split_dwarf_4, reads_split_dwarf_of_clang, reads_compressed_sections,
           reads_sections_that_zstd_compressed, reads_compressed_split_dwarf_beside_the_program,
           reads_compressed_dwz, finds_a_name_wherever_its_unit_keeps_it,
           reads_link_time_optimisation, follows_a_debug_link, follows_a_debug_link_by_checksum,
           reads_what_mold_linked, reads_the_symbols_that_fedora_leaves_in_a_stripped_file,
           completes_names, abbreviates_only_long_names, reads_dwz, ignores_discarded_code,
           ignores_the_debug_file_of_another_build, places_breakpoints_after_the_prologue,
           names_stripped_code_by_its_range, names_stubs_in_every_layout,
           does_not_take_a_file_offset_for_an_address, finds_overloads_and_qualified_names,
           matches_operators_and_templates, demangles_and_folds_clones, tells_facts_about_a_program,
           reads_the_vdso_from_memory, explains_what_is_not_a_program,
           answers_for_any_address_of_a_damaged_file, the_cache_outlives_a_rebuild,
           the_cache_keeps_a_package_of_split_units, trimming_removes_the_oldest_and_only_ours,
           finds_moved_sources, decodes_instructions);
