"""What a GPU check is made of."""
import importlib.util
import sys
from collections import Counter
from typing import Callable, NamedTuple

from harness import PROGRAMS, Build, Failure

# JAX would otherwise take most of the card's memory from the checks that run beside it.
PYTHON_SETTINGS = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


class Skip(Exception):
    """The machine lacks something that the check needs."""


class Check(NamedTuple):
    name: str
    measure: Callable  # (place) -> the expected values, as JSON
    judge: Callable  # (place, expected) -> a phrase about what was seen; raises Failure
    timed: bool = False  # needs the GPU to itself


class Place:
    """A check's folder and the programs that it may use."""

    def __init__(self, options, name):
        self.options = options
        self.build = Build(options.build)
        self.folder = options.folder / name
        self.trace = self.folder / "run.mtrace"
        self.reference = options.folder / "reference.json"

    def command(self, program, *arguments, needs=None):
        """An example, or a Python script whose name starts with the module that it needs."""
        if not program.endswith(".py"):
            return [self.build.example(program), *arguments]
        module = needs or program.split("_")[0]
        if not importlib.util.find_spec(module):
            raise Skip(f"{sys.executable} has no {module}")
        return [sys.executable, PROGRAMS / program, *arguments]


def expect(holds, complaint):
    if not holds:
        raise Failure(complaint)


def routes(rows):
    """Each transfer as "DIRECTION SOURCE DESTINATION BYTES"."""
    return [" ".join(row[key] for key in ("direction", "src_kind", "dst_kind", "bytes"))
            for row in rows]


def expect_routes(rows, expected, witness):
    seen, wanted = Counter(routes(rows)), Counter(expected)
    expect(wanted, f"{witness} saw no copy")
    expect(seen == wanted,
           f"only in the trace: {dict(seen - wanted)}; only for {witness}: {dict(wanted - seen)}")
    return f"{len(rows)} copies, {sum(int(row['bytes']) for row in rows)} bytes, as for {witness}"
