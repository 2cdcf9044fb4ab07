"""`memtrace calibrate`, with a shell script in place of the reference kernels."""
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1))
KERNELS = "libexec/memtrace/reference-kernels"
MACHINE = "text gpu Test \033[2J GPU\ntext cpu Test CPU\nnumber driver_version 13000\n"
CURVES = "".join(f"case 0 {name}\npoint 1048576 {ns} 10\n" for name, ns in [
    ("h2d.pageable.blocking", 100000), ("h2d.pinned.blocking", 30000), ("alloc.register", 300000),
    ("kernel.device.read", 1000), ("kernel.mapped.read", 25000), ("kernel.mapped.reread", 25000),
    ("kernel.mapped.sparse", 500)])


class CalibrateTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        (self.root / "bin").mkdir()
        (self.root / KERNELS).parent.mkdir(parents=True)
        shutil.copy(BUILD / "bin/memtrace", self.root / "bin")
        self.cache = self.root / "new/cache/memtrace"
        self.settings = {**os.environ, "XDG_CACHE_HOME": str(self.cache.parent)}

    def kernels_print(self, lines, then=""):
        (self.root / KERNELS).write_text(f"#!/bin/sh\ncat <<'END'\n{lines}END\n{then}\n")
        (self.root / KERNELS).chmod(0o755)

    def start(self, *options):
        return subprocess.Popen([self.root / "bin/memtrace", "calibrate", *options], cwd=self.root,
                                env=self.settings, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    def calibrate(self, *options, status=0):
        process = self.start(*options)
        out, errors = process.communicate()
        self.assertEqual(process.returncode, status, errors)
        return out, errors

    def cached(self):
        return [json.loads(path.read_text()) for path in self.cache.glob("reference-*")]

    def test_prints_the_decisions_and_caches(self):
        self.kernels_print(MACHINE + CURVES)
        out, _ = self.calibrate("-o", "copy.json")
        self.assertNotIn("\033", out)
        self.assertRegex(out, r"\n +up( +5){8}\n")
        self.assertRegex(out, r"fastest +zero-copy +pinned, copied +zero-copy\n$")
        self.assertEqual(self.cached(), [json.loads((self.root / "copy.json").read_text())])
        self.assertEqual(self.calibrate("--reference", "copy.json"), (out, ""))

    def test_unsteady_points_are_named(self):
        self.kernels_print(MACHINE + CURVES)
        self.assertNotIn("nsteady", self.calibrate("--all")[0])
        self.kernels_print(MACHINE + CURVES + "case 0 d2h.pinned.async\npoint 4 100 9\n" +
                           "".join(f"point {1 << power} 1000 250\n" for power in range(20, 26)))
        out, _ = self.calibrate("--all")
        self.assertRegex(" ".join(out.split()),
                         r"Unsteady, .*: d2h.pinned.async at 1 MiB \(25%\), .* and 2 more")
        self.assertEqual(out.count("  unsteady\n"), 6)

    def test_a_busy_gpu_is_shown_but_not_cached(self):
        self.kernels_print(MACHINE + CURVES + "busy\n")
        out, errors = self.calibrate()
        self.assertIn("Other work was using the GPU", out)
        self.assertIn("not cached", errors)
        self.assertEqual(self.cached(), [])

    def test_a_failure_keeps_the_earlier_reference(self):
        self.kernels_print(MACHINE + CURVES)
        self.calibrate()
        earlier = self.cached()
        for lines, then, cause in [(MACHINE, "kill -SEGV $$", "Segmentation fault"),
                                   ("error no GPU here\n", "exit 1", "no GPU here"),
                                   (MACHINE + "case 0 d2d.async\npoint 4 -1 0\n", "", "time")]:
            self.kernels_print(lines, then)
            self.assertIn(cause, self.calibrate(status=2)[1])
            self.assertEqual(self.cached(), earlier)

    def test_missing_kernels_are_named(self):
        self.assertIn(KERNELS, self.calibrate(status=2)[1])

    def test_an_unusable_cache_costs_no_result(self):
        self.kernels_print(MACHINE + CURVES)
        (self.root / "new").write_text("a file where a folder should be")
        self.assertIn("XDG_CACHE_HOME", self.calibrate("-o", "copy.json")[1])
        self.assertIn("alloc.register", (self.root / "copy.json").read_text())

    def test_tracing_settings_do_not_reach_the_kernels(self):
        self.kernels_print(MACHINE + CURVES, 'echo "text cpu $1 [$MEMTRACE_MODE] $MEMTRACE_CUPTI"')
        self.settings.update(MEMTRACE_MODE="light", MEMTRACE_CUPTI="/opt/cupti")
        self.assertIn("--device=3 [] /opt/cupti", self.calibrate("--device", "3")[0])

    def with_boost(self, staged_pass):
        """Installs the library, and has the kernels run these commands in the staged pass."""
        (self.root / "lib").mkdir(exist_ok=True)
        (self.root / "lib/libmemtrace-boost.so").touch()
        self.kernels_print(MACHINE + CURVES, f'[ "$3" = --staged ] || exit 0\n{staged_pass}')
        errors = self.calibrate()[1]
        return self.cached()[0]["curves"], errors

    def test_staging_is_measured_under_the_boost_library(self):
        self.settings.update(MEMTRACE_BOOST="prefetch")
        curves, _ = self.with_boost('[ "$MEMTRACE_BOOST ${LD_PRELOAD##*/}" = '
                                    '"staging libmemtrace-boost.so" ] || exit 1\n'
                                    'echo case 0 boost.setup; echo point 0 7 0')
        self.assertEqual(curves["boost.setup"], [[0, 7, 0]])
        self.assertIn("alloc.register", curves)

    def test_a_staged_pass_that_fails_costs_only_its_own_curves(self):
        for ending in ("exit 1", "echo busy"):
            curves, errors = self.with_boost(f"echo case 0 boost.setup; echo point 0 7 0; {ending}")
            self.assertIn("staging was not measured", errors)
            self.assertNotIn("boost.setup", curves)
            self.assertIn("alloc.register", curves)

    def test_one_process_calibrates_at_a_time(self):
        self.kernels_print(MACHINE + CURVES)
        self.cache.mkdir(parents=True)
        with open(self.cache / "calibrate.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = self.start()
            self.assertIn("waiting", process.stderr.readline())
            self.assertEqual(self.cached(), [])
        process.communicate()
        self.assertEqual(len(self.cached()), 1)

    @unittest.skipUnless((BUILD / KERNELS).exists(), "the reference kernels are not built")
    def test_every_real_case_is_a_known_curve(self):
        names = subprocess.check_output([BUILD / KERNELS, "--list"], text=True).split()
        self.kernels_print(MACHINE + "".join(f"case 0 {name}\npoint 4 1 0\n" for name in names))
        listed = [line.split(" ")[0] for line in self.calibrate("--all")[0].splitlines()]
        self.assertTrue(names)
        self.assertEqual([name for name in names if name not in listed], [])


if __name__ == "__main__":
    unittest.main()
