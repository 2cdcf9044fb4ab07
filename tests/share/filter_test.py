"""Every output of a filtered run says so first."""
import csv
import json
import sqlite3
import unittest
from contextlib import closing

from traced import Traced

WINDOW = ("--from", "5.0625ms", "--to", "10ms")
SENTENCE = "Only the calls that began from 5.0625 ms to 10 ms are counted."


class Filter(Traced):
    def setUp(self):
        super().setUp()
        self.trace = self.make("a.mtrace")

    def test_text_opens_with_it(self):
        for words in [["report"], ["gaps"], ["waits"], ["allocs"], ["transfers"],
                      ["diff", self.trace]]:
            text = self.memtrace(*words, *WINDOW, self.trace).stdout
            self.assertEqual(text.splitlines()[0], SENTENCE, words)
            self.assertNotIn("Only the calls", self.memtrace(*words, self.trace).stdout)

    def test_json_opens_with_it(self):
        for words in [["report"], ["gaps"], ["waits"], ["allocs"], ["diff", self.trace]]:
            result = self.result(*words, *WINDOW, self.trace)
            self.assertEqual(list(result)[:2], ["schema", "filter"])
            self.assertEqual(result["filter"], {
                "text": SENTENCE, "from_ns": 5062500, "to_ns": 10000000, "device": None,
                "stream": None, "rank": None, "selects_nothing": False})
            self.assertIsNone(self.result(*words, self.trace)["filter"])

    def test_rows_and_exports_say_it_on_stderr(self):
        for command, form in [("transfers", "csv"), ("transfers", "json"), ("gaps", "csv"),
                              ("waits", "csv"), ("allocs", "csv"), ("export", "perfetto"),
                              ("export", "sqlite")]:
            errors = self.memtrace(command, "-f", form, "-o", form, *WINDOW, self.trace).stderr
            self.assertEqual(errors.splitlines()[0], "memtrace: " + SENTENCE)
        self.assertNotIn("Only", (self.folder / "csv").read_text())
        export = json.loads((self.folder / "perfetto").read_text())
        self.assertEqual(export["otherData"]["filter"]["text"], SENTENCE)
        self.assertIn(SENTENCE, export["traceEvents"][0]["args"]["name"])
        with closing(sqlite3.connect(self.folder / "sqlite")) as database:
            report, = database.execute("SELECT json FROM report").fetchone()
        self.assertEqual(json.loads(report)["filter"]["text"], SENTENCE)

    def test_each_kind_of_filter_is_worded(self):
        self.make("ranks", ranks=2)
        for words, middle in [
                (["--from", "2s"], "that began from 2 s to the end"),
                (["--to", "900us"], "that began from the start to 900 us"),
                (["--device", "0"], "on device 0"),
                (["--stream", "1", "--device", "0", "--rank", "1"],
                 "on stream 1 of device 0 in rank 1")]:
            self.assertEqual(self.result("gaps", *words, "ranks.1.mtrace")["filter"]["text"],
                             f"Only the calls {middle} are counted.")

    def test_a_window_counts_what_was_live_when_it_opened(self):
        kind, = self.result("allocs", *WINDOW, self.trace)["allocations"]["kinds"]
        self.assertEqual((kind["count"], kind["earlier_count"], kind["peak_bytes"]),
                         (1, 1, 8 << 20))
        self.assertIn("1 allocation (1 already live when the window opened); at the peak 8 MiB",
                      self.memtrace("report", *WINDOW, self.trace).stdout)
        rows = self.memtrace("allocs", "-f", "csv", *WINDOW, self.trace).stdout.splitlines()
        self.assertEqual([row["bytes"] for row in csv.DictReader(rows)], [str(8 << 20)])


unittest.main()
