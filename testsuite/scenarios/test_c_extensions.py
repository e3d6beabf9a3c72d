"""C's macros, decimal floats and vectors."""
from pathlib import Path

import pytest
from harness import build, cdbx, line_of, need, run
from self_judged import disagreements
from test_data import check


def macros(compiler, *flags):
    record = "-g3" if compiler == "gcc" else "-fdebug-macro"
    return build("values/macros.c", record, "-DGIVEN=7", *flags, compiler=compiler)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0 -fuse-ld=bfd"), ("gcc", "-O2 -gdwarf-4 -fuse-ld=gold"),
    ("gcc", "-O0 -gdwarf-4 -gstrict-dwarf"), ("gcc", "-O2 -gz -fuse-ld=mold"),
    ("gcc", "-O0 -fuse-ld=lld"), ("clang", "-O0"), ("clang", "-O2 -gdwarf-4 -fuse-ld=lld"),
    ("clang", "-O0 -gsplit-dwarf")])
def test_the_program_judges_its_macros(compiler, flags):
    assert disagreements(macros(compiler, *flags.split()), at_least=19) == []


def test_macros_that_dwz_has_moved_to_another_file():
    need("dwz")
    program = macros("gcc", "-O0", "-gdwarf-4")
    run("cp", program, "twin")
    run("dwz", "-m", "shared.debug", program, "twin")
    assert disagreements(program, at_least=19) == []


def test_macros_are_shown_and_expanded():
    line = line_of("values/macros.c", "#define SQUARE")
    square = f"#define SQUARE(x) ((x) * (x))  /* macros.c:{line} */"
    check(macros("gcc", "-O0"), "in main", [
        ("macro SQUARE", square), ("info macro SQUARE", square),
        ("macro GIVEN", "#define GIVEN 7  /* from the compiler or its command line */"),
        ("macro expand SQUARE(a + PLACE)", "expands to: ((a + 2) * (a + 2))"),
        ("macro shadowed", "cdbx: there is no macro shadowed at this line"),
        ("whatis TYPE", "unsigned char")])


@pytest.mark.parametrize("compiler, level, count",
                         [("gcc", "-O0", 850), ("gcc", "-O2", 850), ("clang", "-O0", 12)])
def test_the_program_judges_its_decimals_vectors_and_lists(compiler, level, count):
    assert disagreements(build("values/numbers.c", level, compiler=compiler), at_least=count) == []


def test_vector_registers_are_whole():
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx" not in flags:
        pytest.skip("needs AVX")
    program = build("values/registers.c")
    expected = {"$ymm1.i32": "(1, 2, 3, 4, 5, 6, 7, 8)", "$ymm1.v8_int32[7]": "8",
                "$xmm1.i32": "(1, 2, 3, 4)", "sizeof $zmm1": "64"}
    if "avx512f" in flags:
        expected |= {"$zmm2.i32[15]": "16", "$zmm31.i32[9]": "10", "$xmm31.i32[1]": "2", "$k3": "5"}
    prints = "; ".join(f"print {text}" for text in expected)
    wanted = "".join(f"{text} = {value}\n" for text, value in expected.items())
    out = cdbx(program, f"run; {prints}; gcore core; assign $ymm1.i32[6] = 70;"
               "stop in last_lane; cont; print lanes[7]; cont").out
    assert wanted in out and "lanes[7] = 8.0" in out and "lane 70 8" in out
    assert wanted in run("cdbx", "-q", "--batch", "-c", prints, program, "core").out


@pytest.mark.parametrize("level", ["-O0", "-O2", "-O3"])
def test_a_static_functions_large_result_is_right_or_refused(level):
    Path("large.c").write_text("""
    #include <stdlib.h>
    struct large { long a, b, c; };
    static __attribute__((noinline)) struct large make(long n)
    {
        return (struct large){n, n * 3, getenv("HOME") != 0};
    }
    int main(int count, char **words)
    {
        struct large one = make(count), other = make(count + 1);
        return one.a + one.b + other.c == 99;
    }""")
    out = cdbx(build(Path("large.c").resolve(), level, compiler="clang"),
               "stop in make; run; step up").out
    assert "returns {a = 1, b = 3, c = 1}" in out or (
        level != "-O0" and "returns <optimized out>" in out), out
