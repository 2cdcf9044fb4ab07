#!/usr/bin/env python3
"""Runs the checks that need a real GPU.

`measure` runs the programs and keeps their traces and the expected values in FOLDER. `judge` needs
only FOLDER, and no GPU. `both` does one after the other. A check whose tools are missing is skipped
and says so. Nsight Systems is $NSYS, or nsys on PATH.
"""
import argparse
import fnmatch
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))

import capture_checks  # noqa: E402
import import_checks  # noqa: E402
import nsys_checks  # noqa: E402
import safety_checks  # noqa: E402
from frame import Place, Skip  # noqa: E402
from harness import Build, Failure, require_gpu  # noqa: E402

# The longest ones start first.
CHECKS = safety_checks.CHECKS + import_checks.CHECKS + nsys_checks.CHECKS + capture_checks.CHECKS


def measure(check, options):
    place = Place(options, check.name)
    shutil.rmtree(place.folder, ignore_errors=True)
    place.folder.mkdir(parents=True)
    start = time.monotonic()
    try:
        outcome = {"expected": check.measure(place)}
    except Skip as reason:
        outcome = {"skipped": str(reason)}
    except Exception as error:  # One broken check must not cost the others their results.
        outcome = {"failed": f"{type(error).__name__}: {error}"}
    (place.folder / "outcome.json").write_text(json.dumps(outcome))
    print(f"ran {check.name} in {time.monotonic() - start:.1f} s", outcome.get("failed", ""),
          file=sys.stderr)
    return "failed" not in outcome


def measure_all(checks, options):
    require_gpu()
    options.folder.mkdir(parents=True, exist_ok=True)
    if any(check.timed for check in checks):
        Build(options.build).calibrate(options.folder / "reference.json")
    with ThreadPoolExecutor(options.jobs) as pool:
        ran = list(pool.map(lambda check: measure(check, options),
                            [check for check in checks if not check.timed]))
    return all(ran + [measure(check, options) for check in checks if check.timed])


def judge(check, options):
    place = Place(options, check.name)
    try:
        outcome = json.loads((place.folder / "outcome.json").read_text())
    except FileNotFoundError:
        return "skip", "not measured"
    if "skipped" in outcome:
        return "skip", outcome["skipped"]
    if "failed" in outcome:
        return "FAIL", outcome["failed"]
    try:
        return "ok", check.judge(place, outcome["expected"])
    except Failure as failure:
        return "FAIL", str(failure)
    except (KeyError, TypeError, ValueError) as error:
        return "FAIL", f"the output is not as expected: {error!r}"


def judge_all(checks, options):
    verdicts = []
    for check in checks:
        verdict, detail = judge(check, options)
        verdicts.append(verdict)
        print(f"{verdict:4} {check.name:24} {detail}")
    return "ok" in verdicts and "FAIL" not in verdicts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="checks: " + " ".join(check.name for check in CHECKS))
    parser.add_argument("step", choices=["measure", "judge", "both"])
    parser.add_argument("folder", metavar="FOLDER", type=lambda text: Path(text).resolve())
    parser.add_argument("--build", type=Path, default=Path("build"), help="or an installation")
    parser.add_argument("--only", nargs="+", metavar="PATTERN", default=["*"])
    parser.add_argument("--untimed", action="store_true", help="only checks that share the GPU")
    parser.add_argument("--jobs", type=int, default=12, help="untimed checks at a time")
    parser.add_argument("--cuda12-build", type=Path, help="a build made with CUDA 12")
    parser.add_argument("--cuda12-libraries", type=Path, help="its libcudart and libcupti")
    options = parser.parse_args()
    checks = [check for check in CHECKS if not (options.untimed and check.timed)
              and any(fnmatch.fnmatch(check.name, pattern) for pattern in options.only)]
    if not checks:
        parser.error("no check has such a name")
    try:
        measured = options.step == "judge" or measure_all(checks, options)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 2
    judged = options.step == "measure" or judge_all(checks, options)
    return 0 if measured and judged else 1


if __name__ == "__main__":
    sys.exit(main())
