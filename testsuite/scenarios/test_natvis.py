"""Views of a program's own types, from Natvis files."""
import re
from pathlib import Path

import pytest
from harness import TARGETS, build, cdbx, need
from self_judged import NEWEST_CLANG, disagreements
from test_data import answers

VIEWS = TARGETS / "values/own_types.natvis"
RAW = "plain = {\n    number = 6\n}"


@pytest.fixture
def program():
    return build("values/own_types.cc", "-O0")


def write_views(name, *entries):
    """Each entry is on a line of its own, the first on line 2."""
    Path(name).write_text("\n".join(["<AutoVisualizer>", *entries, "</AutoVisualizer>"]))
    return f"natvis {name}"


def for_plain(body):
    return f'<Type Name="Plain">{body}</Type>'


@pytest.mark.parametrize("compiler, level, linker, from_cores", [
    ("g++", "-O0", "bfd", False), ("g++", "-O2", "mold", True), ("clang++", "-O0", "gold", False),
    (NEWEST_CLANG, "-O2", "lld", False)])
def test_each_element_shows_what_the_program_holds(compiler, level, linker, from_cores):
    need(f"ld.{linker}")
    target = build("values/own_types.cc", level, "-std=c++17", f"-fuse-ld={linker}",
                   compiler=compiler)
    setup = [f"natvis {VIEWS}"]
    assert disagreements(target, at_least=25, setup=setup, from_cores=from_cores) == []


def test_files_are_listed_replaced_and_unloaded(program):
    first = write_views("a.natvis", for_plain("<DisplayString>first</DisplayString>"))
    second = write_views("b.natvis", for_plain("<DisplayString>second</DisplayString>"))
    commands = ["natvis", first, second, "print plain", first, "print plain", "natvis",
                "print +p plain", "natvis -d a.natvis b.natvis", "print plain"]
    assert [shown for shown in answers(program, "in main", commands) if shown] == [
        "(no Natvis files)", "plain = second", "plain = first",
        "b.natvis: 1 view\n    Plain\na.natvis: 1 view\n    Plain", RAW, RAW]


def test_a_bad_entry_names_its_line_and_the_raw_value_is_shown(program):
    faults = {
        "<DisplayString>{missing}</DisplayString>": '"missing" is not defined',
        "<DisplayString>{number +}</DisplayString>": "syntax error",
        "<DisplayString>{number</DisplayString>": "has no }",
        "<DisplayString>{$T1}</DisplayString>": "no wildcard for $T1",
        "<DisplayString>{number / 0}</DisplayString>": "division by zero",
        "<DisplayStrin>x</DisplayStrin>": "did you mean <DisplayString>",
        "<Expand><ArrayItems><Size>1</Size></ArrayItems></Expand>": "needs a <ValuePointer>",
        "<Expand><Item>number</Item></Expand>": "needs the attribute Name",
        "<DisplayString>{touch()}</DisplayString>": "may not call",
        "<DisplayString>{number = 1}</DisplayString>": "only to its own variables",
        "<DisplayString>{calls++}</DisplayString>": "may not change",
        "<DisplayString>{$rax = 1}</DisplayString>": "only names with a $",
        "<Expand><ExpandedItem>*this</ExpandedItem></Expand>": "nested over",
        '<Intrinsic Name="f" Expression="f()"/><DisplayString>{f()}</DisplayString>': "nested over",
        "<Expand><CustomListItems><Loop/></CustomListItems></Expand>": "take over 2 seconds",
    }
    commands = [f"{write_views(f'{index}.natvis', '', for_plain(body))}; print plain; "
                f"natvis -d {index}.natvis" for index, body in enumerate(faults)]
    *shown, calls = answers(program, "in main", [*commands, "print calls"])
    for index, (cause, text) in enumerate(zip(faults.values(), shown, strict=True)):
        assert f"{index}.natvis:3: " in text and cause in text and text.endswith(RAW), text
    assert calls == "calls = 0"


def test_a_view_that_never_ends_is_cut_short(program):
    load = write_views(
        "endless.natvis", for_plain("<DisplayString>{*this}{*this}</DisplayString>"),
        '<Type Name="shop::Point"><Expand><CustomListItems><Variable Name="i" InitialValue="0"/>'
        "<Loop><Item>i++</Item></Loop></CustomListItems></Expand></Type>")
    _, text, items = answers(program, "in main", [load, "print plain", "print point"])
    assert re.fullmatch(r"plain = \.{3,20000}", text)
    assert items == f"point = ({', '.join(map(str, range(200)))}, ... more)"


def test_types_and_numbers_as_microsoft_writes_them(program):
    load = write_views("a.natvis", for_plain(
        "<DisplayString>{(unsigned __int8)258,d} {sizeof(__int16)} {(__int32)number} "
        "{1ui64 &lt;&lt; 40} {sizeof(unsigned __int64)}</DisplayString>"))
    assert answers(program, "in main", [f"{load}; print plain"]) == [f"plain = 2 2 6 {2 ** 40} 8"]


def test_files_as_windows_saves_them(program):
    text = ('<?xml version="1.0" encoding="{}"?>\r\n<AutoVisualizer>\r\n'
            + for_plain("<DisplayString>{{number}} €</DisplayString>") + "\r\n</AutoVisualizer>")
    forms = [("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("utf-16", "utf-8"),
             ("cp1252", "windows-1252")]
    for index, (encoding, declared) in enumerate(forms):
        Path(f"{index}.natvis").write_bytes(text.format(declared).encode(encoding))
    commands = [f"natvis {index}.natvis; print plain; natvis -d {index}.natvis"
                for index in range(len(forms))]
    assert answers(program, "in main", commands) == ["plain = 6 €"] * len(forms)


@pytest.mark.parametrize("text, cause", [
    ('<AutoVisualizer>\n<Type Name="A<int>"/></AutoVisualizer>', "a.natvis:2: bad XML"),
    ("", "a.natvis:1: bad XML"),
    ("<html/>", "a.natvis:1: a Natvis file starts with <AutoVisualizer>"),
    ('<!DOCTYPE a [<!ENTITY b "c">]><AutoVisualizer/>', "has no DOCTYPE"),
    ("<AutoVisualizer>" + "<a>" * 100, "nested over 64"),
])
def test_what_is_not_natvis_is_refused(text, cause):
    Path("a.natvis").write_text(text)
    assert cause in cdbx(None, "natvis a.natvis", status=1).err


def test_a_structure_of_c_goes_by_its_typedef():
    Path("a.c").write_text("typedef struct { int count; } Tally; Tally tally = {3};\n"
                           "int main(void) { return tally.count; }")
    load = write_views("a.natvis",
                       '<Type Name="Tally"><DisplayString>{count}x</DisplayString></Type>')
    out = cdbx(build(Path("a.c").resolve(), "-O0"), f"{load}; print tally").out
    assert out == "tally = 3x\n"
