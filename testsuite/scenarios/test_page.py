"""`export html`, in a real browser."""
from browser import run_in_browser
from harness import SOURCE, build, cdbx, run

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


def test_the_page_in_chromium():
    export_tutorial()
    export_hostile()
    with open("hostile.html") as page:
        assert "onerror" not in page.read()
    run_in_browser("page.test.mjs")
