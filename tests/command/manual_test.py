"""The manual's links lead somewhere, and it names every rule and remedy.

frame_test.py holds it against the commands and their options, and tests/interpose/table_test.c
against the tracer's settings.
"""
import re
import unittest
from pathlib import Path

from case import Case

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of the headings."""
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    """Each relative link as written, the file that it names, and its anchor."""
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


class Manual(Case):
    def test_every_link_and_anchor_resolves(self):
        broken = [f"{page.relative_to(ROOT)}: {link}"
                  for page in [README, *PAGES] for link, target, anchor in links(page)
                  if not target.exists() or (anchor and anchor not in anchors(target))]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        self.assertEqual(set(PAGES) - {target for _, target, _ in links(README)}, set())

    def test_every_rule_has_a_section_with_its_fix(self):
        rules = {name for source in (ROOT / "report/rules").glob("*.c")
                 for name in re.findall(r'^    \.name = "([a-z-]+)"', source.read_text(), re.M)}
        sections = [section.split()[0] for section in prose(ROOT / "docs/findings.md").split("### ")
                    if "**Fix.**" in section]
        self.assertIn("pageable", rules)
        self.assertCountEqual(sections, rules)

    def test_every_remedy_has_a_row_and_so_has_their_setting(self):
        refusal = self.memtrace("try", "--with", "nothing", "--", "true", status=2).stderr
        remedies = [*re.search(r"any of (\S+),", refusal)[1].split(","), "numa"]
        guide = prose(ROOT / "docs/faster.md")
        self.assertEqual([name for name in remedies if f"| `{name}` |" not in guide], [])
        self.assertIn("| `MEMTRACE_BOOST` |", prose(ROOT / "docs/commands.md"))


unittest.main()
