"""What the scripts that need a GPU share: where the programs are, and how to run and trace them."""
import csv
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence, Union

SOURCE = Path(__file__).resolve().parent.parent
EXAMPLES = SOURCE / "kernels/examples"
PROGRAMS = SOURCE / "tests/gpu/programs"
SKIPPED = 77  # the exit status that ctest shows as "skipped"
TIMEOUT_S = 120

Command = Sequence[Union[str, Path]]
Settings = Mapping[str, str]


class Failure(Exception):
    """A program failed, or a result is not what it must be."""


def run(command: Command, settings: Optional[Settings] = None, cwd: Optional[Path] = None,
        timeout_s: int = TIMEOUT_S) -> str:
    """Returns the standard output. A command that hangs is killed with all its children."""
    words = [str(word) for word in command]
    try:
        process = subprocess.Popen(
            words, env={**os.environ, **(settings or {})}, cwd=cwd, text=True, errors="replace",
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            start_new_session=True)
    except OSError as error:
        raise Failure(f"{words[0]}: {error.strerror}") from error
    try:
        output, errors = process.communicate(timeout=timeout_s)
    except (subprocess.TimeoutExpired, KeyboardInterrupt) as error:
        os.killpg(process.pid, signal.SIGKILL)
        if isinstance(error, KeyboardInterrupt):
            raise
        raise Failure(f"{' '.join(words)}: still running after {timeout_s} s") from error
    if process.returncode != 0:
        raise Failure(f"{' '.join(words)}: status {process.returncode}\n{errors[-2000:]}")
    return output


def require_gpu() -> None:
    """Exits as skipped without a GPU. With one, this process keeps the driver awake, so that the
    programs it starts do not each pay for waking it."""
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0) == 0:
            return
    except OSError:
        pass
    print("skipped: this machine has no usable NVIDIA GPU")
    sys.exit(SKIPPED)


def nsys_command(output: Path, *options: str) -> Optional[list[str]]:
    """The words to put before a program, or None without Nsight Systems ($NSYS, or on PATH)."""
    nsys = shutil.which(os.environ.get("NSYS", "nsys"))
    if not nsys:
        return None
    return [nsys, "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none",
            "--force-overwrite=true", f"--output={output}", *options]


def marked_lines(source: Path) -> dict[str, list[int]]:
    """The lines that end in a comment "site: NAME", by name."""
    marks: dict[str, list[int]] = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if found := re.search(r"(?://|#) site: ([a-z-]+)$", line):
            marks.setdefault(found[1], []).append(number)
    return marks


def elapsed_ms(output: str) -> dict[str, list[float]]:
    """The times in a program's lines "LABEL 12.345 ms", by label."""
    times: dict[str, list[float]] = {}
    for label, figure in re.findall(r"^(\S+) ([0-9.]+) ms$", output, re.MULTILINE):
        times.setdefault(label, []).append(float(figure))
    return times


def is_at(site: Mapping[str, Any], file: str, lines: Sequence[int]) -> bool:
    return Path(site.get("file") or "").name == file and int(site.get("line") or 0) in lines


def unknown_share(report: Mapping[str, Any]) -> float:
    gaps = report["gaps"] or {}
    if not gaps.get("total_ns"):
        return 0
    return float(gaps["by_cause"].get("unknown") or 0) / float(gaps["total_ns"])


class Build:
    """A build folder, or an installation with the component `examples`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.memtrace = self.root / "bin/memtrace"

    def example(self, name: str) -> Path:
        return self.root / "libexec/memtrace/examples" / name

    def tracing(self, output: Path) -> dict[str, str]:
        return {"LD_PRELOAD": str(self.root / "lib/libmemtrace.so"),
                "MEMTRACE_OUTPUT": str(output)}

    def trace(self, command: Command, output: Path, settings: Optional[Settings] = None) -> str:
        """Runs a program with one CUDA process, and leaves a trace that reads anywhere."""
        output.unlink(missing_ok=True)
        printed = run(command, {**self.tracing(output), **(settings or {})})
        run([self.memtrace, "pack", output])
        return printed

    def report(self, trace: Path, reference: Optional[Path] = None) -> dict[str, Any]:
        options: Command = ["--reference", reference] if reference else []
        printed = run([self.memtrace, "report", "--format", "json", *options, trace])
        return dict(json.loads(printed))

    def transfers(self, trace: Path) -> list[dict[str, str]]:
        printed = run([self.memtrace, "transfers", "--format", "csv", trace])
        return list(csv.DictReader(printed.splitlines()))

    def calibrate(self, reference: Path) -> None:
        """Measures the reference, unless the file is already there."""
        if not reference.exists():
            tables = run([self.memtrace, "calibrate", "--output", reference])
            reference.with_suffix(".txt").write_text(tables)
