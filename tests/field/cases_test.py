"""How the scoreboard finds its cases and reads their headers."""
import tempfile
import unittest
from pathlib import Path

from harness import Failure
from scoreboard.cases import find_cases, read_case


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)

    def write(self, name, *header, code=""):
        source = self.root / name
        source.parent.mkdir(exist_ok=True)
        comment = "#" if source.suffix == ".py" else "//"
        source.write_text("".join(f"{comment} expect {line}\n" for line in header) + code)
        return source

    def read(self, *header, name="a.cu", code=""):
        return read_case("field", self.write(name, *header, code=code))


class Headers(InFolder):
    def test_repeated_keys_add_up_and_patterns_keep_their_spaces(self):
        case = self.read("rule: a b", "rule: c", "says: one copy", "says: x: y", name="a.py")
        self.assertEqual(case.words("rule"), ["a", "b", "c"])
        self.assertEqual(case.values("says"), ["one copy", "x: y"])

    def test_only_a_comment_at_the_start_of_a_line_counts(self):
        case = self.read("silent: a", code="int x; // expect silent: b\n    // expect silent: c\n")
        self.assertEqual(case.header, {"silent": ["a"]})

    def test_slow_is_the_first_form_and_none_comes_twice(self):
        case = self.read("rule: r", "forms: d a", "also: r mark c", "fix: x a", "fix: y b",
                         "gain: a")
        self.assertEqual(case.forms, ["slow", "a", "b", "c", "d"])

    def test_the_gain_is_that_of_the_first_fix_unless_it_is_named(self):
        self.assertEqual(self.read("rule: r", "fix: x a", "fix: y b").gain_form, "a")
        self.assertEqual(self.read("rule: r", "fix: x a", "gain: b").gain_form, "b")
        self.assertIsNone(self.read("rule: r", "forms: a").gain_form)

    def test_the_settings_of_a_form_override_those_of_the_case(self):
        case = self.read("settings: A=1 B=2", "form-settings: fast B=x=3:y=4")
        self.assertEqual(case.settings("slow"), {"A": "1", "B": "2"})
        self.assertEqual(case.settings("fast"), {"A": "1", "B": "x=3:y=4"})

    def test_the_framework_follows_from_includes_and_imports(self):
        for name, code, framework in [("a.cu", "", "cuda"),
                                      ("a.cu", "#include <thrust/copy.h>\n", "thrust"),
                                      ("a.py", "import numpy\nimport torch.nn\n", "torch"),
                                      ("a.py", "from cupy_words import stir\n", "cupy"),
                                      ("a.py", "from numba import cuda\n", "numba"),
                                      ("a.py", "import jax  # not torch\n", "jax"),
                                      ("a.py", "import numpy\n", None)]:
            with self.subTest(code):
                self.assertEqual(self.read("silent: r", name=name, code=code).framework, framework)

    def test_a_bad_header_is_refused_with_its_file_and_the_reason(self):
        for header, reason in [([], "has no line"),
                               (["rules: r"], "no such key"),
                               (["rule:"], "no value"),
                               (["rule: r", "fix: x"], "takes ID FORM"),
                               (["also: r form"], "takes RULE MARK FORM"),
                               (["rule: r", "gain: a b"], "takes one form"),
                               (["runs: together"], "only value"),
                               (["settings: A=1 B"], "NAME=VALUE"),
                               (["form-settings: fast A"], "NAME=VALUE"),
                               (["never-says: ("], "pattern is bad"),
                               (["gain: a"], 'needs "expect rule"'),
                               (["fix: x a"], 'needs "expect rule"')]:
            with self.subTest(header), self.assertRaisesRegex(Failure, rf"a\.cu.*{reason}"):
                self.read(*header)


class Finding(InFolder):
    def setUp(self):
        super().setUp()
        for name in ("cases/a.py", "cases/b.cu", "advice/b.py", "advice/c.cu"):
            self.write(name, "silent: r")

    def names(self, *arguments):
        return [case.name for case in find_cases(self.root, *arguments)]

    def test_compiled_cases_come_first(self):
        self.assertEqual(self.names(), ["field-b", "advice-c", "field-a", "advice-b"])

    def test_a_suite_or_names_select(self):
        self.assertEqual(self.names("advice"), ["advice-c", "advice-b"])
        self.assertEqual(self.names(None, ["b"]), ["field-b", "advice-b"])
        self.assertEqual(self.names(None, ["advice-b", "a"]), ["field-a", "advice-b"])

    def test_a_name_outside_the_suite_is_refused(self):
        with self.assertRaisesRegex(Failure, "there is no case c"):
            self.names("field", ["a", "c"])

    def test_two_files_cannot_share_a_name(self):
        self.write("cases/a.cu", "silent: r")
        with self.assertRaisesRegex(Failure, "two files have the name field-a"):
            self.names()


if __name__ == "__main__":
    unittest.main()
