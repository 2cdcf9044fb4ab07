"""`run`, `doctor` and an installed copy, on the stand-in driver."""
import fcntl
import json
import os
import re
import signal
import subprocess
import unittest

from case import BUILD, MEMTRACE, Case

STANDIN = BUILD / "tests/standin"
PROGRAM = (MEMTRACE, "doctor", "--probe")


class OnStandIn(Case):
    def setUp(self):
        super().setUp()
        self.env["LD_LIBRARY_PATH"] = f"{STANDIN}/cuda1"
        self.env["MEMTRACE_CUPTI"] = f"{STANDIN}/cupti13"

    def trace(self, *words, **options):
        return self.memtrace("run", "--no-calibrate", *words, **options)

    def shell(self, script, *run_options, **options):
        return self.trace(*run_options, "sh", "-c", script, "sh", *PROGRAM, **options)

    def copies(self, *traces):
        report = self.memtrace("report", "--format", "json", *traces).stdout
        return json.loads(report)["totals"]["copies"]


class Run(OnStandIn):
    def test_the_program_keeps_its_streams_and_status(self):
        result = self.shell('cat; "$@"; exit 7', input="hello", status=7)
        self.assertEqual(result.stdout, "hello")
        self.assertIn("h2d pageable", result.stderr)

    def test_children_in_any_folder_are_one_packed_run(self):
        self.shell('"$@"')
        self.assertIn("and 1 other\n", self.shell('"$@"; cd /; "$@"').stderr)
        self.assertEqual(self.copies(), 2)
        self.assertEqual(self.memtrace("pack").stderr.count("had nothing to add"), 2)

    def test_every_form_of_output_is_found_again(self):
        (self.folder / "traces").mkdir()
        for output in ["a.mtrace", "a.mtrace", "b", "c.%r.%p", "traces", "traces/%e.mtrace"]:
            self.assertIn("and 1 other\n", self.shell('"$@"; "$@"', "-o", output).stderr, output)

    def test_a_missing_folder_is_made(self):
        for output in ["new/", "deep/er/", "by-rank/%r/"]:
            self.assertIn("and 1 other\n", self.shell('"$@"; "$@"', "-o", output).stderr, output)
        self.assertEqual(self.copies("new", "deep/er", "by-rank/0"), 6)
        self.assertIn("Not a directory", self.trace("-o", "/dev/null/x/", "true", status=2).stderr)

    def test_a_closed_stream_stays_closed_for_the_program(self):
        script = '"$0" run --no-calibrate sh -c "test ! -e /dev/fd/2 && echo closed" 2>&-'
        self.assertEqual(self.call("sh", "-c", script, MEMTRACE).stdout, "closed\n")

    def test_what_cannot_work_is_refused_before_the_program_starts(self):
        for option in ["-o", "--reference"]:
            result = self.shell("echo ran", option, "nowhere/file", status=2)
            self.assertIn("nowhere/", result.stderr)
            self.assertEqual(result.stdout, "")
        self.assertIn("no-such-program", self.trace("no-such-program", status=127).stderr)
        self.trace("/dev/null", status=126)

    def test_options_become_settings_and_a_preload_is_kept(self):
        self.env["LD_PRELOAD"] = "libm.so.6"
        result = self.trace("--mode", "light", "--hash", "--no-paging", "--delay", "250ms", "env")
        settings = dict(line.split("=", 1) for line in result.stdout.splitlines())
        self.assertRegex(settings["LD_PRELOAD"], r"^libm\.so\.6:.*libmemtrace\.so$")
        self.assertEqual([settings["MEMTRACE_" + name] for name in ("MODE", "HASH", "PAGING")],
                         ["light", "1", "0"])
        self.assertEqual(float(settings["MEMTRACE_DELAY"]), 0.25)
        self.assertIn("left no trace", result.stderr)

    def test_a_signal_is_forwarded_and_the_report_still_comes(self):
        words = [MEMTRACE, "run", "--no-calibrate", "sh", "-c", '"$@"; echo; exec cat', "sh"]
        with subprocess.Popen([*words, *PROGRAM], cwd=self.folder, env=self.env, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            process.terminate()
            self.assertIn("h2d pageable", process.stderr.read())
        self.assertEqual(process.returncode, -signal.SIGTERM)

    def test_a_program_that_fails_is_not_said_to_have_no_cuda(self):
        errors = self.shell("exit 3", status=3).stderr
        self.assertIn("failed (exit status 3)", errors)
        self.assertNotIn("did not use CUDA", errors)

    def test_a_daemon_is_said_to_be_still_running(self):
        for name in "go", "done":
            os.mkfifo(self.folder / name)
        errors = self.shell('(cat go; "$@"; echo >done) </dev/null >/dev/null 2>&1 &').stderr
        (self.folder / "go").write_text("")
        (self.folder / "done").read_text()
        self.assertIn("is still running", errors)
        self.assertNotIn("no trace", errors)
        self.assertEqual(self.copies(), 1)

    def test_a_program_with_address_sanitizer_starts(self):
        program = BUILD / "tests/command/sanitized"
        if not program.exists():
            self.skipTest("the compiler has no AddressSanitizer")
        self.env["LD_LIBRARY_PATH"] += f":{STANDIN}/cudart13"
        self.env["ASAN_OPTIONS"] = "detect_leaks=0"
        self.assertIn("h2d pageable", self.trace(program).stderr)
        self.assertEqual(self.memtrace("boost", program).stdout, "copied\n")
        self.env["LD_PRELOAD"] = str(BUILD / "lib/libmemtrace.so")
        self.assertIn("1 copy", self.call(program).stderr)

    def test_output_never_replaces_a_trace(self):
        self.trace("-o", "a.mtrace", *PROGRAM)
        self.assertIn("is a trace", self.memtrace("report", "-o", "a.mtrace", status=2).stderr)
        self.assertIn("No space", self.memtrace("dump", "-o", "/dev/full", status=2).stderr)
        self.assertEqual(self.copies("a.mtrace"), 1)

    def test_an_earlier_trace_never_passes_for_the_new_one(self):
        name = self.folder / "a%.mtrace"
        for program, status in [("true", 0), ("false", 1), ("no-such-program", 127)]:
            for _ in range(2):
                self.assertNotIn("earlier", self.trace("-o", "a%%.mtrace", *PROGRAM).stderr)
            content = name.read_bytes()
            errors = self.trace("-o", "a%%.mtrace", program, status=status).stderr
            self.assertIn("no trace", self.memtrace("report", ".", status=2).stderr)
            kept = re.search(r"earlier run, not of this one; it is now (.*)", errors)[1]
            self.assertEqual((self.folder / kept).read_bytes(), content)

    def test_what_is_not_a_finished_trace_keeps_its_name(self):
        (self.folder / "notes").write_text("kept")
        self.trace("-o", "notes", "true")
        self.assertEqual((self.folder / "notes").read_text(), "kept")
        self.trace("-o", "a.mtrace", *PROGRAM)
        self.trace("-o", "a.mtrace", "--reference", "nowhere", "true", status=2)
        with open(self.folder / "a.mtrace") as live:
            fcntl.flock(live, fcntl.LOCK_SH)
            self.assertIn("still writing", self.trace("-o", "a.mtrace", "true").stderr)
        self.assertEqual(self.copies("a.mtrace"), 1)

    def test_an_installed_copy_can_be_moved(self):
        self.call(os.environ["CMAKE"], "--install", BUILD, "--prefix", self.folder / "first")
        moved = (self.folder / "first").rename(self.folder / "moved here")
        (self.folder / "link").symlink_to(moved / "bin/memtrace")
        self.call("./link", "run", "--no-calibrate", *PROGRAM)
        self.assertEqual(self.copies(), 1)
        self.assertIn("moved here/lib/libm", " ".join(self.call("./link", "doctor").stdout.split()))


class Doctor(OnStandIn):
    def expect(self, *rows, binary=()):
        text = " ".join(self.memtrace("doctor", *binary).stdout.split())
        for row in rows:
            self.assertIn(row, text)

    def test_a_machine_that_works(self):
        self.expect("ok driver", "Stand-in GPU", "ok CUPTI", "ok unified memory", "ok libunwind",
                    "ok boost",
                    "MISSING reference none for this machine yet. Run 'memtrace calibrate'")

    def test_each_fault_is_named(self):
        for fault, row in [("no-device", "MISSING GPU"), ("old-driver", "MISSING CUPTI"),
                           ("old-cupti", "MISSING CUPTI"), ("no-paging", "MISSING unified")]:
            self.env["STANDIN_FAULT"] = fault
            self.expect(row)
        self.env["MEMTRACE_LIBUNWIND"] = "/nowhere"
        self.expect("MISSING libunwind")
        self.env["LD_LIBRARY_PATH"] = f"{STANDIN}/broken"
        self.expect("MISSING driver", "untried CUPTI")

    def test_binaries(self):
        examples = BUILD / "libexec/memtrace/examples"
        if not (examples / "upload").exists():
            self.skipTest("the examples were not built")
        self.expect("static cudart", "ok line data", binary=[examples / "upload"])
        self.expect("shared cudart", binary=[examples / "upload-shared"])
        self.expect("static cudart", "bare offsets", binary=[examples / "upload-stripped"])


unittest.main()
