"""Each line of the reference cards of gdb and dbx works, or says what to type in its place."""
import re
from pathlib import Path

import pytest

from harness import SOURCE, cdbx, run

STOPPED = "stop in add\nrun\ncont\ncont\necho ====\n"
STATE = "\nstatus -v\nprint total\nshow args\nshow env A\nuse\npathmap\ndbxenv\n"


def table(heading):
    page = (SOURCE / "docs/coming-from-gdb.md").read_text()
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \|$", section, re.M)
    assert len(rows) == section.count("\n|") - 2 > 10
    return rows


def at_a_stop(program, commands, status=0):
    result = run("cdbx", "-q", program, stdin=STOPPED + commands + "\n", status=status)
    result.out = re.sub(r"(process id |l@)\d+ *", r"\1", result.out.split("====\n")[1])
    return result


@pytest.mark.parametrize("gdb, dbx", table("The same command"))
def test_both_columns_of_the_guide_do_the_same(basics, gdb, dbx):
    theirs, ours = (at_a_stop(basics, f"dbxenv address_randomization off\n{command}{STATE}").out
                    for command in (gdb, dbx))
    assert re.sub(r"handler 2 will ignore.*\n", "", theirs) == ours


@pytest.mark.parametrize("gdb, pointer", table("Not supported"))
def test_what_the_guide_calls_unsupported_gives_its_pointer(basics, gdb, pointer):
    result = at_a_stop(basics, f"{gdb}\nprint amount", status=1)
    assert pointer in result.err and result.err.count("\n") == 1
    assert result.out == "amount = 3\n"


# Each line is typed at the third call of add(), and the output must match the pattern.
GDB_CARD = {
    "b basics.c:factorial; d 2; c": "stopped in factorial",
    "break +1; c": r"in add at line 19",
    "break -1": r"stop at \"basics.c\":18",
    "break *add; d 2; c; p $pc == add": r"= (1|true)\n",
    "break; d 2; c": r"in add at line 18",
    "cond 2 amount == 7; c; p amount; cond 2; c; p amount": r"(?s)amount = 7.*amount = 8",
    "rbreak basics.c:^comp": r"^\(3\) stop in basics.c:compare\n$",
    "clear": "cleared",
    "clear basics.c:add": "cleared",
    "clear basics.c:18": "cleared",
    "disable; info b; enable; i b": r"(?s)\[2\].*\(2\)",
    "enable del 2; c; c": "exit code is 7",
    "info all-registers": "xmm0",
    "c 3; p amount": "amount = 6",
    "s 2; n 1; si 2; ni 2": "stopped in main",
    "d; until 19": "in add at line 19",
    "return 4": "stopped in main",
    "signal 0": "stopped in add",
    "tbreak 19; jump *$pc": "in add at line 19",
    "p/d 65; p/u 65; p/o 8; p/t 5; p/c 65; p/f 1.5; p/a add": r"(?s)010\n.*101\n.*A\n.*<add>",
    "call/x factorial(4)": "0x18",
    "x/2xb &total; x/1xh &total; x/1xg &total; x/s record.name; x/i add": "0x03 0x00",
    "disassem add": "add:",
    "display/x total; disable disp 1; c; enable disp 1; c; info display; undisplay 1":
        r"(?s)total = 0x3\n(?!.*= 0x6).*total = 0xa\n\(1\) total",
    "display total; display amount; delete display 1-2; echo ==; display": "==\n$",
    "p {int}&total": r"total = 3\n",
    "p *record.name@2; p 'basics.c'::total": r"total = 3\n",
    "p {long}&total": "&total = 3",
    "p 5; p 6; p $; p $1; p $$; p $$2; x/d &total; p $_; p $__": r"\$__ = 3",
    "set $a = 4; show conv; p 8; show values 1": r"(?s)\$a = 4.*\$1 = 8",
    "info func ^wrap; info var ^escape": r"(?s)30   wrapper.*14   escape",
    "whatis total; ptype record": "long int total",
    "define twice\np $arg0 * 2\nend\ndocument twice\nDoubles.\nend\ntwice 4\nhelp twice":
        r"(?s)= 8.*Doubles",
    "handle USR1 nostop print nopass; info signals USR1": "No +Yes +No",
    "set args a; show args; set args; show args": "runargs a\nrunargs\n",
    "set env A 1; show env A; unset env A; show env A; show env": "A=1\nA is not set",
    "cd /; pwd; shell echo there": "/\nthere",
    "path /nowhere; show paths": "PATH=/nowhere:",
    "dir /usr; show dir; dir; echo ==; show dir": "^/usr\n==\n$",
    "info files; info share": "libc",
    "list; list -; list 3,4; list basics.c:add; list +; list *add": "total \\+= amount",
    "info line 18": r"line 18 of \"basics.c\" starts at 0x\w+ <add\+",
    "forw factorial; rev total": r"22   APART int factorial.*\n +19 ",
    "set listsize 2; show listsize; set height 0; set width 0; set confirm off; set editing on; "
    "set language auto; set verbose off; set write off; set complaints 0; set history save off; "
    "set p pretty on; set p object on; set p elements 4; set p address on; set p union on":
        "output_list_size +2",
    "help; help breakpoints; help break": "Also named: b",
    "kill; info breakpoints": "hit 3 times",
}

DBX_CARD = {
    "debug; runargs a; rerun; run b": "Running: basics b",
    "cont at 19 t@1; step 2; step up; next 2; step to add; stepi; nexti": "stopped in add",
    "catch; ignore; catch sigalrm; ignore usr1": "ALRM",
    "stop infile basics.c; stop infunction add; stop inmember add; stop returns add; stop exit 7; "
    "stop sig USR1; stop dlopen; stop thr_create; stop timer 99; stop sysin; stop cond total > 9":
        r"\(13\) stop step -if total > 9",
    "stop in add -in main -count 2 -temp -disable -thread t@1 -instr -perm": r"\[3\] stopi in add",
    "trace at 19; trace change total; cont": "trace: ",
    "stop in main -temp; delete -temp; delete $firedhandlers; echo ==; status": "==\n$",
    "handler -count 2 5; handler -reset 2; handler -count 2": "0/5",
    "print -F %x 255; print -l 1; print -o amount; print -L total": "^ff\n",
    "which total; whereis add; dump main; print `basics.c`total": r"`basics`.*total",
    "where -h -l -q -v; up; down; frame 2; frame -1; func main; file basics.c": "basics:add",
    "lwps; lwp; dis; regs -F; x &total/D; x 255=X": "0x000000ff",
    "pop; loadobject -list libc; proc -pid; proc -cwd; funcs -f basics.c; files basics":
        r"(?s)stopped in main.*libc\.so.*compare\n.*basics\.c\n$",
    "stop in `basics.c`wrapper; delete 2; cont": "stopped in wrapper",
    "stop in `basics`basics.c`wrapper; delete 2; cont": "stopped in wrapper",
    "alias two='print 2'; two; unalias two; dalias three print 3; three": "3 = 3",
}


@pytest.mark.parametrize("line, pattern", [*GDB_CARD.items(), *DBX_CARD.items()])
def test_a_line_of_a_card_works(basics, line, pattern):
    assert re.search(pattern, at_a_stop(basics, line).out)


@pytest.mark.parametrize("line, pointer", [
    ("delete", "all"),
    ("dis 2", "disable 2"),
    ("disable 2.1", "stopi at"),
    ("break -function add", "FILE:FUNCTION"),
    ("frame 0", "from 1"),
    ("info frame 2", "frame -v"),
    ("info proc status", "/proc/$pid/status"),
    ("info brakpoints", '"breakpoints"'),
    ("catch throw std::.*", "stop throw TYPE"),
    ("file /bin/sh", "help debug"),
    ("info macro MISSING", "-g3"),
    ("load", "loadobject"),
    ("show copying", "COPYING"),
    ("stop inobject &record", "inclass"),
    ("stop stop", "hook-stop"),
    ("stop in add -resumeone", "mt_resume_one"),
])
def test_a_line_that_does_not_work_gives_a_pointer(basics, line, pointer):
    assert pointer in at_a_stop(basics, line, status=1).err


def test_make_runs_the_systems(basics):
    Path("Makefile").write_text("one:\n\t@echo made $@\n")
    assert "made one\n" in cdbx(basics, "make one").out


def test_no_suggestion_names_a_command_that_ends_the_run():
    enders = ["quit", "exit", "kill", "run", "rerun", "start", "detach", "attach", "debug", "bye"]
    slips = {slip for name in enders
             for slip in (name[:-1], name + "x", name[1] + name[0] + name[2:], "z" + name[1:])}
    typed = "".join(f"{slip}\n" for slip in sorted(slips - {"run"}))
    errors = run("cdbx", stdin="alias bye=quit\n" + typed + "wehre\n", status=1).err
    assert errors.count("unknown command") >= len(slips)
    suggested = re.findall(r'did you mean "(.*)"', errors)
    assert "where" in suggested and not {*enders, "r", "q"} & set(suggested)


RELEASED_SHORT_FORMS = {
    "b": "break", "br": "break", "tb": "tbreak", "i": "info", "c": "continue", "fin": "finish",
    "bt": "backtrace", "disas": "disassemble", "x": "examine", "lwps": "threads", "lwp": "thread",
    "analyse": "analyze", ".": "source", "shell": "sh", "'!'": "sh", "export": "setenv",
    "exit": "quit", "q": "quit", "dalias": "alias", "h": "help", "'?'": "help",
    **{name: name for name in "p r n s ni si f l d dis cont stop func file set sh up".split()},
}


def test_the_short_forms_of_the_first_release_name_the_same_commands():
    pages = cdbx(None, "".join(f"help {name}; echo ====;" for name in RELEASED_SHORT_FORMS)).out
    named = [page.split()[0] for page in pages.split("====\n")[:-1]]
    assert named == list(RELEASED_SHORT_FORMS.values())


def test_the_topics_of_the_first_release_keep_every_abbreviation(basics):
    """There, a start of a topic meant the first in this list that it fitted."""
    topics = "breakpoints watchpoints threads locals args registers stack frame signals display"
    meanings = {topic[:length]: topic for topic in reversed(topics.split())
                for length in range(1, len(topic) + 1)}
    script = "watch total; display total; echo ----;" + "".join(
        f"info {short}; echo ----; info {topic}; echo ----;" for short, topic in meanings.items())
    answers = at_a_stop(basics, script).out.split("----\n")[1:-1]
    assert len(answers) == 2 * len(meanings) and all(answers)
    assert answers[::2] == answers[1::2]


RELEASED_PRINT_COMMANDS = [
    "advice", "allocs", "asm", "callers-callees csingle", "calltree", "deadlocks", "disasm",
    "functions", "header experiment_list", "heap heapstat", "leaks", "lines", "locks",
    "metric_list", "mpi", "objects", "overview", "pcs", "processes process_list", "races",
    "samples sample_list", "source src", "spans", "statistics", "threads thread_list",
    "thread_select", "process_select", "rank_select", "sample_select", "span_select",
    "time_select", "focus", "metrics", "sort", "limit", "printmode", "external", "compare",
    "fail_above", "pathmap", "export", "outfile", "appendfile", "script", "add_exp", "help h",
    "echo", "quit exit q",
]


def test_the_commands_of_the_first_cdbx_print_keep_every_abbreviation():
    names = RELEASED_PRINT_COMMANDS
    meanings = {}
    for spellings in names:
        for spelling in spellings.split():
            for length in range(1, len(spelling) + 1):
                meanings.setdefault(spelling[:length], set()).add(spellings.split()[0])
    meanings.update({word: {each.split()[0]} for each in names for word in each.split()})
    unique = {short: name for short, [name, *others] in meanings.items() if not others}
    pages = cdbx(None, "".join(f"analyze help {short}; echo ====;" for short in unique)).out
    assert [page.split()[0] for page in pages.split("====\n")[:-1]] == list(unique.values())
