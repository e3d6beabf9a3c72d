"""The guides work as written, and the manual and bash completion know every option."""
import re
import shlex
from pathlib import Path

import pytest

from harness import SOURCE, build, need, run

PROGRAMS = ["cdbx", "cdbx-collect", "cdbx-print", "cdbx-trace"]


def test_the_demo_of_quickstart_gives_a_profile():
    session = run("cdbx", "-q", "--batch", "-x", SOURCE / "docs/examples/quickstart.dbx",
                  build("workloads/split.c"))
    assert re.search(r"\+-heavy$", session.out, re.M) and "exit code is 0" in session.out


def test_the_commands_of_the_tutorial():
    need("cc")
    Path("docs").symlink_to(SOURCE / "docs")
    lines = re.findall(r"^    (\S.*)", (SOURCE / "docs/tutorial.md").read_text(), re.M)
    typed = "\n".join(line.removeprefix("(cdbx) ") for line in lines if line.startswith("(cdbx) "))
    _, _, _, serial, parallel, listings = [run(*shlex.split(line), stdin=typed).out
                                           for line in lines if not line.startswith("(cdbx) ")]
    assert "<html" in Path("pool.html").read_text()
    assert "run_serially" in serial and "pool_worker" not in serial
    assert "run_serially" not in parallel and "pool_worker" in parallel
    assert re.search(r"! +\d+ +if \(number % divisor", listings)
    assert re.search(r"! +\w+: +div", listings)


def accepted_options(program):
    """What getopt is given, with the options that all the programs share."""
    main = SOURCE / f"commands/{program.replace('-', '_')}.c"
    code = "".join(path.read_text() for path in [main, *SOURCE.glob(f"commands/{program[5:]}/*.c")]
                   if program != "cdbx" or path == main)
    letters = "".join(re.findall(r'"\+:([\w:]+)"', code)).replace(":", "")
    names = re.findall(r'\{"([\w-]+)", \w+_argument', code)
    assert letters or program == "cdbx-print"
    return {*(f"-{letter}" for letter in letters + "hv"),
            *(f"--{name}" for name in [*names, "help", "version", "buildid-dir", "debug"])}


def bash_completes(line):
    need("bash")
    script = """
        source "$1"; read -ra COMP_WORDS <<< "$2"; [[ $2 == *" " ]] && COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); handler=($(complete -p "${COMP_WORDS[0]}"))
        "${handler[-2]}" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    return run("bash", "-c", script, "bash", SOURCE / "completion/cdbx.bash", line).out.split()


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_option_is_in_the_manual_the_help_and_the_completion(program):
    options = accepted_options(program)
    macros = re.findall(r"^\..*\bFl .*", (SOURCE / f"man/{program}.1").read_text(), re.M)
    assert options - {"-" + word for line in macros for word in line.split()} == set()
    assert options - set(re.findall(r"--?[\w-]+", run(program, "--help").out)) == set()
    assert options - set(bash_completes(f"{program} -")) == set()


def test_bash_completes_every_command_and_format_of_cdbx_print():
    names = re.findall(r"^  (\S+) ", run("cdbx-print", "-help").out, re.M)
    assert len(names) > 20
    assert {f"-{name}" for name in names} <= set(bash_completes("cdbx-print -"))
    refusal = run("cdbx-print", "-export", "none", "file", status=1).err
    formats = refusal.split("choose from ")[1].strip().split(", ")
    assert sorted(bash_completes("cdbx-print -export ")) == formats


@pytest.mark.parametrize("line, expected", [
    ("cdbx --ba", ["--batch"]),
    ("cdbx --debug ord", ["ordered-events"]),
    ("cdbx-collect --engine r", ["ring"]),
    ("cdbx-collect --off", ["--offcpu"]),
    ("cdbx-print -callt", ["-calltree"]),
    ("cdbx-print -export pe", ["perfetto"]),
    ("cdbx-print -functions t", ["test.1.er"]),
    ("cdbx-print -export html to", ["todo.txt"]),
    ("cdbx-trace --tx", ["--txt"]),
    ("cdbx-trace -o trace wor", ["workq"]),
])
def test_bash_completion(line, expected):
    Path("test.1.er").mkdir()
    Path("todo.txt").touch()
    assert bash_completes(line) == expected
