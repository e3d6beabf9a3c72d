"""Made-up experiments for the scenarios of testsuite/page, which know their times and figures."""
from pathlib import Path

from harness import run
from forge import CLOCK, END, FORK, HEAP, MPI, MS, STOP, SYNC, Story

RACES, TRACEPOINTS, IO = 32, 128, 1024
READ, BARRIER = 1, 37  # calls of I/O and of MPI
MAIN, SLOW, FAST = 100, 101, 102
LEVELS = [f"ns::Visitor<std::vector<std::pair<int, long>>, std::allocator<int>>::level{number}"
          "(ns::Node const&, int)" for number in range(60)]


def at(story, milliseconds, tid=MAIN):
    """Goes to a time since the story's start, and to a thread. Returns the clock's reading."""
    story.now, story.tid = max(story.now, 1000 * MS + int(milliseconds * MS)), tid
    return story.now


def wait_at_gate(story, start, end):
    at(story, start, FAST)
    story.add("wait_begin", stack="serve pass_gate", object=0x50, holder_tid=MAIN)
    at(story, end)
    story.add("lock_release", stack="main open_gate", object=0x50)
    at(story, end, FAST)
    story.add("wait_end", duration_ns=(end - start) * MS)


def serve(story):
    """From 300 to 600 ms: one slow request, and 999 fast ones on another thread."""
    start = at(story, 300, SLOW)
    story.allocate("serve handle", 0x100, 16)
    for number in range(1, 3000):
        now = at(story, 300 + number / 10, FAST)
        if number % 3 == 0:
            story.allocate("serve handle", 0x200, 16)
            story.release(0x200)
            story.add("span", start_ns=now - 20_000, name="handle", label=f"/item/{number}")
        if number % 10 == 0:
            story.tid = SLOW
            story.add("clock", stack="serve handle scan", cpu_ns=MS)
    at(story, 600, SLOW)
    story.release(0x100)
    story.add("span", start_ns=start, cpu_ns=299 * MS, name="handle", label="/search?q=%")


def change_heap(story):
    at(story, 650)
    story.allocate("main spike", 0x1000000, 8 << 20)
    story.release(0x1000000)
    at(story, 700)
    story.release(0x100000)
    for number in range(100):
        at(story, 700 + number)
        story.allocate("main cache", 0x10000 + 0x400 * number, 1024)


def add_the_rest(story):
    for milliseconds in 905, 905, 915:
        at(story, milliseconds)
        story.add("tracepoint_hit", id=1, data="")
    at(story, 920, FAST)
    story.add("race", stack="serve count_hit", previous_stack="main reset_hits", address=0x60,
              size=4, tid=FAST, previous_tid=MAIN, kind="data race", access="write",
              previous_access="write", location="hits")
    at(story, 940)
    story.add("io_descriptor", descriptor=3, type=1, path="/data/rows", address="")
    story.add("io_begin", stack="main load_rows", call=READ, descriptor=3)
    start = story.now
    at(story, 970)
    story.add("io_end", start_ns=start, result=4096)
    story.add("loss", count=7, what="<b>samples</b> were lost")
    story.cpu("main pass_time sys_read", 3)
    story.cpu("serve pass_time", 2)
    story.cpu("... lost_way", 9)


def server():
    story = Story(CLOCK | HEAP | SYNC | RACES | TRACEPOINTS | IO)
    story.add("race_detector", name="ThreadSanitizer")
    story.add("tracepoint", id=1, group="sched", name="sched_wakeup", format="")
    for story.tid in SLOW, FAST:
        story.add("thread", name="demo")
    at(story, 0)
    story.allocate("main setup", 0x100000, 1 << 20)
    story.cpu("main setup", 100)
    story.add("sample", reason=STOP, label="ready")
    story.add("energy", microjoules=2_000_000)
    wait_at_gate(story, 131, 231)
    wait_at_gate(story, 240, 280)
    serve(story)
    change_heap(story)
    at(story, 800.5)
    story.cpu(["main", *LEVELS], 90)
    story.cpu(["main", *LEVELS[:40], *["side"] * 40], 9)
    add_the_rest(story)
    at(story, 1000)
    story.add("sample", reason=END)
    return story.save("server.er")


def build():
    """Process 2 is a linker with three threads. Processes 3 to 2,001 are compilers."""
    story = Story(CLOCK | HEAP)
    story.cpu("main parse emit link", 1)
    story.start_process(2, FORK, pid=900, command="ld --threads")
    for number, story.tid in enumerate((900, 901, 902), 1):
        story.allocate("main link", number << 20, number << 16)
        story.cpu("main link", 10 * number)
    story.add("process_end")
    for number in range(3, 2002):
        story.start_process(number, FORK, pid=1000 + number,
                            command=f"cc -O2 -Wall -I/a/long/path -c src/file{number}.c")
        story.allocate("main parse", 0x1000, 500 * number)
        story.cpu("main parse" if number % 3 else "main emit", 25 if number == 1500 else 1)
        story.add("process_end")
    return story.save("build.er")


def churn():
    """More allocations and waits than the page keeps apart. The peaks last a nanosecond."""
    story = Story(HEAP | SYNC)
    story.add("thread", name="demo")
    for number in range(201_000):
        story.now += 3_000 + 1_000 * (number % 5)
        story.tid = MAIN + number // 1000 % 2
        stack = ("parse", "encode", "scan")[number // 7 % 3]
        story.allocate(stack, 16 * number + 16, 8 + number % 90)
        if number % 50_000 == 25_000:
            story.allocate("spike", 8, 40 << 20)
            story.release(8)
        story.wait(stack, 0x50, 0.03125 * (1 + number % 7) if number % 20 == 0 else 0.001953125)
    return story.save("churn.er")


def serial():
    """A second alone. Then one worker starts 300 ms before the other."""
    story = Story(CLOCK)
    story.cpu("main alone", 1000)
    for number in range(700):
        story.tid = SLOW if number < 300 or number % 2 else FAST
        story.cpu("work", 1)
    return story.save("serial.er")


def job():
    """Rank 0 waits at a barrier from 20 to 100 ms."""
    for rank in 0, 1:
        story = Story(CLOCK | MPI)
        story.add("mpi_rank", rank=rank, rank_count=2)
        story.cpu("main work", 20 + 75 * rank)
        start = story.now
        at(story, 100)
        story.add("mpi_call", stack="main meet", function=BARRIER, start_ns=start, sequence=1)
        story.save(f"rank{rank}.er")
    return group("job.erg", ["rank0.er", "rank1.er"])


def group(name, experiments):
    Path(name).write_text("#analyzer experiment group\n" + "\n".join(experiments) + "\n")
    return name


def version(name, costs):
    story = Story(CLOCK)
    for function, milliseconds in costs.items():
        story.cpu(f"main {function}", milliseconds)
    return story.save(name)


def versions():
    return (version("old.er", {"steady": 200, "slower": 100, "removed": 100}),
            version("new.er", {"added": 100, "steady": 205, "slower": 400}))


def runs():
    """`wobbly` differs by more than sampling explains, but by less than its runs do."""
    return [group(f"{side}.erg", [
        version(f"{side}{number}.er", {"slower": slower, "wobbly": wobbly + 150 * number})
        for number in range(3)]) for side, slower, wobbly in (("old", 100, 10), ("new", 300, 130))]


def export_all():
    for make in server, build, churn, serial, job:
        run("cdbx-print", "-export", "html", f"{make.__name__}.html", make())
    for make in versions, runs:
        run("cdbx-print", "-compare", "on", "-export", "html", f"{make.__name__}.html", *make())
