"""The boost library on the stand-in driver, which moves real bytes."""
import os
import sys
import unittest
from pathlib import Path

from boosted import ALL, BUILD, DEEDS, OnAnyDriver, counts, run

PROGRAMS = BUILD / "tests/boost/bin"
SANITIZERS = os.environ.get("SANITIZERS", "")
CPUS = sorted(os.sched_getaffinity(0))


def has_two_cpus():
    """With fewer, nothing is staged."""
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    return len(CPUS) >= 2 and (quota == "max" or int(quota) >= 2 * int(period))


def on_standin(command, remedies, **settings):
    return run([PROGRAMS / command[0], *command[1:]], remedies,
               LD_LIBRARY_PATH=str(BUILD / "tests/standin/cuda1"), **settings)


class OnStandIn(OnAnyDriver, unittest.TestCase):
    def case(self, name, remedies, **settings):
        return on_standin(["boost-standin-cases", name], remedies, **settings)

    def mix(self, form, seed, choices):
        command = [f"boost-standin-mix-{form}", seed, 80]
        self.check_mix(lambda remedies: on_standin(command, remedies), choices)

    def test_mix_with_each_remedy(self):
        self.mix("static", 1, [*DEEDS, ALL])

    def test_mix_with_every_runtime(self):
        for seed, form in enumerate(["12", "13", "per-thread"], start=2):
            self.mix(form, seed, [ALL])

    def test_one_cpu_stages_nothing(self):
        self.assertEqual(counts(self.case("one_round_trip", "", cpus=CPUS[:1])), {"staging": 0})

    def test_each_device_stages_only_its_own_memory(self):
        self.check("two_devices", "staging", 5)

    def test_a_source_may_be_reused_while_the_gpu_is_busy(self):
        self.assertEqual(counts(self.case("uploads_behind_a_busy_gpu", "staging")), {"staging": 18})

    def test_a_source_that_may_yet_be_written_is_left_to_the_driver(self):
        for cause in "host_function_of_cuda_13_2", "wait_for_a_value":
            self.assertEqual(counts(self.case("upload_behind_a_" + cause, "staging")),
                             {"staging": 2})

    def test_a_failed_kernels_error_is_returned(self):
        self.assertEqual(counts(self.case("copy_after_a_failed_kernel", "staging")), {"staging": 2})

    def test_no_block_is_reused_after_a_failed_kernel(self):
        self.check("allocation_after_a_failed_kernel", "device-cache", 0)

    def test_a_constructor_may_wait_for_a_thread_that_calls_the_driver(self):
        done = self.case("load_plugin", ALL, PLUGIN=str(PROGRAMS / "libboost-constructor.so"))
        self.assertIn("device-cache", counts(done))

    def test_a_free_waits_for_the_gpu(self):
        self.assertIn("device-cache", counts(self.case("free_waits", ALL)))

    def test_everything_is_given_back_before_an_allocation_fails(self):
        self.check("whole_card", "pool-keep", 1)

    def test_the_cache_holds_an_eighth_of_the_card_and_256_blocks(self):
        self.check("more_than_the_cache_holds", "device-cache", 4 + 256)

    def test_nothing_is_kept_beside_a_second_context(self):
        self.check("churn_beside_a_second_context", "device-cache", 0)

    def test_only_touched_and_unadvised_arguments_are_prefetched(self):
        self.check("managed_arguments", "prefetch", 1)

    @unittest.skipIf("thread" in SANITIZERS, "the sanitizer starts a thread of its own")
    def test_workers_respect_the_cpu_set_and_the_ranks(self):
        def workers(**settings):
            return int(self.case("count_workers", "staging", **settings).stdout)
        self.assertEqual(workers(cpus=CPUS[:1]), 0)
        self.assertEqual(workers(LOCAL_WORLD_SIZE=str(len(CPUS))), 0)
        self.assertEqual(workers(cpus=CPUS[:2]), 1)

    def test_staging_is_the_default_and_one_line_closes(self):
        self.assertEqual(self.case("one_round_trip", "").stderr,
                         "memtrace boost: copies staged: 2 (66.0 MiB)\n")

    def test_quiet_and_none_say_nothing(self):
        self.assertEqual(self.case("one_round_trip", ALL, MEMTRACE_QUIET="1").stderr, "")
        self.assertEqual(self.case("one_round_trip", "none").stderr, "")

    def test_a_bad_name_warns_once_and_the_rest_apply(self):
        done = self.case("churn", "stagin,device-cache,other")
        self.assertEqual(done.stderr.count("ignoring"), 1)
        self.assertIn('"stagin"', done.stderr)
        self.assertEqual(counts(done), {"device-cache": 9})

    def test_the_closing_line_stays_out_of_the_programs_files(self):
        self.assertEqual(self.case("reuse_descriptor_2", "staging").stdout, "")

    def test_a_process_without_cuda_is_untouched(self):
        done = run([PROGRAMS / "boost-no-cuda"], "prefetch, staging,bad")
        self.assertEqual((done.stdout, done.stderr), ("staging,prefetch\n", ""))


if __name__ == "__main__":
    if not has_two_cpus():
        sys.exit(77)
    unittest.main()
