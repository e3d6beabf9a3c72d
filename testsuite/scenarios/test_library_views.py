"""Classes of the C++ standard library, shown by their contents with no code in the target."""
from pathlib import Path

import pytest
from harness import build, cdbx, run
from self_judged import NEWEST_CLANG, disagreements

BUILDS = {
    "gcc": ("g++", "-O2", "-fuse-ld=mold"),
    "gcc-checked-old-abi": ("g++", "-O0", "-D_GLIBCXX_DEBUG", "-D_GLIBCXX_USE_CXX11_ABI=0"),
    "clang": ("clang++", "-O0", "-fuse-ld=gold"),
    "clang-libc++": ("clang++", "-O0", "-stdlib=libc++", "-fuse-ld=lld"),
    "newest-clang": (NEWEST_CLANG, "-O2", "-fuse-ld=lld"),
}


@pytest.mark.parametrize("name", BUILDS)
def test_the_program_agrees_live_and_in_a_core_file(name):
    compiler, *flags = BUILDS[name]
    standard = "-std=c++2b" if compiler == "g++" else "-std=c++20"
    program = build("values/library.cc", standard, *flags, compiler=compiler)
    assert disagreements(program, at_least=140, from_cores=name != "clang") == []
    if name == "gcc":
        assert disagreements(program, at_least=140) == []


def test_a_lambda_in_the_main_file_has_its_place():
    """In DWARF 5, Clang gives the main file the number 0."""
    Path("main.cc").write_text("#include <functional>\nstd::function<void()> f = [] {};\n"
                               "int main() { f(); }\n")
    run("clang++", "-gdwarf-5", "main.cc", "-o", "main")
    assert "lambda at main.cc:2" in cdbx("main", "stop in main; run; print f").out


def test_conditions_and_a_list_that_is_a_cycle():
    Path("a.cc").write_text("""
        #include <forward_list>
        #include <string>
        std::forward_list<int> ring = {1, 2, 3};
        void greet(const std::string &name) {}
        int main() {
            for (const char *name : {"ann", "bob", "cy"})
                greet(name);
            void **first = *reinterpret_cast<void ***>(&ring);
            *static_cast<void **>(*first) = first;
            greet("end");
        }""")
    out = cdbx(build(Path("a.cc").resolve(), "-O0", compiler="g++"),
               'when in greet -if name == "bob" || name.back() == \'y\' { print name }; '
               'stop in greet -if name == "end"; run; print ring').out
    assert [line for line in out.splitlines() if line.startswith(("name =", "ring ="))] == [
        'name = "bob"', 'name = "cy"', "ring = <not constructed, or damaged>"]
