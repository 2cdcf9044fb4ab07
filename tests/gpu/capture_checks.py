"""Each copy is in the trace once, with its kinds, its GPU time, its gap and its line."""
import json
import os
from collections import Counter
from functools import partial

from frame import PYTHON_SETTINGS, Check, Skip, expect, expect_routes, routes
from harness import EXAMPLES, PROGRAMS, Build, is_at, marked_lines, run, unknown_share

LARGE, SMALL = 4 << 20, 16 << 10
# Each variant of the upload example, and the cause of the gaps between its large copies.
GAP_CAUSES = {"pageable": "staging", "pinned": "blocking-call", "pinned-async": "engine"}
MAX_UNKNOWN_SHARE = 0.05
FIRST_CUPTI_13_VERSION = 130000
# Several times the 100,000 records that CUPTI's first buffer on the GPU holds. A round of `loops`
# has one copy to warm up.
MANY_ROUNDS, COPIES_PER_ROUND = 3, 100001


def measure_upload(program, place, settings=None):
    for variant in GAP_CAUSES:
        place.build.trace([program, variant], place.folder / f"{variant}.mtrace", settings)
    return marked_lines(EXAMPLES / "upload.cu")


def measure_example(name, place):
    return measure_upload(place.build.example(name), place)


def upload_rows(place, variant):
    rows = place.build.transfers(place.folder / f"{variant}.mtrace")
    kind = variant.split("-")[0]
    expect(routes(rows) == [f"h2d {kind} device {size}" for size in [LARGE] * 5 + [SMALL] * 2],
           f"{variant}: the rows are {routes(rows)}")
    expect(all(int(row["duration_ns"] or 0) > 0 for row in rows), f"{variant}: a row has no time")
    expect([row["gap_ns"] != "" for row in rows] == [False] + [True] * 6,
           f"{variant}: the gaps are {[row['gap_ns'] for row in rows]}")
    timing = place.build.report(place.folder / f"{variant}.mtrace")["timing"]
    expect(timing == "gpu", f"{variant}: the timing is {timing}")
    return rows


def judge_upload(place, marks):
    for variant in GAP_CAUSES:
        loop, *symbols = marks["async" if variant == "pinned-async" else "blocking"]
        for row, line in zip(upload_rows(place, variant), [loop] * 5 + symbols):
            expect(is_at(row, "upload.cu", [line]),
                   f"{variant}: {row['file']}:{row['line']} should be upload.cu:{line}")
    return "7 rows in each variant, at their lines"


def judge_stripped(place, _marks):
    for variant in GAP_CAUSES:
        sites = [tuple(row.get(key) for key in ("function", "module", "offset"))
                 for row in upload_rows(place, variant)]
        expect(len(set(sites[4:])) == 3, f"{variant}: three calls have the sites {sites[4:]}")
    return "three call sites stay distinct"


def judge_gap_names(place, _marks):
    seen = []
    for variant, cause in GAP_CAUSES.items():
        rows = upload_rows(place, variant)
        causes = [row["gap_cause"] for row in rows[1:6]]
        expect(causes == [cause] * 4 + ["module-load"], f"{variant}: the causes are {causes}")
        share = unknown_share(place.build.report(place.folder / f"{variant}.mtrace"))
        expect(share < MAX_UNKNOWN_SHARE, f"{variant}: {share:.1%} of gap time is unknown")
        seen.append(f"{cause} {int(rows[3]['gap_ns']) / 1e3:.1f} us")
    return ", ".join(seen)


def measure_cuda12(place):
    options = place.options
    if not options.cuda12_build or not options.cuda12_libraries:
        raise Skip("needs --cuda12-build and --cuda12-libraries")
    libraries = str(options.cuda12_libraries.resolve())
    search_path = filter(None, [libraries, os.environ.get("LD_LIBRARY_PATH")])
    return measure_upload(Build(options.cuda12_build).example("upload-shared"), place,
                          {"LD_LIBRARY_PATH": os.pathsep.join(search_path),
                           "MEMTRACE_CUPTI": libraries})


def judge_cuda12(place, marks):
    dump = run([place.build.memtrace, "dump", place.folder / "pinned.mtrace"])
    versions = [int(line.split('"')[3]) for line in dump.splitlines() if '"cupti_version"' in line]
    expect(versions and versions[-1] < FIRST_CUPTI_13_VERSION, f"the CUPTI version is {versions}")
    return f"{judge_upload(place, marks)}, with CUPTI API version {versions[-1]}"


def measure_program(source, command, place):
    printed = place.build.trace(place.command(*command), place.trace, PYTHON_SETTINGS)
    return {"file": source, "lines": marked_lines(PROGRAMS / source).get("first"),
            "tally": [line[5:] for line in printed.splitlines() if line.startswith("copy ")]}


def judge_line(place, expected):
    rows = place.build.transfers(place.trace)
    sites = Counter(f"{row['file']}:{row['line']}" for row in rows)
    expect(any(is_at(row, expected["file"], expected["lines"]) for row in rows),
           f"no copy at {expected['file']}:{expected['lines'][0]}; the sites are {dict(sites)}")
    return f"copies at {expected['file']}:{expected['lines'][0]}"


def judge_tally(place, expected):
    if expected["lines"]:
        judge_line(place, expected)
    return expect_routes(place.build.transfers(place.trace), expected["tally"], "the program")


def measure_many(place):
    requests = "async-copies 1\\nlaunches 1\\n" * MANY_ROUNDS
    place.build.trace(["sh", "-c", f'printf "{requests}" | "$0" on-request',
                       place.build.example("loops")], place.trace)


def judge_many(place, _expected):
    report = place.build.report(place.trace)
    seen = (report["totals"]["copies"], report["totals"]["untimed_copies"], report["lost_records"])
    expect(seen == (MANY_ROUNDS * COPIES_PER_ROUND, 0, 0), f"copies, untimed and lost: {seen}")
    return f"{seen[0]} copies among the launches, each with its GPU time"


def measure_held(place):
    place.build.trace(place.command("held-stream"), place.trace)
    return marked_lines(PROGRAMS / "held_stream.c")["waits"]


def judge_held(place, lines):
    printed = run([place.build.memtrace, "waits", "--format", "json", place.trace])
    rows = json.loads(printed)["waits"]["lines"]
    waits_ms = [sum(row["wait_ns"] for row in rows if is_at(row["site"], "held_stream.c", [line]))
                / 1e6 for line in lines]
    expect(min(waits_ms) > 45, f"the lines {lines} waited {waits_ms} ms for host functions of 50")
    return f"{len(lines)} calls each waited for a host function"


def tally_check(name, source, *command):
    return Check(name, partial(measure_program, source, command), judge_tally)


def python_check(framework):
    script = f"{framework}_copies.py"
    return Check(f"line-{framework}", partial(measure_program, script, [script]), judge_line)


CHECKS = [
    *map(python_check, ["torch", "jax", "cupy", "numba"]),
    Check("upload-static", partial(measure_example, "upload"), judge_upload),
    Check("upload-shared", partial(measure_example, "upload-shared"), judge_upload),
    Check("upload-per-thread", partial(measure_example, "upload-per-thread"), judge_upload),
    Check("upload-stripped", partial(measure_example, "upload-stripped"), judge_stripped),
    Check("cuda12", measure_cuda12, judge_cuda12),
    Check("gap-names", partial(measure_example, "upload"), judge_gap_names, timed=True),
    Check("many-records", measure_many, judge_many),
    Check("held-stream", measure_held, judge_held),
    tally_check("driver-api", "driver_api.c", "driver-api"),
    tally_check("graph", "graph.cu", "graph"),
    tally_check("variants-static", "copy_variants.cu", "copy-variants", "batch"),
    tally_check("variants-shared", "copy_variants.cu", "copy-variants-shared", "batch"),
    tally_check("threads", "threads.cu", "threads"),
]
