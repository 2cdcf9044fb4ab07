"""memtrace export --format sqlite."""
import json
import re
import resource
import signal
import sqlite3
import unittest
from pathlib import Path

from traced import HOSTILE, Traced

ROOT = Path(__file__).parents[2]


class Export(Traced):
    def export(self, *words):
        self.memtrace("export", "--format", "sqlite", "-o", "run.db", *words)
        db = sqlite3.connect(self.folder / "run.db")
        self.addCleanup(db.close)
        return db

    def check_totals(self, *words):
        db, report = self.export(*words), self.result("report", *words)
        totals = db.execute("SELECT total(copies), total(bytes), total(gap_ns) FROM transfers")
        self.assertEqual(
            totals.fetchone(),
            (report["totals"]["copies"], report["totals"]["bytes"], report["gaps"]["total_ns"]))
        self.assertEqual(dict(db.execute("SELECT cause, sum(ns) FROM gap_shares GROUP BY 1")),
                         {cause: ns for cause, ns in report["gaps"]["by_cause"].items() if ns})
        self.assertCountEqual(
            db.execute("SELECT label, sum(copies), sum(bytes) FROM transfers "
                       "JOIN sites ON sites.id = site GROUP BY site"),
            [(row["site"]["label"], row["copies"], row["bytes"])
             for row in report["sites"] if row["copies"]])
        self.assertEqual(json.loads(db.execute("SELECT json FROM report").fetchone()[0]), report)
        self.assertEqual(
            db.execute("SELECT finding, id, text, caution, saving_ns, bound, needs_source, remedy "
                       "FROM fixes ORDER BY finding, position").fetchall(),
            [(position, fix["id"], fix["text"], fix["caution"], fix["saving_ns"], fix["bound"],
              fix["needs_source"], fix["remedy"])
             for position, finding in enumerate(report["findings"], 1) for fix in finding["fixes"]])
        costs = dict(db.execute("SELECT part, cost_ns FROM costs"))
        self.assertEqual(sum(filter(None, costs.values())), report["totals"]["cost_ns"])
        self.assertEqual(costs["wait"], report["totals"]["wait_cost_ns"])
        self.assertEqual(db.execute("PRAGMA foreign_key_check").fetchall(), [])
        return db

    def test_totals_equal_the_reports(self):
        self.check_totals(self.make("untimed.mtrace", untimed=1))
        self.check_totals(self.make("killed.mtrace", killed=1))
        self.check_totals("--from", "2ms", "--to", "9ms", self.make("whole.mtrace"))
        (self.folder / "ranks").mkdir()
        self.make("ranks/app", ranks=4)
        db = self.check_totals("ranks")
        self.assertEqual(db.execute(
            "SELECT count(*) FROM transfers t JOIN calls c ON c.id = t.call "
            "WHERE (c.process, c.site, c.bytes) = (t.process, t.site, t.bytes)").fetchone(), (160,))

    def test_totals_of_traces_from_a_gpu(self):
        for trace in (ROOT / "tests/data").glob("**/*.mtrace"):
            with self.subTest(trace.name):
                self.check_totals(trace)

    def test_totals_hold_where_the_size_limit_removed_detail(self):
        db = self.check_totals(self.make("long.mtrace", steps=60000, limit=2 << 20))
        rows, copies, removed = db.execute(
            "SELECT count(*), sum(copies), sum(timing = 'removed') FROM transfers").fetchone()
        self.assertEqual(copies, 120000)
        self.assertTrue(removed > 0 and rows < copies)

    def test_the_manual_has_every_column_and_its_queries_work(self):
        db = self.export("--reference", "reference.json", self.make("a.mtrace", managed=1))
        manual = (ROOT / "docs/export.md").read_text()
        for table, column in db.execute(
                "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"):
            self.assertRegex(manual, rf"\| `{table}` \|.*`{column}`")
        queries = re.findall(r"```sql\n(.*?)```", manual, re.S)
        self.assertGreaterEqual(len(queries), 4)
        for query in queries:
            self.assertTrue(db.execute(query).fetchall(), query)
        self.assertEqual(db.execute(queries[0]).fetchone()[:3], ("app.py:4 main", 20, 160))

    def test_a_finding_keeps_its_first_columns_and_names_its_library_line(self):
        db = self.export("--reference", "reference.json", self.make("a.mtrace", library=30))
        self.assertEqual(
            [column[0] for column in db.execute("SELECT * FROM findings").description[:9]],
            "position rule label count cost_ns saving_ns bound evidence fix".split())
        self.assertEqual(
            db.execute("SELECT label, library_file, library_line, library_function "
                       "FROM findings").fetchone(),
            ("app.py:4 main", "/env/site-packages/loaders/feed.py", 30, "upload"))

    def test_names_stay_text(self):
        db = self.export(self.make("a.mtrace", name=HOSTILE + "\udcff", function=HOSTILE))
        self.assertEqual(db.execute("SELECT DISTINCT api FROM calls").fetchall(),
                         [(HOSTILE + "\ufffd",)])
        self.assertEqual(db.execute("SELECT DISTINCT function FROM sites").fetchall(), [(HOSTILE,)])
        for name in [":memory:", "file:x?mode=memory"]:
            self.memtrace("export", "--format", "sqlite", "-o", name, "a.mtrace")
            self.assertTrue((self.folder / name).read_bytes().startswith(b"SQLite"))

    def test_a_failure_leaves_the_old_file_and_nothing_else(self):
        def small_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

        trace = self.make("a.mtrace", steps=2000)
        (self.folder / "run.db").write_text("kept")
        before = sorted(self.folder.iterdir())
        full = {"preexec_fn": small_disk}
        for words, options, cause in [(["-o", "run.db", trace], full, "run.db"),
                                      (["-o", "run.db", "--rank", "5", trace], {}, "rank 5"),
                                      (["-o", trace, trace], {}, "is a trace"),
                                      (["-o", ".", trace], {}, "plain file"),
                                      (["-o", "nowhere/run.db", trace], {}, "No such file"),
                                      ([trace], {}, "-o")]:
            result = self.memtrace("export", "--format", "sqlite", *words, status=2, **options)
            self.assertIn(cause, result.stderr)
        self.assertEqual((self.folder / "run.db").read_text(), "kept")
        self.assertEqual(sorted(self.folder.iterdir()), before)


unittest.main()
