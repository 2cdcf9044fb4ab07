"""Real programs, other profilers, many processes and sudden death."""
import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from frame import Check, Skip, expect
from harness import PROGRAMS, is_at, marked_lines, run

RANKS, COPIES_PER_RANK = 4, 7
KILLS, KILLS_AT_A_TIME = 20, 4
# Long enough for several flushes of GPU times, so that kills fall before, in and after one.
MAX_LIFE_S = 0.35


def measure_resnet(place):
    run(place.command("resnet.py", "30", "4", needs="torchvision"),
        place.build.tracing(place.folder / "%p.mtrace"))
    run([place.build.memtrace, "pack", place.folder])
    return marked_lines(PROGRAMS / "resnet.py")["pageable"]


def judge_resnet(place, lines):
    files = list(place.folder.glob("*.mtrace"))
    expect(len(files) == 1, f"{len(files)} traces, though the workers use no CUDA")
    findings = place.build.report(files[0], place.reference)["findings"]
    expect(any(each["rule"] == "pageable" and is_at(each["site"], "resnet.py", lines)
               for each in findings),
           f"the findings are {[(each['rule'], each['site']['line']) for each in findings]}")
    return f"pageable at resnet.py:{lines[0]}"


def measure_profiler(place):
    command = place.command("torch_profiler.py")
    return {"untraced": int(run(command).split()[-1]),
            "traced": int(place.build.trace(command, place.trace).split()[-1])}


def judge_profiler(place, events):
    expect(0 < events["traced"] == events["untraced"], f"torch.profiler's GPU events: {events}")
    copies = place.build.report(place.trace)["totals"]["copies"]
    expect(copies == 8, f"the trace has {copies} of the 8 copies")
    return f"torch.profiler kept its {events['traced']} GPU events, and the trace all 8 copies"


def measure_mpi(place):
    if not shutil.which("mpirun"):
        raise Skip("needs mpirun")
    # GPU containers run as root and often have few cores, which Open MPI refuses by default.
    run(["mpirun", "-n", str(RANKS), *place.command("upload", "pinned")],
        {**place.build.tracing(place.folder / "rank%r.%p.mtrace"),
         "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
         "OMPI_MCA_rmaps_base_oversubscribe": "1"})
    run([place.build.memtrace, "pack", place.folder])


def judge_mpi(place, _expected):
    # mpirun may start CUDA itself, to learn the machine's layout, but it copies nothing.
    ranks = sorted(path.name.split(".")[0] for path in place.folder.glob("*.mtrace")
                   if place.build.transfers(path))
    expect(ranks == [f"rank{rank}" for rank in range(RANKS)], f"the traces are of {ranks}")
    # With no operand, the report must find all the ranks as one run.
    report = json.loads(run([place.build.memtrace, "report", "--format", "json"], cwd=place.folder))
    copies = report["totals"]["copies"]
    expect(copies == RANKS * COPIES_PER_RANK, f"the report has {copies} copies")
    return f"one report of {RANKS} ranks"


def kill_one(place, index):
    counter = place.folder / f"{index}.count"
    settings = place.build.tracing(place.folder / f"{index}.mtrace")
    with subprocess.Popen(place.command("endless", counter), env={**os.environ, **settings},
                          stdout=subprocess.PIPE) as victim:
        expect(victim.stdout.readline(), "the program ended before its first copy")
        time.sleep(random.uniform(0, MAX_LIFE_S))
        victim.kill()
    return int.from_bytes(counter.read_bytes(), sys.byteorder)


def measure_kills(place):
    with ThreadPoolExecutor(KILLS_AT_A_TIME) as pool:
        return list(pool.map(partial(kill_one, place), range(KILLS)))


def judge_kills(place, counts):
    for index, returned in enumerate(counts):
        report = place.build.report(place.folder / f"{index}.mtrace")
        expect(report["complete"] is False, f"{index}.mtrace claims to be complete")
        # The kill may fall between a call's record and the program's own count of it.
        expect(report["totals"]["copies"] - returned in (0, 1),
               f"{index}.mtrace has {report['totals']['copies']} of {returned} copies")
    return f"{len(counts)} traces, with all of their {min(counts)} to {max(counts)} copies"


def measure_constructor(place):
    command = place.command("constructor", place.build.example("libconstructor-plugin.so"))
    run(command)
    place.build.trace(command, place.trace)
    place.build.trace(command, place.folder / "light.mtrace", {"MEMTRACE_MODE": "light"})
    return marked_lines(PROGRAMS / "constructor.c")["table"]


def judge_constructor(place, lines):
    for trace in place.trace, place.folder / "light.mtrace":
        rows = place.build.transfers(trace)
        expect([is_at(row, "constructor.c", lines) for row in rows] == [True, True],
               f"{trace.name} has copies at {[(row['file'], row['line']) for row in rows]}")
    return "a constructor's thread uploads under the loader's lock, and has its line"


def measure_busy(place):
    command = [place.build.root / "libexec/memtrace/reference-kernels", "launch.async"]
    alone = run(command)
    # It reports its first, short run, and then computes for longer than this check takes.
    neighbour = ["stdbuf", "-oL", *place.command("read-back", "fixed,4,1", "fixed,4194304,30000")]
    with subprocess.Popen(neighbour, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            shared = run(command)
        finally:
            other.kill()
    return ["busy" in printed.splitlines() for printed in (alone, shared)]


def judge_busy(_place, seen):
    expect(seen == [False, True], f"busy when alone and when shared: {seen}")
    return "the reference kernels tell a shared GPU from an idle one"


CHECKS = [
    Check("torch-profiler", measure_profiler, judge_profiler),
    Check("mpi", measure_mpi, judge_mpi),
    Check("constructor", measure_constructor, judge_constructor),
    Check("kills", measure_kills, judge_kills),
    Check("busy-gpu", measure_busy, judge_busy, timed=True),
    Check("resnet", measure_resnet, judge_resnet, timed=True),
]
