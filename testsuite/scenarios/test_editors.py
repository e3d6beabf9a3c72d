"""Real editors, set up as the documentation says."""
import json
import os
import re
import secrets
import shutil
from pathlib import Path

from control import read_until
from harness import BUILD, SOURCE, TARGETS, background, conda_tool, need, run, wait_until

VSCODE_SETTINGS = {
    "cdbx.folder": str(BUILD),
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "terminal.integrated.gpuAcceleration": "off",  # so that its text is in the page
}


def build_words():
    need("g++")
    Path("words").mkdir()
    shutil.copy(TARGETS / "editor/words.cc", "words")
    run("g++", "-g", "words.cc", "-o", "words", cwd="words")
    return Path("words").resolve()


def test_vscode_stops_steps_and_shows_a_lines_cost():
    """CDBX_SCREENSHOT names a file for the README's picture."""
    need("node", "chromium")
    folder = build_words()
    code_server = conda_tool("code-server", "code-server")
    environment = {"PATH": f"{code_server.parent}:{os.environ['PATH']}", "EXTENSIONS_GALLERY": "{}",
                   "PASSWORD": secrets.token_hex(), "CHROMIUM": shutil.which("chromium")}
    server = (code_server, "--user-data-dir", Path("data").resolve(),
              "--extensions-dir", Path("extensions").resolve())
    for scope in "User", "Machine":
        Path("data", scope).mkdir(parents=True)
        Path("data", scope, "settings.json").write_text(json.dumps(VSCODE_SETTINGS))
    run("make", "-s", "-C", BUILD, "vsix")
    run(*server, "--install-extension", BUILD / "cdbx.vsix", env=environment)
    process = background(*server, "--bind-addr", "127.0.0.1:0", "--disable-telemetry",
                         "--disable-update-check", "--disable-workspace-trust", "--disable-proxy",
                         env={**os.environ, **environment})
    url = re.search(r"http://[\d.:]+", read_until(process.stdout, "HTTP server listening"))[0]
    run("node", SOURCE / "testsuite/editors/vscode.mjs", url, folder,
        os.environ.get("CDBX_SCREENSHOT", ""), env=environment)


def documented(language):
    return re.search(f"```{language}\n(.*?)```", (SOURCE / "docs/editors.md").read_text(), re.S)[1]


def test_helix_stops_steps_and_shows_variables():
    need("tmux")
    folder = build_words()
    Path("home/.config/helix").mkdir(parents=True)
    Path("home/.config/helix/languages.toml").write_text(documented("toml"))
    Path("home/.config/helix/config.toml").write_text("editor.lsp.enable = false\n")
    tmux = "tmux", "-u", "-S", Path("tmux").resolve()

    def type_until(keys, text):
        run(*tmux, "send-keys", *keys)
        wait_until(lambda: re.search(text, run(*tmux, "capture-pane", "-p").out, re.S))

    run(*tmux, "new-session", "-d", "-x", 120, "-y", 50, "-c", folder, conda_tool("helix", "hx"),
        "words.cc:23")
    try:
        type_until([], "23:1")
        type_until(["Space", "G", "b"], "◯ +23.*Toggle breakpoint")
        type_until(["Escape"], r"\A(?!.*Toggle breakpoint)")
        type_until([":debug-start launch ./words", "Enter"], "▶ +23")
        type_until(["Space", "G", "n"], "▶ +24")
        type_until(["v"], "pears: int = 2")
    finally:
        run(*tmux, "kill-server")


def test_the_extension_has_the_programs_version_and_the_documented_fields():
    manifest = json.loads((SOURCE / "editors/vscode/package.json").read_text())
    assert manifest["version"] in run("cdbx", "--version").out.split()
    manual = (SOURCE / "man/cdbx-dap.7").read_text()
    for request in manifest["contributes"]["debuggers"][0]["configurationAttributes"].values():
        assert [name for name in request["properties"]
                if not re.search(rf"^\.It .*\b{name}\b", manual, re.M)] == []
