"""Runs inside gdb: stops where plan.json says, and writes what gdb sees there to gdb.json.

Each stop is a list of frames. A frame has the expression for each scalar that can be reached from
its variables, with the value that gdb gives it, or None if gdb says that it is gone.

Uninitialized variables differ from run to run. So either each stop is saved as a core file for cdbx
to read, or only the program's own variables are listed, and only below their declarations.
"""
import contextlib
import itertools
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
                if field.type.code == gdb.TYPE_CODE_REF and value.address is None:
                    continue  # gdb 13 fails an assertion on a reference inside scattered pieces.
                named = field.name and not field.is_base_class
                yield from scalars(f"{path}.{field.name}" if named else path, value[field], follows)
        elif kind.code == gdb.TYPE_CODE_ARRAY:
            for index in range(min(kind.range()[1] + 1, MOST_ELEMENTS)):
                yield from scalars(f"{path}[{index}]", value[index], follows)
        elif kind.code != gdb.TYPE_CODE_PTR and "synthetic" in value.format_string():
            return  # gdb's word for a piece that the compiler did not describe.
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


def describe(frame, saves_cores):
    frame.select()
    place = frame.find_sal()
    values = []
    if place.symtab and frame.function() and (saves_cores or not gdb.solib_name(frame.pc())):
        for name, symbol in variables(frame).items():
            if saves_cores or symbol.is_argument or symbol.line < place.line:
                with contextlib.suppress(gdb.error):
                    values += itertools.islice(scalars(name, symbol.value(frame), 1), MOST_SCALARS)
    return {"function": frame.name(), "line": place.line, "values": values,
            "file": os.path.basename(place.symtab.filename) if place.symtab else None,
            "is_signal": frame.type() == gdb.SIGTRAMP_FRAME}


def stack(saves_cores):
    frame = gdb.newest_frame()
    while frame:
        yield describe(frame, saves_cores)
        frame = None if frame.name() == "main" else frame.older()


def trusted_stack():
    """Leaves out the values that gdb takes from registers that a call need not preserve. They are
    the values that change when the program inverts those registers: see invert_registers.h."""
    frames = list(stack(False))
    gdb.newest_frame().select()
    gdb.execute("jump *invert_scratch_registers")
    for frame, again in zip(frames, stack(False), strict=True):
        frame["values"] = [pair for pair in frame["values"] if pair in again["values"]]
    return frames


def main():
    with open("plan.json") as file:
        plan = json.load(file)
    gdb.execute("set startup-with-shell off")
    gdb.execute("set backtrace past-main on")  # or main's entry values cannot be recovered
    for name in plan["unset"]:
        gdb.execute(f"unset environment {name}")
    for place in plan["places"]:
        gdb.execute(place)
    gdb.execute("run")
    stops = []
    while gdb.selected_inferior().pid:
        if plan["saves_cores"]:
            gdb.execute(f"generate-core-file core.{len(stops)}")
        frames = trusted_stack() if plan["doubts_scratch"] else stack(plan["saves_cores"])
        stops.append(list(frames))
        gdb.execute("continue")
    with open("gdb.json", "w") as out:
        json.dump(stops, out)


main()
