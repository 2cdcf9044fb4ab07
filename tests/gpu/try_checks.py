#!/usr/bin/env python3
"""Checks `memtrace try` on a real GPU, which it needs to itself.

It must find the gain on the pageable and churn examples, near what the report predicts for the same
remedy, and recommend nothing in ten tries on a clean one. FOLDER keeps every result and trace.
"""
import argparse
import json
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))

from frame import expect  # noqa: E402
from harness import Build, Failure, require_gpu, run  # noqa: E402

MIB = 1 << 20
MAX_ERROR = 0.25
CLEAN_TRIES = 10
CLEAN = ("pipeline", f"fixed,{4 * MIB},100")
# The example, its argument and its remedy. Each gain is about twice a process's start-up.
GAINS = [("pageable", f"slow,{32 * MIB},150", "staging"),
         ("alloc-churn", f"slow,{8 * MIB},6000", "device-cache"),
         ("pin-churn", f"slow,{16 * MIB},60", "pinned-cache")]


def try_example(build, folder, name, example, argument, *options):
    result = folder / f"{name}.json"
    run([build.memtrace, "try", "--format", "json", "-o", result, "--reference",
         folder / "reference.json", *options, "--", build.example(example), argument])
    return json.loads(result.read_text())


def predicted_ns(build, folder, example, argument, remedy):
    trace = folder / f"{example}.mtrace"
    build.trace([build.example(example), argument], trace)
    savings = build.report(trace, folder / "reference.json")["boost"]["savings"]
    return sum(row["saving_ns"] or 0 for row in savings if row["remedy"] == remedy)


def check_gain(build, folder, example, argument, remedy):
    summary = try_example(build, folder, example, example, argument, "--runs", "10")
    row = next((row for row in summary["remedies"] if row["name"] == remedy), None)
    expect(row and row["verdict"] == "faster", f"{remedy} is not faster: {summary['remedies']}")
    expect(remedy in summary["command"], f"the line lacks {remedy}: {summary['command']}")
    predicted = predicted_ns(build, folder, example, argument, remedy)
    error = predicted / row["saving_ns"] - 1
    seen = (f"{remedy} saves {row['saving_ns'] / 1e6:.0f} ms ({row['low_ns'] / 1e6:.0f} to "
            f"{row['high_ns'] / 1e6:.0f}) of {summary['baseline_ns'] / 1e6:.0f} in {row['runs']} "
            f"turns; predicted {predicted / 1e6:.0f} ({error:+.0%})")
    expect(abs(error) <= MAX_ERROR, seen)
    return seen


def check_clean(build, folder, name, tries, *options):
    summaries = [try_example(build, folder, f"{name}-{number}", *CLEAN, *options)
                 for number in range(tries)]
    lines = [summary["command"] for summary in summaries if summary["command"]]
    expect(not lines, f"it recommended {lines}")
    verdicts = [row["verdict"] for summary in summaries for row in summary["remedies"]]
    expect(set(verdicts) <= {"same", "slower"}, f"the verdicts are {verdicts}")
    return f"nothing recommended in {tries}; verdicts: {' '.join(verdicts) or 'no remedy tried'}"


def main():
    # A clean program's trace names no remedy, so `noise` names one to put real noise to the test.
    checks = {gain[0]: (check_gain, *gain) for gain in GAINS}
    checks["clean"] = (check_clean, "clean", CLEAN_TRIES)
    checks["noise"] = (check_clean, "noise", 1, "--with", "staging", "--runs", "10")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=lambda text: Path(text).resolve())
    parser.add_argument("--build", type=Path, default=Path("build"), help="or an installation")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    options = parser.parse_args()
    require_gpu()
    options.folder.mkdir(parents=True, exist_ok=True)
    build = Build(options.build)
    try:
        build.calibrate(options.folder / "reference.json")
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 2
    passed = True
    for name in options.only:
        check, *arguments = checks[name]
        start = time.monotonic()
        try:
            verdict, detail = "ok", check(build, options.folder, *arguments)
        except Failure as failure:
            verdict, detail, passed = "FAIL", failure, False
        print(f"{verdict:4} {name:12} {time.monotonic() - start:3.0f} s  {detail}", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
