"""memtrace diff."""
import copy
import json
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
        self.assertRegex(text, r"^Memory cost fell .* (.|\n)*The\s+fixes\s+saved")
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

    def save(self, name, report):
        (self.folder / name).write_text(json.dumps(report))
        return name

    def test_nothing_is_saved_when_the_work_got_slower(self):
        old = self.make("old.mtrace")
        new = self.make("new.mtrace", pinned=1, pause_us=1000)
        diff = self.diff(old, new)
        self.assertLess(diff["totals"]["change_percent"], -50)
        self.assertEqual((diff["elapsed"]["of"], diff["elapsed"]["status"]),
                         ("active_ns", "slower"))
        self.assertEqual(diff["elapsed"]["change_ns"],
                         diff["new"]["active_ns"] - diff["old"]["active_ns"])
        self.assertRegex(diff["verdict"], "time of the work grew .* No gain is confirmed")
        self.assertNotRegex(self.memtrace("diff", *REFERENCE, old, new).stdout, "saved|achieved")
        self.assertIn("A gain of only",
                      self.diff(old, self.make("less.mtrace", pinned=1, pause_us=500))["verdict"])

    def test_the_budget_has_a_floor(self):
        old, new = self.make("old.mtrace", bytes=4096), self.make("new.mtrace", bytes=65536)
        totals = self.diff("--fail-over", "10", old, new)["totals"]
        self.assertTrue(totals["change_percent"] > 10 and totals["change_ns"] < 1e6, totals)

    def test_the_budget_refuses_what_is_not_one_run_against_one(self):
        trace = self.make("a.mtrace")
        (self.folder / "two").mkdir()
        self.make("two/a.mtrace")
        self.make("two/b.mtrace", run=2)
        self.save("part.json", self.result("report", *REFERENCE, "--to", "5ms", trace))
        self.save("two.json", self.result("report", *REFERENCE, "two"))
        for words, cause in [((trace, "two"), "several runs"), (("two", trace), "several runs"),
                             (("two.json", trace), "several runs"),
                             (("--from", "1h", trace, trace), "selects nothing"),
                             (("--stream", "99", trace, trace), "selects nothing"),
                             (("part.json", trace), "filtered differently")]:
            result = self.memtrace("diff", "--fail-over", "10", *words, status=2)
            self.assertIn(cause, result.stderr)
            self.assertFalse(self.diff(*words)["comparable"])

    def early(self, report):
        """The report as version 0.1.0 saved it."""
        report = copy.deepcopy(report)
        totals = report["totals"]
        for part in ("graph", "mapped", "host", "wait"):
            totals["cost_ns"] -= totals.pop(f"{part}_cost_ns")
        del totals["active_ns"], report["filter"], report["runs"]
        for finding in report["findings"]:
            del finding["library"], finding["label"], finding["fixes"]
        return self.save("early.json", report)

    def test_an_early_baseline_is_compared_on_the_parts_that_it_has(self):
        trace = self.make("a.mtrace", library=30)
        report = self.result("report", *REFERENCE, trace)
        baseline = self.early(report)
        report["totals"]["wait_cost_ns"] += 10**9
        report["totals"]["cost_ns"] += 10**9
        for pair in [(baseline, self.save("now.json", report)), ("now.json", baseline)]:
            diff = self.diff("--fail-over", "0", *pair)
            self.assertEqual((diff["totals"]["change_ns"], diff["elapsed"]["of"]), (0, "wall_ns"))
            self.assertEqual(diff["left_out"], ["graph", "mapped", "host", "wait"])
            self.assertEqual({row["status"] for row in diff["findings"]}, {"remains"})
            self.assertIn("earlier memtrace", " ".join(diff["notes"]))
        self.diff("--fail-over", "10", baseline, self.make("worse.mtrace", steps=30), status=1)

    def test_a_part_that_an_early_baseline_undercounted_is_left_out_for_the_same_calls(self):
        report = self.result("report", *REFERENCE, self.make("a.mtrace"))
        baseline = self.early(report)
        for part, calls, reveal in [
                ("copy", lambda now: now["transfers"],
                 lambda now: now["totals"].update(graph_cost_ns=1)),
                ("allocation", lambda now: now["allocations"]["kinds"],
                 lambda now: now["findings"][0].update(rule="alloc-churn"))]:
            now = copy.deepcopy(report)
            now["totals"][f"{part}_cost_ns"] += 10**9
            now["totals"]["cost_ns"] += 10**9
            self.diff("--fail-over", "1", baseline, self.save("now.json", now), status=1)
            reveal(now)
            diff = self.diff("--fail-over", "1", baseline, self.save("now.json", now))
            self.assertIn(part, diff["left_out"])
            calls(now)[0]["count"] += 1
            self.diff("--fail-over", "1", baseline, self.save("now.json", now), status=1)

    def test_an_early_baseline_may_be_off_by_its_assumed_latency_for_each_copy(self):
        report = self.result("report", *REFERENCE, self.make("a.mtrace"))
        report["totals"]["copies"] = 10**6
        baseline = self.early(report)
        for growth_ns, status in [(3 * 10**9, 0), (5 * 10**9, 1)]:
            now = copy.deepcopy(report)
            now["totals"]["copy_cost_ns"] += growth_ns
            now["totals"]["cost_ns"] += growth_ns
            self.diff("--fail-over", "1", baseline, self.save("now.json", now), status=status)

    def test_findings_at_one_site_are_told_apart_by_their_library_line(self):
        trace = self.make("a.mtrace", library=30)
        self.assertIn("-> feed.py:30 upload",
                      self.memtrace("diff", *REFERENCE, trace, trace).stdout)
        report = self.result("report", *REFERENCE, trace)
        finding = report["findings"][0]

        def saved(name, folder, *places):
            return self.save(name, {**report, "findings": [
                {**finding, "saving_ns": line,
                 "library": {"file": f"/{folder}/feed.py", "function": function, "line": line}}
                for function, line in places]})

        old = saved("old.json", "here", ("upload", 30), ("upload", 40), ("read", 50))
        new = saved("new.json", "there", ("upload", 40), ("read", 55), ("write", 30))
        self.assertCountEqual(
            [(row["status"], row["predicted_ns"], row["remaining_ns"])
             for row in self.diff(old, new)["findings"]],
            [("gone", 30, 0), ("remains", 40, 40), ("remains", 50, 55), ("new", None, 30)])

    def test_a_finding_remains_when_another_of_its_lines_leads_it(self):
        report = self.result("report", *REFERENCE, self.make("a.mtrace"))
        first, second = (row["site"] for row in report["sites"][:2])

        def saved(name, site, *others):
            return self.save(name, {**report, "findings": [{
                **report["findings"][0], "site": site,
                "other_sites": [{**other, "library": None} for other in others]}]})

        def fates(new):
            return [row["status"] for row in self.diff("old.json", new)["findings"]]

        saved("old.json", first, second)
        self.assertEqual(fates(saved("new.json", second, first)), ["remains"])
        self.assertEqual(fates(saved("new.json", second)), ["gone", "remains"])

    def test_fixes_that_gain_the_same_time_are_not_added_up(self):
        report = self.result("report", *REFERENCE, self.make("a.mtrace"))
        finding = report["findings"][0]
        old = self.save("old.json", {**report, "findings": [finding, {**finding, "rule": "other"}]})
        diff = self.diff(old, self.save("new.json", {**report, "findings": []}))
        self.assertEqual(diff["totals"]["predicted_ns"], report["totals"]["saving_ns"])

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
