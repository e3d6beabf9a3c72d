"""The shape of the source: layers, the machine behind its headers, and one job for each name."""
import re
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import PurePath

import pytest

from harness import BUILD, SOURCE, need, run

MAY_USE = {
    "common": ["common/"],
    "libcollector": ["libcollector/", "common/arch/", "common/format/", "common/unwind/",
                     "common/glibc.h", "common/macros.h", "common/clock.h", "common/cursor.h",
                     "common/table.h", "common/python/"],
    "debugger": ["debugger/", "common/"],
    "analyzer": ["analyzer/", "common/"],
    "collector": ["collector/", "debugger/", "analyzer/", "common/"],
    "engine": ["engine/", "collector/", "debugger/", "analyzer/", "common/"],
    "commands/shell": ["commands/shell/", "common/"],
    "commands/print": ["commands/print/", "commands/shell/", "analyzer/", "common/"],
    "commands/trace": ["commands/trace/", "commands/shell/", "collector/", "common/"],
    "commands/dbx": ["commands/dbx/", "commands/shell/", "commands/print/", "engine/", "common/"],
    "commands/dap": ["commands/dap/", "commands/dbx/", "commands/shell/", "engine/", "common/"],
}
LAYERS = sorted({folder.split("/")[0] for folder in MAY_USE})

# Each layer has a file for a kind of data, and each machine a file for a neutral header.
SHARED_NAMES = {"arch", "clock", "counters", "deadlocks", "energy", "heap", "locks", "mpi", "races",
                "spans"}

MACHINE_WORDS = re.compile(
    r"x86|X86|amd64|Zydis|\b(?:REGISTER|UNWIND|REG)_(?:R[A-D]X|R[SD]I|R[BSI]P|R\d+|EFLAGS)\b"
    r"|[FG]S_BASE|ORIG_RAX|PTRACE_(?:[GS]ET(?:FP)?REGS|PEEKUSER|POKEUSER)\b"
    r"|user_(?:fp)?regs_struct"
    r"|\bSYS_(?:open|stat|lstat|poll|select|fork|vfork|pause|epoll_wait|access|readlink|pipe)\b"
    r"|__builtin_ia32|\basm\b(?!/)(?: volatile)?\((?!\"\")"
    r"|__asm__(?: volatile)?\((?!\"\"|[A-Za-z#])")


@cache
def sources(*folders):
    """The text of each source file under `folders`, by its path from the top."""
    return {path.relative_to(SOURCE): path.read_text() for folder in folders
            for path in sorted((SOURCE / folder).rglob("*.[ch]"))}


def includes(text):
    return re.findall(r'^#include "(\w+/.*)"', text, re.M)


def code_of(text):
    """The text without its comments."""
    return re.sub(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/', lambda match: match[1] or "", text,
                  flags=re.S)


def is_machines(path):
    return "arch" in path.parts[:-2]


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_layer_includes_only_those_below_it(folder):
    used = {(str(path), header) for path, text in sources(folder).items()
            for header in includes(text)}
    assert used and not {use for use in used if not use[1].startswith(tuple(MAY_USE[folder]))}


def symbols(folder, option):
    objects = [BUILD / path.with_suffix(".o") for path in sources(folder) if path.suffix == ".c"]
    return set(run("nm", "--just-symbols", "--extern-only", option, *objects).out.split())


@pytest.mark.parametrize("folder", ["commands/dbx", "commands/dap"])
def test_a_front_end_calls_the_debugger_and_the_collector_only_through_the_engine(folder):
    """The engine's headers include lower ones for their types, so includes cannot tell this."""
    need("nm")
    called = symbols(folder, "--undefined-only")
    assert called & symbols("engine", "--defined-only")
    for layer in "debugger", "collector":
        assert not called & symbols(layer, "--defined-only")


def test_folders_have_no_cycles():
    """A machine's headers are part of arch/. Its sources serve any folder, and none needs them."""
    def folder_of(path):
        return path.parent.parent if is_machines(path) else path.parent

    uses = defaultdict(set)
    for path, text in sources(*LAYERS).items():
        if not (is_machines(path) and path.suffix == ".c"):
            uses[folder_of(path)] |= {folder_of(PurePath(header)) for header in includes(text)}
    order = TopologicalSorter({folder: used - {folder} for folder, used in uses.items()})
    assert len(list(order.static_order())) > len(LAYERS)


def test_no_general_file_includes_a_machines_header():
    uses = {(path, header) for path, text in sources(*LAYERS).items()
            for header in includes(text) if is_machines(PurePath(header))}
    assert uses and not {use for use in uses if "arch" not in use[0].parts}


def test_no_general_file_names_a_machine():
    found = {path: set(words) for path, text in sources(*LAYERS).items()
             if (words := MACHINE_WORDS.findall(code_of(text)))}
    assert found and not {path: words for path, words in found.items() if "arch" not in path.parts}


def test_one_wrapper_makes_every_ptrace_call():
    callers = [str(path) for path, text in sources(*LAYERS).items()
               if re.search(r"\bptrace\(", code_of(text))]
    assert callers == ["debugger/process/ptrace.c"]


def test_only_front_ends_print():
    """Also keeps the engine, and all that it calls, from reading the terminal. The two
    exceptions are the --debug log and the exit when memory runs out."""
    prints = re.compile(r"\b(?:(?:v?printf|puts|putchar|perror|v?warnx?|v?errx?|getchar)\(|"
                        r"std(?:in|out|err)\b(?!\.h))")
    found = {str(path) for path, text in sources(*LAYERS).items()
             if prints.search(re.sub(r'"(?:\\.|[^"\\\n])*"', "", code_of(text)))}
    assert {path for path in found if not path.startswith("commands/")} == {
        "common/log.c", "common/memory.c"}


def test_no_two_files_share_a_name():
    folders = defaultdict(set)
    for path in sources(*LAYERS):
        if not is_machines(path):
            folders[path.stem].add(str(path.parent))
    assert not {name: where for name, where in folders.items()
                if len(where) > 1 and name not in SHARED_NAMES}


def test_no_two_structures_share_a_name():
    files = defaultdict(list)
    for path, text in sources(*LAYERS).items():
        for name in re.findall(r"^(?:static |const )*(?:struct|enum|union) (\w+) \{", text, re.M):
            files[name].append(str(path))
    assert files and not {name: where for name, where in files.items() if len(where) > 1}


def test_every_source_file_is_in_the_build():
    lists = [SOURCE / "sources.mk", *(path for folder in [*LAYERS, "testsuite"]
                                      for path in (SOURCE / folder).rglob("*.mk"))]
    listed = set(" ".join(path.read_text() for path in lists).split())
    assert {str(path) for path in sources(*LAYERS)} <= listed
