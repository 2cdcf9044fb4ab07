"""Turns measured cases into recordings to commit: one trace each, scrubbed and compressed."""
import lzma
import re
import tempfile
from pathlib import Path
from typing import Mapping, Sequence

from harness import Build, Failure, run

from .cases import Case
from .recording import load, save

# A path that holds one of these parts gets the neutral folder in place of all that comes before.
LANDMARKS = {"/site-packages/": "/venv/lib/python3", "/dist-packages/": "/venv/lib/python3",
             "/tests/field/": "/src/memtrace", "/libexec/memtrace/": "/app"}
# The last is where nvcc says that the stubs which it generates came from.
NEUTRAL = ("/app/", "/src/memtrace/", "/venv/", "/usr/", "/lib/", "/lib64/", "/tmp/tmpxft_")


def paths_in(dump: str) -> set[str]:
    """The absolute paths among a trace's texts, and among the words of its command line."""
    dump = dump.partition("\n")[2]  # The first line names the file that was dumped.
    commands = " ".join(re.findall(r'^fact \d+ "command" "(.*)"$', dump, re.MULTILINE))
    return {*re.findall(r' "(/[\w.][^"]*)"', dump.replace('"command" "/', '"command" "')),
            *(word for word in commands.split() if word.startswith("/"))}


def replacements(paths: set[str], known: Mapping[str, str]) -> list[str]:
    """The rules for scrub. It applies the first that matches, so the longest come first."""
    rules = {f"{old}/": f"{new}/" for old, new in known.items() if old not in ("/", "/usr")}
    for path in paths:
        for landmark, neutral in LANDMARKS.items():
            before, found, _ = path.partition(landmark)
            if found and before and not path.startswith(tuple(rules)):
                rules[f"{before}/"] = f"{neutral}/"
    return [f"{old}={rules[old]}" for old in sorted(rules, key=len, reverse=True)]


def scrubbed(build: Build, trace: Path, known: Mapping[str, str], host: str) -> bytes:
    rules = replacements(paths_in(run([build.memtrace, "dump", trace])), known)
    with tempfile.TemporaryDirectory() as scratch:
        clean = Path(scratch, trace.name)
        run([build.root / "tests/bin/scrub", trace, clean, *rules])
        dump = run([build.memtrace, "dump", clean])
        left = sorted(path for path in paths_in(dump) if not path.startswith(NEUTRAL))
        if left:
            raise Failure(f"{trace} still holds {left[0]}; give --replace FROM=TO for its folder")
        if f'"{host}"' in dump.replace('"host"', ""):
            raise Failure(f"{trace} still holds the host's name, {host}")
        if not re.search(r"^reference ", dump, re.MULTILINE):
            raise Failure(f"{trace} holds no reference; pack it with --reference")
        return clean.read_bytes()


def keep(build: Build, folder: Path, cases: Sequence[Case], destination: Path,
         extra: Mapping[str, str]) -> bool:
    """Returns whether every case that the folder holds was kept."""
    measured = [case for case in cases if (folder / f"{case.name}.json").exists()]
    if not measured:
        raise Failure(f"{folder} holds none of the cases")
    destination.mkdir(parents=True, exist_ok=True)
    kept = 0
    for case in measured:
        try:
            recording = load(folder / f"{case.name}.json")
            if "failure" in recording:
                raise Failure("its measurement failed")
            machine, first = recording.pop("machine"), recording["traces"][0]
            contents = scrubbed(build, folder / first["file"], {**machine["paths"], **extra},
                                machine["host"])
        except Failure as failure:
            print(f"{case.name}: not kept: {failure}")
            continue
        trace = destination / f"{case.name}.mtrace.xz"
        trace.write_bytes(lzma.compress(contents))
        recording.pop("light", None)
        recording["traces"] = [{**first, "file": trace.name}]
        save(destination / f"{case.name}.json", recording)
        print(f"{case.name}: {trace.stat().st_size // 1024} KiB", flush=True)
        kept += 1
    return kept == len(measured)
