"""`export html`, in a real browser."""
import contextlib
from pathlib import Path

import pytest

import page_stories
from browser import page_description, run_in_browser
from harness import SOURCE, build, cdbx, collect, made_once, run

HOSTILE = "</script><img onerror=alert(1) src=x>"


def export_tutorial():
    cdbx(build(SOURCE / "docs/tutorial/pool.c"),
         "collector profile timer hi profile engine signal store filename pool.er enable;"
         "stop in run_on_pool; run 20; cont")
    run("cdbx-print", "-export", "html", "pool.html", "pool.er")


def export_hostile():
    program = build("page/hostile.c", "-g0")
    run("objcopy", "--redefine-sym", f"placeholder={HOSTILE}", program)
    cdbx(program, "collector heaptrace on synctrace on enable; stop in leak;"
         f"run '{HOSTILE}'; collector sample record '{HOSTILE}'; cont")
    run("cdbx-print", "-export", "html", "hostile.html", "test.1.er")


def export(name, *arguments):
    collect("-o", f"{name}.er", *arguments)
    run("cdbx-print", "-export", "html", f"{name}.html", f"{name}.er")


def test_the_page_in_chromium():
    export("listing", "-p", "off", "-H", "on", build("page/listing.c"))
    export("outer", "-p", "off", "-H", "on", build("page/outer.c"))
    export("orders", "-r", "deadlock", build("threads/orders.c"), "inverted")
    export_tutorial()
    export_hostile()
    with open("hostile.html") as page:
        assert "onerror" not in page.read()
    run_in_browser("page.test.mjs")


def export_stories(folder):
    with contextlib.chdir(folder):
        page_stories.export_all()


@pytest.mark.parametrize("subject, browser", [
    ("figures", "chromium"), ("timeline", "chromium"), ("navigation", "chromium"),
    ("accessibility", "chromium"), ("timeline", "firefox"), ("navigation", "firefox")])
def test_made_up_experiments(subject, browser):
    run_in_browser(f"{subject}.test.mjs", browser=browser, cwd=made_once("pages", export_stories))


@pytest.mark.parametrize("selection, leaks", [(["-focus", "lea*"], 1), (["-exclude", "lea*"], 0)])
def test_the_pages_leaks_follow_the_choice_of_functions(selection, leaks):
    Path("one.c").write_text("#include <stdlib.h>\nvoid *leak(void) { return malloc(9); }\n"
                             "int main(void) { free(malloc(1)); return !leak(); }")
    run("cc", "-g", "-fno-builtin", "one.c", "-o", "one")
    collect("-p", "off", "-H", "on", "./one")
    points = {metric["name"]: metric["count"]
              for metric in page_description("test.1.er", *selection)["metrics"]}
    assert (points["heapallocbytes"], points["heapleakbytes"]) == (1, leaks)
