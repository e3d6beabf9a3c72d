"""C++ names and calls mean what they mean to the compiler."""
import os
import re
from pathlib import Path

import pytest

from harness import TARGETS, build, cdbx, need
from self_judged import NEWEST_CLANG, ask, disagreements

BUILDS = [("g++", "-O0", "bfd"), ("g++", "-O2", "mold"), ("clang++", "-O0", "gold"),
          ("clang++", "-O2", "lld"), (NEWEST_CLANG, "-O0", "lld")]


def built(source, compiler="g++", level="-O0", linker="bfd", *more):
    need(f"ld.{linker}")
    return build(f"values/{source}", "-std=c++17", "-w", level, f"-fuse-ld={linker}", *more,
                 compiler=compiler)


@pytest.mark.parametrize("how", BUILDS, ids="".join)
def test_names_are_looked_up_as_the_compiler_does(how):
    assert disagreements(built("lookup.cc", *how), at_least=65) == []


@pytest.mark.parametrize("how", BUILDS, ids="".join)
def test_calls_choose_what_the_compiler_does(how):
    assert disagreements(built("overloads.cc", *how), at_least=38) == []


@pytest.mark.parametrize("how", BUILDS, ids="".join)
def test_default_arguments_are_read_from_the_source(how):
    assert disagreements(built("defaults.cc", *how), at_least=15) == []


@pytest.mark.parametrize("source", ["overloads.cc", "defaults.cc"])
def test_gcc_may_put_classes_in_type_units(source):
    program = built(source, "g++", "-O0", "bfd", "-fdebug-types-section")
    assert disagreements(program, at_least=15) == []


def test_clang_leaves_the_stubs_of_such_classes_without_names():
    Path("a.cc").write_text("""
        struct Score {
            static inline int best = 13;
            enum Kind { LOW = 4 } kind = LOW;
            Score(int) {}
            void show() {}
        };
        int main() { Score::best = 20; Score(1).show(); }""")
    program = build(Path("a.cc").resolve(), "-O0", "-std=c++17", "-fdebug-types-section",
                    compiler=NEWEST_CLANG)
    out = cdbx(program, "stop in Score::show; run; print best + LOW; up; print alignof(Score)").out
    assert "stopped in Score::show " in out
    assert "best + LOW = 24\n" in out and "alignof(Score) = 4\n" in out


def test_defaults_are_found_through_a_path_map():
    source = Path("old/moved.cc").resolve()
    source.parent.mkdir()
    source.write_text("int f(int by = 2) { return by; }\nint main() { return f(0); }\n")
    program = build(source, "-O0", compiler="g++")
    source.parent.rename("new")
    commands = f"pathmap {source.parent} {Path('new').resolve()}; stop in main; run; print f()"
    assert "f() = 2\n" in cdbx(program, commands).out


@pytest.mark.parametrize("fate", ["removed", "changed"])
def test_no_overload_is_guessed_when_the_defaults_cannot_be_read(fate):
    source = Path("gone.cc").resolve()
    source.write_text("int f(int) { return 1; }\nint f(double, int by = 2) { return by; }\n"
                      "struct S { int n() const { return 3; } void n(int) {} } s;\n"
                      "int main() { s.n(1); return s.n(); }\n")
    program = build(source, "-O0", compiler="g++")
    source.write_text(source.read_text().replace("= 2", "= 9"))
    later = Path(program).stat().st_mtime + 5
    source.unlink() if fate == "removed" else os.utime(source, (later, later))
    out = ask([program], ["stop in main; run", "print f(1.5)", "print f(1), f(1.5, 7), s.n()"])
    assert "cannot tell whether f(double, int) has default arguments" in out
    assert "f(1) = 1\nf(1.5, 7) = 7\ns.n() = 3\n" in out


@pytest.mark.parametrize("how", BUILDS, ids="".join)
def test_each_unit_has_its_own_private_classes(how):
    other = TARGETS / "values/units_other.cc"
    assert disagreements(built("units.cc", *how, other), at_least=6) == []


def test_a_signature_may_use_the_names_of_the_source():
    spellings = ["named(const Name &, unsigned long *)",
                 "named(std::string const&, long unsigned int *const)",
                 "named(const std::basic_string<char> &name, size_t *count)"]
    for spelling in spellings:
        out = cdbx(built("overloads.cc"), f"list {spelling}; stop in {spelling}; run").out
        assert re.search(r"stopped in named .*\n.*GIVES\(1, named", out), out


def test_dump_lists_what_a_lambda_of_clang_has_captured():
    program = built("lookup.cc", "clang++", "-O0", "gold")
    out = cdbx(program, "stop in Tank::fill; run; stop in reach_check; cont; up; dump").out
    assert "by_value = 5\n" in out and "by_reference = 6\n" in out


@pytest.mark.parametrize("linker, flags", [
    ("bfd", []), ("gold", []), ("lld", []), ("mold", []),
    ("bfd", ["-Wl,-z,pack-relative-relocs"]), ("lld", ["-Wl,--pack-dyn-relocs=relr"])])
def test_pointers_in_globals_are_right_before_the_run(linker, flags):
    need(f"ld.{linker}")
    program = build("values/pointers.c", "-pie", "-fPIE", f"-fuse-ld={linker}", *flags)
    out = cdbx(program, "print motto; print *second; print action; print foreign", status=None)
    assert re.search(r'motto = \w+ "steady"\n\*second = 24\naction = \w+ <main>\n', out.out)
    assert "cannot access" in out.out + out.err


def test_where_and_print_agree_about_the_arguments_of_main():
    Path("count.c").write_text(
        '#include <stdio.h>\n__attribute__((noipa)) void stop_here(void) {}\n'
        'int main(int argc, char **argv) { printf("%d %s\\n", argc, *argv); stop_here(); }\n')
    program = build(Path("count.c").resolve())
    out = cdbx(program, "stop in stop_here; run; up; print argc; where").out
    assert f"main(argc = {re.search(r'^argc = (.*)', out, re.M)[1]}," in out
