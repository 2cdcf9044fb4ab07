"""The files that commands read and write: nothing is lost, and nothing counts twice."""
import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from case import MEMTRACE, Case

ROOT = Path(__file__).parents[2]
TRACE = ROOT / "tests/data/demo.mtrace"
REFERENCE = ROOT / "report/reference/bundled/h200.json"
WRITERS = [("report", TRACE), ("report", "-f", "html", TRACE), ("transfers", TRACE),
           ("gaps", TRACE), ("waits", TRACE), ("allocs", TRACE), ("dump", TRACE),
           ("diff", TRACE, TRACE), ("export", "-f", "perfetto", TRACE),
           ("export", "-f", "sqlite", TRACE), ("calibrate", "--reference", REFERENCE)]


class Output(Case):
    def setUp(self):
        super().setUp()
        self.old = self.folder / "old"
        self.old.write_text("kept")

    def assert_untouched(self, *others):
        self.assertEqual(self.old.read_text(), "kept")
        self.assertCountEqual(os.listdir(self.folder), ["old", *others])

    def test_bad_input_costs_no_earlier_result(self):
        for words in [("report",), ("export", "-f", "sqlite"), ("diff", TRACE)]:
            self.memtrace(*words, TRACE, "--reference", "mistyped", "-o", "old", status=2)
            self.assert_untouched()

    def test_a_full_disk_costs_no_earlier_result(self):
        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))
        for words in WRITERS:
            result = self.memtrace(*words, "-o", "old", preexec_fn=fill_disk, status=2)
            self.assertIn("cannot write old", result.stderr)
            self.assert_untouched()

    def test_a_signal_leaves_nothing_behind(self):
        # Nobody writes the reference, so the command waits with its output begun.
        os.mkfifo(self.folder / "never")
        for words, number in [(("report",), signal.SIGINT), (("report",), signal.SIGHUP),
                              (("export", "-f", "sqlite"), signal.SIGTERM)]:
            with subprocess.Popen([MEMTRACE, *words, TRACE, "--reference", "never", "-o", "old"],
                                  cwd=self.folder, env=self.env,
                                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as job:
                while len(os.listdir(self.folder)) < 3 and job.poll() is None:
                    time.sleep(0.01)
                job.send_signal(number)
            self.assertEqual(job.returncode, -number)
            self.assert_untouched("never")

    def test_an_input_is_refused_under_any_name(self):
        shutil.copy(REFERENCE, self.folder / "node.json")
        self.memtrace("report", "-f", "json", TRACE, "-o", "base.json")
        (self.folder / "alias").symlink_to("base.json")
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for words in [("report", TRACE, "--reference", "node.json", "-o", "./node.json"),
                      ("export", "-f", "sqlite", TRACE, "--reference=node.json", "-o", "node.json"),
                      ("calibrate", "--reference", "node.json", "-o", "node.json"),
                      ("diff", "base.json", TRACE, "-o", "alias"),
                      ("diff", "alias", "base.json", "-o", "base.json"),
                      ("try", "-o", "old", "--", "cat", "old")]:
            self.assertIn("is an input", self.memtrace(*words, status=2).stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_a_gzipped_trace_is_never_replaced(self):
        packed = gzip.compress(TRACE.read_bytes())
        self.old.write_bytes(packed)
        self.assertIn("is a trace", self.memtrace("gaps", TRACE, "-o", "old", status=2).stderr)
        self.assertEqual(self.old.read_bytes(), packed)

    def test_a_link_and_the_permissions_stay(self):
        (self.folder / "links").mkdir()
        (self.folder / "links/old").symlink_to("../old")
        (self.folder / "links/new").symlink_to("../new")
        self.old.chmod(0o640)
        for words in WRITERS:
            self.old.write_text("stale")
            self.memtrace(*words, "-o", "links/old")
            self.assertGreater(self.old.stat().st_size, 50)
            self.assertEqual(self.old.stat().st_mode & 0o777, 0o640)
        self.memtrace("gaps", TRACE, "-o", "links/new", umask=0o022)
        self.assertEqual((self.folder / "new").stat().st_mode & 0o777, 0o644)
        self.assertTrue(all(path.is_symlink() for path in (self.folder / "links").iterdir()))
        self.assertCountEqual(os.listdir(self.folder), ["old", "new", "links"])

    def test_streams_are_written_in_place(self):
        text = self.memtrace("gaps", TRACE).stdout
        self.assertEqual(self.memtrace("gaps", TRACE, "-o", "/dev/stdout").stdout, text)
        with open(self.old, "a") as log:
            self.memtrace("gaps", TRACE, "-o", "/dev/stdout", stdout=log)
        self.assertEqual(self.old.read_text(), "kept" + text)
        os.mkfifo(self.folder / "pipe")
        script = '"$0" gaps "$1" -o pipe & cat pipe'
        self.assertEqual(self.call("sh", "-c", script, MEMTRACE, TRACE).stdout, text)
        self.memtrace("export", "-f", "sqlite", TRACE, "-o", "pipe", status=2)

    def test_messages_never_land_in_the_output(self):
        words = ("transfers", "-f", "csv", "--to", "1s", TRACE)
        result = self.memtrace(*words)
        self.assertIn("Only the calls", result.stderr)
        for closed in ["2>&-", "<&- >&- 2>&-"]:
            self.call("sh", "-c", f'"$@" -o old {closed}', "sh", MEMTRACE, *words)
            self.assertEqual(self.old.read_text(), result.stdout)
        self.call("sh", "-c", '"$@" >&-', "sh", MEMTRACE, *words, status=2)


class Input(Case):
    def report(self, *words):
        return json.loads(self.memtrace("report", "-f", "json", *words).stdout)

    def test_a_copy_of_a_trace_counts_once_and_the_whole_one_is_read(self):
        shutil.copy(TRACE, self.folder / "b.mtrace")
        shutil.copy(TRACE, self.folder / "c.mtrace")
        (self.folder / "a.mtrace").write_bytes(TRACE.read_bytes()[:-70000])
        result = self.report(".")
        self.assertEqual(result["totals"], self.report(TRACE)["totals"])
        for name in "ac":
            self.assertIn(f"{name}.mtrace, which is a copy of b.mtrace", str(result["notes"]))

    def test_files_saved_by_other_tools_read_the_same(self):
        def save(name, text):
            (self.folder / name).write_text("\n" + text, encoding="utf-8-sig", newline="\r\n")
            return name
        self.assertEqual(
            self.report(TRACE, "--reference", save("node.json", REFERENCE.read_text()))["totals"],
            self.report(TRACE, "--reference", REFERENCE)["totals"])
        self.memtrace("report", "-f", "json", TRACE, "-o", "plain.json")
        with_points = json.loads((self.folder / "plain.json").read_text(), parse_int=float)
        marked = save("marked.json", json.dumps(with_points, indent=4))
        self.assertEqual(self.memtrace("diff", marked, TRACE).stdout,
                         self.memtrace("diff", "plain.json", TRACE).stdout)


unittest.main()
