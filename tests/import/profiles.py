"""Writes small profiles as torch.profiler and Nsight Systems do. Times are in microseconds."""
import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from case import Case

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/import/data"
REFERENCE = ROOT / "report/reference/bundled/h200.json"
MIB = 1 << 20
PID = 4321


class ImportCase(Case):
    def report(self, *words):
        return json.loads(self.memtrace("report", "-f", "json", "--reference", REFERENCE,
                                        *words).stdout)

    def rows(self, command, *words):
        return list(csv.DictReader(self.memtrace(command, "-f", "csv", *words).stdout.splitlines()))

    def refusal(self, *words):
        return self.memtrace("report", *words, status=2).stderr

    def top(self, report):
        finding = report["findings"][0]
        return finding["rule"], finding["count"], finding["site"]["label"]


class Torch:
    def __init__(self, **header):
        self.header = {"schemaVersion": 1, "baseTimeNanoseconds": 17 * 10**17,
                       "deviceProperties": [{"id": 0, "name": "Some GPU"}], **header}
        self.events = []
        self.correlation = 0

    def span(self, category, name, start, length, tid=PID, **arguments):
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": PID, "tid": tid,
                            "ts": start, "dur": length, "args": arguments})

    def call(self, name, start, length, tid=PID):
        self.correlation += 1
        self.span("cuda_runtime", name, start, length, tid, correlation=self.correlation)

    def work(self, category, name, start, length, stream=7, **arguments):
        self.span(category, name, start, length, stream, device=0, stream=stream,
                  correlation=self.correlation, **arguments)

    def launch(self, start, length, stream=7):
        self.call("cudaLaunchKernel", start, 5)
        self.work("kernel", "step", start + 10, length, stream)

    def upload(self, start, size=8 * MIB, tid=PID):
        """A blocking copy from pageable memory, which takes a millisecond."""
        self.span("cpu_op", "aten::to", start, 1000, tid)
        self.span("cpu_op", "aten::copy_", start + 5, 990, tid)
        self.call("cudaMemcpyAsync", start + 10, 900, tid)
        self.work("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", start + 100, 850, bytes=size)
        self.call("cudaStreamSynchronize", start + 915, 45, tid)

    def uploads(self, count=20):
        for step in range(1, count + 1):
            self.span("user_annotation", f"ProfilerStep#{step}", 2000 * step - 10, 1900)
            self.upload(2000 * step)
            self.launch(2000 * step + 1100, 100)
        return self

    def text(self):
        return json.dumps({**self.header, "traceEvents": self.events})

    def write(self, path):
        path.parent.mkdir(exist_ok=True)
        path.write_text(self.text())
        return path


class Nsys:
    """Each table has only the columns that its rows name."""

    def __init__(self, schema="3.20.3", epoch_ns=17 * 10**17):
        self.tables = {"StringIds": []}
        self.correlation = 0
        self.pid = PID
        self.row("META_DATA_EXPORT", name="EXPORT_SCHEMA_VERSION", value=schema)
        self.row("TARGET_INFO_SESSION_START_TIME", utcEpochNs=epoch_ns)

    @property
    def global_pid(self):
        return 1 << 48 | self.pid << 24

    def row(self, table, **columns):
        self.tables.setdefault(table, []).append(columns)

    def string(self, value):
        self.row("StringIds", id=len(self.tables["StringIds"]), value=value)
        return len(self.tables["StringIds"]) - 1

    def on_thread(self, table, start, length, **columns):
        self.row(table, start=1000 * start, end=1000 * (start + length),
                 globalTid=self.global_pid | self.pid, **columns)

    def call(self, name, start, length, result=0, callchain=None, nested=False):
        self.correlation += not nested
        self.on_thread("CUPTI_ACTIVITY_KIND_RUNTIME", start, length, nameId=self.string(name),
                       correlationId=self.correlation, returnValue=result, callchainId=callchain)

    def detail(self, table, start=0, length=0, stream=7, **columns):
        self.row(table, start=1000 * start, end=1000 * (start + length), globalPid=self.global_pid,
                 deviceId=0, streamId=stream, correlationId=self.correlation, **columns)

    def copy(self, start, length, size, operation=1, source=0, destination=2, stream=7):
        self.detail("CUPTI_ACTIVITY_KIND_MEMCPY", start, length, stream, bytes=size,
                    copyKind=operation, srcKind=source, dstKind=destination)

    def launch(self, start, length, stream=7, name="step"):
        self.call("cudaLaunchKernel_v7000", start, 5)
        self.detail("CUPTI_ACTIVITY_KIND_KERNEL", start + 10, length, stream,
                    demangledName=self.string(name))

    def uploads(self, count=20, callchain=None, kernel="step"):
        for step in range(1, count + 1):
            self.call("cudaMemcpy_v3020", 2000 * step, 1000, callchain=callchain)
            self.copy(2000 * step + 100, 890, 8 * MIB)
            self.launch(2000 * step + 1100, 100, name=kernel)
        return self

    def write(self, path):
        with closing(sqlite3.connect(path)) as export, export:
            for table, rows in self.tables.items():
                columns = list(rows[0])
                export.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
                export.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join(':' + name for name in columns)})",
                    rows)
        return path
