"""Variables, blocks, functions, formats, redirection and gdb's flags, as scripts use them."""
import re
from pathlib import Path

import pytest

from control import values
from harness import build, cdbx, line_of, run

CHAIN = "shell/chain.cc"
AT_LOOP = f"stop at {line_of(CHAIN, 'before loop')} -temp; run"


@pytest.fixture
def chain():
    return build(CHAIN, "-O0")


def after_stop(program, commands):
    return cdbx(program, f"{AT_LOOP}; echo ==; {commands}").out.split("==\n", 1)[1]


@pytest.mark.parametrize("commands, output", [
    ("if 0; then echo a; elif 1 > 0; then echo b; else echo c; fi", "b\n"),
    ("set $i = 0\nwhile $i++ < 9\nif $i == 2\nloop_continue\nelse\nif $i > 3\nloop_break\n"
     "end\nend\noutput $i\nend", "13"),
    ("for w in a 'b c' {2..1}; do echo \"<$w>\"; done", "<a>\n<b c>\n<2>\n<1>\n"),
    ("for ((i = 0; ; i++)); do if [ $i -ge 2 ]; then break; fi; echo $((i * 2)); done", "0\n2\n"),
    ("function f\n{\necho $# \"$1\"; shift; for a; do echo $a; done; return 1; echo no\n}\n"
     "if ! f 'x y' z; then echo $[6 * 7]; fi", "2 x y\nz\n42\n"),
    ("s=abc; if [[ $s == a* && -z \"$nothing\" ]]; then echo $s; fi", "abc\n"),
    ("define down2\nif $arg0 > 0\neval \"down2 %d\", $arg0 - 1\nend\noutput $arg0\nend\ndown2 3",
     "0123"),
    ("echo it's > 3 # so\\n\necho a\\tb\\n; echo a | b", "it's > 3 # so\na\tb\na | b\n"),
    ('printf "%-4s|%*d|%.2f|%c|%#x|%hhd|%ld|%p%%\\n", "ab", 3, 1, 2.5, 65, -1, 257, 1L << 40, 0',
     "ab  |  1|2.50|A|0xffffffff|1|1099511627776|(nil)%\n"),
    ("p 5; p 6; p $ + $$; p $1, $$2", "5 = 5\n6 = 6\n$ + $$ = 11\n$1 = 5\n$$2 = 6\n"),
    ('set $s = "ab"; p/s $s; print -f %4s $s', "$s = ab\n$s =   ab\n"),
    ("p/t 10; p/z 10; p/x 255; p 3 > 2; p 1 | 2",
     "10 = 1010\n10 = 0x0000000a\n255 = 0xff\n3 > 2 = 1\n1 | 2 = 3\n"),
    ("rprint (3 > 2) > f; >> f print 1 | 2; sh cat f; pipe p 4 | tr 4 5; help | grep -c '^Data'",
     "(3 > 2) = 1\n1 | 2 = 3\n5 = 5\n1\n"),
    ("set logging file f; set logging on; echo a; set logging off; echo b; sh cat f", "a\nb\na\n"),
    ("set env A=1 2; show env A; unset env A; show env A; set args x 'y z'; show args",
     "A=1 2\nA is not set\nrunargs x 'y z'\n"),
])
def test_without_a_program(commands, output):
    assert cdbx(None, commands).out == output


@pytest.mark.parametrize("commands, message", [
    ("if 1; then echo a", "never closed"),
    ("if 1; then echo a; done", 'use "fi"'),
    ("define g; g; g; end; g", "more than 500 deep"),
    ("define f; p $arg1; end; f 1", "$arg1 is missing"),
    ('printf "%d %d", 1', "takes 2 arguments, not 1"),
    ('printf "%s", 1', "a string is needed"),
    ('printf "%n", 1', "not a conversion"),
    ("p $3", "history is empty"),
    ("print 1 > nowhere", "rprint"),
    ("for i in 1 2; do echo a; sh true; done > /dev/full", "No space left"),
])
def test_mistakes(commands, message):
    [line] = cdbx(None, commands, status=1).err.splitlines()
    assert message in line


def test_an_error_names_the_lines_of_the_call_and_of_the_function():
    Path("s").write_bytes(b"\xef\xbb\xbfdefine f\r\n while 1\r\n\r\n  oops\r\n end\r\nend\r\nf")
    assert cdbx(None, "source s", status=1).err.startswith("cdbx: s:7: s:4: unknown command")


def test_the_history_keeps_values_as_they_were(chain):
    out = after_stop(chain, "p first, numbers; set first.value = 1; set numbers[0] = 9; "
                            "p $1.value, $2[0], &$1 == &first; p first; p *$.next; p $.value; "
                            'printf "%s\\n", name; kill; p $2')
    assert "$1.value = 10\n$2[0] = 1\n&$1 == &first = 1\n" in out and "$.value = 20\n" in out
    assert "ab\\x1b[2Jc\n" in out and values(out, "$2") == ["(1, 2, 3)"]


def test_variables_in_conditions_bodies_and_later_runs(chain):
    out = cdbx(chain, "set $hits = 0; stop in add -if ++$hits == 7; p $bpnum; run; p $_exitcode; "
                      "run; p amount, $_hit_bpnum, $_thread, $_caller_is(\"main\"); delete all; "
                      "when in add { if amount == 4; then stop; fi; }; "
                      'dprintf add, "got %d\\n", amount; cont; p amount; step up; p $').out
    assert values(out, "$_exitcode") == ["3"] and values(out, "amount") == ["2", "4"]
    assert values(out, "$bpnum") == values(out, "$_hit_bpnum") == ["2"]
    assert '$_thread = 1\n$_caller_is("main") = 1\n' in out
    assert "got 3\n" in out and values(out, "$") == ["10"]


def test_the_signal_and_the_exception(chain):
    out = cdbx(chain, "run signal; p $_siginfo.si_signo, $_siginfo.si_pid == $pid; "
                      "stop throw -if $_exception.code == 42; run throw; p $_exception.code").out
    assert "si_signo = 10\n" in out and "$pid = 1\n" in out and "code = 42\n" in out


def test_a_loop_resumes_the_target_and_walks_a_list(chain):
    out = after_stop(chain, "while total < 6; do next > /dev/null; done; set $n = &first; "
                            'while $n; printf "%d ", $n->value + total; set $n = $n->next; end')
    assert out == "16 26 36 "


def test_layouts_code_and_listings(chain):
    line = line_of(CHAIN, "in add")
    out = after_stop(chain, "ptype/o spaced; disassemble /sr add; display/i $pc; "
                            f"list ,{line}; list chain.cc:add,{line}; "
                            "dbxenv output_compact on; p -max-depth 1 -- deep")
    assert "7-byte hole" in out and re.search(r"16:0 +:3 +unsigned int flag;", out)
    assert re.search(r"// in add\n +0x\w+: add\+\w+: +(\w\w )+ +mov", out)
    assert re.search(r"^0x\w+: main\+", out, re.M) and out.count("// in add") == 3
    assert "deep = {left = {...}, right = {...}, level = 7}\n" in out
    edited = cdbx(chain, f"edit chain.cc:{line}", env={"VISUAL": "echo"}).out
    assert re.fullmatch(rf"\+{line} \S+/chain.cc\n", edited)


def test_gdbs_flags(chain):
    (Path.home() / ".dbxrc").write_text("echo home")
    Path("file").write_text("echo in file")
    session = run("cdbx", "-nx", "-batch", "-ex", "oops", "--eval-command=show args", "-ex", "file",
                  "--args", chain, "-x", "a b")
    assert "runargs -x 'a b'\n" in session.out and "in file\n" in session.out
    assert "home" not in session.out and "oops" in session.err
    assert "runargs file\n" in run("cdbx", chain, "file", stdin="show args").out
    run("cdbx", "-batch", "-return-child-result", "-ex", "run", chain, status=3)
    run("cdbx", "-batch", "-ex", "oops", status=1)
