"""The builds of CPython that tests run: Debian's, and conda-forge's by version."""
import shutil
from pathlib import Path

import pytest

from harness import conda_tool, run

CONDA = ["3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
ALL = ["debian", "debian-dbg", *CONDA]


def python(name):
    """The path of one of ALL."""
    if name in CONDA:
        return conda_tool(f"python-{name}", "python3")
    path = shutil.which(name.replace("debian", "/usr/bin/python3"))
    return Path(path) if path else pytest.skip("needs python3-dbg")


def configuration(name, variable):
    """One of the variables that the interpreter was built with."""
    return run(python(name), "-c",
               f"import sysconfig; print(sysconfig.get_config_var('{variable}'))").out.strip()


def stripped_copy(name):
    """Debian's interpreter with another build ID, so that no debug information is found for it."""
    original = python("debian")
    build_id = bytes.fromhex(run("readelf", "-n", original).out.split("Build ID: ")[1].split()[0])
    image = original.read_bytes().replace(build_id, build_id[::-1])
    Path(name).write_bytes(image.replace(build_id.hex()[2:].encode(), b"0" * 38))
    Path(name).chmod(0o755)
