"""What memtrace makes of torch.profiler's traces."""
import unittest

from profiles import DATA, MIB, PID, ImportCase, Torch

SOURCE = '''import torch


@torch.no_grad()
def feed(batch,
):
    """Calls batch.to(device)."""
    def helper():
        return batch.to("cpu")
    # batch.to("cuda") was slow
    photo(batch, "batch.to(x)")
    return batch.to("cuda")


def twice(a, b):
    a.to("cuda")
    b.to("cuda")


feed(torch.ones(1)).to("cuda")
'''


class TorchProfiles(ImportCase):
    def report_of(self, profile):
        return self.report(profile.write(self.folder / "trace.json"))

    def site_under(self, *functions, **arguments):
        """The site of uploads from inside these Python functions, the outermost first."""
        profile = Torch().uploads()
        names = [*functions, "<built-in method to of Tensor object at 0x7f00>"]
        for depth, name in enumerate(names):
            profile.span("python_function", name, 1000 + depth, 10**5 - 2 * depth, **arguments)
        return self.report_of(profile)["findings"][0]["label"]

    def test_the_recorded_loop_gives_its_line_or_without_the_source_its_function(self):
        profile = DATA / "loss_item.json.gz"
        self.assertEqual(self.top(self.report(profile)),
                         ("hidden-sync", 6, "loss_item.py:21 case (where it calls item)"))
        # The profile names the script as it lay below the folder that Python ran in.
        script = self.folder / "tests/field/cases/loss_item.py"
        script.parent.mkdir(parents=True)
        script.write_text("\n" * 20 + "def case(run):\n    run.step()\n    loss.item()\n")
        report = self.report(profile)
        self.assertEqual(self.top(report), ("hidden-sync", 6, "loss_item.py:23 case"))
        self.assertEqual(report["findings"][0]["fixes"][0]["id"], "read-later")
        self.assertEqual((report["totals"]["copies"], report["totals"]["bytes"]), (95, 482826312))

    def test_a_line_is_named_only_where_the_source_leaves_no_doubt(self):
        for text in [SOURCE, "\ufeff" + SOURCE.replace("\n", "\r\n"), SOURCE.replace("    ", "\t")]:
            (self.folder / "train.py").write_bytes(text.encode())
            self.assertEqual(self.site_under("train.py(4): feed"), "train.py:12 feed")
        self.assertEqual(self.site_under("train.py(2): <module>"), "train.py:20 <module>")
        self.assertEqual(self.site_under("train.py(15): twice"),
                         "train.py:15 twice (where it calls to)")
        self.assertEqual(self.site_under("train.py(16): feed"),
                         "train.py:16 feed (where it calls to)")

    def test_the_source_is_found_beside_the_profile(self):
        profile = Torch().uploads()
        profile.span("python_function", "train.py(4): feed", 1000, 10**5)
        profile.span("python_function", "<built-in method to of Tensor object at 0x1>", 1001, 9e4)
        path = profile.write(self.folder / "logs/trace.json")
        (self.folder / "logs/train.py").write_text(SOURCE)
        self.assertEqual(self.top(self.report(path))[2], "train.py:12 feed")

    def test_a_profile_that_has_the_calling_line_needs_no_source(self):
        self.assertEqual(self.site_under("train.py(15): twice", CallFrom="train.py:17"),
                         "train.py:17 twice")

    def test_frames_of_libraries_are_not_the_users(self):
        self.assertEqual(
            self.site_under("runpy.py(86): _run_code", "train.py(9): main",
                            "transformers/trainer.py(70): prepare", "contextlib.py(3): inner",
                            "torch/_tensor.py(5): to"),
            "train.py:9 main (where it calls prepare) -> trainer.py:70 prepare")

    def test_autograds_thread_borrows_the_main_threads_line(self):
        profile = Torch()
        profile.span("python_function", "train.py(9): main", 0, 10**5)
        profile.span("python_function", "torch/_tensor.py(5): backward", 1, 9e4, CallFrom="t:12")
        for step in range(1, 21):
            profile.upload(2000 * step, tid=PID + 1)
        self.assertEqual(self.top(self.report_of(profile))[2],
                         "train.py:12 main (main thread was here)")

    def test_without_stacks_the_operator_is_the_site_in_every_step(self):
        report = self.report_of(Torch().uploads())
        self.assertEqual(self.top(report), ("pageable", 20, "aten::to h2d in ProfilerStep#"))
        self.assertIn("with_stack=True", " ".join(report["notes"]))

    def test_without_addresses_nothing_is_claimed_of_a_buffers_life(self):
        report = self.report_of(Torch().uploads())
        finding = report["findings"][0]
        self.assertEqual(finding["fixes"][0]["id"], "pin-if-repeated")
        self.assertIn("pin_memory=True", finding["fixes"][0]["text"])
        self.assertNotRegex(finding["evidence"], "used 20 times|go back up")
        self.assertTrue(all(fix["bound"] for fix in finding["fixes"]))
        self.assertEqual((report["totals"]["saving_ns"], report["totals"]["tracer_ns"]), (0, None))
        self.assertLessEqual(report["totals"]["bound_ns"], report["totals"]["cost_ns"])
        not_run = {row["rule"]: row["lacks"] for row in report["imported"]["rules_not_run"]}
        self.assertEqual(not_run["blocking-chain"], ["addresses"])
        self.assertNotIn("hidden-sync", not_run)

    def test_loading_a_model_is_not_taken_for_a_loop(self):
        profile = Torch().uploads()
        profile.span("python_function", "train.py(9): main", 0, 10**5)
        profile.span("python_function", "torch/nn/modules/module.py(900): _apply", 1, 9e4)
        report = self.report_of(profile)
        self.assertEqual(report["totals"]["copies"], 20)
        self.assertNotIn("pin-if-repeated", str(report["findings"]))

    def test_a_copy_within_a_copy_is_a_temporary_unless_it_was_only_dispatched_again(self):
        for made_temporary, rule in [(True, "host-staging"), (False, "pageable")]:
            profile = Torch()
            for start in range(5000, 100000, 5000):
                profile.span("cpu_op", "aten::copy_", start - 3000, 4010)
                if made_temporary:
                    profile.span("cpu_op", "aten::contiguous", start - 2990, 2900)
                profile.span("cpu_op", "aten::copy_", start, 1000)
                profile.call("cudaMemcpyAsync", start + 10, 900)
                profile.work("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", start + 100, 800,
                             bytes=8 * MIB)
            self.assertEqual(self.top(self.report_of(profile))[0], rule)

    def test_times_since_1970_keep_their_nanoseconds(self):
        profile = Torch(baseTimeNanoseconds=0)
        profile.call("cudaMemcpyAsync", 111, 5)
        profile.work("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 222, 1.234, bytes=4)
        (self.folder / "t").write_text(profile.text().replace(": 111,", ": 1712195495984501.001,")
                                       .replace(": 222,", ": 1712195495984503.004,"))
        row, = self.rows("transfers", "t")
        self.assertEqual([row[key] for key in ("start_ns", "duration_ns", "direction", "dst_kind")],
                         ["2003", "1234", "d2h", "pinned"])

    def test_a_function_with_wild_times_does_not_stretch_the_run(self):
        profile = Torch().uploads()
        profile.span("Trace", "PyTorch Profiler (0)", 1000, 50000)
        profile.span("python_function", "train.py(9): main", 0, 2**64 / 1000)
        profile.span("cpu_op", "aten::add", 1500, -9e15)
        report = self.report_of(profile)
        self.assertEqual(report["totals"]["wall_ns"], 50 * 10**6)
        self.assertEqual(self.top(report)[2], "train.py:9 main (where it calls aten::to)")

    def test_a_synchronise_is_for_the_stream_that_it_waited_for(self):
        profile = Torch()
        profile.launch(1000, 50000, stream=20)
        profile.launch(1100, 10)
        profile.call("cudaStreamSynchronize", 1200, 49820)
        row, = self.rows("waits", profile.write(self.folder / "t"))
        self.assertEqual(row["wait_ns"], "49810000")

    def test_what_is_left_out_is_said(self):
        profile = Torch().uploads()
        profile.call("cudaMemcpyAsync", 90000, 5)
        profile.work("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 0, 0, bytes=4)
        report = self.report_of(profile)
        self.assertEqual((report["totals"]["copies"], report["lost_records"]), (20, 1))
        self.assertIn("left out 1 copy", " ".join(report["notes"]))

    def test_merged_ranks_and_other_gpus_are_refused(self):
        profile = Torch().uploads()
        profile.events.append({**profile.events[3], "pid": PID + 1})
        self.assertIn("several processes", self.refusal(profile.write(self.folder / "t")))
        profile = Torch()
        profile.call("hipMemcpy", 1, 1)
        self.assertIn("AMD", self.refusal(profile.write(self.folder / "t")))


if __name__ == "__main__":
    unittest.main()
