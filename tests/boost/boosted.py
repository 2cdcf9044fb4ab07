"""Runs programs with and without the boost library, and holds the tests that need no stand-in."""
import os
import re
import subprocess
from pathlib import Path

BUILD = Path(os.environ["BUILD"]).resolve()
LIBRARY = BUILD / "lib/libmemtrace-boost.so"
# What the closing line calls each remedy's count.
DEEDS = {"staging": "copies staged", "device-cache": "device blocks reused",
         "pinned-cache": "pinned blocks reused", "pool-keep": "pools kept",
         "prefetch": "prefetches"}
ALL = ",".join(DEEDS)


def run(command, remedies=None, preload=(), cpus=None, **settings):
    """Without the library if `remedies` is None. The program must succeed."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("MEMTRACE_")}
    if remedies is not None:
        environment.update(LD_PRELOAD=" ".join(map(str, [*preload, LIBRARY])),
                           MEMTRACE_BOOST=remedies)
    pinning = ["taskset", "-c", ",".join(map(str, cpus))] if cpus else []
    # Only the program gets the settings: a sanitized library cannot be loaded into anything else.
    added = [f"{name}={value}" for name, value in {**environment, **settings}.items()
             if os.environ.get(name) != value]
    done = subprocess.run([*pinning, "env", *added, *map(str, command)], text=True,
                          env={name: os.environ[name] for name in environment
                               if name in os.environ},
                          capture_output=True, timeout=240, check=False)
    if done.returncode:
        raise AssertionError(f"{command} with {remedies}: status {done.returncode}\n{done.stderr}")
    return done


def counts(done):
    """The closing line's count for each active remedy."""
    found = {remedy: re.search(deed + r": (\d+)", done.stderr) for remedy, deed in DEEDS.items()}
    return {remedy: int(match[1]) for remedy, match in found.items() if match}


class OnAnyDriver:
    """A subclass gives `case(name, remedies)`, which runs one of programs/*_cases.c."""

    def check(self, name, remedy, count):
        """The case passes without the library and with every remedy, and one acted this often."""
        self.case(name, None)
        self.assertEqual(counts(self.case(name, ALL))[remedy], count)

    def check_mix(self, run_mix, choices):
        """Checksums are the same with each choice of remedies, and each remedy did something."""
        plain = run_mix(None).stdout
        self.assertEqual(len(set(re.findall(r"thread \d: (\w{16})", plain))), 3)
        for remedies in choices:
            with self.subTest(remedies=remedies):
                done = run_mix(remedies)
                self.assertEqual(done.stdout, plain)
                self.assertEqual(",".join(counts(done)), remedies)
                self.assertNotIn(0, counts(done).values(), done.stderr)

    def test_a_program_linked_to_the_driver_is_staged(self):
        self.check("one_round_trip", "staging", 2)

    def test_every_route_of_a_download_gives_the_same_bytes(self):
        self.assertGreaterEqual(counts(self.case("many_downloads", "staging"))["staging"], 3 + 40)

    def test_a_few_copies_make_no_ring(self):
        self.check("few_copies", "staging", 0)

    def test_bad_copies_fail_and_write_nothing(self):
        self.check("bad_copies", "staging", 4)

    def test_pinned_and_managed_memory_are_not_staged(self):
        self.check("memory_that_is_not_pageable", "staging", 0)

    def test_a_2d_copy_writes_only_its_rows(self):
        self.check("rows_with_an_origin", "staging", 5)

    def test_a_captured_copy_passes_through_and_staging_resumes(self):
        self.check("capture", "staging", 3)

    def test_staging_goes_on_after_resets(self):
        self.check("resets", "staging", 10)

    def test_a_forked_child_gets_the_drivers_error(self):
        self.check("fork_after_copies", "staging", 4)

    def test_only_known_versions_of_an_entry_point_are_wrapped(self):
        self.check("entry_points_by_name", "staging", 3)

    def test_freed_blocks_are_reused(self):
        self.check("churn", "device-cache", 9)
        self.check("churn", "pinned-cache", 9)

    def test_a_block_of_another_size_kind_or_flags_is_not_reused(self):
        done = counts(self.case("unlike_blocks", ALL))
        self.assertEqual((done["device-cache"], done["pinned-cache"]), (0, 0))

    def test_a_double_free_fails(self):
        self.check("double_free", "device-cache", 1)

    def test_an_exported_block_is_not_reused(self):
        self.check("exported_block", "device-cache", 0)

    def test_no_block_outlives_a_reset(self):
        self.check("blocks_across_a_reset", "device-cache", 0)

    def test_held_memory_counts_as_free(self):
        self.check("free_memory", "pool-keep", 1)

    def test_the_program_sees_its_own_threshold(self):
        self.check("threshold_of_the_program", "pool-keep", 1)

    def test_the_pool_keeps_memory_over_a_synchronise(self):
        self.assertEqual(counts(self.case("pool_keeps_memory", "pool-keep")), {"pool-keep": 1})
