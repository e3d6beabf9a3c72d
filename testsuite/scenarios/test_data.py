"""print, assign, call, display, dump, whatis, examine, list and their kin."""
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import TARGETS, build, cdbx, line_of, run

IN_INNER = line_of("values/data.c", "in inner")
IN_MAIN = line_of("values/data.c", "in main")


def answers(program, place, commands):
    """What each command prints, its errors included, at a stop. Addresses read 0xA."""
    script = [f"stop {place}", "run", *(f"echo @@\n{command}" for command in commands)]
    out = run("sh", "-c", 'exec cdbx -q "$0" 2>&1', program, stdin="\n".join(script),
              status=None).out
    return [re.sub(r"0x[0-9a-f]{12,}", "0xA", text).rstrip("\n") for text in out.split("@@\n")[1:]]


def check(program, place, transcript):
    shown = answers(program, place, [command for command, _ in transcript])
    assert list(zip((command for command, _ in transcript), shown)) == transcript


def check_values(program, place, values):
    check(program, place,
          [(f"print {text}", f"{text} = {value}") for text, value in values.items()])


def check_errors(program, place, errors):
    messages = answers(program, place, errors)
    for (command, wanted), shown in zip(errors.items(), messages, strict=True):
        assert shown.startswith("cdbx: ") and wanted in shown and "\n" not in shown, command


@pytest.fixture
def data():
    return build("values/data.c", "-O0"), f"at data.c:{IN_INNER}"


@pytest.fixture(params=["g++", "clang++"])
def classes(request):
    return build("values/classes.cc", "-O0", compiler=request.param)


def test_each_kind_of_value_prints(data):
    check_values(*data, {
        "count": "6", "label": '0xA "label"', "primes": "(2, 3, 5, 7, 11, 13)", "color": "GREEN",
        "access_mode": "(READ | EXECUTE)", "byte": "200", "tenth": "0.1", "extended": "2.5",
        "root": "1.0 + 2.0i", "first.name": '"first"', "first.name[0]": "'f'",
        "first.delta": "-3", "first.real": "1.5", "first.next->next": "(nil)",
        "first.next": "0xA <second>", "operation": "0xA <add>", "wide": '0xA L"wide"',
        "zeros": "(0 <repeats 1000 times>)", "per_thread": "42", "errno": "34", "calls": "11",
        "greeting": r'0xA "hi\033[2J \"there\"\n"', "first.at": "{\n    x = 1\n    y = 2\n}",
        "grid": "(\n    [0] = (1, 2, 3)\n    [1] = (4, 5, 6)\n)",
    })


def test_expressions_follow_c(data):
    check_values(*data, {
        "1 + 2 * 3 - 8 / 4 % 3": "5", "-7 / 2": "-3", "-1 < 1u": "0", "1 << 4 | 3 & ~1": "18",
        "7 / 2.0": "3.5", "0.1 + 0.2": "0.30000000000000004", "2147483647 + 1L": "2147483648",
        "(unsigned char)300 + 'a'": "141", "(enum color)6": "BLUE", "color == GREEN": "1",
        "count > 5 && !first.next->next ? 10 : 1 / 0": "10", "(long)3.99": "3",
        "sizeof(struct record)": "32", "sizeof primes / sizeof *primes": "6",
        "&primes[4] - primes": "4", "*(primes + 2)": "5", "grid[1][2]": "6",
        "((point_t *)primes)[1].y": "7", "*(int (*)[2])primes": "(2, 3)",
        "(long)&((struct record *)0)->next": "24", "first.ready - 2": "-1",
        "primes[1..3]": "(3, 5, 7)", "label[0..count - 4]": '"lab"', "*primes@2": "(2, 3)",
        "$pc == $rip": "1", "hidden": "12", "::hidden": "17", "`data.c`hidden": "17",
        "main`outer": "5", 'label == "label"': "1", '"lab" == label': "0",
        'first.name != "first"': "0", '(char *)0 == ""': "0",
        "(count ? 1 : 2.0) / 2": "0.5", "(count ? -1 : 1u) > 0": "1",
        "count ? color : RED": "GREEN",
        "count ? 0 : &first": "(nil)", "sizeof primes[1..3]": "12", "sizeof(*primes@5)": "20",
        "(" * 200 + "7" + ")" * 200: "7", "1" + "+1" * 999: "1000",
    })


def test_formats(data):
    check(*data, [
        ("print -f %#x byte, first.delta", "byte = 0xc8\nfirst.delta = 0xfffffffd"),
        ('print -F "%.2f%%" tenth', "0.10%"),
        ("print -f %02d primes[0..1]", "primes[0..1] = (02, 03)"),
        ("print -F %d (__int128)1 << 64", "<too wide for a format>"),
        ("print -l label", "label"),
        ("print -o color", "color = 5"),
        ('print "a message"', "a message"),
        ("print -count", "-count = -6"),
        ("dbxenv output_base 16; print byte", "byte = 0xc8"),
        ("dbxenv output_max_array_length 2; print primes", "primes = (0x2, 0x3, ... 4 more)"),
        ("dbxenv output_max_string_length 3; print label", 'label = 0xA "lab"...'),
    ])


def test_bad_input_gets_one_clear_error(data):
    check_errors(*data, {
        "print cuont": "did you mean count?", "print first.nmae": "did you mean name?",
        "print 1 +": "expected a value", "print (1": "expected `)`",
        "print 1 / 0": "division by zero",
        "print *second.next": "cannot access address 0x0", "print *count": "cannot follow",
        "print first + 1": "struct record", "print 09": "not a number",
        "print $nope": "no register", "print `data`data.c`inner`inner`count": "at most",
        "print -f %n count": "bad format", "print -f %d%d count": "bad format",
        "print " + "(" * 5000: "over 200 levels", "print " + "1+" * 5000: "over 2000 operands",
        "print sizeof(int[0x4000000000000000])": "larger than all memory",
        "print sizeof primes[0..count]": "not known", "print first.delta@2": "bit-field",
        "print primes[3..1]": "slice", "print add(1)": "takes 2 arguments, not 1",
        "assign 1 = 2": "can be assigned", "assign count == 2": "VARIABLE = EXPRESSION",
        'assign first.name = "much too long"': "does not fit", "whatis struct nope": "struct nope",
        "frame 9": "no frame 9", "down": "innermost", "x 8/X": "cannot access address 0x8",
        "x primes/3q": "bad format", "list 9999": "has only", "dump add": "not active",
        "undisplay 4": "not displayed", "file nope.c": "nope.c", "where t@9": "no thread t@9",
    })


def test_assignments_reach_the_program(data):
    program, place = data
    out = cdbx(program, f'stop {place}; run; assign count += 10; assign first.delta = -9; '
               'assign first.name = "new"; assign greeting = "bye"; up; assign outer = primes[3]; '
               'print outer; cont').out
    assert "label 16 12\nouter 7 delta -9 ready 1 name new greeting bye\n" in out


def test_assignment_to_a_register_that_a_callee_saved():
    program = build("values/tour.c")
    out = cdbx(program, "stop in recursive -count 4; run; func main; assign kept = 4; "
               "delete all; cont").out
    assert "exit code is 1" in out


def test_arguments_survive_in_registers_that_clang_lets_a_call_destroy():
    program = build("values/tour.cc", compiler="clang++")
    out = cdbx(program, "stop in mark; run; assign $rdi = $rsi = $rdx = 1; up; "
               "print number, wanted.height, id").out
    assert out.endswith("number = 7\nwanted.height = 4\nid = 7\n")


def test_calls_follow_the_calling_convention(data):
    check_values(*data, {
        "add(2, add(3, count))": "11", "operation(1.9, 'a')": "98", "halve(5)": "2.5",
        "many(-1, -2, 3, 4, 5, 6, 7, 8, 0.5, 0.25)": "30.75", "scale(sample, 3).weight": "4.5",
        "scale(sample, 3).count": "3", "fill(10, first.at).cells": "(10, 11, 12, 0, 0)",
        "total(fill(10, first.at), 7)": "40", '(long)strlen("four")': "4",
        '(int)snprintf(second.name, 8, "%.1f%s", 1.5f, label)': "8", "second.name": '"1.5labe"',
    })


def test_display_shows_locals_only_in_their_function(data):
    program, place = data
    out = cdbx(program, f"stop {place}; stop at data.c:{IN_MAIN + 1}; run; display count, byte; "
               "echo next; cont; echo listed; undisplay byte; display").out
    assert "count = 6\nbyte = 200\nnext\n" in out
    assert "count =" not in out.split("next\n")[1]
    assert out.endswith("byte = 200\nlisted\n(1) count, in inner\n")


def test_names_and_types(data):
    check(*data, [
        ("dump", 'count = 6\nlabel = 0xA "label"\ncalls = 11\nhidden = 12'),
        ("dump main", "outer = 5"),
        ("whatis grid", "int grid[2][3];"),
        ("whatis operation", "int (*operation)(int, int);"),
        ("whatis inner", "int inner(int count, const char *label);"),
        ("whatis &first.at", "point_t *"),
        ("whatis point_t",
         "typedef struct point point_t;\nstruct point {\n    int x;\n    int y;\n};"),
        ("whatis -t color", "enum color {RED = 0, GREEN = 5, BLUE = 6};"),
        ("which hidden", "`data`data.c`inner`hidden"),
        ("print `data`data.c`inner`hidden", "`data`data.c`inner`hidden = 12"),
        ("whereis hidden",
         "variable:   `data`data.c`inner`hidden\nvariable:   `data`data.c`hidden"),
        ("whereis -a &primes[1]", "`data`primes+0x4"),
    ])


def test_globals_print_before_the_program_runs(data):
    assert cdbx(data[0], "print primes[2], hidden").out == "primes[2] = 5\nhidden = 17\n"
    assert "cannot access address 0x8" in cdbx(data[0], "print ((int *)0)[2]", status=1).err


def test_examine(data):
    check(*data, [
        ("x primes/2X", "0xA: primes:  0x00000002 0x00000003"),
        ("x /3D", "0xA: primes+0x8:  5 7 11"),
        ("x", "0xA: primes+0x14:  13"),
        ("x primes, &primes[1]/D", "0xA: primes:  2 3"),
        ("x primes/D; x/2dw", "0xA: primes:  2\n0xA: primes+0x4:  3 5"),
        ("x/2ub &byte", "0xA: byte:  200 0"),
        ("x first.name/s", '0xA: first:  "first"'),
        ("x &tenth/F", "0xA: tenth:  0.1"),
        ("x &operation/a", "0xA: operation:  0xA <add>"),
        ("x 0x10=D", "16"),
    ])


def test_dis_has_the_instructions_that_objdump_has(data):
    out = cdbx(data[0], "dis inner").out
    listing = run("objdump", "--no-show-raw-insn", "--disassemble=inner", data[0]).out
    assert ([int(address, 16) for address in re.findall(r"^0x(\w+):", out, re.M)] ==
            [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)])
    assert "<printf@plt>" in out


def test_registers_and_arguments_without_debug_information():
    program = build("values/data.c", "-O0", "-g0")
    check(program, "in inner", [
        ("print (int)$arg1", "(int)$arg1 = 6"),
        ("print (char *)$arg2", '(char *)$arg2 = 0xA "label"'),
        ("print (double)tenth", "(double)tenth = 0.1"),
        ("print (int)add(2, 3)", "(int)add(2, 3) = 5"),
    ])
    check_errors(program, "in inner", {"print tenth": "cast it", "print count": "-g"})
    inner, outer = cdbx(program, "stop in inner; run; regs -f; up; regs").out.split("=>[2]")
    assert re.search(r"^rdi +0x0+6$", inner, re.M) and re.search(r"^xmm15 .*f64", inner, re.M)
    assert re.search(r"^rdi +<not saved", outer, re.M) and re.search(r"^rip .* main\+", outer, re.M)


def test_list_follows_the_frame_and_goes_on(data):
    shown = answers(*data, ["list", "up; echo; list 1,2", "list +1", "list -1", "list add",
                            "func", "file"])
    numbers = [[int(number) for number in re.findall(r"^ *(\d+)   ", text, re.M)] for text in shown]
    assert numbers[0] == list(range(IN_INNER, IN_INNER + 10))
    assert numbers[1:4] == [[IN_MAIN, 1, 2], [3], [2]]
    assert numbers[4][0] == line_of("values/data.c", "int add(")
    assert shown[5:] == ["main", str(TARGETS / "values/data.c")]


def test_pathmap_finds_sources_that_have_moved():
    os.mkdir("old")
    program = build(Path(shutil.copy(TARGETS / "values/data.c", "old")).resolve(), "-O0")
    os.rename("old", "new")
    assert "pathmap" in cdbx(program, "list add", status=1).err
    assert "left + right" in cdbx(program, f"pathmap {Path.cwd()}/old new; list add").out


def test_a_method_sees_members_namespaces_and_references(classes):
    check_values(classes, f"at classes.cc:{line_of('values/classes.cc', 'in learn')}", {
        "tricks": "5", "this->legs": "4", "tag": "1", "more + 1": "3", "pal.price": "9.5",
        "population": "12", "born": "30", "eyes": "2", "noise()": "105", "weigh(7)": "7",
        "weigh(0.5)": "500", "sizeof pal": "8", "Animal::legs": "4", "Animal::noise()": "0",
        "this->Pet::price": "9.5", "learn(1, *this)": "15",
    })


def test_objects_from_outside(classes):
    check_values(classes, f"at classes.cc:{line_of('values/classes.cc', 'in main')}", {
        "zoo::population": "12", "zoo::Animal::born": "30", "zoo::Animal::eyes": "2",
        "animal->noise()": "105", "((zoo::Dog *)animal)->tricks": "5",
        "static_cast<zoo::Pet *>(&dog)->price": "9.5", "((zoo::Cage<long> *)&cage)->item": "8",
        "name": '"Rex"', "ages": "(3, 5, 8)", "ages[ages.size() - 1]": "8", "pet->price": "9.5",
        "odd": "(1, 3, 5, 7, 9, 11, 13)", "none": "()", "queue.size()": "2", "line[201]": "2",
        "queue": '(\n    [0] = "a"\n    [1] = "b"\n)', "line": "(1, 7 <repeats 200 times>, 2)",
        "legs": '(\n    [0] = {\n        first = "hen"\n        second = 2\n    }\n)',
        "halves": "(\n    [0] = {\n        first = 1\n        second = 0.5\n    }\n)",
        'legs["hen"]': "2", "farms[3][kind]": "8", 'farms[1 + 2]["cow"]': "4", "halves[1]": "0.5",
        "farms[-1].size()": "0", "hen->first": '"hen"', "(*half).second": "0.5", "*last": '"b"',
        "flags": "(true, false, true)", "flags[flags.size() - 2]": "false", "visits + 1": "5",
        "title().size()": "38", "reinterpret_cast<zoo::Pet *>(&dog) == (void *)&dog": "1",
        "none.empty()": "true", 'name == "Rex"': "1", 'name == "Re"': "0",
        "title()": '"a title too long to be stored in place"',
        "*animal": """(zoo::Dog) {
    <zoo::Pet> = {
        price = 9.5
    }
    <zoo::Animal> = {
        <zoo::Tagged> = {
            tag = 1
        }
        legs = 4
    }
    tricks = 5
}""",
    })


def test_what_would_damage_an_object_is_refused(classes):
    check_errors(classes, f"at classes.cc:{line_of('values/classes.cc', 'in main')}", {
        "assign name = kind": "its own code", "call dog.learn(1, name)": "cannot convert",
        "print farms[4]": "no such key", "print legs[1]": "are strings",
        'print farms["a"]': "have type",
    })


def test_overloads_follow_the_classes_of_their_arguments():
    program = build("values/operators.cc", "-O0")
    place = f"at operators.cc:{line_of('values/operators.cc', 'in main')}"
    check_values(program, place, {
        "small < large": "true", "(small + large)[1]": "6", "second->cents": "140",
        "money::worth(tip)": "30", "heaps[next++].size()": "9", "next": "1",
    })
    check_errors(program, place, {"print small == large": "money::Sum"})


def test_fortran_arrays_have_their_own_bounds():
    program = build("values/arrays.f90", "-O0", compiler="gfortran")
    check_values(program, f"at arrays.f90:{line_of('values/arrays.f90', 'in arrays')}", {
        "plain": "(10, 20, 30)", "plain[1]": "10", "shifted[-1]": "4", "grid[3][1]": "5",
        "word": '"hello"', "grown": "(10, 20, 30)",
    })


def test_a_function_in_assembly_takes_any_arguments():
    Path("twice.s").write_text(".globl twice\n.type twice, @function\n"
                               "twice: lea (%rdi,%rdi), %eax\nret\n.size twice, . - twice\n")
    program = build("values/data.c", "-O0", "twice.s")
    check_values(program, "in inner", {"(int)twice(4)": "8"})


def test_a_damaged_container_says_so_once(classes):
    check(classes, f"at classes.cc:{line_of('values/classes.cc', 'in main')}", [
        ("assign halves._M_h._M_element_count = 3", ""),
        ("print -F %d halves",
         "(\n    [0] = {\n        first = 1\n        second = 0\n    }\n"
         "    ... 2 more <the container is damaged>\n)"),
    ])
