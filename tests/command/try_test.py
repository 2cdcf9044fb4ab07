"""`boost` and `try`, on shell scripts that say how long they took."""
import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from case import BUILD, MEMTRACE, Case

DATA = Path(__file__).resolve().parents[1] / "data"
CLOCK = BUILD / "tests/lib/libscripted_clock.so"
MS = 1_000_000
# A script may ask whether it `has` a remedy, and set `ms`. `run` counts the runs from 0.
FRAME = """#!/bin/sh
has() { case $MEMTRACE_BOOST$GLIBC_TUNABLES$CUDA_MODULE_LOADING in *$1*) ;; *) false; esac; }
run=$(wc -l <runs); echo "$MEMTRACE_BOOST" >>runs; ms=1000
%s
head -c $ms /dev/zero >>"$SCRIPTED_CLOCK"
"""


class Installed(Case):
    """A copy of the command, with a library that does nothing in the boost library's place."""

    def setUp(self):
        super().setUp()
        for name, source in [("bin/memtrace", MEMTRACE), ("lib/libmemtrace-boost.so", CLOCK),
                             ("lib/libmemtrace.so", BUILD / "lib/libmemtrace.so")]:
            (self.folder / name).parent.mkdir(exist_ok=True)
            (os.symlink if name.startswith("lib") else shutil.copy)(source, self.folder / name)
        for name in ["clock", "runs"]:
            (self.folder / name).touch()
        (self.folder / "tmp").mkdir()
        self.env.update(LD_PRELOAD=str(CLOCK), SCRIPTED_CLOCK=str(self.folder / "clock"),
                        TMPDIR=str(self.folder / "tmp"))

    def memtrace(self, *words, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return self.call("bin/memtrace", *words, **options)

    def script(self, body):
        (self.folder / "app").write_text(FRAME % body)
        (self.folder / "app").chmod(0o755)
        (self.folder / "runs").write_text("")
        return "./app"

    def runs(self):
        return (self.folder / "runs").read_text().splitlines()

    def measure(self, body, *words, arguments=(), **options):
        return json.loads(self.memtrace("try", "--no-calibrate", "--format", "json", *words, "--",
                                        self.script(body), *arguments, **options).stdout)

    def refusal(self, body, *words, **options):
        result = self.memtrace("try", *words, "--", self.script(body), status=2, **options)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def assert_verdicts(self, summary, **expected):
        self.assertEqual({row["name"].replace("-", "_"): row["verdict"]
                          for row in summary["remedies"]}, expected)


class Boost(Installed):
    def settings(self, *words):
        lines = self.memtrace("boost", *words, "env").stdout.splitlines()
        return dict(line.split("=", 1) for line in lines)

    def test_the_list_comes_from_the_option_the_variable_or_the_default(self):
        self.assertEqual(self.settings()["MEMTRACE_BOOST"], "staging")
        self.env["MEMTRACE_BOOST"] = "prefetch"
        self.assertEqual(self.settings()["MEMTRACE_BOOST"], "prefetch")
        self.assertEqual(self.settings("--with", "pool-keep,staging")["MEMTRACE_BOOST"],
                         "staging,pool-keep")

    def test_a_preload_is_kept_and_the_library_is_added_once(self):
        self.assertEqual(self.settings("bin/memtrace", "boost")["LD_PRELOAD"],
                         f"{CLOCK}:libmemtrace-boost.so")

    def test_the_program_keeps_its_streams_and_status(self):
        result = self.memtrace("boost", "sh", "-c", "cat; exit 7", input="hello", status=7)
        self.assertEqual((result.stdout, result.stderr), ("hello", ""))

    def test_each_mistake_is_named(self):
        self.assertIn("'stag'", self.memtrace("boost", "--with", "stag", "true", status=2).stderr)
        self.assertIn("no-such", self.memtrace("boost", "no-such", status=127).stderr)
        (self.folder / "lib/libmemtrace-boost.so").unlink()
        self.assertIn("libmemtrace-boost.so", self.memtrace("boost", "true", status=2).stderr)
        self.assertRegex(self.memtrace("doctor").stdout, "MISSING +boost")
        self.env["MEMTRACE_BOOST"] = "all"
        self.assertIn("MEMTRACE_BOOST takes", self.memtrace("boost", "true", status=2).stderr)


class Verdicts(Installed):
    GAINS = """has staging && ms=$((ms - 300)); has mmap_max && ms=$((ms - 200))
               has EAGER && ms=$((ms + 100))"""

    def test_it_ends_on_the_best_combination_measured(self):
        summary = self.measure(self.GAINS, "--with", "staging,prefetch,keep-heap,eager-loading")
        self.assert_verdicts(summary, staging="faster", prefetch="same", keep_heap="faster",
                             eager_loading="slower")
        self.assertEqual(summary["baseline_ns"], 1000 * MS)
        self.assertEqual(summary["best"], {
            "name": "staging,keep-heap", "wall_ns": 500 * MS, "saving_ns": 500 * MS,
            "low_ns": 500 * MS, "high_ns": 500 * MS, "verdict": "faster", "runs": 5,
            "reason": None})
        self.assertEqual(len(self.runs()), 1 + 5 * 5 + 5 * 2)

    def test_a_combination_that_is_worse_or_wrong_gives_way(self):
        for together, verdict in [("ms=900", "faster"), ("exit 1", "differs")]:
            summary = self.measure(f"{self.GAINS}; has staging && has mmap_max && {together}",
                                   "--with", "staging,keep-heap", "--runs", "2")
            self.assertEqual(summary["combination"]["verdict"], verdict)
            self.assertEqual(summary["best"]["name"], "staging")
            self.assertNotIn("GLIBC", summary["command"])

    def test_noise_is_the_same_and_says_what_it_could_hide(self):
        summary = self.measure("ms=$((1000 + run % 2 * 300))", "--with", "staging", "--runs", "8")
        self.assert_verdicts(summary, staging="same")
        self.assertIsNone(summary["command"])
        self.assertIn("could hide", summary["notes"][0])

    def test_the_text_opens_with_a_warning_and_ends_on_the_line(self):
        result = self.memtrace("try", "--with", "staging", self.script(self.GAINS + "; echo hello"))
        self.assertRegex(result.stderr, r"^memtrace: this runs \./app several times")
        self.assertIn("turn 5 of at most 20\nmemtrace: staging: faster\n", result.stderr)
        self.assertRegex(result.stdout, r"staging +faster +5 +0\.7 s +0\.3 s")
        self.assertRegex(result.stdout, r"MEMTRACE_BOOST=staging \./app\n$")
        self.assertNotIn("hello", result.stdout + result.stderr)

    def test_the_line_gives_a_shell_the_same_words_and_settings(self):
        self.env["GLIBC_TUNABLES"] = "glibc.malloc.arena_max=2"
        words = [b"", b"a b", b"it's", b"$(touch x)`id`;*", b"~", b"\xff\x1b[2J", b"one\ntwo\n",
                 "gr\u00fc\u00df".encode(), b"a=b", b"\\%s"]
        body = self.GAINS + '; printf "%s|" "$LD_PRELOAD" "$GLIBC_TUNABLES" "$@" >seen'
        line = self.measure(body, "--with", "staging,keep-heap", "--runs", "2",
                            arguments=words)["command"]
        self.assertNotIn("\x1b", line)
        (self.folder / "seen").unlink()
        self.assertEqual(self.call("sh", "-c", line).stderr, "")
        preload, tunables, *seen = (self.folder / "seen").read_bytes().split(b"|")[:-1]
        self.assertEqual(seen, words)
        self.assertEqual(preload.decode(), f"{CLOCK}:libmemtrace-boost.so")
        self.assertRegex(tunables, rb"^glibc.malloc.arena_max=2:glibc.malloc.mmap_max=0:")
        self.assertFalse((self.folder / "x").exists())


class Results(Installed):
    def verdict(self, body, *words):
        summary = self.measure(f"has staging && ms=500; {body}", "--with", "staging", *words)
        row = summary["remedies"][0]
        self.assertEqual(summary["command"] is None, row["verdict"] != "faster")
        self.assertEqual(row["saving_ns"] is None, row["verdict"] != "faster")
        return f"{row['verdict']}: {row['reason']}"

    def test_another_ending(self):
        self.assertEqual(self.verdict("has staging && exit 3"),
                         "differs: the program exited with status 3")
        self.assertRegex(self.verdict("has staging && kill -9 $$"), "^failed: .* signal 9")

    def test_steady_output_must_never_change(self):
        once = 'echo 1; [ "$(grep -c staging runs)" = 3 ] && has staging && echo 2'
        self.assertEqual(self.verdict(once), "differs: standard output changed")
        self.assertEqual(self.verdict(once, "--ignore-output"), "faster: None")

    def test_of_output_that_varies_the_steady_lines_count(self):
        self.assertEqual(self.verdict("echo time $run; echo sum 42"), "faster: None")
        self.assertRegex(self.verdict("echo time $run; has staging || echo sum 42"),
                         "^differs: .*: sum 42$")

    def test_a_file_must_be_written_alike_and_is_left_as_a_plain_run_writes_it(self):
        same = ["--same", "a", "--same", "b"]
        self.assertEqual(self.verdict("echo 1 >a; echo 2 >b", *same), "faster: None")
        self.assertEqual(self.verdict("echo 1 >a; has staging || echo 2 >b", *same),
                         "differs: b was not written")
        for _ in range(6):  # The order of a turn is drawn by lot.
            self.assertEqual(self.verdict("echo 1 >a; echo $ms >b", *same), "differs: b changed")
            self.assertEqual((self.folder / "b").read_text(), "1000\n")

    def test_a_file_that_cannot_be_compared_is_an_error(self):
        for body, cause in [("", "a was not written"), ("echo $run >a", "a changed")]:
            self.assertIn(f"with no remedy, {cause}",
                          self.refusal(body, "--with", "staging", "--same", "a"))

    def test_every_run_reads_the_same_input(self):
        (self.folder / "input").write_text("data\n")
        with open(self.folder / "input") as file:
            self.measure("cat >>read", "--with", "staging", "--runs", "2", stdin=file)
        self.assertEqual((self.folder / "read").read_text(), "data\n" * 5)
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        os.write(writer, b"data")
        os.close(writer)
        self.assertIn("is a pipe", self.refusal("", stdin=reader))


class Tracing(Installed):
    def recorded(self, name):
        """A script's line that leaves a trace from a real GPU when it is traced."""
        return f'[ "$MEMTRACE_OUTPUT" ] && cp "{DATA / name}" tmp/memtrace-try.*/'

    def test_the_trace_chooses_the_remedies_and_is_removed(self):
        self.assert_verdicts(self.measure(self.recorded("demo.mtrace")), staging="same")
        self.assert_verdicts(self.measure(self.recorded("managed-ping-pong.mtrace")),
                             prefetch="same")
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_a_clean_program_is_run_twice(self):
        summary = self.measure(self.recorded("pipeline.mtrace"))
        self.assertEqual([summary[key] for key in ["baseline_ns", "command", "remedies", "notes"]],
                         [1000 * MS, None, [], []])
        self.assertEqual(len(self.runs()), 2)

    def test_ranks_that_are_missing_are_named(self):
        notes = self.measure(self.recorded("mpi/rank1.mtrace"), "--runs", "2")["notes"]
        self.assertIn("Only 1 of 4 ranks", " ".join(notes))

    def test_only_a_cuda_program_leaves_a_trace(self):
        self.assertIn("left no trace", self.measure("")["notes"][0])
        self.env["LD_LIBRARY_PATH"] = f"{BUILD}/tests/standin/cuda1"
        self.env["MEMTRACE_CUPTI"] = f"{BUILD}/tests/standin/cupti13"
        summary = self.measure(f'LD_PRELOAD=${{LD_PRELOAD#{CLOCK}}} "{MEMTRACE}" doctor --probe',
                               "--runs", "2")
        self.assertNotIn("left no trace", " ".join(summary["notes"]))


class Endings(Installed):
    def test_a_program_that_fails_by_itself_costs_no_earlier_result(self):
        (self.folder / "result").write_text("kept")
        for condition in ["true", "[ $run -gt 3 ] && ! has staging"]:
            errors = self.refusal(f"{condition} && echo no input >&2 && exit 4", "-o", "result",
                                  *(["--with", "staging"] if condition != "true" else []))
            self.assertRegex(errors, r"\| no input\n.*fails by itself.* status 4")
        self.assertEqual((self.folder / "result").read_text(), "kept")

    def test_a_failure_under_the_tracer_alone_is_told_apart(self):
        self.assertIn("under the tracer, but not", self.refusal('[ "$MEMTRACE_OUTPUT" ] && exit 1'))

    def test_what_cannot_work_is_refused_before_the_first_run(self):
        for words, cause in [("--runs 1", "from 2"), ("--with numa", "from a trace"),
                             ("-o nowhere/file", "nowhere/file"), ("-o tmp", "directory"),
                             ("--reference nowhere", "nowhere"), ("--same a -o a", "overwrite")]:
            self.assertIn(cause, self.refusal("", *words.split()))
            self.assertEqual(self.runs(), [])
        self.assertIn("cannot run no-such", self.memtrace("try", "no-such", status=2).stderr)
        for name, value, cause in [("TMPDIR", "nowhere", "set TMPDIR"),
                                   ("LD_PRELOAD", "libmemtrace-boost.so", "no run would be plain"),
                                   ("OMPI_COMM_WORLD_SIZE", "4", "outside the launcher")]:
            self.env[name] = value
            self.assertIn(cause, self.refusal(""))
            self.assertEqual(self.runs(), [])

    def test_an_interrupt_ends_it_even_if_the_program_ends_well(self):
        for words, run in [([], 0), (["--with", "staging"], 3)]:
            body = f"[ $run = {run} ] && trap 'exit 0' INT && kill -INT 0"
            result = self.memtrace("try", *words, self.script(body), status=-signal.SIGINT,
                                   start_new_session=True,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            self.assertIn("nothing is recommended", result.stderr)
            self.assertEqual((result.stdout, len(self.runs())), ("", run + 1))
            self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_a_result_that_cannot_be_written_is_shown(self):
        errors = self.refusal("has staging && ms=500", "--with", "staging", "-o", "/dev/full")
        self.assertRegex(errors, r"(?s)MEMTRACE_BOOST=staging \./app.*No space")


unittest.main()
