"""What memtrace makes of the SQLite exports of Nsight Systems."""
import os
import shutil
import time
import unittest

from case import BUILD
from profiles import DATA, MIB, ROOT, ImportCase, Nsys


class NsysExports(ImportCase):
    def write(self, export):
        (self.folder / "export").unlink(missing_ok=True)
        return export.write(self.folder / "export")

    def report_of(self, export):
        return self.report(self.write(export))

    def test_recorded_examples_give_their_counts_and_top_finding(self):
        for name, top, moved in [
                ("pageable", ("pageable", 50, "cudaMemcpy h2d"), (50, 200 * MIB)),
                ("hidden-sync", ("hidden-sync", 30, "cudaMemcpy d2h"), (30, 120)),
                ("alloc-churn-backtraces", ("alloc-churn", 200, "slow"), (0, 0))]:
            report = self.report(DATA / f"{name}.sqlite.gz")
            self.assertEqual(self.top(report), top)
            self.assertEqual((report["totals"]["copies"], report["totals"]["bytes"]), moved)
            self.assertEqual(report["imported"]["tool"], "Nsight Systems 2025.3.2.0")

    def test_allocations_are_listed_once_with_their_sizes(self):
        rows = self.rows("allocs", DATA / "alloc-churn-backtraces.sqlite.gz")
        self.assertEqual([(row["bytes"], row["fate"]) for row in rows],
                         [(str(8 * MIB), "freed")] * 201)

    def test_unified_memory_is_judged_with_its_faults_and_else_said_to_be_left_out(self):
        report = self.report(DATA / "managed-faults.sqlite.gz")
        self.assertEqual(self.top(report)[0], "managed-ping-pong")
        self.assertNotIn("paging", report["imported"]["lacks"])
        report = self.report(DATA / "managed.sqlite.gz")
        self.assertIn("--cuda-um-gpu-page-faults=true", report["alerts"][0])
        self.assertEqual(report["findings"], [])
        self.assertIn("Nothing that was seen", report["verdict"])

    def test_whole_graphs_are_noted_and_a_context_is_no_memory_cost(self):
        report = self.report(DATA / "graph.sqlite.gz")
        self.assertIn("--cuda-graph-trace=node", " ".join(report["notes"]))
        self.assertNotIn("left out", " ".join(report["notes"]))
        # The first cudaHostAlloc took 128 ms.
        self.assertLess(report["totals"]["cost_ns"], 10**6)

    def test_churn_without_sizes_claims_none(self):
        export = Nsys()
        export.call("cudaHostAlloc_v3020", 0, 10)
        for start in range(1000, 41000, 2000):
            export.call("cudaMalloc_v3020", start, 500)
            export.launch(start + 600, 10)
            export.call("cudaFree_v3020", start + 700, 500)
        report = self.report_of(export)
        self.assertEqual(self.top(report), ("alloc-churn", 20, "cudaMalloc"))
        self.assertIn("20 allocations, with at most 1 live", report["findings"][0]["evidence"])
        self.assertNotIn("boost-device-cache", str(report["findings"]))
        self.assertIn("--cuda-memory-usage", self.memtrace("allocs", "export").stdout)

    def test_a_library_that_loads_inside_a_free_is_no_memory_cost(self):
        export = Nsys()
        export.launch(0, 10)
        export.call("cudaFree_v3020", 1000, 3 * 10**6)
        self.assertLess(self.report_of(export)["totals"]["cost_ns"], 10**6)

    def test_small_copies_are_not_said_to_share_an_address(self):
        export = Nsys()
        for start in range(0, 20000, 10):
            export.call("cudaMemcpyAsync_ptsz_v7000", start, 8)
            export.copy(start + 5, 1, 256, source=1)
        finding = self.report_of(export)["findings"][0]
        self.assertEqual((finding["rule"], finding["fixes"][0]["id"]),
                         ("small-copies", "pack-pieces"))
        self.assertNotRegex(finding["evidence"], "address|contiguous")

    def test_running_out_of_memory_is_told_without_made_up_sizes(self):
        export = Nsys().uploads()
        export.call("cudaMalloc_v3020", 90000, 10, result=2)
        alert, = self.report_of(export)["alerts"]
        self.assertRegex(alert, r"^Out of memory: cudaMalloc at .* failed, .* into the run\.$")
        self.assertNotIn("0 B", alert)

    def test_processes_keep_their_own_calls_and_ranks(self):
        export = Nsys()
        for rank in range(2):
            export.pid, export.correlation = 100 + rank, 0
            export.row("MPI_RANKS", globalTid=export.global_pid | export.pid, rank=1 - rank)
            export.uploads(10 + rank)
        report = self.report_of(export)
        self.assertEqual([(each["rank"], each["pid"], each["devices"][0]["bytes"])
                          for each in report["processes"]],
                         [(0, 101, 88 * MIB), (1, 100, 80 * MIB)])
        self.assertEqual(report["runs"], 1)

    def test_a_rank_comes_from_the_launchers_variable(self):
        export = Nsys().uploads()
        for setting in ['OMPI_COMM_WORLD_RANK="3"', 'SLURM_PROCID="0"', 'LOCAL_RANK="1"']:
            export.row("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value=setting)
        self.assertEqual(self.report_of(export)["processes"][0]["rank"], 3)

    def test_a_gpu_is_named_by_the_ordinal_that_the_process_saw(self):
        export = Nsys().uploads()
        export.row("TARGET_INFO_GPU", id=0, name="Hidden")
        export.row("TARGET_INFO_GPU", id=1, name="Visible")
        export.row("TARGET_INFO_CUDA_DEVICE", gpuId=1, cudaId=0, pid=export.pid)
        self.assertEqual(self.report_of(export)["processes"][0]["devices"][0]["gpu"], "Visible")

    def test_ranges_tell_sites_apart_and_kernels_tell_the_framework(self):
        export = Nsys().uploads(kernel="void at::native::vectorized_elementwise_kernel<4>()")
        for step in range(1, 16):
            export.on_thread("NVTX_EVENTS", 2000 * step - 5, 1010, eventType=59,
                             text=f"load {step}")
        finding = self.report_of(export)["findings"][0]
        self.assertEqual((finding["count"], finding["label"]), (15, "cudaMemcpy h2d in load #"))
        self.assertIn("pin_memory=True", finding["fixes"][0]["text"])
        self.assertEqual(self.rows("transfers", "export")[2]["range"], "load 3")

    def test_each_call_is_as_many_copies_as_the_program_made(self):
        export = Nsys()
        export.call("cudaMemcpyPeer_v4000", 0, 500)
        export.call("cuMemcpyPeer", 1, 498, nested=True)
        export.copy(10, 200, MIB, operation=2, source=2, destination=1)
        export.copy(220, 200, MIB, source=1)
        export.call("cudaMemcpyBatchAsync_v13000", 1000, 20)
        export.copy(1030, 5, 100, source=1)
        export.copy(1040, 5, 200, source=1)
        export.call("cudaMemcpyOfTheFuture_v14000", 2000, 20)
        export.copy(2030, 5, 300, source=1)
        self.assertEqual([(row["direction"], int(row["bytes"]))
                          for row in self.rows("transfers", self.write(export))],
                         [("p2p", MIB), ("h2d", 100), ("h2d", 200), ("h2d", 300)])

    def test_a_wait_follows_the_event_that_it_names(self):
        export = Nsys()
        export.launch(0, 50000, stream=20)
        export.call("cudaEventRecord_v3020", 100, 2)
        export.detail("CUPTI_ACTIVITY_KIND_CUDA_EVENT", stream=20, eventId=5)
        export.launch(200, 90000, stream=21)
        export.call("cudaEventSynchronize_v3020", 1000, 49020)
        export.detail("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", stream=2**32 - 1, eventId=5)
        row, = self.rows("waits", self.write(export))
        self.assertEqual(row["wait_ns"], "49010000")

    def test_a_backtrace_gives_the_line_while_the_binary_is_as_it_ran(self):
        program = shutil.copy(BUILD / "tests/bin/backtrace-program", self.folder)
        frames = [line.split() for line in self.call(program).stdout.splitlines()]
        export = Nsys(epoch_ns=time.time_ns() + 10**9).uploads(callchain=0)
        for depth, (function, address) in enumerate(frames):
            export.row("CUDA_CALLCHAINS", id=0, symbol=export.string(f"{function}(void (*)(int))"),
                       module=export.string(program), originalIP=int(address, 16), stackDepth=depth)
        source = (ROOT / "tests/import/backtrace_program.c").read_text().splitlines()
        line = next(number for number, text in enumerate(source, 1) if "site: upload" in text)
        self.assertEqual(self.top(self.report_of(export))[2],
                         f"backtrace_program.c:{line} upload_frame")
        os.utime(program, (0, time.time() + 60))
        report = self.report_of(export)
        self.assertEqual(self.top(report)[2], "upload_frame")
        self.assertEqual([frame["offset"] for frame in report["findings"][0]["stack"]], [None] * 2)
        self.assertIn("is not here as it ran", " ".join(report["notes"]))

    def test_an_export_without_what_is_needed_says_what_that_is(self):
        export = Nsys().uploads()
        for row in export.tables["CUPTI_ACTIVITY_KIND_MEMCPY"]:
            del row["bytes"]
        self.assertIn("MEMCPY has no column bytes", self.refusal(self.write(export)))
        del export.tables["CUPTI_ACTIVITY_KIND_MEMCPY"], export.tables["CUPTI_ACTIVITY_KIND_KERNEL"]
        self.assertIn("no copy or kernel", self.refusal(self.write(export)))
        del export.tables["CUPTI_ACTIVITY_KIND_RUNTIME"]
        self.assertIn("--trace=cuda", self.refusal(self.write(export)))


if __name__ == "__main__":
    unittest.main()
