"""Rust's values, expressions and panics. RUSTC may name the compiler."""
import itertools
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import TARGETS, cdbx, line_of, made_once, need, run
from self_judged import disagreements
from test_data import answers, check, check_errors
from test_shell import Terminal

READY = f"at changes.rs:{line_of('rust/changes.rs', '// ready')}"


def rust(name, level=0, *flags):
    compiler = os.environ.get("RUSTC", "rustc")
    need(compiler)
    command = [compiler, "-g", "--edition=2021", f"-Copt-level={level}", *flags,
               str(TARGETS / "rust" / f"{name}.rs")]
    folder = made_once(command, lambda folder: run(*command, cwd=folder))
    return os.path.abspath(shutil.copy(folder / name, name))


@pytest.mark.parametrize("level", [0, 2])
def test_values_are_shown_as_the_program_shows_them(level):
    program = rust("values", level)
    stages = re.findall(r"hold! \{(.*?)\n    \}", (TARGETS / "rust/values.rs").read_text(), re.S)
    commands = ["stop in stop_here"]
    for index, stage in enumerate(stages):
        commands += ["cont" if index else "run >told", "up"]
        commands += [f"print {name}" for name in re.findall(r"(?:^|;)\s+(\w+)(?::.*?)? = ", stage)]
    shown = dict(re.findall(r"^(\w+) = (.*)$", cdbx(program, "; ".join(commands)).out, re.M))
    told = dict(re.findall(r"^truth (\w+) (.*)$", open("told").read(), re.M))
    told["phantom"] = "PhantomData<u8>"  # Older releases leave the argument out.
    wrong = {name: (told[name], shown.get(name)) for name in told if told[name] != shown.get(name)}
    lost = [name for name, (_, text) in wrong.items()
            if level and re.search("several types share|<optimized out>", text)]
    assert len(told) > 120 and len(lost) <= 10 and list(wrong) == lost, wrong


@pytest.mark.parametrize("level, flags, count", [(0, (), 275), (2, (), 180),
                                                 (0, ("-Csymbol-mangling-version=v0",), 275)])
def test_the_program_judges_its_expressions(level, flags, count):
    wrong = disagreements(rust("expressions", level, *flags), at_least=count)
    lost = [row for row in wrong if level and row.endswith("optimized out")]
    assert wrong == lost and len(lost) <= 15


def test_values_that_rust_cannot_print_are_short():
    *_, closure, function, bits, null, large, last, cycle, junk = answers(
        rust("values"), "in stop_here",
        ["cont", "cont", "cont", "up", "print closure", "print function", "print bits",
         "print null", "print large", "print large[9_999_999]", "print cycle",
         "\n".join(f"print *(&junk as *const {name})" for name in (
             "String", "Vec<i32>", "VecDeque<i32>", "HashMap<u8, u64>", "BTreeMap<i32, String>",
             "LinkedList<i32>", "Rc<i32>", "&str", "Shape", "char"))])
    assert closure.endswith('{ base: 10, name: "moved" }') and function.endswith("::double>")
    assert bits == "bits = Bits { whole: 16909060, bytes: [4, 3, 2, 1] }" and null == "null = 0x0"
    assert large.endswith("199, ... 9999800 more]") and last.endswith("= 127")
    assert "<cycle>" in cycle and len(cycle) < 200
    assert len(re.findall(r"= <[^\n]{,60}>$", junk, re.M)) == 10, junk


@pytest.mark.parametrize("stage, names", [
    (1, "string table deque map sparse set tree ordered many heap linked"),
    (2, "boxed_slice traits counted_dyn shared_slice shared_cell guard cows with_dyn c_string")])
def test_damaged_values_give_bounded_answers(stage, names):
    """Each word of each object in turn gets each bad value, and then its own again."""
    commands = ["cont"] * stage + ["up"]
    for name, index in itertools.product(names.split(), range(4)):
        word = f"(&{name} as *mut u64)[{index} % (sizeof({name}) / 8)]"
        commands.append(f"set $old = {word}")
        for bad in "0", "!0", "1 << 33", "$old ^ 8", "$old ^ 0x100", f"&{name} as u64":
            commands += [f"assign {word} = {bad}", f"print {name}"]
        commands.append(f"assign {word} = $old")
    shown = list(zip(commands, answers(rust("values"), "in stop_here", commands), strict=True))
    printed = [text for command, text in shown if command.startswith("print")]
    assert not [row for row in shown if row[0].startswith(("assign", "set")) and row[1]]
    assert all(0 < len(text) < 100_000 for text in printed)
    assert sum("damaged" in text or "cannot access" in text for text in printed) > 50


def test_optimized_arguments_are_put_together_from_registers():
    assert 'text = "passed", some = Some(4), none = None, color = Green' in cdbx(
        rust("values", 2), "stop in in_registers; run >/dev/null; where").out


def test_assignments_reach_the_program():
    out = cdbx(rust("changes"), f"stop {READY}; run; assign count += 2; assign some = None;"
               'assign shape = Shape::Named { name: "a" }; assign word = "newer";'
               "assign numbers[1] = -numbers[2]; assign owner = None; cont", status=None).out
    assert '(3, Named { name: "a" }, None, "newer", [1, -3, 3], None, Some(2))' in out
    check_errors(rust("changes"), READY, {
        "assign count = 256": "does not fit in u8", "assign owner = twin": "cannot move",
        "assign some = Some(2)": "does not fit", "assign word = 1": "expected &str"})


def test_declarations_and_results():
    check(rust("changes"), READY, [
        ("whatis numbers", "numbers: Vec<i32>"), ("whatis some.0", "bool"),
        ("whatis pair", "fn pair(number: u8) -> Option<f32>"),
        ("whatis Shape", "enum changes::Shape {\n    Empty,\n    Circle(f64),\n"
                         "    Named { name: &str },\n}")])
    out = cdbx(rust("changes"),
               "stop in pair; stop in changes::text; run; step up; cont; step up; where").out
    assert out.endswith('in "changes.rs"\n')
    assert "returns Some(3.0)" in out and 'returns "4"' in out


@pytest.mark.parametrize("level, flags", [(0, ()), (0, ("-Cpanic=abort",)), (2, ())])
def test_a_panic_stops_in_the_users_frame(level, flags):
    result = cdbx(rust("changes", level, *flags), "stop panic; run; frame")
    line = line_of("rust/changes.rs", "// out of bounds")
    assert "the thread panics" in result.out and "index out of bounds" in result.err
    assert re.search(rf"changes::pick.*\b{line}\b", result.out.split("the thread panics")[1])


def test_conditions_are_in_rust():
    out = cdbx(rust("changes"), "stop in pick if index + 1 == numbers.len() && numbers[0] == 1;"
               "run; print index").out
    assert "index = 2" in out


def test_a_panic_stops_unasked_only_at_a_terminal():
    program = rust("changes")
    assert "exit code is 101" in cdbx(program, "run", status=None).out
    terminal = Terminal("cdbx", "-q", program)
    assert "the thread panics" in terminal.enter("run")
    assert "index = 3" in terminal.enter("print index")
    terminal.enter(f"kill; debug {program}")
    assert terminal.enter("status").count("stop panic") == 1
    assert "exit code is 101" in terminal.enter("delete all; run")
    terminal.quit()


def own_program(text, *flags):
    compiler = os.environ.get("RUSTC", "rustc")
    need(compiler)
    Path("own.rs").write_text(text)
    run(compiler, "-g", *flags, "own.rs")
    return "./own"


def test_steps_pass_through_the_library_and_its_crates():
    program = own_program("""fn main() {
        let mut map = std::collections::HashMap::new();
        map.entry(1).or_insert_with(|| {
            String::from("one") });
    }""")
    out = cdbx(program, "dbxenv step_skip_wrappers on; stop in main; run; step; step; step").out
    assert re.findall(r'in file "(.*)"', out) == ["own.rs"] * 4 and "closure" in out


def test_a_program_is_read_as_rust_before_it_runs():
    program = own_program("""static TABLE: [(u8, &str); 2] = [(1, "a"), (2, "b")];
    fn main() { println!("{:?}", TABLE); }""")
    assert cdbx(program, "print TABLE[1].1").out == 'TABLE[1].1 = "b"\n'


def test_what_only_the_source_tells_is_refused_without_it():
    program = own_program("""
    #[repr(C)] #[derive(Debug)] struct Pair(i32, i32);
    #[repr(C)] #[derive(Debug)] struct Real(f32);
    extern "C" fn pair(first: i32) -> Pair { Pair(first, 2) }
    fn real(number: f32) -> Real { Real(number) }
    fn twice(number: i32) -> i32 { 2 * number }
    fn main() { println!("{:?}", (pair(1), real(0.5), twice(1))); }""")
    out = cdbx(program, "stop in pair; stop in real; run; step up; cont; step up").out
    assert "returns Pair(1, 2)" in out and "returns Real(0.5)" in out
    os.remove("own.rs")
    check(program, "in main", [("print twice(4)", "twice(4) = 8")])
    check_errors(program, "in main", {"print pair(1)": 'depends on extern "C"',
                                      "print real(1.0)": "repr"})


def test_a_function_item_is_not_taken_for_a_pointer():
    program = own_program("""fn double(number: u16) -> u16 { 2 * number }
    fn apply(given: impl Fn(u16) -> u16) -> u16 { given(1) }
    fn main() {
        let (item, pair, pointer) = (double, (1u8, double), Some(double as fn(u16) -> u16));
        println!("{}", apply(item) + pair.1(1) + pointer.unwrap()(1));
    }""")
    given, _, *rest, called, pointer = answers(program, "in apply", [
        "print given", "up", "print item", "print pair", "print item(1)", "print pointer"])
    assert all("function item" in text for text in [given, *rest, called]), rest
    assert pointer.endswith("<own::double>)")


@pytest.mark.parametrize("level", [0, 3])
def test_a_result_in_memory_is_right_or_refused(level):
    program = own_program("""
    #[inline(never)] fn text(number: usize) -> String { number.to_string() }
    #[inline(never)] fn row(number: usize) -> [usize; 3] { [number, number * 3, number + 5] }
    #[inline(never)] fn pick(number: usize) -> Option<Vec<usize>> {
        if number > 0 { Some(vec![number]) } else { None }
    }
    fn main() {
        let one = std::env::args().count();
        println!("{:?} {:?} {:?}", text(one), row(one), pick(one));
    }""", f"-Copt-level={level}")
    out = cdbx(program, "stop in own::text; stop in own::row; stop in own::pick;"
               "run; step up; cont; step up; cont; step up").out
    shown = re.findall(r" returns (.*)", out)
    for text, truth in zip(shown, ['"1"', "[1, 3, 6]", "Some([1])"], strict=True):
        assert text == truth or level and text == "<optimized out>"
