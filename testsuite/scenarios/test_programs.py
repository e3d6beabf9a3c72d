"""What the four programs have in common: options, configuration and help."""
import re
from pathlib import Path

import pytest
from harness import SOURCE, build, cdbx, run

PROGRAMS = ["cdbx", "cdbx-collect", "cdbx-print", "cdbx-trace"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_shared_options(program):
    assert re.fullmatch(rf"{program} \d\S*\n", run(program, "--version").out)
    assert "--buildid-dir" in run(program, "--debug", "verbose=0", "--help").out
    for mistake in (["--debug", "loud"], ["--debug=verbose=11"], ["--buildid-dir"], ["--nonsense"]):
        result = run(program, *mistake, status=None)
        assert result.status != 0 and result.err.startswith(f"{program}: ")


@pytest.mark.parametrize("content", [
    "buildid.dir = {}\n",
    "\ufeff# mine\r\n[buildid]\r\n\tdir = \"{}\"",
    "buildid.dir={} # big disk\n",
    "# pasted\rbuildid.dir\u00a0=\u00a0{}\u00a0\r",
])
def test_config_names_the_cache(content):
    cache = Path("my cache").resolve()
    config = Path("config/cdbx/config").resolve()
    config.parent.mkdir(parents=True)
    config.write_text(content.format(cache))
    cdbx(build("shell/greet.c"), "collector enable; run",
         env={"XDG_CONFIG_HOME": str(config.parents[1])})
    assert any(cache.iterdir())


def test_config_error_names_the_line():
    Path("cdbx").mkdir()
    Path("cdbx/config").write_text("\nbuildid.dir\n")
    assert "config:2: " in run("cdbx", env={"XDG_CONFIG_HOME": str(Path.cwd())}, status=2).err


def commands_of(prefix):
    """Each command's help by name, at the prompt (no prefix) or of cdbx-print ("analyze")."""
    names = re.findall(r"^  (\S+) ", cdbx(None, f"{prefix} help").out, re.M)
    pages = cdbx(None, "".join(f"{prefix} help {name}; echo ====;" for name in names)).out
    assert len(names) == len(set(names)) > 20
    return dict(zip(names, pages.split("====\n")))


@pytest.mark.parametrize("prefix", ["", "analyze"])
def test_every_command_has_one_name_an_example_and_a_manual_entry(prefix):
    documented = set()
    for page in set((SOURCE / "man").glob("*.[17]")) - {SOURCE / "man/cdbx-json.7"}:
        for entry in re.findall(r"^\.(?:It|Ss) (.*)", page.read_text(), re.M):
            documented.update(entry.split())
    commands = commands_of(prefix)
    assert [name for name in commands if name not in documented] == []
    assert [name for name, text in commands.items() if "Example:" not in text] == []

    synonyms = " ".join(re.findall(r"^Also named: (.*)", "".join(commands.values()), re.M))
    names = [*commands, *synonyms.split()]
    assert [name for name in names if names.count(name) > 1] == []
