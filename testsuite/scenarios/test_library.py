"""What libcollector.so shows to, and asks of, the programs that it is loaded into."""
import re
import struct
from pathlib import Path

import pytest
from harness import (API_FLAGS, BUILD, SOURCE, build, cdbx, collect, functions, need, report, run,
                     truths)
from specified_reader import FRAME, read_records

LIBRARY = BUILD / ".libs/libcollector.so"
ENTRY_POINTS = {"cdbx_collector_api", "cdbx_collector_features", "cdbx_collector_record",
                "cdbx_collector_start", "cdbx_collector_prepare_thread", "cdbx_collector_trigger",
                "cdbx_collector_debugging", "cdbx_collector_probes",
                "cdbx_collector_prepare_probes", "cdbx_collector_changing_probes",
                "cdbx_collector_hand_over_span", "__asan_default_options"}
# None of these allocates. The two that take the loader's lock are not called from a handler.
ALLOWED_IMPORTS = set("""
    __cxa_finalize __environ __errno_location __gmon_start__ __libc_single_threaded
    __libc_stack_end __register_atfork __stack_chk_fail __isoc23_strtoul _dl_find_object _r_debug
    _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable clock_gettime dl_iterate_phdr dladdr
    environ faccessat getauxval getpid getppid getrlimit getrusage gettid madvise
    on_exit pthread_getcpuclockid pthread_key_create pthread_self pthread_setspecific
    pthread_testcancel raise sem_getvalue syscall timer_create timer_delete timer_settime
    memcmp memcpy memmove mempcpy memset stpcpy strchr strcmp strcpy strcspn strlen strncmp strncpy
    strnlen strpbrk strrchr strstr strtoul _pthread_cleanup_pop _pthread_cleanup_push""".split())


def symbols(path, which):
    lines = run("nm", "-D", which, path).out.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines if line.split()[-2] != "A"}


def test_exports_are_wrappers_of_libc_and_the_entry_points():
    libc = run("gcc", "-print-file-name=libc.so.6").out.strip()
    wrapped = set(re.findall(r"X\((\w+)\)", (SOURCE / "common/format/wrapped.def").read_text()))
    exports = symbols(LIBRARY, "--defined-only")
    assert exports - ENTRY_POINTS <= wrapped & symbols(libc, "--defined-only")
    assert ENTRY_POINTS | {"malloc", "pthread_mutex_lock", "execve"} <= exports


def test_imports_are_safe_inside_a_target():
    assert symbols(LIBRARY, "--undefined-only") <= ALLOWED_IMPORTS
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIBRARY).out)
    assert set(needed) <= {"libc.so.6", "ld-linux-x86-64.so.2"}


def test_thread_local_storage_is_one_pointer_and_one_byte():
    """A library that is loaded late gets it from the loader's small reserve."""
    sizes = re.findall(r"^ *\d+: \w+ +(\d+) TLS ", run("readelf", "-sW", LIBRARY).out, re.M)
    assert sorted(sizes) == ["1", "8"]
    assert re.search(r"TLS .* 0x0+(9|10) R", run("readelf", "-lW", LIBRARY).out)


def test_api_does_nothing_without_a_collector():
    assert run(build("tracing/steered.c", *API_FLAGS)).out == "ok\n"


@pytest.mark.parametrize("loading", ["preloaded", "late"])
def test_api_steers_the_experiment(loading):
    program = build("tracing/steered.c", *API_FLAGS)
    if loading == "preloaded":
        collect("-H", "on", program)
    else:
        cdbx(program, "stop in main; run; collector heaptrace on enable; cont")
    rows = functions()
    assert rows["before_pause"]["i.heapalloccnt"] == rows["after_resume"]["i.heapalloccnt"] == 1
    assert rows["before_pause"]["i.heapleakcnt"] == 0
    assert "while_paused" not in rows and "after_the_end" not in rows
    assert rows["<Total>"]["i.totalcpu"] < 0.1
    assert rows["first_script"]["i.heapalloccnt"] == 2
    assert rows["second_script"]["i.heapalloccnt"] == 3
    assert "warmed up" in str(report("-samples", "test.1.er"))


@pytest.mark.parametrize("flags", [["-Wl,-z,lazy"], ["-fno-plt", "-Wl,-z,now"],
                                   ["-fno-pie", "-no-pie"]], ids=["lazy", "now", "fixed"])
def test_late_loading_reaches_every_thread_plugin_and_child_each_time(flags):
    build("tracing/late.c", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    session = cdbx(build("tracing/late.c", *flags),
                   "stop in between_rounds; run; collector heaptrace on synctrace on;"
                   "collector profile timer 1m profile engine signal;"
                   + "collector enable; cont; collector disable;" * 2 + "cont")
    assert "ok" in session.out.splitlines()
    for experiment in "test.1.er", "test.2.er":
        rows = functions(experiment)
        assert rows["work"]["i.heapalloccnt"] == 3000 and rows["work"]["i.heapleakcnt"] == 0
        assert rows["work"]["i.totalcpu"] == pytest.approx(0.6, rel=0.2)
        assert rows["in_plugin"]["i.heapleakbytes"] == 5


def test_the_signal_trampoline_is_recorded_at_its_first_instruction():
    """One byte earlier is padding, which belongs to no function."""
    trampoline = int(collect("-H", "on", build("tracing/allocating_handler.c")).out, 16)
    addresses = {record.fields["address"] for record in read_records(Path("test.1.er"))
                 if record.kind == FRAME}
    assert trampoline in addresses and trampoline - 1 not in addresses
    assert functions()["handler"]["i.heapalloccnt"] == 1


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program_is_profiled(sanitizer):
    need("setarch")  # the sanitizers' layouts do not survive every degree of randomisation
    program = build("workloads/split.c", f"-fsanitize={sanitizer}")
    output = run("setarch", "-R", "cdbx-collect", "-p", "hi", "--engine", "signal", "-H", "on",
                 "-s", "on", program, 0.4, 2).out
    rows, truth = functions(), truths(output)
    assert rows["worker"]["i.totalcpu"] == pytest.approx(sum(truth.values()), rel=0.05)
    # The calls of heavy() are shorter than a tick, so its share of 200 samples is far less exact.
    assert rows["heavy"]["i.totalcpu"] == pytest.approx(truth["heavy"], rel=0.35)


def test_a_segment_of_notes_that_is_not_loaded():
    """objcopy leaves one at address 0 when it takes the first note out."""
    program = build("workloads/churn.c", "-no-pie")
    image = bytearray(program.read_bytes())
    start, size, count = *struct.unpack_from("<Q", image, 32), *struct.unpack_from("<HH", image, 54)
    for header in range(start, start + size * count, size):
        kind, *_, alignment = struct.unpack_from("<II6Q", image, header)
        if (kind, alignment) == (4, 4):  # the loader reads only notes that are aligned to 8
            struct.pack_into("<Q", image, header + 16, 0)
    program.write_bytes(image)
    collect("-H", "on", program, 100)
    assert functions()["<Total>"]["i.heapalloccnt"] >= 100
