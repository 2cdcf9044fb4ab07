"""Reports of every kind against the published schema, which has to be exact in both directions."""
import json
import os
import sys
import unittest
from pathlib import Path

from case import BUILD, Case

SYSTEM_PYTHON = "/usr/bin/python3"
try:
    from jsonschema import Draft202012Validator as Validator
except ImportError:
    # Debian's package is only for Debian's Python, which need not be the first on the PATH.
    if sys.executable != SYSTEM_PYTHON and os.path.exists(SYSTEM_PYTHON):
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, "-B", *sys.argv])
    print("skipped: this needs python3-jsonschema 4 or later")
    sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
RANDOM_TRACES = int(os.environ.get("MEMTRACE_TEST_TRACES", 60))


def objects_in(node):
    """Each part of a schema that declares fields."""
    if isinstance(node, dict) and "properties" in node:
        yield node
    if isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from objects_in(child)


def closed_schema():
    """The published one lets later releases add fields. This release must have declared its own."""
    schema = json.loads((ROOT / "docs/result.schema.json").read_text())
    for node in objects_in(schema):
        node["additionalProperties"] = False
    return schema


SCHEMA = closed_schema()


def objects_met(node, value):
    """The parts of the schema that a valid value is held against."""
    if "$ref" in node:
        node = SCHEMA["$defs"][node["$ref"].split("/")[-1]]
    if "anyOf" in node and value is not None:
        yield from objects_met(node["anyOf"][0], value)
    elif isinstance(value, list):
        for item in value:
            yield from objects_met(node["items"], item)
    elif isinstance(value, dict) and "properties" in node:
        yield node
        for key, item in value.items():
            yield from objects_met(node["properties"][key], item)


class Schema(Case):
    def report(self, *words):
        return json.loads(self.memtrace("report", "--format", "json", *words).stdout)

    def inputs(self):
        """The command's words for each report, with its traces in place."""
        recorded = sorted(DATA.rglob("*.mtrace"))
        self.assertTrue(recorded)
        for path in [*recorded, DATA / "mpi"]:
            yield [path]
        yield ["--rank", "1", "--device", "0", "--from", "1ms", "--to", "9s", DATA / "mpi"]
        for path in sorted((ROOT / "tests/import/data").glob("*.gz")):
            yield [path]
        yield ["--stream", "99", DATA / "demo.mtrace"]
        for number, option in enumerate(["killed=1", "untimed=1", "managed=1", "library=7",
                                         "steps=0"]):
            self.call(BUILD / "tests/bin/make-trace", f"made{number}.mtrace", option)
            yield [f"made{number}.mtrace"]
        for seed in range(RANDOM_TRACES):
            path = f"random{seed}.mtrace"
            self.call(BUILD / "tests/bin/make-random-trace", path, str(seed))
            # Some have no reference, and so no savings.
            yield ["--reference", "reference.json", path] if seed % 4 else [path]

    def test_it_is_a_schema_and_describes_every_field(self):
        Validator.check_schema(SCHEMA)
        for node in objects_in(SCHEMA):
            self.assertEqual(set(node["required"]), set(node["properties"]))
            for name, field in node["properties"].items():
                self.assertTrue(field.get("description"), name)

    def test_every_report_fits_it_and_each_part_of_it_is_met(self):
        validator = Validator(SCHEMA)
        met = set()
        for words in self.inputs():
            with self.subTest(words=words):
                report = self.report(*words)
                self.assertEqual([f"{list(error.absolute_path)}: {error.message}"
                                  for error in validator.iter_errors(report)], [])
                met.update(map(id, objects_met(SCHEMA, report)))
        self.assertEqual([node["required"] for node in objects_in(SCHEMA) if id(node) not in met],
                         [])

    def test_an_undeclared_field_and_a_missing_one_are_refused(self):
        validator = Validator(SCHEMA)
        report = self.report(DATA / "demo.mtrace")
        report["findings"][0]["fixes"][0]["surprise"] = 1
        del report["totals"]["cost_ns"]
        self.assertEqual({error.validator for error in validator.iter_errors(report)},
                         {"additionalProperties", "required"})

    def test_it_names_every_rule(self):
        sources = "".join(path.read_text() for path in (ROOT / "report/rules").glob("*.c"))
        names = {rest.split('"')[0] for rest in sources.split('.name = "')[1:]}
        self.assertEqual(names, set(SCHEMA["$defs"]["rule"]["enum"]))


if __name__ == "__main__":
    unittest.main()
