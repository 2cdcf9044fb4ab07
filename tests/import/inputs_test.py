"""Which files a command takes as a TRACE, and what it says of the others."""
import gzip
import json
import shlex
import shutil
import sqlite3
import unittest
from contextlib import closing

from profiles import DATA, MIB, ROOT, ImportCase, Nsys, Torch

DEMO = ROOT / "tests/data/demo.mtrace"


class Inputs(ImportCase):
    def save(self, name, content):
        (self.folder / name).write_bytes(content)
        return name

    def test_a_profile_reads_the_same_however_it_was_saved(self):
        profile = Torch().uploads()
        text = profile.text()
        expected = self.report(self.save("clean", text.encode()))
        self.assertEqual(expected["totals"]["bytes"], 160 * MIB)
        pretty = json.dumps(json.loads(text), indent=2, sort_keys=True)
        profile.events.reverse()
        for content in [b"\xef\xbb\xbf" + text.encode(), gzip.compress(text.encode()),
                        gzip.compress(b"\xef\xbb\xbf\n" + text.encode()), profile.text().encode(),
                        pretty.replace("\n", "\r\n").encode()]:
            self.assertEqual(self.report(self.save("clean", content)), expected)

    def test_a_gzipped_trace_opens_alone_and_in_a_folder_and_is_not_packed(self):
        expected = self.report(DEMO)["findings"]
        zipped = gzip.compress(DEMO.read_bytes())
        self.save("run.mtrace.gz", zipped)
        for words in [["run.mtrace.gz"], ["."], []]:
            self.assertEqual(self.report(*words)["findings"], expected)
        self.assertIn("gzipped", self.memtrace("pack", "run.mtrace.gz", status=2).stderr)
        self.assertEqual((self.folder / "run.mtrace.gz").read_bytes(), zipped)

    def test_every_command_takes_a_profile_and_leaves_no_file_behind(self):
        (self.folder / "tmp").mkdir()
        self.env["TMPDIR"] = str(self.folder / "tmp")
        for name, copies in [("pageable.sqlite.gz", 50), ("loss_item.json.gz", 95)]:
            profile = DATA / name
            self.assertEqual(len(self.rows("transfers", profile)), copies)
            for command in ["report", "gaps", "waits", "allocs", "dump"]:
                self.assertTrue(self.memtrace(command, profile).stdout)
            self.assertIn("could not run", self.memtrace("report", "-f", "html", profile).stdout)
            self.memtrace("export", "-f", "perfetto", "-o", "out.json", profile)
            events = json.loads((self.folder / "out.json").read_text())["traceEvents"]
            self.assertGreater(len(events), copies)
            self.memtrace("export", "-f", "sqlite", "-o", "out.db", profile)
            with closing(sqlite3.connect(self.folder / "out.db")) as export:
                self.assertEqual(export.execute("SELECT count(*) FROM transfers").fetchone(),
                                 (copies,))
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_diff_gates_two_profiles_but_not_a_profile_against_a_trace(self):
        old = Torch().uploads(10).write(self.folder / "old.json")
        new = Torch().uploads(40).write(self.folder / "new.json")
        self.memtrace("diff", "--fail-over", "10", new, old)
        self.assertIn("aten::to h2d",
                      self.memtrace("diff", "--fail-over", "10", old, new, status=1).stdout)
        self.assertIn("another tool's",
                      self.memtrace("diff", "--fail-over", "10", DEMO, old, status=2).stdout)

    def test_a_folder_of_ranks_is_one_run_and_its_other_files_are_passed_over(self):
        for rank in range(3):
            profile = Torch(distributedInfo={"rank": 2 - rank, "world_size": 3})
            profile.uploads(10 + rank).write(self.folder / f"job/{rank}.json")
        self.save("job/config.json", b'{"batch": 8}')
        self.save("job/run.nsys-rep", b"NVIDIA Tegra Profiler Report 1.")
        for kind in ["perfetto", "sqlite"]:
            self.memtrace("export", "-f", kind, "-o", f"job/{kind}", "job")
        report = self.report("job")
        self.assertEqual([(each["rank"], each["devices"][0]["copies"])
                          for each in report["processes"]],
                         [(0, 12), (1, 11), (2, 10)])
        self.assertEqual((report["runs"], report["complete"]), (1, True))
        self.assertEqual(report["findings"][0]["processes"], 3)
        self.assertEqual(self.report("--rank", "1", "job")["totals"]["copies"], 11)
        later = Torch(distributedInfo={"rank": 1}, baseTimeNanoseconds=18 * 10**17).uploads()
        later.write(self.folder / "job/later.json")
        self.assertEqual(self.report("job")["runs"], 2)

    def test_a_folder_with_traces_stands_for_those_alone(self):
        Torch().uploads().write(self.folder / "profile.json")
        shutil.copy(DEMO, self.folder)
        self.assertEqual(self.report(".")["totals"], self.report(DEMO)["totals"])

    def test_a_report_of_nsys_gets_the_command_that_exports_it(self):
        for name in ["my run.nsys-rep", "my run.qdrep"]:
            self.save(name, b"NVIDIA Tegra Profiler Report 2025@1@3@140-251335620677v0.\n")
            command = self.refusal(name).rpartition(": ")[2]
            self.assertEqual(shlex.split(command), ["nsys", "export", "--type", "sqlite",
                                                    "--output", "my run.sqlite", name])
        self.assertIn("nsys export", self.refusal("."))

    def test_a_bad_file_is_refused_with_its_cause(self):
        text = Torch().uploads().text().encode()
        export = Nsys().uploads().write(self.folder / "export").read_bytes()
        zipped = gzip.compress(text)
        with closing(sqlite3.connect(self.folder / "other")) as other:
            other.execute("CREATE TABLE songs (title)")
        for content, cause in [
                (text[:-100], "cut short"), (zipped[:-100], "cut short"),
                (export[:-100], "cut short"), (export[:40], "cut short"),
                (gzip.compress(export[:-4096]), "cut short"),
                (gzip.compress(DEMO.read_bytes())[:-9000], "cut short"),
                (zipped[:-8] + bytes(8), "gzip file is damaged"),
                (export[:100] + b"\xff" * (len(export) - 100), "malformed"),
                (text.replace(b'"step"', b'"a"b"', 1), "not valid at byte"),
                (text.replace(b'"ts": 2010,', b'"ts": 1e300,'), "times are damaged"),
                (b'{"traceEvents": ' + b"[" * 10**6, "nested"),
                (gzip.compress(b'{"traceEvents": "' + b"x" * (40 * MIB), 1), "more than 32 MiB"),
                (text.decode().encode("utf-16"), "UTF-16"),
                (Torch(schemaVersion=2).uploads().text().encode(), "upgrade memtrace"),
                (Nsys("4.0.0").uploads().write(self.folder / "new").read_bytes(),
                 "upgrade memtrace"),
                (b'{"traceEvents": [{"ph": "X", "name": "paint"}]}', "no copy or kernel"),
                ((self.folder / "other").read_bytes(), "not an export of Nsight Systems"),
                (b'{"batch": 8}', "not a memtrace trace"),
                (gzip.compress(b"words"), "not a memtrace trace")]:
            with self.subTest(cause=cause, start=content[:20]):
                self.assertRegex(self.refusal(self.save("bad", content)), f"bad: .*{cause}")

    def test_a_temporary_folder_that_is_missing_is_named(self):
        self.env["TMPDIR"] = "no-such-folder"
        self.assertRegex(self.refusal(DATA / "loss_item.json.gz"), "no-such-folder.*TMPDIR")


if __name__ == "__main__":
    unittest.main()
