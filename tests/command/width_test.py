"""Text fits the terminal."""
import fcntl
import os
import pty
import re
import struct
import termios
import unittest
from pathlib import Path

from case import Case

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data"
TRACES = [DATA / name for name in ("resnet.mtrace", "mpi", "managed-ping-pong.mtrace",
                                   "copy-variants.mtrace")]
TABLES = [*((command, trace) for command in ("transfers", "gaps", "waits", "allocs")
            for trace in TRACES),
          *(("report", "--stacks", "--top", "0", trace) for trace in TRACES),
          ("diff", DATA / "demo.mtrace", DATA / "demo-fixed.mtrace"),
          ("diff", DATA / "demo.mtrace", DATA / "resnet.mtrace")]
OTHERS = [("--help",), ("run", "--help"),
          ("calibrate", "--all", "--reference", ROOT / "report/reference/bundled/h200.json")]


class Width(Case):
    def text(self, columns, *words):
        self.env["COLUMNS"] = str(columns)
        return self.memtrace(*words).stdout

    def test_no_line_is_wider_than_the_terminal(self):
        for columns, commands in [(60, TABLES), (80, TABLES + OTHERS)]:
            for words in commands:
                for line in self.text(columns, *words).splitlines():
                    # A path is one word, and stays whole.
                    if str(ROOT) not in line:
                        self.assertLessEqual(len(line), columns, f"{words[0]}: {line}")

    def test_a_report_in_80_columns_has_every_figure(self):
        def figures(columns, trace):
            text = self.text(columns, "report", trace)
            return re.findall(r"[\d.,]+\s+(?:[num]?s|[KMG]?i?B|[kMGT]B/s)\b|\d+%", text)
        for trace in [DATA / "resnet.mtrace", DATA / "mpi"]:
            self.assertEqual(figures(80, trace), figures(200, trace))

    def test_a_column_that_is_left_out_is_named(self):
        text = self.text(60, "report", DATA / "demo.mtrace")
        self.assertIn("also shows: bytes, attainable", text)
        text = self.text(80, "report", DATA / "managed-ping-pong.mtrace")
        self.assertIn("also shows: size.", text)

    def test_the_width_comes_from_the_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 70, 0, 0))
        self.env["NO_COLOR"] = "1"
        words = ("waits", DATA / "read-back.mtrace")
        self.memtrace(*words, stdout=terminal)
        piped = self.memtrace(*words).stdout
        expected = self.text(70, *words).replace("\n", "\r\n").encode()
        self.assertNotEqual(self.text(70, *words), piped)
        shown = b""
        while len(shown) < len(expected):
            shown += os.read(screen, 4096)
        self.assertEqual(shown, expected)


unittest.main()
