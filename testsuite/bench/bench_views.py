"""The time to print the first screen of a container of ten million elements, and of a small one."""
import itertools
import re
import time
from pathlib import Path

import harness
import measure

KINDS = {
    "vector": "std::vector<int>", "deque": "std::deque<int>", "list": "std::list<int>",
    "forward_list": "std::forward_list<int>", "set": "std::set<int>",
    "unordered_set": "std::unordered_set<int>", "bits": "std::vector<bool>",
    "string": "std::string",
    "map": "std::map<int, int>", "unordered_map": "std::unordered_map<int, int>",
}
PROGRAM = """
#include <bits/stdc++.h>
template <typename Kind> __attribute__((noinline)) void show(Kind &small, Kind &large)
{
    asm volatile("" : : "r"(&small), "r"(&large) : "memory");
}
template <typename Kind> Kind make(int count)
{
    Kind all;
    for (int i = 0; i < count; i++) {
        if constexpr (requires { all.emplace(i, i); all.begin()->second; })
            all.emplace_hint(all.end(), i, i);
        else if constexpr (requires { all.before_begin(); })
            all.push_front(i);
        else
            all.insert(all.end(), sizeof(typename Kind::value_type) == 1 ? i & 1 : i);
    }
    return all;
}
template <typename Kind> void compare()
{
    Kind small = make<Kind>(5000), large = make<Kind>(10000000);
    show(small, large);
}
int main() { %s }
"""
PRINTS = 50
RUST_KINDS = {
    "Vec": "|i| i", "VecDeque": "|i| i", "LinkedList": "|i| i", "HashSet": "|i| i",
    "BTreeSet": "|i| i", "HashMap": "|i| (i, i)", "BTreeMap": "|i| (i, i)",
    "String": "|i| (b'a' + (i % 26) as u8) as char",
}
RUST_PROGRAM = """
use std::collections::*;
#[inline(never)]
fn show<Kind>(small: &Kind, large: &Kind) {
    let name = std::any::type_name::<Kind>().as_ptr(); // keeps the copies from being merged
    unsafe { std::arch::asm!("/* {} {} {} */", in(reg) small, in(reg) large, in(reg) name) };
}
macro_rules! compare {
    ($kind:ty, $element:expr) => {
        show::<$kind>(&(0..5000).map($element).collect(), &(0..10000000).map($element).collect())
    };
}
fn main() { %s }
"""


def bench_first_screen():
    Path("many.cc").write_text(PROGRAM % "".join(f"compare<{kind}>();" for kind in KINDS.values()))
    compare(harness.build(Path("many.cc").resolve(), "-std=c++20"), KINDS)


def bench_first_screen_in_rust():
    harness.need("rustc")
    arguments = {"String": "", "HashMap": "<_, _>", "BTreeMap": "<_, _>"}
    Path("many.rs").write_text(RUST_PROGRAM % "".join(
        f"compare!({kind}{arguments.get(kind, '<_>')}, {element});"
        for kind, element in RUST_KINDS.items()))
    harness.run("rustc", "-g", "-O", "--edition=2021", "many.rs")
    compare("./many", RUST_KINDS)


def compare(program, kinds):
    session = harness.background("cdbx", "-q", program)

    def seconds(commands):
        start = time.perf_counter()
        print(commands, "echo @done", sep="\n", file=session.stdin, flush=True)
        lines = list(itertools.takewhile(lambda line: line != "@done\n", session.stdout))
        return time.perf_counter() - start, lines

    def milliseconds(name):
        elapsed, lines = seconds(f"print {name}\n" * PRINTS)
        assert sum(bool(re.match(rf'{name} = [(\[{{"]', line)) for line in lines) == PRINTS
        return elapsed * 1000 / PRINTS

    for index, name in enumerate(kinds):
        seconds("cont" if index else "stop in show; run")
        times = measure.alternate(small=lambda: milliseconds("small"),
                                  large=lambda: milliseconds("large"))
        measure.show(f"{name} of ten million, first screen", times["large"], times["small"],
                     unit="ms", against="of 5,000", at_most=1.25)
