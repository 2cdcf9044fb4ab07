"""Runs the cases on a GPU, and fills a folder with their recordings."""
import json
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Optional, Sequence

from harness import SOURCE, Build, Failure, Settings, marked_lines, run

from .cases import FIELD, Case
from .recording import Json, save

TURNS = 3
TIMEOUT_S = 60
# The frameworks whose cases are forked, and slow imports of theirs that a case's import lines do
# not show. PyTorch imports its compiler at the first step of an optimiser.
LATE_IMPORTS: dict[str, list[str]] = {"torch": ["torch._dynamo"], "cupy": [],
                                      "numba": ["numba.cuda"]}

ServerKey = tuple[str, tuple[tuple[str, str], ...], Optional[str]]  # framework, settings, mode


def parse_runs(output: str, forms: Sequence[str]) -> list[Json]:
    """Reads the lines that a frame prints, which must be one for each form."""
    found = re.findall(r"^run (\S+) (\d+) (\d+) (.+)$", output, re.MULTILINE)
    if [form for form, *_ in found] != list(forms):
        raise Failure(f"expected runs of {' '.join(forms)}, but it printed:\n{output[-2000:]}")
    try:
        return [{"start_ns": int(start), "end_ns": int(end),
                 "checksum": [json.loads(number) for number in checksum.split()]}
                for _, start, end, checksum in found]
    except ValueError as error:
        raise Failure(f"a checksum is not finite numbers:\n{output[-2000:]}") from error


class ForkServer:
    """A Python process that has imported the cases' modules, which takes longer than a case."""

    def __init__(self, modules: Sequence[str], settings: Settings) -> None:
        assignments = [f"{name}={value}" for name, value in settings.items()]
        self.process = subprocess.Popen(
            ["env", *assignments, sys.executable, "-B", str(FIELD / "fork_server.py"), *modules],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, arguments: Sequence[str]) -> tuple[int, str]:
        """Returns the child's process id and what it printed."""
        assert self.process.stdin and self.process.stdout
        with tempfile.NamedTemporaryFile("r", errors="replace") as log:
            if self.process.poll() is None:
                request = {"arguments": arguments, "log": log.name, "timeout_s": TIMEOUT_S}
                print(json.dumps(request), file=self.process.stdin, flush=True)
            answer = next((line for line in self.process.stdout if line.startswith("ended ")), "")
            output = log.read()
        if not answer:
            raise Failure("the fork server has ended; --no-fork runs the cases without it")
        pid, status = map(int, answer.split()[1:])
        if status != 0:
            raise Failure(f"status {status} (-14 means over {TIMEOUT_S} s)\n{output[-2000:]}")
        return pid, output

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()


def can_fork(case: Case) -> bool:
    return case.framework in LATE_IMPORTS


def server_key(case: Case, form: str, mode: Optional[str]) -> ServerKey:
    """The frame goes by which framework is loaded, so each has its own servers. So has each set of
    settings, which an import may read."""
    return case.framework or "", tuple(sorted(case.settings(form).items())), mode


class Runner:
    """Starts the cases' processes, traced in one of `modes` or untraced."""

    def __init__(self, build: Build, folder: Path, forked: Sequence[Case],
                 modes: Sequence[str]) -> None:
        self.build, self.folder, self.modes = build, folder, modes
        self.forked = {case.name for case in forked}
        self.settings = {"FIELD_EXAMPLES": str(build.example(""))}
        imports: dict[ServerKey, list[str]] = {}
        for case in forked:
            for key in [*(server_key(case, "slow", mode) for mode in modes),
                        *(server_key(case, form, None) for form in case.forms)]:
                imports.setdefault(key, []).extend(case.imports)
        self.servers: dict[ServerKey, ForkServer] = {}
        for key, modules in imports.items():
            framework, settings, mode = key
            self.servers[key] = ForkServer(
                list(dict.fromkeys(modules + LATE_IMPORTS[framework])),
                {**self.settings, **dict(settings),
                 **(self.tracing(folder / "%p.mtrace", mode) if mode else {})})

    def tracing(self, trace: Path, mode: str) -> Settings:
        return {**self.build.tracing(trace), "MEMTRACE_MODE": mode}

    def trace(self, case: Case, name: str, mode: str) -> Json:
        trace = self.folder / f"{case.name}.{name}.mtrace"
        trace.unlink(missing_ok=True)
        result, = self.run(case, ["slow"], trace, mode)
        return {"file": trace.name, **result}

    def run(self, case: Case, forms: Sequence[str], trace: Optional[Path] = None,
            mode: str = "full") -> list[Json]:
        if case.name in self.forked:
            server = self.servers[server_key(case, forms[0], mode if trace else None)]
            pid, output = server.run([str(case.source), *forms])
            if trace and (self.folder / f"{pid}.mtrace").exists():
                (self.folder / f"{pid}.mtrace").replace(trace)
        else:
            program = ([sys.executable, "-B", str(FIELD / "frame.py"), str(case.source)]
                       if case.is_python else [str(self.build.example(case.name))])
            settings = {**self.settings, **case.settings(forms[0]),
                        **(self.tracing(trace, mode) if trace else {})}
            output = run([*program, *forms], settings, timeout_s=TIMEOUT_S)
        if trace and not trace.exists():
            raise Failure(f"the run left no trace:\n{output[-2000:]}")
        return parse_runs(output, forms)

    def close(self) -> None:
        for server in self.servers.values():
            server.close()


def measure_case(runner: Runner, case: Case, recording: Json) -> None:
    """Fills in the recording, which keeps what was measured before a failure."""
    has_fix = len(case.forms) > 1
    order = case.forms * (TURNS if has_fix else 1)
    apart = case.values("runs") or case.values("form-settings")
    for forms in [[form] for form in order] if apart else [order]:
        for form, result in zip(forms, runner.run(case, forms)):
            recording["runs"].setdefault(form, []).append(result)
    for number in range(TURNS if has_fix and case.suite == "field" and not case.is_python else 1):
        recording["traces"].append(runner.trace(case, str(number), "full"))
    if "light" in runner.modes:
        recording["light"] = [runner.trace(case, "light", "light")]


def summary(recording: Json) -> str:
    def median_ms(runs: list[Json]) -> float:
        return float(statistics.median(each["end_ns"] - each["start_ns"] for each in runs)) / 1e6
    forms = {**recording["runs"], "traced": recording["traces"]}
    times = [f"{form} {median_ms(runs):.0f} ms" for form, runs in forms.items() if runs]
    failure = [f"FAILED: {recording['failure']}"] if "failure" in recording else []
    return ", ".join(times + failure)


def measure(build: Build, folder: Path, cases: Sequence[Case], fork: bool, light: bool) -> bool:
    """Returns whether every case was measured. The folder's reference is used if it has one."""
    folder.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    reference = folder / "reference.json"
    build.calibrate(reference)
    print(f"{'calibration':26}{time.monotonic() - began:5.1f} s", flush=True)
    # These are what `keep` takes out of the traces.
    machine = {"host": socket.gethostname(),
               "paths": {str(build.root): "/app", str(SOURCE): "/src/memtrace",
                         sys.base_prefix: "/usr", sys.prefix: "/venv"}}

    runner = Runner(build, folder, [case for case in cases if fork and can_fork(case)],
                    ["full", "light"] if light else ["full"])
    packs: list[Future[str]] = []
    failed = []
    # Packing reads large symbol tables, so it goes on beside the next case.
    with ThreadPoolExecutor(max_workers=2) as packer:
        try:
            for case in cases:
                case_began = time.monotonic()
                recording: Json = {"file": case.source.name, "marks": marked_lines(case.source),
                                   "machine": machine, "runs": {}, "traces": []}
                try:
                    measure_case(runner, case, recording)
                except Failure as failure:
                    recording["failure"] = str(failure)
                    failed.append(case.name)
                save(folder / f"{case.name}.json", recording)
                packs += [packer.submit(run, [build.memtrace, "pack", "--reference", reference,
                                              folder / traced["file"]])
                          for traced in recording["traces"] + recording.get("light", [])]
                print(f"{case.name:26}{time.monotonic() - case_began:5.1f} s  {summary(recording)}",
                      flush=True)
        finally:
            runner.close()
    unpacked = [error for pack in packs if (error := pack.exception())]
    for error in unpacked:
        print(error)
    print(f"measured {len(cases) - len(failed)} of {len(cases)} cases in "
          f"{time.monotonic() - began:.0f} s", *(["and not", *failed] if failed else []))
    return not failed and not unpacked
