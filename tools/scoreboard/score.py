"""Prints the scoreboard, and compares it with the list of known misses."""
import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Mapping, Optional, Sequence

from harness import Build, Failure

from .cases import Case
from .judge import Verdict, judge, light_problems
from .recording import load, report

HEADINGS = ["case", "top rule", "line", "predicted", "measured", "error", "what is wrong"]


def read_known_misses(path: Path, cases: Sequence[Case]) -> dict[str, str]:
    """The reason for each known miss, from lines "NAME: REASON"."""
    misses = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            name, _, reason = line.partition(":")
            if name not in [case.name for case in cases]:
                raise Failure(f"{path}:{number}: there is no case {name}")
            if not reason.strip():
                raise Failure(f"{path}:{number}: {name} has no reason")
            misses[name] = reason.strip()
    return misses


def score_case(build: Build, folder: Path, case: Case, whole: bool) -> Verdict:
    """A Python case is scored on its timed part, since its set-up and warm-up outweigh that."""
    recording = load(folder / f"{case.name}.json")
    traces = [] if "failure" in recording else recording["traces"]
    full, light = ([report(build, folder, traced, case.is_python and not whole) for traced in each]
                   for each in (traces, recording.get("light", [])))
    verdict = judge(case, recording, full)
    verdict.problems += light_problems(verdict.top, light)
    return verdict


def milliseconds(time_ns: Optional[float]) -> str:
    return "-" if time_ns is None else f"{time_ns / 1e6:.1f} ms"


def row(name: str, verdict: Verdict, known_reason: Optional[str]) -> list[str]:
    top, saving = verdict.top or {}, verdict.saving
    site = top.get("site") or {}
    sign = "<= " if saving and saving.bound else ""
    predicted = sign + milliseconds(saving.predicted_ns if saving else None)
    return [name, top.get("rule", "-"),
            f"{Path(site['file']).name}:{site['line']}" if site.get("file") else "-",
            predicted, milliseconds(verdict.measured_ns),
            f"{saving.error:+.0%}" if saving and saving.error is not None else "-",
            "; ".join(verdict.problems) + (f" (known: {known_reason})" if known_reason else "")]


def totals(verdicts: Sequence[Verdict]) -> str:
    right = sum(not verdict.problems for verdict in verdicts)
    errors = [abs(saving.error) for verdict in verdicts
              if (saving := verdict.saving) and not saving.bound and saving.error is not None]
    median = (f"the median error of {len(errors)} firm savings is {statistics.median(errors):.0%}"
              if errors else "no saving is firm")
    return f"{right} of {len(verdicts)} right; {median}"


def surprises(verdicts: Mapping[str, Verdict], known: Mapping[str, str]) -> list[str]:
    return [f"{name} is wrong, and is no known miss" if verdict.problems
            else f"{name} is right now; take it off the known misses"
            for name, verdict in verdicts.items() if bool(verdict.problems) != (name in known)]


def score(build: Build, folder: Path, cases: Sequence[Case], known: Mapping[str, str],
          whole: bool) -> bool:
    """Returns whether exactly the known misses are wrong. Each case must have a recording."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = dict(zip((case.name for case in cases),
                            pool.map(lambda case: score_case(build, folder, case, whole), cases)))
    rows = [HEADINGS, *(row(name, verdict, known.get(name)) for name, verdict in verdicts.items())]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for cells in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(cells, widths)).rstrip())
    print()
    for suite in dict.fromkeys(case.suite for case in cases):
        print(f"{suite}:", totals([verdicts[case.name] for case in cases if case.suite == suite]))
    unexpected = surprises(verdicts, known)
    for line in unexpected:
        print(line)
    return not unexpected
