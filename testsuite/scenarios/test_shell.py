"""The command language, cdbx's options and its start-up files."""
import os
import pty
import re
import signal
from pathlib import Path

import pytest
from control import read_terminal_until
from harness import TIME_LIMIT_S, background, build, cdbx, line_of, run


def says(commands, **options):
    return cdbx(None, commands, **options).out


def refusal(commands):
    return cdbx(None, commands, status=1).err


@pytest.fixture
def greet():
    return build("shell/greet.c", "-O0")


@pytest.mark.parametrize("commands, output", [
    ("echo a; echo b # echo c; echo d", "a\nb\n"),
    ("echo 'a;  b' \"#c\" d#e f\\ \\;g", "a;  b #c d#e f ;g\n"),
    ("echo one \\\n  two", "one two\n"),
    ("echo 'one\ntwo'", "one\ntwo\n"),
    (";; echo -n a ;;\n\n\techo b", "ab\n"),
    ("echo $WORD '$WORD' \"${WORD}s\" $unset_name", "it $WORD its $unset_name\n"),
    ("echo\u00a0pasted", "pasted\n"),
    ("echo \033[2J", "\\x1b[2J\n"),
    ("alias hi='echo one; echo two'; hi three", "one\ntwo three\n"),
    ("alias echo='echo very'; echo loud; unalias echo; echo soft", "very loud\nsoft\n"),
    ("alias a 'echo x'; alias", "alias a='echo x'\n"),
    ("alias -a -- say = echo x; say y", "x y\n"),
    ("echo a; sh echo $((6 * 7)) | cat; !echo b", "a\n42\nb\n"),
])
def test_language(commands, output):
    assert says(commands, env={"WORD": "it"}) == output


@pytest.mark.parametrize("commands, message", [
    ("ehco a", 'did you mean "echo"?'),
    ("xyzzy", '"help" lists the commands'),
    ("echo 'open", "unmatched '"),
    ("when in f { echo", "unmatched {"),
    ("when in f {" * 40, "braces nest more than 32 deep"),
    ("alias a=b; alias b=a; a", 'unknown command "a"'),
    ("source missing.dbx", "missing.dbx: No such file"),
    ("source .", "Is a directory"),
    ("source /dev/zero", "this is not text"),
    ("quit maybe", "maybe"),
    ("sh exit 3", "status 3"),
    ("dbxenv stop_cost maybe", "it takes on|off"),
    ("dbxenv stop_cots off", 'did you mean "stop_cost"?'),
])
def test_mistake_gets_one_message(commands, message):
    [line] = refusal(commands).splitlines()
    assert line.startswith("cdbx: ") and message in line


@pytest.mark.parametrize("content", [
    b"# note\r\necho a \\\r\n b\r\n\r\necho c\r\n",
    b"\xef\xbb\xbfecho a b\necho c",
    b"\techo\ta  b \r# note\recho c\r",
])
def test_files_as_people_save_them(content):
    Path("script").write_bytes(content)
    assert run("cdbx", "--batch", "-x", "script").out == "a b\nc\n"
    assert run("cdbx", stdin=content).out == "a b\nc\n"


def test_limits_on_length_and_nesting():
    Path("long").write_text("echo " + "x" * 200_000)
    assert "long:1: the line is longer than 128 KB" in refusal("source long")
    Path("loop").write_text("source loop\n")
    assert "nest more than 64 deep" in refusal("source loop")
    Path("open").write_text("when in f {\n" + "a\n" * 50_000)
    assert "open:1: the command has more than 2000 lines" in refusal("source open")


def test_a_file_that_runs_itself_twice_gets_one_message_and_the_prompt_goes_on():
    Path("loop").write_text("source loop\nsource loop\n")
    session = run("cdbx", stdin="source loop\necho after", status=1)
    assert session.err.startswith("cdbx: loop:1: commands nest") and session.err.count("\n") == 1
    assert session.out == "after\n"


def test_the_rest_of_a_body_that_cannot_be_read_does_not_run():
    Path("script").write_text("when in f {\n print 'a\n echo inside\n}\n")
    session = run("cdbx", "-x", "script", status=1)
    assert "script:1: unmatched '" in session.err and not session.out


@pytest.mark.parametrize("signal_name, status, out", [("INT", 1, "after\n"), ("TERM", 143, "")])
def test_a_signal_abandons_a_script(signal_name, status, out):
    Path("script").write_text(f"sh kill -{signal_name} $PPID\necho inside\n")
    assert run("cdbx", stdin="source script\necho after", status=status).out == out


def test_error_names_file_and_line_and_ends_only_a_batch():
    Path("script").write_text("echo 'a\nb'\n\nnonsense\necho after\n")
    batch = run("cdbx", "--batch", "-x", "script", status=1)
    assert "script:4: unknown command" in batch.err and "after" not in batch.out
    assert "after" in run("cdbx", "-x", "script", status=1).out


def test_scripts_run_in_order_and_quit_sets_the_status():
    Path("script").write_text("echo 2")
    session = run("cdbx", "-e", "-c", "echo 1", "-x", "script", "-c", "quit 7", "-c", "echo 3",
                  stdin="echo 4", status=7)
    assert session.out == "(cdbx) echo 1\n1\n(cdbx) echo 2\n2\n(cdbx) quit 7\n"


def test_dbxenv_reads_back_its_own_listing_and_tolerates_dbx_names():
    Path("saved").write_text(says("dbxenv stop_cost OFF; dbxenv"))
    session = cdbx(None, "source saved; dbxenv suppress_startup_message 7.9; dbxenv stop_cost")
    assert session.out.split()[:3] == ["dbxenv", "stop_cost", "off"]
    assert "warning" in session.err


def test_local_dbxrc_needs_trust():
    project = Path("project/inner").resolve()
    project.mkdir(parents=True)
    (project / ".dbxrc").write_text("echo local")
    (Path.home() / ".dbxrc").write_text("echo home\n")
    session = cdbx(None, "echo c", cwd=project)
    assert session.out == "home\nc\n"
    [advice] = re.findall(r'add the line "(.*)" to ~/.dbxrc', session.err)

    for line, output in [(advice, "local\n"), (f"trust {project.parent}", ""),
                         (f"trust -r {project.parent}", "local\n")]:
        (Path.home() / ".dbxrc").write_text(line)
        assert says("", cwd=project) == output


def test_s_replaces_dbxrc():
    (Path.home() / ".dbxrc").write_text("echo home")
    Path("other").write_text("echo other")
    assert run("cdbx", "-s", "other").out == "other\n"


def test_target_reads_its_input_from_the_same_pipe(greet):
    session = run("cdbx", "-q", greet, stdin="run read\nfor the target\necho for cdbx\n")
    assert "read: for the target\n" in session.out and session.out.endswith("for cdbx\n")


def test_batch_status_tells_of_a_crash(greet):
    assert "main" in cdbx(greet, "run crash; where", status=1).out
    cdbx(greet, "run crash; run fine")
    assert "missing" in cdbx("missing", "echo not reached", status=1).err


def test_r_passes_arguments_and_prompts_only_after_a_stop(greet):
    session = run("cdbx", "-r", greet, "-c", "a b", "*", ">x", stdin="echo prompted")
    assert "[-c]\n[a b]\n[*]\n[>x]\n" in session.out and "prompted" not in session.out
    assert "prompted" in run("cdbx", "-r", greet, "crash", stdin="echo prompted").out


def test_run_expands_wildcards_unless_quoted(greet):
    Path("a.txt").touch()
    Path("b.txt").touch()
    assert "[a.txt]\n[b.txt]\n[*.txt]\n" in cdbx(greet, "run *.txt '*.txt'").out


def test_body_spans_lines_and_keeps_c_quotes(greet):
    session = cdbx(greet, "when in twice {\n # don't }\n print '\\'' + number\n echo '}'\n}\nrun")
    assert re.findall(r"= (\d+)\n}\n", session.out) == ["39", "40", "41"]


def test_gdb_words(greet):
    loop = line_of("shell/greet.c", "in the loop")
    session = cdbx(greet, f"tbreak greet.c:{loop}; b twice if number == 2; r; p/x flags; c; bt; "
                          "set var number = 4; finish; info breakpoints")
    assert f"stopped in main at line {loop}" in session.out
    assert "flags = 0xff" in session.out
    assert "twice(number = 2)" in session.out
    assert "twice returns 8" in session.out


def test_termination_at_the_prompt():
    process = background("cdbx")
    process.stdin.write("echo ready\n")
    process.stdin.flush()
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert process.wait(TIME_LIMIT_S) == 128 + signal.SIGTERM


class Terminal:
    def __init__(self, *command, **variables):
        self.master, slave = pty.openpty()
        self.process = background(*command, stdin=slave, stdout=slave, stderr=slave,
                                  env={**os.environ, "TERM": "xterm", **variables})
        os.close(slave)
        self.type("", "(cdbx) ")

    def type(self, keys, expected):
        """Types keys, and returns what appears up to the expected text."""
        os.write(self.master, keys.encode())
        return read_terminal_until(self.master, expected)

    def enter(self, keys):
        return self.type(keys + "\n", "\n(cdbx) ")

    def quit(self):
        os.write(self.master, b"\x04")
        assert self.process.wait(TIME_LIMIT_S) == 0
        os.close(self.master)


def test_completion_of_commands_functions_and_files(greet):
    Path("my script.dbx").write_text("echo from the file")
    terminal = Terminal("cdbx", "-q", greet)
    assert "from the file" in terminal.enter("sourc\tmy\t")
    assert ") stop in twice" in terminal.enter("stop in twi\t")
    assert "showleaks" in terminal.type("show\t", "showmemuse")
    terminal.type("\x03", "^C\r\n(cdbx) ")
    terminal.quit()


def test_completion_of_expressions():
    terminal = Terminal("cdbx", "-q", build("values/operators.cc", "-O0"))
    terminal.enter(f"stop at {line_of('values/operators.cc', 'in lambda')}; run; up")
    assert "large.cents = 140" in terminal.enter("print larg\t\x7f.ce\t")
    terminal.quit()


def test_the_line_comes_back_after_a_suspension():
    terminal = Terminal("setsid", "--wait", "--ctty", "bash", "--norc", "-i", PS1="(cdbx) ")
    terminal.type("PS1='$ '; cdbx\n", "(cdbx) ")
    terminal.type("echo half", "half")
    for _ in range(2):
        terminal.type("\x1a", "Stopped")
        terminal.type("", "$ ")
        terminal.type("fg\n", "(cdbx) echo half")
    assert "\nhalfway\r" in terminal.enter("way")
    terminal.type("quit\n", "$ ")
    terminal.quit()


def test_history_outlives_the_session():
    terminal = Terminal("cdbx")
    terminal.enter("sh echo $((6 * 7))")
    terminal.quit()
    terminal = Terminal("cdbx")
    assert "42" in terminal.enter("\x10")
    terminal.quit()


@pytest.mark.parametrize("no_color, is_red", [("", True), ("1", False)])
def test_colour_respects_no_color(no_color, is_red):
    terminal = Terminal("cdbx", NO_COLOR=no_color)
    assert ("\033[31m" in terminal.enter("nonsense")) == is_red
    terminal.quit()
