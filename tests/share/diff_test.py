"""memtrace diff."""
import unittest
from pathlib import Path

from traced import HOSTILE, Traced

REFERENCE = ("--reference", "reference.json")
SOURCE = """def main():
    d = allocate()
    for batch in batches:
        d.set(batch)
        solve(d)
        loss = d.get()
"""


class Diff(Traced):
    def program(self, name, source=None, file="app.py", **options):
        """Each program has a folder of its own, as if it were another checkout."""
        path = self.folder / name / file
        path.parent.mkdir()
        if source:
            path.write_text(source)
        return self.make(f"{name}.mtrace", file=path, **options)

    def diff(self, *words, **options):
        return self.result("diff", *REFERENCE, *words, **options)

    def moves(self, old, new):
        def line(side):
            return side and side["site"]["line"]
        return {(line(row["old"]), line(row["new"])) for row in self.diff(old, new)["sites"]}

    def test_a_fix_is_confirmed_beside_its_prediction(self):
        old = self.program("old", SOURCE)
        new = self.program("new", "# pinned\n\n" + SOURCE, lines="4,6,7,8", pinned=1)
        diff = self.diff(old, new)
        true_ns = diff["old"]["wall_ns"] - diff["new"]["wall_ns"]
        promised = self.result("report", *REFERENCE, old)["findings"][0]
        finding = diff["findings"][0]
        self.assertEqual((finding["rule"], finding["status"], finding["site"]["line"]),
                         ("pageable", "gone", 6))
        self.assertEqual(finding["predicted_ns"], promised["saving_ns"])
        self.assertAlmostEqual(finding["achieved_ns"], true_ns, delta=0.02 * true_ns)
        self.assertAlmostEqual(diff["totals"]["achieved_ns"], true_ns, delta=0.02 * true_ns)
        text = self.memtrace("diff", *REFERENCE, old, new).stdout
        self.assertRegex(text, r"^Memory cost fell .* the prediction\s+was")
        self.assertIn("app.py:6 main (was line 4)", text)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)
        self.assertEqual(self.diff(new, old)["findings"][-1]["status"], "new")

    def test_a_fix_on_a_gpu(self):
        data = Path(__file__).parents[1] / "data"
        diff = self.result("diff", data / "demo.mtrace", data / "demo-fixed.mtrace")
        totals = diff["totals"]
        self.assertEqual((diff["findings"][0]["rule"], diff["findings"][0]["status"]),
                         ("pageable", "gone"))
        self.assertAlmostEqual(totals["achieved_ns"] / totals["predicted_ns"], 1, delta=0.15)

    def test_sites_follow_their_text(self):
        old = self.program("old", SOURCE)
        lines = SOURCE.splitlines(keepends=True)
        swapped = "".join(lines[i] for i in (0, 1, 2, 5, 4, 3))
        new = self.program("swapped", swapped, lines="2,6,5,4", steps=9)
        self.assertEqual(self.moves(old, new), {(2, 2), (4, 6), (6, 4)})
        new = self.program("renamed", "\n" + SOURCE.replace("    ", "\t"), lines="3,5,6,7",
                           function="train", steps=9)
        self.assertEqual(self.moves(old, new), {(2, 3), (4, 5), (6, 7)})
        new = self.program("edited", "\n\n" + SOURCE.replace("set(batch)", "set(pin(batch))"),
                           lines="4,6,7,8", steps=9)
        self.assertEqual(self.moves(old, new), {(2, 4), (4, 6), (6, 8)})

    def test_without_source_a_shift_does_not_match_by_line_number(self):
        old = self.program("old")
        for steps in (20, 9):
            new = self.program(f"new{steps}", lines="4,6,7,8", steps=steps)
            self.assertEqual(self.moves(old, new), {(2, 4), (4, 6), (6, 8)})

    def test_unrelated_sites_stay_apart_and_every_byte_is_counted(self):
        old = self.program("old", SOURCE)
        new = self.program("new", file="other.py", function="work", steps=9)
        diff = self.diff(old, new)
        self.assertEqual({row["matched_by"] for row in diff["sites"]}, {None})
        for age in ("old", "new"):
            self.assertEqual(sum(row[age]["bytes"] for row in diff["sites"] if row[age]),
                             diff[age]["bytes"])
        self.assertIn("different amounts", " ".join(diff["notes"]))

    def test_the_budget(self):
        old, new = self.make("old.mtrace"), self.make("new.mtrace", steps=24)
        self.assertAlmostEqual(self.diff(old, new)["totals"]["change_percent"], 20, delta=1)
        self.assertEqual(self.diff("--fail-over", "18", old, new, status=1)["budget"],
                         {"limit_percent": 18, "status": "over"})
        self.diff("--fail-over", "22%", old, new)
        self.diff("--fail-over", "0", new, old)
        self.assertIn("about the same", self.diff("--fail-over", "0", old, old)["verdict"])

    def test_what_was_not_seen_never_passes_for_a_saving(self):
        whole = self.make("whole.mtrace")
        for other, reason in [(self.make("killed.mtrace", steps=5, killed=1), "ended early"),
                              (self.make("untimed.mtrace", untimed=1), "GPU times")]:
            for pair in [(whole, other), (other, whole)]:
                diff = self.diff("--fail-over", "10", *pair, status=2)
                self.assertFalse(diff["comparable"])
                self.assertIn(reason, " ".join(diff["alerts"]))
                self.assertIn("cannot be compared", self.diff(*pair)["verdict"])
        self.diff("--fail-over", "10", whole, self.make("worse.mtrace", steps=40, killed=1),
                  status=1)
        diff = self.diff(whole, self.make("elsewhere.mtrace", gpu="Other GPU"))
        self.assertIn("different GPUs", diff["alerts"][0])

    def test_a_saved_report_stands_for_its_trace(self):
        old, new = self.program("old", SOURCE), self.program("new", SOURCE, pinned=1)
        self.memtrace("report", "--format", "json", *REFERENCE, "-o", "base.json", old)
        self.assertEqual(self.diff("base.json", new), self.diff(old, new))
        self.assertIn("--from", self.memtrace("diff", "--from", "1ms", "base.json", new,
                                              status=2).stderr)

    def test_bad_input_costs_no_earlier_output(self):
        trace = self.make("a.mtrace")
        (self.folder / "out").write_text("kept")
        (self.folder / "cut.json").write_text('{"schema": 1, "totals"')
        for bad in ["missing", "cut.json", "reference.json"]:
            self.assertIn(bad, self.memtrace("diff", "-o", "out", trace, bad, status=2).stderr)
        self.assertEqual((self.folder / "out").read_text(), "kept")
        self.memtrace("diff", "-o", trace, trace, trace, status=2)
        (self.folder / "odd.json").write_text(
            '{"schema": 1, "totals": {}, "processes": [1], "alerts": [2], "findings": [{"site": '
            '{}}, 3], "sites": [{"site": {"line": -1e300}, "source": "x", "cost_ns": "a"}, null]}')
        self.assertIn("not known", self.diff("odd.json", trace)["verdict"])

    def test_names_stay_text(self):
        trace = self.make("a.mtrace", name=HOSTILE, function=HOSTILE)
        text = self.memtrace("diff", trace, trace).stdout
        self.assertIn("\\x1b", text)
        self.assertNotRegex(text, "[\x1b\u202e]")


unittest.main()
