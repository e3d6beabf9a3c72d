"""The keys of cdbx --json, on which scripts depend: every command is tried, and what it gives is
compared with what has been released and with the manual."""
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import SOURCE, background, build, wait_until
from json_session import Session, batch

TYPES = {"": (int, float), "$": str, "?": bool, "*": list}


def under(prefix, keys):
    return " ".join(f"{prefix}.{key}" for key in keys.split())


PLACE = "function$ file$ line module$ pc$"
FOCUS = "thread tid process pid"
POSITION = f"{PLACE} {FOCUS} source$"
VALUE = "name$ type$ value$"
VALUES = under("values", VALUE)
FRAME = f"{PLACE} number kind$ frame_address$ {under('arguments', VALUE)}"
STACK = under("threads", f"thread tid current? {under('frames', FRAME)}")
HANDLERS = under("handlers",
                 """id definition$ action$ kind$ enabled? temporary? hidden? only_counts?
                                hits count caused_stop? pending?""")
SIGNAL = "signal$ signal_number"
STOPPED = f"alive? {under('stopped', f'{POSITION} reason$ causes.kind$')}"
CODE = under("instructions", "address$ symbol$ instruction$ bytes$ file$ line")
LINES = "file$ lines.line lines.source$"
SHELL = "status stdout$ stderr$"
COLLECTOR = "enabled? open?"
COST = "wall_seconds cpu_seconds heap_bytes lock_waits lock_seconds of_call? paused?"
IO_COST = "io_calls io_seconds io_read_bytes io_written_bytes"
REPORT = "reports.report$ reports.rows*"
FAILS = "error$ kind$"

# Each walk is one session. A row is a command, and the keys of its reply, each with a mark from
# TYPES. The name of an event stands for the last such event before the reply. Add; never take away.
LOOKING = [
    ("help", "commands.name$ commands.summary$ commands.synonyms* commands.forms* loaded.program$"),
    ("help where", "commands.help$ commands.example$"),
    ("setenv COLOUR red", ""), ("setenv", "environment.COLOUR$"), ("unsetenv COLOUR", ""),
    ("path /opt", ""), ("unset env COLOUR", ""), ("cd .", ""), ("pwd", "folder$"),
    ("rundir", "folder$"), ("runargs threads", ""), ("show args", "program$ arguments*"),
    ("show version", "version$"), ("show logging", "file$ enabled?"),
    ("show language", "settings.name$ settings.value$"), ("show env HOME", "environment.HOME$"),
    ("dbxenv", under("settings", "name$ value$ choices$ summary$")),
    ("trust /", ""), ("trust", "trusted.folder$ trusted.subfolders?"),
    ("stop in twice", f"{HANDLERS} handlers.name$ "
     + under("handlers.locations", "address$ function$ file$ line")),
    ("run", f"{STOPPED} stopped.causes.handler output.stream$ output.text$ "
     + under("started", "program$ arguments* pid")),
    ("debug", f"program$ arguments* {FOCUS}"),
    ("where", f"{STACK} threads.frames.current?"),
    ("where all full", f"{STACK} threads.frames.locals.name$"),
    ("backtrace", STACK), ("up", f"thread {under('frame', FRAME)} frame.source$"),
    ("down", under("frame", FRAME)), ("f 1", under("frame", FRAME)),
    ("frame -v",
     "return_address$ caller_frame_address$ saved_registers.name$ saved_registers.address$"),
    ("threads",
     under("threads", "thread tid name$ state$ function$ start_function$ current? caused_stop?")),
    ("thread", FOCUS), ("thread 1", POSITION),
    ("thread apply all where", f"results.command$ results.thread {under('results', STACK)}"),
    ("process", FOCUS), ("process 1", POSITION),
    ("print ring", f"""{VALUES} values.address$ values.history values.child_count
        {under("values.children", f"{VALUE} number pointer$ string$ string_base64$")}"""),
    ("print *(struct node *)8", FAILS), ("print (char *)8", "values.children.unavailable?"),
    ("p cube[0][0]@3", VALUES), ("print cube", "values.children.truncated?"),
    ("print $pid", "values.name$ values.value$"), ("output number", VALUES),
    ("rprint number | cat", f"{VALUES} {SHELL}"), ("dump", f"{VALUES} values.parameter?"),
    ("call twice(2)", VALUES), ("assign sum = 1", ""), ("set $mine = 1", ""),
    ("init-if-undefined $mine = 2", ""), ("show convenience", VALUES), ("show values", VALUES),
    ("info locals", VALUES), ('printf "%d", number', "text$"), ("echo hello", "text$"),
    ('eval "print %d", 1', f"command.command$ {under('command', VALUES)}"),
    ("display number", under("displays", f"id expression$ function$ enabled? {VALUE}")),
    ("display/i $pc", under("displays", CODE)), ("display *(int *)8", "displays.problem$"),
    ("display", "displays.id"),
    ("stepi", f"{STOPPED} stopped.displays.value$ {under('stopped', CODE)}"),
    ("undisplay", ""),
    ("examine &ring/2X", under("memory", "address$ symbol$ value$ size_bytes")),
    ("examine 10=X", "value$"), ("dis main", f"{CODE} instructions.target.symbol$"),
    ("disassemble /s /r twice", CODE),
    ('find word, +64, "word"', "matches.address$ matches.symbol$"),
    ("regs", "thread registers.name$ registers.value$ registers.note$"),
    ("whatis ring", "declaration$ type$ size_bytes members.name$ members.type$"),
    ("ptype enum colour", "enumerators.name$ enumerators.number"),
    ("whatis -o ring", under("layout", "kind$ declaration$ depth offset_bits size_bits")),
    ("which number", under("definitions", "name$ kind$ module$ file$ function$")),
    ("whereis twice", "definitions.kind$"), ("whereis -a twice", "address$ symbol$ module$"),
    ("whereis -l twice", under("ranges", "file$ line address$ symbol$ end$")),
    ("macro TWICE", under("macros", "name$ definition$ file$ line")),
    ("macro expand TWICE(1)", "expansion$"), ("natvis point.natvis", ""),
    ("natvis", "natvis_files.file$ natvis_files.types* natvis_files.problems*"),
    ("list twice", f"{LINES} lines.current?"), ("l *$pc", f"{LINES} address$ line"),
    ("search main", LINES), ("bsearch twice", LINES), ("edit", SHELL),
    ("file -v", "file$ read_from$ line_count producer$"), ("func", "function$"),
    ("pathmap /a /b", ""), ("pathmap", "maps.from$ maps.to$"), ("directory /", ""),
    ("use", "folders*"),
    ("loadobject", under("modules", "path$ start$ end$ deleted? readable? debug_information?")),
    ("proc", "pid program$ title$ folder$"),
    ("proc -map",
     under("mappings", """path$ start$ end$ offset$ size_bytes deleted? readable? writable?
                                       executable? shared?""")),
    ("funcs twice", under("names", "name$ module$ file$ line address$")),
    ("vars ring", "names.name$"),
    ("files", "files*"), ("gcore saved", "file$"), ("kill", "pids*"),
    ("debug - saved", f"loaded.core$ {under('stopped', f'{PLACE} thread tid')}"), ("where", STACK),
    ("quit", ""),
]

RUNNING = [
    ("start", f"{STOPPED} {HANDLERS}"), ("si", STOPPED), ("nexti", STOPPED), ("ni", STOPPED),
    ("next", STOPPED), ("n", STOPPED), ("until", STOPPED), ("advance twice", STOPPED),
    ("step", STOPPED), ("s", STOPPED), ("finish", f"{STOPPED} {under('stopped.returned', VALUE)}"),
    ("tbreak twice", HANDLERS), ("continue", STOPPED), ("pop", POSITION), ("break twice", HANDLERS),
    ("cont", STOPPED), ("return 1", POSITION), ("signal 0", STOPPED), ("jump *$pc", "alive?"),
    ("rerun", STOPPED), ("r", STOPPED), ("handler -count $newhandlerid", HANDLERS),
    ("ignore $newhandlerid 1", HANDLERS),
    ("condition $newhandlerid number > 0", ""), ("disable $newhandlerid", ""),
    ("enable $newhandlerid", ""),
    ("commands $newhandlerid; silent; end", ""),
    ("status", f"{HANDLERS} handlers.commands$ handlers.condition$ handlers.ignore"),
    ("save breakpoints saved", HANDLERS), ("clear twice", HANDLERS),
    ("watch sum", f"{HANDLERS} handlers.expression$"), ("rwatch exact", HANDLERS),
    ("awatch inexact", HANDLERS), ("stopi in flood", HANDLERS), ("tracei in flood", HANDLERS),
    ("wheni in flood { pwd; }", HANDLERS), ("rbreak ^flood", HANDLERS), ("tcatch fork", HANDLERS),
    ('dprintf flood, "x"', HANDLERS), ("stop timer 1000", "handlers.time_seconds"),
    ("stop at scripted.c:50 -in main -thread t@1 -lwp l@1 -process 1 -count 2 -times 3",
     under("handlers", "file$ line within$ thread tid process limit times")),
    ("stop in write_later -if largest == 1", HANDLERS),
    ("stop in write_bytes -if twice(1)", HANDLERS),
    ("status", "handlers.probes handlers.traps handlers.trap_reason$"),
    ("stop in nonesuch", "notice.text$"), ("dbxenv nonesuch on", "warning.text$"),
    ("stepi", STOPPED), ("status", "handlers.means$"), ("d", ""),
    ("catch", under("signals", SIGNAL)),
    ("handle USR1", under("signals", f"{SIGNAL} stops? prints? passes?")),
    ("skip file a.c", "skips.id skips.file$ skips.enabled?"),
    ("skip -rfunction ^a", "skips.regex$"),
    ("skip flood", "skips.function$"), ("skip list", "skips* skips_wrappers?"),
    ("when sig SEGV { cancel; stop; }", "handlers.number"), ("trace in twice", HANDLERS),
    ("run crash", f"command.handler {under('trace', f'{PLACE} {FOCUS} causes.description$')}"),
    ("delete all", ""),
    ("run crash", under("stopped", f"{SIGNAL} signal_code signal_cause$ fault_address$")),
    ("cont", under("exited", SIGNAL)), ("run bytes", "exited.code output.text$"),
    ("stop in descend -if depth == 0 -temp", HANDLERS), ("run ok", STOPPED),
    ("dbxenv stack_max_size 2", ""), ("where", "threads.left_out"),
    ("dbxenv follow_fork_mode both", ""), ("stop in twice", HANDLERS),
    ("run fork", under("process_forked", "process pid parent")),
    ("processes",
     under("processes", "process pid parent state$ function$ title$ thread_count current?")),
    ("process apply all where", "results.process"),
    ("cont", under("process_exited", "process pid code")),
    ("kill", "pids*"), ("attach twin", f"{FAILS} candidates.pid candidates.title$"),
    ("attach $TWIN", f"attached.program$ attached.pid {under('stopped', f'{FOCUS} reason$')} "
                     + under("stopped.scope", "function$ file$ line source$")),
    ("threads", "threads.syscall$"), ("detach", "pids*"),
]

PROFILING = [
    ("collector version", "library$ version$ format$"),
    ("collector hwprofile list", "tracepoints.names* hardware.names* software.names*"),
    ("collector span twice -until flood -label number span",
     under("spans", "function$ until$ label$")),
    ("collector span off heaptrace on synctrace on store filename a.er store group g.erg",
     COLLECTOR),
    ("collector show", f"{COLLECTOR} spans* "
     + under("settings", """profile? profile_offcpu? hwprofile?
        heaptrace? synctrace? mpitrace? tha_race? tha_deadlock? sample_periodic? dbxsample? follow?
        profile_timer_seconds sample_period_seconds synctrace_threshold_seconds
        heaptrace_sample_bytes limit_bytes profile_engine$ archive$
        store_directory$ store_filename$ store_group$ ktrace*
        hwprofile_counters* iotrace? python? count*""")),
    ("collector iotrace on enable", COLLECTOR), ("stop alloc 1000 -temp", "handlers.bytes"),
    ("stop in twice", HANDLERS),
    ("run", f"{under('stopped.cost', COST)} stopped.causes.bytes stopped.causes.address$"),
    ("cont", f"{STOPPED} {under('stopped.cost', IO_COST)}"),
    ("collector status", """experiment$ state$ pid size_bytes deferred? counts.name$ counts.count
                            losses*"""),
    ("collector span flood span", "spans.means$"),
    ("analyze", f"experiment$ {under('cost', COST)} {REPORT}"), ("analyze heap", REPORT),
    ("analyze help", "commands.name$"), ("analyze printmode csv threads", "text$"),
    ("showblock -a kept", REPORT), ("showmemuse", REPORT), ("showleaks", REPORT),
]

LANGUAGE = [
    ("count=1", ""), ("let count=2", ""), ("if 1; pwd; end", "command.folder$"),
    ("while 1; loop_break; end", "command.command$"),
    ("for i in 1; do loop_continue; done", "command.command$"),
    ("function one { dont-repeat; }", ""), ("define two; one; end", ""),
    ("two", "command.command$"),
    ("document two\nText.\nend", ""), ("typeset -f", "functions.name$ functions.body$"),
    ("alias here=pwd", ""), ("alias", "aliases.name$ aliases.value$"), ("here", "folder$"),
    ("unalias here", ""), ("silent", ""), ("python print(1)", FAILS), ("pipe pwd | cat", SHELL),
    ("redirect saved pwd", "folder$"),
    ("sh printf '\\377' | tee /dev/stderr", f"{SHELL} stdout_base64$ stderr_base64$"),
    ("make --version", SHELL), ("sh echo cd /no/such/folder > script", SHELL),
    ("source script", under("command", f"{FAILS} errno$ script$ script_line")),
]

# These need a sample of the clock, for which test_json.py waits.
UNREACHED = {"hottest", "hottest_percent"}


def found_at(holder, path):
    if not path:
        return [holder]
    if isinstance(holder, list):
        return [found for item in holder for found in found_at(item, path)]
    return found_at(holder[path[0]], path[1:]) if path[0] in holder else []


def walk(rows):
    session = Session("scripted")
    seen = []
    for command, keys in rows:
        reply = session.ask(command)
        by_event = {each["event"]: each for each in session.events}
        for key in keys.split():
            path = key.rstrip("$?*").split(".")
            found = found_at(by_event if path[0] in by_event else reply, path)
            wanted = TYPES[key[len(".".join(path)):]]
            assert found and all(isinstance(each, wanted) for each in found), (command, key, reply,
                                                                               by_event)
            assert wanted is bool or not any(isinstance(each, bool) for each in found)
        # A command that prints and names no field gets `text`.
        assert [key for key in ("error", "text")
                if key in reply and f"{key}$" not in keys.split()] == [], reply
        assert keys or list(reply) == ["command"], reply
        seen += [*session.events, reply]
    session.close()
    return seen


def keys_of(holder):
    """Reports have a page of their own, and the environment has any keys."""
    if isinstance(holder, list):
        return {key for item in holder for key in keys_of(item)}
    if not isinstance(holder, dict):
        return set()
    return {*holder, *keys_of([value for key, value in holder.items()
                               if key not in ("reports", "environment")])}


def test_every_command_has_its_keys_and_the_manual_has_each(monkeypatch):
    program = build("shell/scripted.c", "-O0", "-g3")
    twin = f"twin{os.getpid()}"
    shutil.copy(program, twin)
    twins = [background(f"./{twin}", "input", stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [each.stdout.readline() for each in twins] == ["ready\n"] * 2
    wait_until(lambda: Path(f"/proc/{twins[0].pid}/stat").read_text().split()[2] == "S")
    Path("point.natvis").write_text("""<AutoVisualizer><Type Name="point">
        <DisplayString>at {x}</DisplayString></Type></AutoVisualizer>""")
    monkeypatch.setenv("TWIN", str(twins[0].pid))
    monkeypatch.setenv("VISUAL", "true")
    seen = [each for rows in (LOOKING, RUNNING, PROFILING, LANGUAGE)
            for each in walk([(command.replace("attach twin", f"attach {twin}"), keys) for command,
                              keys in rows])]

    commands = {each["name"] for each in batch(program, "help")[-1]["commands"]}
    assert len(commands) > 100 and commands - {each.get("command") for each in seen} == set()

    page = (SOURCE / "man/cdbx-json.7").read_text()
    words = set(" ".join(re.findall(r"^\.(?:It )?Li (.*)", page, re.M)).split())
    listed = set(" ".join(re.findall(r"^\.It Li (.*)", page, re.M)).split()) - {","}
    assert keys_of(seen) - words == set()
    assert listed - keys_of(seen) - UNREACHED == set()
    headings = set(re.findall(r"\w+", " ".join(re.findall(r"^\.Ss (.*)", page, re.M))))
    assert {each["event"] for each in seen if "event" in each} - headings == set()


def test_the_manual_has_each_field_of_a_cause():
    code = "".join(path.read_text() for folder in ("debugger", "collector", "engine")
                   for path in (SOURCE / folder).rglob("*.c"))
    fields = {re.sub("_ns$", "_seconds", name)
              for name in re.findall(r'CAUSE_[A-Z]+\("(\w+)",', code)}
    page = (SOURCE / "man/cdbx-json.7").read_text()
    section = page[page.index(".Ss A cause"):page.index(".Sh EVENTS")]
    assert len(fields) > 30 and fields - set(section.split()) == set()
    assert not fields & {"kind", "handler", "description", "items"}


def test_each_setting_of_the_collector_has_a_key():
    """The text of `collector show` has a line for each."""
    shown = batch(build("shell/scripted.c", "-O0", "-g3"), "pipe collector show | cat")[-1]
    names = {line.split()[0] for line in shown["stdout"].splitlines()} - {"collector"}
    keys = [*shown["settings"], *shown]
    assert len(names) > 10
    assert [name for name in names if not any(key.startswith(name) for key in keys)] == []
