"""Every fix text and every rule has a case, unless one ordinary GPU cannot show it."""
import re
import unittest

from harness import SOURCE
from scoreboard.cases import FIELD, find_cases

ROWS_WITHOUT_EXAMPLE = {
    "peer-access for MT_ANY": "It needs two GPUs.",
    "allocate-per-gpu for MT_ANY": "It needs two GPUs.",
    "bind-to-node for MT_ANY": "It needs two NUMA nodes.",
    "check-slot for MT_ANY": "It needs a badly seated card.",
    "work-in-pieces for MT_ANY": "It needs more managed memory than the card holds.",
    "allocate-less for MT_ANY": "It needs more managed memory than the host holds.",
    "allocate-once for MT_TORCH": "It needs a full card.",
    **{f"pin-if-repeated for {frameworks}": "Only another tool's profile gets it."
       for frameworks in ("MT_NATIVE", "MT_TORCH", "MT_CUPY")},
    **{f"boost-{remedy} for MT_ANY": "`memtrace try` checks it on a GPU."
       for remedy in ("staging", "device-cache", "pinned-cache", "pool-keep", "prefetch")},
}
RULES_WITHOUT_CASE = {
    "staged-peer": "It needs two GPUs.",
    "slow-link": "It needs two NUMA nodes, or a badly seated card.",
    "managed-eviction": "It needs more managed memory than the card holds.",
    "managed-overcommit": "It needs more managed memory than the host holds.",
}

CASES = find_cases(FIELD)


def read_all(pattern):
    return "".join(path.read_text() for path in sorted((SOURCE / "report").glob(pattern)))


ADVICE = read_all("advice/*.c")
# Each row's id, and the expression for its frameworks.
ROWS = [(fix_id, " ".join(frameworks.split()))
        for fix_id, frameworks in re.findall(r'\{"([a-z-]+)",\s+(MT_[A-Z_|\s]+),', ADVICE)]
SETS = dict(re.findall(r"^ +(MT_[A-Z]+) = (.+),$", read_all("advice/advice.h"), re.MULTILINE))


def frameworks_in(expression):
    if single := re.fullmatch(r"1 << MT_VIA_(\w+)", expression):
        return {single[1].lower()}
    return set().union(*(frameworks_in(SETS[name]) for name in expression.split(" | ")))


def row_for(fix_id, framework):
    """The first that fits, as in mt_advice_for."""
    return next((f"{row_id} for {frameworks}" for row_id, frameworks in ROWS
                 if row_id == fix_id and framework in frameworks_in(frameworks)), None)


class Coverage(unittest.TestCase):
    def test_every_row_of_the_tables_is_read(self):
        self.assertGreater(len(ROWS), 0)
        self.assertEqual(len(ROWS), len(re.findall(r"^    \{(?!0\})", ADVICE, re.MULTILINE)))

    def test_every_expected_fix_has_a_row(self):
        self.assertEqual([(case.name, fix_id) for case in CASES for fix_id, _ in case.tuples("fix")
                          if not row_for(fix_id, case.framework)], [])

    def test_only_the_listed_rows_have_no_example(self):
        rows = {f"{fix_id} for {frameworks}" for fix_id, frameworks in ROWS}
        shown = {row_for(fix_id, case.framework)
                 for case in CASES for fix_id, _ in case.tuples("fix")}
        self.assertEqual(rows - shown, set(ROWS_WITHOUT_EXAMPLE),
                         "add an example to tests/field/advice/, or correct the list")

    def test_only_the_listed_rules_have_no_measured_saving(self):
        rules = set(re.findall(r'^    \.name = "([a-z-]+)",$', read_all("rules/*.c"), re.MULTILINE))
        expected = [case.words("rule") for case in CASES if case.gain_form]
        self.assertLessEqual({rule for choice in expected for rule in choice}, rules)
        # A case that accepts either of two rules stands for neither.
        shown = {choice[0] for choice in expected if len(choice) == 1}
        self.assertEqual(rules - shown, set(RULES_WITHOUT_CASE))

    def test_every_form_and_mark_of_a_header_is_in_its_source(self):
        for case in CASES:
            source = case.source.read_text()
            marks = [*case.words("names"), *(mark for _, mark, _ in case.tuples("also")),
                     *(["cause"] if case.words("rule") else [])]
            with self.subTest(case.name):
                self.assertEqual(set(re.findall(r'form_is\("(\w+)"\)', source)),
                                 set(case.forms) - {"slow"})
                self.assertLessEqual(set(marks), set(re.findall(r" site: (\S+)$", source, re.M)))


if __name__ == "__main__":
    unittest.main()
