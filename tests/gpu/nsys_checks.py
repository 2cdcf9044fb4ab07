"""memtrace and its reference kernels agree with Nsight Systems."""
import sqlite3
import statistics
from contextlib import closing
from functools import partial

from frame import PYTHON_SETTINGS, Check, Skip, expect, expect_routes
from harness import EXAMPLES, is_at, marked_lines, nsys_command, run

# The values of the export's tables ENUM_CUDA_MEMCPY_OPER and ENUM_CUDA_MEM_KIND, in our words.
DIRECTIONS = {1: "h2d", 2: "d2h", 3: "h2d", 4: "d2h", 5: "d2d", 6: "d2d", 7: "d2d", 8: "d2d",
              9: "h2h", 10: "p2p"}
MIGRATIONS = {11: "h2d_bytes", 12: "d2h_bytes"}
KINDS = {0: "pageable", 1: "pinned", 2: "device", 3: "array", 4: "managed", 5: "device",
         6: "managed"}
MAX_MIGRATION_ERROR = 0.02
MAX_REFERENCE_ERROR = 0.03
LARGE_BYTES = 32 << 20


def nsys_copies(place, command, *options):
    """The program's output, and each copy as (operation, source, destination, bytes, ns)."""
    nsys = nsys_command(place.folder / "nsys", "--export=sqlite", "--cuda-graph-trace=node",
                        *options)
    if not nsys:
        raise Skip("needs Nsight Systems")
    printed = run([*nsys, *command], PYTHON_SETTINGS)
    with closing(sqlite3.connect(place.folder / "nsys.sqlite")) as export:
        copies = export.execute("SELECT copyKind, srcKind, dstKind, bytes, end - start "
                                "FROM CUPTI_ACTIVITY_KIND_MEMCPY ORDER BY start").fetchall()
    for bulky in place.folder.glob("nsys.*"):
        bulky.unlink()
    return printed, copies


def measure_copies(words, place):
    command = place.command(*words)
    _, copies = nsys_copies(place, command)
    place.build.trace(command, place.trace, PYTHON_SETTINGS)
    return [f"{DIRECTIONS[operation]} {KINDS.get(source, 'unknown')} "
            f"{KINDS.get(destination, 'unknown')} {size}"
            for operation, source, destination, size, _ in copies if operation in DIRECTIONS]


def judge_copies(place, expected):
    return expect_routes(place.build.transfers(place.trace), expected, "nsys")


def measure_migrations(place):
    command = place.command("managed-ping-pong", "slow,16777216,10")
    _, copies = nsys_copies(place, command, "--cuda-um-cpu-page-faults=true",
                            "--cuda-um-gpu-page-faults=true")
    place.build.trace(command, place.trace)
    return {"marks": marked_lines(EXAMPLES / "pairs/managed_ping_pong.cu"),
            "moved": {key: sum(copy[3] for copy in copies if copy[0] == operation)
                      for operation, key in MIGRATIONS.items()}}


def judge_migrations(place, expected):
    allocations = place.build.report(place.trace)["managed"] or []
    moved = {key: sum(each[key] or 0 for each in allocations) for key in expected["moved"]}
    for key, theirs in expected["moved"].items():
        expect(theirs and abs(moved[key] / theirs - 1) <= MAX_MIGRATION_ERROR,
               f"{key} is {moved[key]}, and for nsys {theirs}")
    hot, quiet = ([each for each in allocations
                   if is_at(each["site"], "managed_ping_pong.cu", expected["marks"][mark])]
                  for mark in ("managed-ping-pong", "quiet"))
    expect(len(hot) == len(quiet) == 1, f"the sites are {[each['site'] for each in allocations]}")
    expect(hot[0]["d2h_bytes"] > hot[0]["bytes"] and quiet[0]["d2h_bytes"] == 0,
           f"hot and quiet are not told apart: {hot[0]}, {quiet[0]}")
    return f"moved {moved}, and for nsys {expected['moved']}"


def measure_reference(place):
    """The reference kernels' own times, and nsys's for the very same copies."""
    curves = {"h2d.pinned.async": 1, "d2h.pinned.async": 2}
    printed, copies = nsys_copies(
        place, [place.build.root / "libexec/memtrace/reference-kernels", *curves])
    points, curve = [], ""
    for words in map(str.split, printed.splitlines()):
        if words[:1] == ["case"]:
            curve = words[2]
        elif words[:1] == ["point"] and int(words[1]) >= LARGE_BYTES:
            theirs = [ns for operation, _, _, size, ns in copies
                      if operation == curves[curve] and size == int(words[1])]
            points.append([curve, int(words[1]), float(words[2]), statistics.median(theirs)])
    return points


def judge_reference(_place, points):
    expect(points, "no large copy was measured")
    worst = max(abs(ours / theirs - 1) for _, _, ours, theirs in points)
    expect(worst <= MAX_REFERENCE_ERROR, f"off by up to {worst:.1%}: {points}")
    return f"{len(points)} points of 32 MiB and more, within {worst:.1%} of nsys"


def copies_check(name, *words):
    return Check(f"nsys-{name}", partial(measure_copies, words), judge_copies)


CHECKS = [
    copies_check("torch", "torch_copies.py"),
    copies_check("jax", "jax_copies.py"),
    copies_check("cupy", "cupy_copies.py"),
    # nsys can miss a copy that is still in flight when the program ends.
    copies_check("upload-static", "upload", "pageable", "wait"),
    copies_check("upload-shared", "upload-shared", "pinned", "wait"),
    copies_check("upload-per-thread", "upload-per-thread", "pinned-async", "wait"),
    copies_check("driver-api", "driver-api"),
    copies_check("graph", "graph"),
    copies_check("variants", "copy-variants"),
    Check("nsys-migrations", measure_migrations, judge_migrations, timed=True),
    Check("nsys-reference", measure_reference, judge_reference, timed=True),
]
