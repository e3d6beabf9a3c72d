"""Debug files from a debuginfod server, which each test starts on the loopback interface."""
import http.server
import re
import threading
from pathlib import Path

import pytest
from harness import build, cdbx, collect, run


class Server(http.server.ThreadingHTTPServer):
    """Serves the debug file of one stripped program, or with `is_silent` never answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.program = build("values/data.c", "-O0")
        run("objcopy", "--only-keep-debug", self.program, "kept")
        run("strip", self.program)
        self.debug_file = Path("kept").read_bytes()
        self.build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", self.program).out)[1]
        self.requests = []
        self.is_silent = False
        self.environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}",
                            "no_proxy": "127.0.0.1"}


class Request(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.is_silent:
            self.rfile.read()
        elif self.path == f"/buildid/{self.server.build_id}/debuginfo":
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.debug_file)
        else:
            self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    if "libdebuginfod.so.1" not in run("/sbin/ldconfig", "-p").out:
        pytest.skip("needs libdebuginfod")
    with Server() as started:
        threading.Thread(target=started.serve_forever, args=(0.05,)).start()
        yield started
        started.shutdown()


def test_a_stripped_program_gets_its_names_from_the_server(server):
    cdbx(server.program, "print primes", status=1)
    out = cdbx(server.program, "stop in inner; run; where", env=server.environment).out
    assert "inner(count = 6, " in out


def test_recording_asks_no_server(server):
    collect(server.program, env=server.environment)
    assert server.requests == []


def test_a_server_that_timed_out_is_not_asked_about_other_files(server):
    server.is_silent = True
    impatient = {**server.environment, "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_RETRY_LIMIT": "0"}
    library = build("values/plugin.c", "-shared", "-fPIC", "-s", output="plugin.so")
    cdbx(server.program, f"setenv LD_PRELOAD {library}; stop in touch; run", env=impatient)
    assert len(set(server.requests)) <= 1  # none if even the request was too slow
