"""Finds the scoreboard's cases, and reads what each one's header expects of the report.

A header line is a comment "expect KEY: VALUE" at the start of a line, and keys may repeat. A
mark is a comment "site: MARK" at the end of a line. Patterns are regular expressions, and
ignore case.

  rule: RULE...             One of these is the top finding, at the mark "cause".
  gain: FORM                The finding's saving is held against this form's gain.
  fix: ID FORM              The finding offers this fix, and the form applies it.
  also: RULE MARK FORM      Another finding is at that mark, and the form applies its first fix.
  forms: FORM...            These are timed and must have equal results, but need not be faster.
  says: PATTERN             The finding or a note says this.
  names: MARK...            The finding names that line.
  alert: PATTERN            An alert says this.
  silent: RULE...           These rules have no finding.
  never-firm: RULE...       Their findings are only bounds.
  once: RULE...             Each has at most one finding.
  never-says: PATTERN       No finding, note, alert or verdict says this.
  never-advises: PATTERN    No fix says this.
  settings: NAME=VALUE...   The environment of every run.
  form-settings: FORM NAME=VALUE   The environment of one form. It implies "runs: apart".
  runs: apart               Each run has a process of its own.

Let the slow form last 30 to 150 ms. Time what a fix costs once, such as pinning, along with
the loop. Choose a checksum that changes if the caution's guard is left out.
"""
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional, Sequence

from harness import SOURCE, Failure

FIELD = SOURCE / "tests/field"
SUITE_FOLDERS = {"field": "cases", "advice": "advice"}
PYTHON_FRAMEWORKS = ("torch", "cupy", "numba", "jax")

# The keys of the lines "expect KEY: VALUE". A pattern is the whole value; the others hold words.
WORD_KEYS = {"rule", "gain", "forms", "silent", "never-firm", "once", "names", "settings", "runs"}
PATTERN_KEYS = {"says", "never-says", "never-advises", "alert"}
TUPLE_KEYS = {"fix": "ID FORM", "also": "RULE MARK FORM", "form-settings": "FORM NAME=VALUE"}


@dataclass
class Case:
    suite: str
    source: Path
    header: dict[str, list[str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.suite}-{self.source.stem}"

    @property
    def is_python(self) -> bool:
        return self.source.suffix == ".py"

    @property
    def imports(self) -> list[str]:
        return re.findall(r"^(?:from|import) ([\w.]+)", self.source.read_text(), re.MULTILINE)

    @property
    def framework(self) -> Optional[str]:
        """Whose wording of a fix the case gets, as far as its imports or includes show."""
        if not self.is_python:
            return "thrust" if "#include <thrust/" in self.source.read_text() else "cuda"
        return next((name for name in PYTHON_FRAMEWORKS
                     if any(module.startswith(name) for module in self.imports)), None)

    def values(self, key: str) -> list[str]:
        return self.header.get(key, [])

    def words(self, key: str) -> list[str]:
        return " ".join(self.values(key)).split()

    def tuples(self, key: str) -> list[list[str]]:
        return [value.split() for value in self.values(key)]

    @property
    def gain_form(self) -> Optional[str]:
        """The form whose gain the scoreboard shows: the `gain`, or else that of the first `fix`."""
        return next(iter(self.words("gain") + [form for _, form in self.tuples("fix")]), None)

    @property
    def forms(self) -> list[str]:
        scored = [words[-1] for words in self.tuples("fix") + self.tuples("also")]
        return list(dict.fromkeys(["slow", *self.words("gain"), *scored, *self.words("forms")]))

    def settings(self, form: str) -> dict[str, str]:
        own = [pair for name, pair in self.tuples("form-settings") if name == form]
        return dict(pair.split("=", 1) for pair in self.words("settings") + own)


def check_value(key: str, value: str) -> Optional[str]:
    """What is wrong with a line of a header, if anything."""
    words = value.split()
    if key not in {*WORD_KEYS, *PATTERN_KEYS, *TUPLE_KEYS}:
        return "there is no such key"
    if not words:
        return "it has no value"
    if key in TUPLE_KEYS and len(words) != len(TUPLE_KEYS[key].split()):
        return f"it takes {TUPLE_KEYS[key]}"
    if key == "gain" and len(words) > 1:
        return "it takes one form"
    if key == "runs" and words != ["apart"]:
        return 'its only value is "apart"'
    pairs = {"settings": words, "form-settings": words[1:]}.get(key, [])
    if not all("=" in pair for pair in pairs):
        return "a setting is NAME=VALUE"
    if key in PATTERN_KEYS:
        try:
            re.compile(value)
        except re.error as error:
            return f"the pattern is bad: {error}"
    return None


def read_case(suite: str, source: Path) -> Case:
    case = Case(suite, source)
    for key, value in re.findall(r"^(?://|#) expect ([^:\n]*):(.*)$", source.read_text(), re.M):
        if problem := check_value(key, value.strip()):
            raise Failure(f'{source}: "expect {key}": {problem}')
        case.header.setdefault(key, []).append(value.strip())
    if not case.header:
        raise Failure(f'{source} has no line "expect KEY: VALUE"')
    for key in ("gain", "fix", "says", "names"):
        if key in case.header and "rule" not in case.header:
            raise Failure(f'{source}: "expect {key}" needs "expect rule"')
    return case


def find_cases(root: Path, suite: Optional[str] = None, only: Sequence[str] = ()) -> list[Case]:
    """Those in CUDA C++ come first. A name in `only` may leave out its suite."""
    cases = [read_case(name, source) for suffix in ("cu", "py")
             for name, folder in SUITE_FOLDERS.items() if suite in (None, name)
             for source in sorted((root / folder).glob(f"*.{suffix}"))]
    names = [case.name for case in cases]
    if twice := {name for name in names if names.count(name) > 1}:
        raise Failure(f"two files have the name {', '.join(sorted(twice))}")
    if unknown := set(only) - {*names, *(case.source.stem for case in cases)}:
        raise Failure(f"there is no case {', '.join(sorted(unknown))}")
    return [case for case in cases if not only or {case.name, case.source.stem} & set(only)]
