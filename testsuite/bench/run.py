"""Runs the benchmarks whose names hold one of the words given, or all.

usage: run.py [WORD...]
"""
import contextlib
import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scenarios"))
import harness  # noqa: E402


def benchmarks():
    for path in sorted(HERE.glob("bench_*.py")):
        for name, function in vars(importlib.import_module(path.stem)).items():
            if name.startswith("bench_"):
                yield f"{path.stem}.{name}".replace("bench_", ""), function


def run_one(name, function):
    """Runs one benchmark in an empty folder. Returns False if it failed; a skip is no failure."""
    with tempfile.TemporaryDirectory(prefix="cdbx-bench-") as folder, contextlib.chdir(folder):
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        try:
            function()
        except pytest.skip.Exception as reason:
            print(f"{name}: skipped: {reason}", flush=True)
        except Exception:
            print(f"{name}: failed\n{traceback.format_exc()}", flush=True)
            return False
        finally:
            harness.end_background_processes()
    return True


def main(words):
    os.environ["PATH"] = f"{harness.BUILD}:{os.environ['PATH']}"
    chosen = [each for each in benchmarks() if not words or any(w in each[0] for w in words)]
    if not chosen:
        return f"no benchmark has {' or '.join(words)} in its name"
    return 0 if all([run_one(*each) for each in chosen]) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
