"""Help, usage errors, and the texts that are generated from the tables of options."""
import re
import unittest
from pathlib import Path

from case import BUILD, Case

DOCS = Path(__file__).parents[2] / "docs"


class Frame(Case):
    def commands(self):
        names = re.findall(r"^  ([a-z]+)  +[A-Z]", self.memtrace("--help").stdout, re.M)
        self.assertLessEqual({"run", "report", "pack", "doctor", "dump"}, set(names))
        return names

    def complete(self, line):
        script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                    _memtrace; echo "${COMPREPLY[@]}" """
        completion = BUILD / "share/bash-completion/completions/memtrace"
        return self.call("bash", "-c", script, completion, *line.split(" ")).stdout.split()

    def test_help_fits_and_the_manual_names_every_option(self):
        manual = (DOCS / "commands.md").read_text()
        man_page = (BUILD / "share/man/man1/memtrace.1").read_text().replace("\\-", "-")
        for name in self.commands():
            text = self.memtrace(name, "--help").stdout
            self.assertIn("Examples:\n  ", text)
            self.assertLessEqual(max(map(len, text.splitlines())), 100)
            options = re.findall(r"^  (?:-\w,|   ) (--[a-z-]+)", text, re.M)
            self.assertCountEqual(options, self.complete(f"memtrace {name} -"))
            for word in [name, *options[:-1]]:
                self.assertTrue(f"`{word}" in manual, f"docs/commands.md lacks {word}")
                self.assertIn(word, man_page)

    def test_completion(self):
        self.assertEqual(self.complete("memtrace rep"), ["report"])
        self.assertEqual(self.complete("memtrace transfers --format c"), ["csv"])
        self.assertEqual(self.complete("memtrace run -- app -"), [])

    def test_bad_usage_exits_2_and_names_the_mistake(self):
        for line, mistake in [("reprot", "reprot"), ("./app", "memtrace run -- ./app"),
                              ("report --nope", "--nope"), ("report -Z", "-Z"),
                              ("report --format xml", "json"), ("report --top", "needs N"),
                              ("report --top -1", "whole number"), ("report --from 3x", "200ms"),
                              ("report --stacks=1", "no value"), ("run", "PROGRAM"),
                              ("doctor a b", "'b'"), ("doctor /", "not a regular file"),
                              ("dump \x1b[2J", "\\x1b[2J"), ("pack", "no trace")]:
            result = self.memtrace(*line.split(), status=2)
            self.assertIn(mistake, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_a_failed_write_is_an_error(self):
        self.assertRegex(self.memtrace("--version").stdout, r"^memtrace \d+\.\d+\.\d+\n$")
        with open("/dev/full", "w") as full:
            self.assertIn("No space", self.memtrace("--version", stdout=full, status=2).stderr)


unittest.main()
