"""The prompt at a terminal: repeats, colour, the pager and the size of the window."""
import os
import re
from pathlib import Path

import pexpect
import pytest

from harness import TIME_LIMIT_S, build, line_of, run

CHAIN = "shell/chain.cc"
LINE = line_of(CHAIN, "before loop")


class Screen:
    """cdbx in a window, stopped before the loop of chain.cc."""

    def __init__(self, rows=24, columns=80, **variables):
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1", "PAGER": "", **variables}
        self.child = pexpect.spawn("cdbx", ["-q", str(build(CHAIN, "-O0"))], env=environment,
                                   dimensions=(rows, columns), timeout=TIME_LIMIT_S,
                                   encoding="utf-8")
        self.child.delaybeforesend = None
        self.wait()
        self.first_stop = self.enter(f"stop at {LINE} -temp; run spin")

    def wait(self):
        self.child.expect_exact("(cdbx) ")
        return self.child.before.replace("\r", "")

    def enter(self, line=""):
        self.child.sendline(line)
        return self.wait().split("\n", 1)[1]

    def interrupt(self, line, sign):
        self.child.sendline(line)
        self.child.expect_exact(sign)
        self.child.sendintr()
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)


def test_enter_repeats_what_is_harmless_and_goes_on():
    with Screen() as screen:
        assert screen.enter() == ""
        assert f"line {LINE + 1} " in screen.enter("n") and f"line {LINE} " in screen.enter()
        assert screen.enter("p first").startswith("$1 = first = {value = 10, next = ")
        assert "value = 20" in screen.enter("p *$.next") and "value = 30" in screen.enter()
        screen.enter("list 1")
        assert screen.enter().split()[0] == "11"
        assert screen.enter("x/2dw &numbers[0]").split()[1:] == ["1", "2"]
        assert screen.enter().split()[1] == "3"
        screen.enter("stop in add; delete all")
        assert screen.enter() == ""


@pytest.mark.parametrize("variables, has_colour", [
    ({"NO_COLOR": ""}, True), ({}, False), ({"NO_COLOR": "", "TERM": "dumb"}, False)])
def test_a_stop_shows_marked_source_and_colour_is_optional(variables, has_colour):
    with Screen(**variables) as screen:
        shown = screen.first_stop + screen.enter("p name; p first > f")
        assert ("\033[" in shown) == has_colour and "\033[2J" not in shown
        plain = re.sub(r"\033\[\d+m", "", shown)
        assert re.findall(r"^(=>|  ) +(\d+) ", plain, re.M) == [
            ("=>" if line == LINE else "  ", str(line)) for line in range(LINE - 2, LINE + 3)]
        screen.enter("where > f")
        assert Path("f").read_text().startswith("=>[1] main(count = 2")


def test_a_narrow_window_is_filled_and_locals_fit_it():
    with Screen(columns=40) as screen:
        value = screen.enter("p deep")
        assert max(map(len, value.splitlines()[:-1])) <= 40 and "print -L" in value
        assert "leaf" not in value and screen.enter("p -L deep").count("leaf = 77") == 128
        assert len(screen.enter("info locals").splitlines()) < 24


def test_a_narrow_window_breaks_frames_and_leaves_out_indentation():
    with Screen(columns=36) as screen:
        assert f"=>{LINE:5}   for (int" in screen.first_stop
        assert re.search(rf"^  {LINE + 1:5} {{7}}add", screen.first_stop, re.M)
        frame = screen.enter("where")
        assert max(map(len, frame.splitlines())) <= 36
        screen.enter("where > f")
        assert frame.replace("\n      ", " ") == Path("f").read_text()
        screen.enter("display count; display name; undisplay")
        assert screen.enter("display") == ""


def test_running_to_a_misspelt_place_leaves_the_program_where_it_is():
    with Screen() as screen:
        assert "has not moved" in screen.enter("advance addd")
        assert f"line {LINE} " in screen.enter("where") and screen.enter("status -h") == ""


def test_the_first_stop_without_source_says_how_to_find_it():
    Path("gone.c").write_text("int main(void)\n{\n    return 0;\n}\n")
    run("gcc", "-g", "gone.c", "-o", "gone")
    Path("gone.c").unlink()
    with Screen() as screen:
        shown = screen.enter("debug gone; stop in main; run; next")
        assert shown.count("stopped in main") == 2 and shown.count("`pathmap`") == 1


def test_only_long_output_goes_to_the_pager_and_never_a_run():
    with Screen(PAGER="cat >> paged", NO_COLOR="") as screen:
        assert "main" in screen.enter("where") and not Path("paged").exists()
        assert screen.enter("for i in {1..9}; do next; done").count("stopped") == 9
        assert screen.enter("p -L deep") == ""
        paged = Path("paged").read_text()
        assert paged.count("leaf") == 128 and "\033" not in paged
        assert "leaf" in screen.enter("set pagination off; p -L deep")


def test_ctrl_c_ends_a_pager_or_a_loop_and_nothing_else():
    Path("sign").write_text("waiting\n")
    with Screen(PAGER="cat sign /dev/tty") as screen:
        screen.interrupt("help", "waiting")
        assert "interrupted" in screen.interrupt("while 1; do echo $[6 * 7]; done", "42")
        assert "interrupted" in screen.interrupt("while 1; do next; done", "stopped")
        screen.enter("when in add { echo $[6 * 7]; while 1; do :; done; }")
        assert "stopped in add" in screen.interrupt("while 1; do cont; done", "42")


def test_a_stop_shows_the_cost_of_each_line_and_confirm_asks():
    with Screen() as screen:
        screen.enter("collector profile timer hi; collector enable; stop timer 0.1")
        for _ in range(50):
            shown = screen.enter("cont; func main; frame")
            if "% " in shown.split("=>[")[-1]:
                break
        assert re.search(r"\d%( =>|   ) +\d+ +while \(how", shown)
        screen.child.setwinsize(24, 40)
        assert re.search(r"^ *[\d.]+%( =>|   ) +\d+ +while \(how", screen.enter("frame"), re.M)
        screen.enter("set confirm on")
        screen.child.sendline("kill")
        screen.child.expect_exact("(y or n)")
        assert "not confirmed" in screen.enter("n") and "main" in screen.enter("where")
