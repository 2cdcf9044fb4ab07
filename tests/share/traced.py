"""A test with traces from the model GPU."""
import json

from case import BUILD, Case

HOSTILE = "=x\x1b[2J\"'); DROP TABLE sites; --\n\u202e"


class Traced(Case):
    def make(self, path, **options):
        self.call(BUILD / "tests/bin/make-trace", path, *(f"{k}={v}" for k, v in options.items()))
        return path

    def result(self, command, *words, **options):
        output = self.memtrace(command, "--format", "json", *words, **options).stdout
        return json.loads(output)
