"""Runs inside gdb: stops at $JUDGE_STOPS and writes what gdb sees there to gdb.json.

Each stop is a list of frames. A frame has the expression for each scalar that can be reached from
its variables, with the value that gdb gives it, or None if gdb says that it is gone.
"""
import json
import os

import gdb

MOST_ELEMENTS = 4
MOST_SCALARS = 40
INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)


def members(kind):
    for field in kind.fields():
        if hasattr(field, "bitpos") and not field.artificial:
            yield field


def scalars(path, value, follows):
    """Yields (expression, value) pairs. Pointers are followed `follows` times."""
    kind = value.type.strip_typedefs()
    try:
        if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            yield from scalars(path, value.referenced_value(), follows)
        elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            for field in members(kind):
                named = field.name and not field.is_base_class
                yield from scalars(f"{path}.{field.name}" if named else path, value[field], follows)
        elif kind.code == gdb.TYPE_CODE_ARRAY:
            for index in range(min(kind.range()[1] + 1, MOST_ELEMENTS)):
                yield from scalars(f"{path}[{index}]", value[index], follows)
        elif value.is_optimized_out:
            yield path, None
        elif kind.code == gdb.TYPE_CODE_FLT:
            yield path, float(value)
        elif kind.code in INTEGERS:
            yield path, int(value.format_string(format="d" if kind.is_signed else "u"))
        elif kind.code == gdb.TYPE_CODE_PTR:
            if "synthetic" not in value.format_string():
                yield path, int(value)
            if follows and kind.target().strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
                yield from scalars(f"(*{path})", value.dereference(), follows - 1)
    except gdb.error:
        return


def variables(frame):
    seen = {}
    block = frame.block()
    while block:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                seen.setdefault(symbol.name, symbol)
        block = None if block.function else block.superblock
    return {name: symbol for name, symbol in seen.items() if name.isidentifier()}


def describe(frame):
    place = frame.find_sal()
    values = []
    if place.symtab and frame.function():
        for name, symbol in variables(frame).items():
            try:
                found = scalars(name, symbol.value(frame), 1)
                values += [pair for pair, _ in zip(found, range(MOST_SCALARS))]
            except gdb.error:
                continue
    return {"function": frame.name(), "pc": frame.pc(), "line": place.line,
            "file": os.path.basename(place.symtab.filename) if place.symtab else None,
            "is_signal": frame.type() == gdb.SIGTRAMP_FRAME, "values": values}


def stack():
    frame = gdb.newest_frame()
    while frame:
        yield describe(frame)
        frame = frame.older()


def main():
    plan = json.loads(os.environ["JUDGE_STOPS"])
    gdb.execute("set startup-with-shell off")
    gdb.execute("unset environment LINES")
    gdb.execute("unset environment COLUMNS")
    gdb.execute("unset environment JUDGE_STOPS")
    gdb.execute("handle SIGALRM nostop noprint pass")
    for function in plan["functions"]:
        gdb.execute(f"break *{function}")
    gdb.execute("run")
    stops = []
    while gdb.selected_inferior().pid and len(stops) < plan["most"]:
        stops.append(list(stack()))
        gdb.execute("continue")
    with open("gdb.json", "w") as out:
        json.dump(stops, out)


main()
