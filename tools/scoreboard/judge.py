"""Holds a case's reports against its expectations and its measured gains."""
import math
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence

from harness import is_at

from .cases import Case
from .recording import Json

MAX_ERROR = 0.35  # A firm saving may differ from the gain by this share of it.
MAX_BOUND_FACTOR = 2  # A bound may lie as far below the gain as a firm saving, and this far above.
FLOAT_TOLERANCE = 0.01  # Training sums in no fixed order, so its losses differ slightly.


@dataclass
class Saving:
    predicted_ns: float
    bound: bool
    measured_ns: Optional[float]

    @property
    def error(self) -> Optional[float]:
        if self.measured_ns is None or self.measured_ns <= 0:
            return None
        return (self.predicted_ns - self.measured_ns) / self.measured_ns

    @property
    def problem(self) -> Optional[str]:
        most = MAX_BOUND_FACTOR - 1 if self.bound else MAX_ERROR
        if self.error is None or -MAX_ERROR <= self.error <= most:
            return None
        return f"the {'bound' if self.bound else 'saving'} is off by {self.error:+.0%}"


@dataclass
class Verdict:
    top: Optional[Json] = None  # the first trace's first finding
    measured_ns: Optional[float] = None
    saving: Optional[Saving] = None  # of the expected finding, wherever it stands in the list
    problems: list[str] = field(default_factory=list)


def texts(value: Any) -> Iterator[str]:
    """Every text in a part of a report, apart from the program's own source and stacks."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, dict):
        if value.get("file") and value.get("line"):
            yield f"{Path(value['file']).name}:{value['line']}"
        else:
            yield from texts([value[key] for key in value if key not in ("source", "stack")])


def holds(part: Any, pattern: str) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts(part))


def find(report: Json, recording: Json, rules: Sequence[str], mark: str) -> Optional[Json]:
    lines = recording["marks"].get(mark, [])
    return next((finding for finding in report["findings"] if finding["rule"] in rules
                 and is_at(finding["site"] or {}, recording["file"], lines)), None)


def cause_problems(case: Case, recording: Json, report: Json) -> Iterator[str]:
    """Whether the expected finding is on top, and says what it must."""
    rules = case.words("rule")
    finding = find(report, recording, rules, "cause")
    if not finding:
        elsewhere = any(other["rule"] in rules for other in report["findings"])
        yield f"{' or '.join(rules)} is {'at another line' if elsewhere else 'missing'}"
        return
    if finding is not report["findings"][0]:
        yield f"{finding['rule']} is not on top"
    for pattern in case.values("says"):
        if not holds([finding, report["notes"]], pattern):
            yield f'it does not say "{pattern}"'
    # The finding's own site does not count as naming a line, and neither does a note.
    rest = {**finding, "site": None}
    for mark in case.words("names"):
        if not any(holds(rest, rf"\b{re.escape(recording['file'])}:{line}\b")
                   for line in recording["marks"].get(mark, [])):
            yield f"it does not name the {mark}'s line"


def other_problems(case: Case, report: Json) -> Iterator[str]:
    """Whether the report as a whole raises its alert, and leaves out what it must."""
    findings = report["findings"]
    rules = [finding["rule"] for finding in findings]
    firm = [finding["rule"] for finding in findings if not finding["bound"]]
    fixes = [[finding["fix"], *(fix["text"] for fix in finding.get("fixes", []))]
             for finding in findings]
    prose = [findings, report["notes"], report["alerts"], report["verdict"]]
    yield from (f"{rule} is not silent" for rule in case.words("silent") if rule in rules)
    yield from (f"{rule} is firm" for rule in case.words("never-firm") if rule in firm)
    yield from (f"{rule} comes {rules.count(rule)} times" for rule in case.words("once")
                if rules.count(rule) > 1)
    yield from (f'it says "{text}"' for text in case.values("never-says") if holds(prose, text))
    yield from (f'it advises "{text}"' for text in case.values("never-advises")
                if holds(fixes, text))
    yield from (f'no alert says "{text}"' for text in case.values("alert")
                if not holds(report["alerts"], text))


def same_checksum(one: Sequence[float], other: Sequence[float]) -> bool:
    return len(one) == len(other) and all(
        math.isclose(a, b, rel_tol=FLOAT_TOLERANCE) if isinstance(a, float) else a == b
        for a, b in zip(one, other))


def result_problems(recording: Json) -> Iterator[str]:
    expected = recording["runs"]["slow"][0]["checksum"]
    for form, runs in {**recording["runs"], "the traced run": recording["traces"]}.items():
        if not all(same_checksum(expected, run["checksum"]) for run in runs):
            yield f"the results of {form} differ"


def gain_ns(recording: Json, form: str) -> float:
    """The median over the turns, since the runs of one turn share the machine's drift."""
    return float(statistics.median(
        (slow["end_ns"] - slow["start_ns"]) - (fixed["end_ns"] - fixed["start_ns"])
        for slow, fixed in zip(recording["runs"]["slow"], recording["runs"][form])))


def saving_of(offers: Sequence[Optional[Json]], measured_ns: Optional[float]) -> Optional[Saving]:
    """The median of a finding or a fix over the traces that put a figure on it."""
    found = [offer for offer in offers if offer and offer["saving_ns"] is not None]
    if not found:
        return None
    return Saving(statistics.median(offer["saving_ns"] for offer in found),
                  all(offer["bound"] for offer in found), measured_ns)


def fix_of(finding: Optional[Json], fix_id: str) -> Optional[Json]:
    return next((fix for fix in (finding or {}).get("fixes", []) if fix["id"] == fix_id), None)


def further_problems(name: str, offers: Sequence[Optional[Json]],
                     gain: Optional[float]) -> Iterator[str]:
    """Whether every trace has this fix or finding, and how it compares with a gain, if given."""
    if not all(offers):
        yield f"{name} is missing"
    if (saving := saving_of(offers, gain)) and saving.problem:
        yield f"{name}: {saving.problem}"


def without_boost(report: Json) -> Json:
    """A case's forms edit its source, so it says nothing of boost's fixes; `memtrace try` does."""
    findings = []
    for finding in report["findings"]:
        fixes = finding.get("fixes", [])
        own = [fix for fix in fixes if not fix["id"].startswith("boost-")]
        if own == fixes:
            findings.append(finding)
        elif own:
            findings.append({**finding, "fixes": own})
    return {**report, "findings": findings}


def light_problems(top: Optional[Json], reports: Sequence[Json]) -> Iterator[str]:
    """Whether light mode has the same rule at the same line on top."""
    def name(finding: Optional[Json]) -> str:
        if not finding:
            return "nothing"
        return f"{finding['rule']} at line {(finding['site'] or {}).get('line')}"

    for report in reports:
        found = name(next(iter(without_boost(report)["findings"]), None))
        if found != name(top):
            yield f"light mode has {found} on top"


def judge(case: Case, recording: Json, reports: Sequence[Json]) -> Verdict:
    if "failure" in recording:
        return Verdict(problems=[f"it failed: {recording['failure'].splitlines()[0]}"])
    advised = [*case.words("gain"), *(words[-1] for key in ("fix", "also")
                                      for words in case.tuples(key))]
    if absent := [form for form in advised if form not in recording["runs"]]:
        return Verdict(problems=[f"the form {form} was not recorded" for form in absent])

    reports = [without_boost(report) for report in reports]
    gains = {form: gain_ns(recording, form) for form in advised}
    problems = [*result_problems(recording),
                *(f"{form} is no faster" for form, gain in gains.items() if gain <= 0)]
    for report in reports:
        if case.words("rule"):
            problems += cause_problems(case, recording, report)
        problems += other_problems(case, report)

    causes = [find(report, recording, case.words("rule"), "cause") for report in reports]
    fixes = [(fix_id, form, [fix_of(cause, fix_id) for cause in causes])
             for fix_id, form in case.tuples("fix")]
    measured_ns = gains.get(case.gain_form or "")
    saving = saving_of(fixes[0][2] if fixes and not case.words("gain") else causes, measured_ns)
    if saving and saving.problem:
        problems.append(saving.problem)
    # Without the finding, its fixes are no further news.
    for fix_id, form, offers in fixes if any(causes) else []:
        is_shown = saving_of(offers, gains[form]) == saving
        problems += further_problems(f"the fix {fix_id}", offers, None if is_shown else gains[form])
    for rule, mark, form in case.tuples("also"):
        findings = [find(report, recording, [rule], mark) for report in reports]
        problems += further_problems(f"{rule} at the {mark}", findings, gains[form])
    return Verdict(next(iter(reports[0]["findings"]), None), measured_ns, saving,
                   list(dict.fromkeys(problems)))
