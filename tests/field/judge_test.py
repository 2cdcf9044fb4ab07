"""How the scoreboard judges a case, on recordings and reports that are made up here."""
import unittest
from pathlib import Path

from scoreboard.cases import Case
from scoreboard.judge import Verdict, judge, light_problems
from scoreboard.score import surprises

CAUSE, VICTIM = 10, 20  # the marked lines


def run(duration_ns, checksum=(7,)):
    return {"start_ns": 50, "end_ns": 50 + duration_ns, "checksum": list(checksum)}


def recording(**runs):
    """Unless told otherwise, the form `fast` gains 100 ns and `other` 200 ns."""
    runs = {"slow": [run(1000)], "fast": [run(900)], "other": [run(800)], **runs}
    return {"file": "a.cu", "marks": {"cause": [CAUSE], "victim": [VICTIM]}, "runs": runs,
            "traces": runs["slow"][:1]}


def site(line):
    return {"file": "/src/a.cu", "line": line}


def fix(fix_id, saving_ns):
    return {"id": fix_id, "text": f"Do {fix_id}.", "saving_ns": saving_ns, "bound": False}


def finding(rule="pageable", line=CAUSE, saving_ns=100, bound=False, **more):
    return {"rule": rule, "site": site(line), "saving_ns": saving_ns, "bound": bound,
            "fix": "Pin it.", **more}


def report(*findings, **more):
    return {"findings": list(findings), "notes": [], "alerts": [], "verdict": {}, **more}


def verdict(header, *reports, recorded=None):
    case = Case("field", Path("a.cu"))
    for line in header:
        key, value = line.split(": ")
        case.header.setdefault(key, []).append(value)
    return judge(case, recorded or recording(), reports)


def problems(header, *reports, recorded=None):
    return verdict(header, *reports, recorded=recorded).problems


GAIN = ["rule: pageable", "gain: fast"]
FIXES = ["rule: pageable", "fix: pin fast", "fix: keep other"]


class Causes(unittest.TestCase):
    def test_light_mode_must_have_the_same_rule_and_line_on_top(self):
        light = [report(finding(saving_ns=5)), report(finding(line=VICTIM)), report()]
        self.assertEqual(list(light_problems(finding(), light)),
                         ["light mode has pageable at line 20 on top",
                          "light mode has nothing on top"])

    def test_the_expected_finding_with_its_gain_is_right(self):
        found = finding(saving_ns=110)
        result = verdict(GAIN, report(found))
        self.assertEqual((result.problems, result.top, result.measured_ns), ([], found, 100))
        self.assertAlmostEqual(result.saving.error, 0.1)

    def test_it_must_be_on_top_and_at_the_marked_line(self):
        for findings, problem in [([finding("duplicate")], "pageable is missing"),
                                  ([finding(line=11)], "pageable is at another line"),
                                  ([finding(site=None)], "pageable is at another line"),
                                  ([finding("duplicate"), finding()], "pageable is not on top")]:
            self.assertEqual(problems(GAIN, report(*findings)), [problem])

    def test_boost_fixes_are_not_judged(self):
        only_boost = finding("cold-pages", fixes=[fix("boost-staging", 500)])
        both = finding(fixes=[fix("pin", 100), fix("boost-staging", 50)])
        header = [*GAIN, "silent: cold-pages", "never-advises: staging"]
        self.assertEqual(problems(header, report(only_boost, both)), [])

    def test_any_of_several_rules_will_do(self):
        self.assertEqual(problems(["rule: duplicate pageable"], report(finding())), [])

    def test_every_trace_must_be_right_and_a_problem_is_told_once(self):
        self.assertEqual(problems(GAIN, report(finding()), report(), report()),
                         ["pageable is missing"])

    def test_a_pattern_is_sought_in_the_finding_and_notes_but_not_in_the_source(self):
        header = ["rule: pageable", "says: huge pages?"]
        self.assertEqual(problems(header, report(finding(evidence="Huge pages help."))), [])
        self.assertEqual(problems(header, report(finding(), notes=["A huge page."])), [])
        self.assertEqual(problems(header, report(finding(source=["// huge pages"]))),
                         ['it does not say "huge pages?"'])

    def test_a_marked_line_is_named_as_a_site_or_in_a_text(self):
        header = ["rule: pageable", "names: victim"]
        self.assertEqual(problems(header, report(finding(victim=site(VICTIM)))), [])
        self.assertEqual(problems(header, report(finding(evidence="at a.cu:20."))), [])
        self.assertEqual(problems(header, report(finding(evidence="at a.cu:200."))),
                         ["it does not name the victim's line"])


class Savings(unittest.TestCase):
    def test_a_firm_saving_and_a_bound_have_their_margins(self):
        for bound, saving_ns, expected in [(False, 65, []), (False, 135, []),
                                           (False, 64, ["the saving is off by -36%"]),
                                           (False, 136, ["the saving is off by +36%"]),
                                           (True, 65, []), (True, 200, []),
                                           (True, 64, ["the bound is off by -36%"]),
                                           (True, 201, ["the bound is off by +101%"])]:
            self.assertEqual(problems(GAIN, report(finding(saving_ns=saving_ns, bound=bound))),
                             expected)

    def test_the_gain_is_the_median_of_the_differences_within_turns(self):
        recorded = recording(slow=[run(1000), run(2000), run(3000)],
                             fast=[run(900), run(100), run(2890)])
        self.assertEqual(verdict(GAIN, report(finding()), recorded=recorded).measured_ns, 110)

    def test_the_prediction_is_the_median_of_the_traces(self):
        reports = [report(finding(saving_ns=saving_ns)) for saving_ns in (10, 900, 105)]
        self.assertEqual(verdict(GAIN, *reports).saving.predicted_ns, 105)

    def test_a_finding_without_a_figure_has_no_error(self):
        result = verdict(GAIN, report(finding(saving_ns=None)))
        self.assertEqual((result.saving, result.problems), (None, []))

    def test_an_advised_form_must_be_faster_and_a_further_one_need_not(self):
        recorded = recording(fast=[run(1000)], other=[run(5000)])
        self.assertEqual(problems([*GAIN, "forms: other"], report(finding()), recorded=recorded),
                         ["fast is no faster"])

    def test_each_fix_is_held_against_its_own_form(self):
        result = verdict(FIXES, report(finding(saving_ns=200,
                                               fixes=[fix("keep", 200), fix("pin", 90)])))
        self.assertEqual((result.problems, result.saving.predicted_ns), ([], 90))
        self.assertEqual(problems(FIXES, report(finding(fixes=[fix("pin", 90), fix("keep", 90)]))),
                         ["the fix keep: the saving is off by -55%"])

    def test_a_fix_must_be_offered(self):
        self.assertEqual(problems(FIXES, report(finding(fixes=[fix("keep", 200)]))),
                         ["the fix pin is missing"])

    def test_one_fault_is_one_problem(self):
        wrong = report(finding(saving_ns=10, fixes=[fix("pin", 10)]))
        self.assertEqual(problems([*GAIN, "fix: pin fast"], wrong), ["the saving is off by -90%"])
        self.assertEqual(problems(FIXES, report()), ["pageable is missing"])

    def test_a_second_finding_is_scored_at_its_own_mark(self):
        header = [*GAIN, "also: duplicate victim other"]
        for second, expected in [
                (finding("duplicate", VICTIM, 200), []),
                (finding("duplicate", CAUSE, 200), ["duplicate at the victim is missing"]),
                (finding("duplicate", VICTIM, 400),
                 ["duplicate at the victim: the saving is off by +100%"])]:
            self.assertEqual(problems(header, report(finding(), second)), expected)


class Results(unittest.TestCase):
    def test_integers_must_be_equal_and_floats_close(self):
        differ = ["the results of fast differ"]
        for slow, fast, expected in [([2**63], [2**63 + 1], differ), ([1], [1, 1], differ),
                                     ([1.0], [1.005], []), ([1.0], [1.02], differ)]:
            recorded = recording(slow=[run(1000, slow)], other=[],
                                 fast=[run(900, slow), run(900, fast)])
            self.assertEqual(problems(GAIN, report(finding()), recorded=recorded), expected)

    def test_tracing_must_not_change_them(self):
        recorded = {**recording(), "traces": [run(1000, [8])]}
        self.assertEqual(problems(GAIN, report(finding()), recorded=recorded),
                         ["the results of the traced run differ"])

    def test_a_failed_or_stale_recording_is_wrong(self):
        self.assertEqual(problems(GAIN, recorded={"failure": "status 1\nmore"}),
                         ["it failed: status 1"])
        self.assertEqual(problems(["rule: pageable", "fix: pin new"], report(finding())),
                         ["the form new was not recorded"])


class Controls(unittest.TestCase):
    def test_each_key_refuses_one_report_and_accepts_its_neighbour(self):
        for line, right, wrong, problem in [
                ("silent: pageable", report(finding("duplicate")), report(finding(bound=True)),
                 "pageable is not silent"),
                ("never-firm: pageable", report(finding(bound=True)), report(finding()),
                 "pageable is firm"),
                ("once: pageable", report(finding()), report(finding(), finding(line=11)),
                 "pageable comes 2 times"),
                ("never-says: fine", report(), report(verdict={"text": "All is fine."}),
                 'it says "fine"'),
                ("never-advises: keep", report(finding(evidence="keep")),
                 report(finding(fixes=[fix("keep", 1)])), 'it advises "keep"'),
                ("alert: failed", report(alerts=[{"text": "3 calls failed."}]),
                 report(notes=["3 calls failed."]), 'no alert says "failed"')]:
            with self.subTest(line):
                self.assertEqual(problems([line], right), [])
                self.assertEqual(problems([line], wrong), [problem])


class KnownMisses(unittest.TestCase):
    def test_a_new_miss_and_a_mended_one_both_surprise(self):
        right, wrong = Verdict(), Verdict(problems=["pageable is missing"])
        self.assertEqual(
            surprises({"a": right, "b": wrong, "c": wrong, "d": right}, {"b": "why", "d": "why"}),
            ["c is wrong, and is no known miss", "d is right now; take it off the known misses"])


if __name__ == "__main__":
    unittest.main()
