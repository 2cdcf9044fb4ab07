"""A case's recording: NAME.json with its measurements, and beside it the traces that it lists.

The JSON holds "file" and "marks" (the source's name and marked lines when it was recorded), "runs"
(the untraced runs of each form), "traces" (traced runs of the slow form, each with its "file"),
"light" (the same in light mode, if asked for), and "failure" if the case could not be measured.
A run has "start_ns", "end_ns" and "checksum".
"""
import json
import lzma
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import Build, Failure, run

Json = dict[str, Any]


def load(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_text()))
    except (OSError, ValueError) as error:
        raise Failure(f"{path}: {error}") from error


def save(path: Path, recording: Json) -> None:
    """Writes a line for each key. A kill leaves the old file or the new one."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in recording.items()]
    unfinished = path.with_suffix(".part")
    unfinished.write_text("{" + ",\n ".join(lines) + "}\n")
    unfinished.replace(path)


def trace_start_ns(build: Build, trace: Path) -> int:
    """The time from which the report counts --from and --to. It is on the dump's first line."""
    with subprocess.Popen([build.memtrace, "dump", trace], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as dump:
        assert dump.stdout
        found = re.search(rb" start_ns=(\d+)", dump.stdout.readline())
        dump.kill()
    if not found:
        raise Failure(f"{trace} is not a readable trace")
    return int(found[1])


def report(build: Build, folder: Path, traced: Json, timed_part_only: bool) -> Json:
    """The report on one traced run, whose file may be compressed."""
    with tempfile.TemporaryDirectory() as scratch:
        trace = folder / traced["file"]
        if trace.suffix == ".xz":
            try:
                contents = lzma.decompress(trace.read_bytes())
            except (OSError, lzma.LZMAError) as error:
                raise Failure(f"{trace}: {error}") from error
            trace = Path(scratch, trace.stem)
            trace.write_bytes(contents)
        window = []
        if timed_part_only:
            origin_ns = trace_start_ns(build, trace)
            window = ["--from", f"{traced['start_ns'] - origin_ns}ns",
                      "--to", f"{traced['end_ns'] - origin_ns}ns"]
        return dict(json.loads(run([build.memtrace, "report", "--format", "json", *window, trace])))
