"""A test that runs the command in a folder of its own."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
MEMTRACE = BUILD / "bin/memtrace"


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="50%p [x] ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.env = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(self.folder / "cache")}

    def call(self, *words, status=0, **options):
        options.setdefault("stdout", subprocess.PIPE)
        result = subprocess.run(words, cwd=self.folder, env=self.env, stderr=subprocess.PIPE,
                                text=True, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def memtrace(self, *words, **options):
        return self.call(MEMTRACE, *words, **options)
