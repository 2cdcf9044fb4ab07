"""Includes between the folders of the tracer and of report/ run down the layers, in no cycle."""
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The lowest first. A folder may include its own layer and those below. A subfolder is in its
# parent's layer. Each part of the project has layers of its own, and includes no other part.
TRACER_LAYERS = [
    ["trace"],
    ["interpose"],
    ["interpose/calls", "interpose/python", "interpose/nvtx"],
    ["interpose/record"],
    ["interpose/stacks"],
    ["interpose/process"],
    ["interpose/observe"],
    ["cupti"],
]
BOOST_LAYERS = [["trace"], ["interpose"], ["interpose/boost"]]
REPORT_LAYERS = [
    ["trace"],
    ["report"],
    ["report/load", "report/import", "report/symbols", "report/reference"],
    ["report/analysis"],
    ["report/model"],
    ["report/advice"],
    ["report/rules"],
    ["report/result"],
    ["report/output"],
]
# Tables with no code, which the libraries and the report have to agree on.
SHARED_TABLES = {("report", "interpose/boost/remedies.h"), ("report", "interpose/calls/calls.h"),
                 ("report", "interpose/calls/call_table.h")}


def layer_of(folder, layers):
    """None for a folder that has no layer."""
    top = "/".join(folder.split("/")[:2])
    return next((number for number, layer in enumerate(layers) if top in layer), None)


def folder_of(path):
    return path.rpartition("/")[0]


def read_includes():
    """Pairs of a source and a header of the project that it includes."""
    return [(str(path.relative_to(ROOT)), header)
            for top in ("cupti", "interpose", "report")
            for path in sorted((ROOT / top).rglob("*.[ch]"))
            for header in re.findall(r'^\s*#\s*include\s+"(.+?)"', path.read_text(), re.MULTILINE)]


def against_the_layers(includes):
    def is_allowed(source, header, layers):
        upper, lower = layer_of(folder_of(source), layers), layer_of(folder_of(header), layers)
        return upper is not None and lower is not None and lower <= upper
    return [pair for pair in includes
            if (pair[0].split("/")[0], pair[1]) not in SHARED_TABLES
            and not any(is_allowed(*pair, layers)
                        for layers in (TRACER_LAYERS, BOOST_LAYERS, REPORT_LAYERS))]


def in_cycles(includes):
    """The includes from which some chain of others leads back to the source's folder."""
    targets = {}
    for source, header in includes:
        targets.setdefault(folder_of(source), set()).add(folder_of(header))

    def reached_from(folder):
        reached, pending = set(), {folder}
        while pending:
            reached |= pending
            pending = set().union(*(targets.get(each, ()) for each in pending)) - reached
        return reached
    return [(source, header) for source, header in includes
            if folder_of(source) != folder_of(header)
            and folder_of(source) in reached_from(folder_of(header))]


class Includes(unittest.TestCase):
    def setUp(self):
        self.includes = read_includes()
        self.assertIn(("report/rules/rule.c", "report/rules/rule.h"), self.includes)
        self.assertIn(("interpose/calls/calls.c", "interpose/calls/calls.h"), self.includes)

    def test_no_folder_includes_a_layer_above_its_own(self):
        self.assertEqual(against_the_layers(self.includes), [])

    def test_no_folders_include_each_other(self):
        self.assertEqual(in_cycles(self.includes), [])

    def test_an_include_upwards_or_outside_the_layers_is_found(self):
        wrong = [("report/model/replay.c", "report/advice/advice.h"),
                 ("report/load/run.c", "tools/memtrace/command.h"),
                 ("report/load/run.c", "../rules/rule.h"),
                 ("interpose/record/recorder.c", "interpose/stacks/stacks.h"),
                 ("interpose/boost/staging.c", "interpose/record/recorder.h"),
                 ("interpose/record/facts.c", "report/text.h"),
                 ("report/rules/staging.c", "interpose/boost/settings.h"),
                 ("report/new/new.c", "report/text.h")]
        self.assertEqual(against_the_layers(wrong), wrong)

    def test_a_cycle_within_a_layer_is_found(self):
        cycle = [("report/load/a.c", "report/symbols/b.h"),
                 ("report/symbols/b.c", "report/reference/c.h"),
                 ("report/reference/c.c", "report/load/a.h")]
        self.assertEqual(in_cycles(cycle + [("report/load/a.c", "report/text.h")]), cycle)
        self.assertEqual(in_cycles(cycle[:2]), [])


if __name__ == "__main__":
    unittest.main()
