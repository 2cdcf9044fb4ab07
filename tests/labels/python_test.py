"""Compares the stacks that memtrace reads with what the running interpreter says itself."""
import argparse
import asyncio
import concurrent.futures
import ctypes
import os
import subprocess
import sys
import tempfile
import threading
import unittest

MAX_FRAMES = 100
MARKER = ("", "<main thread>", 0)
SUPPORTED = (3, 9) <= sys.version_info[:2] <= (3, 15)

released = ctypes.CDLL(os.environ["PYTHON_PROBE"])  # its calls release the GIL
held = ctypes.PyDLL(os.environ["PYTHON_PROBE"])
for probe in released.probe_here, held.probe_here, released.probe_from_worker:
    probe.restype = ctypes.c_char_p


def parse(report):
    key, *texts, lines = report.decode("utf-8", "surrogateescape").split("\n")
    return int(key), list(zip(texts[::2], texts[1::2], map(int, lines.split())))


def frames_from(frame):
    frames = []
    while frame:
        frames.append((frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno or 0))
        frame = frame.f_back
    return frames[:MAX_FRAMES]


def check(probe=released.probe_here):
    report, expected = probe(), frames_from(sys._getframe())
    key, frames = parse(report)
    assert frames == expected, (frames, expected)
    return key


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    assert results, "the thread failed"
    return results[0]


def run_source(source, file, **names):
    exec(compile(source, file, "exec"), {"check": check, **names})


@unittest.skipIf(SUPPORTED, "this interpreter is supported")
class Unsupported(unittest.TestCase):
    def test_gives_no_frames(self):
        self.assertEqual(parse(released.probe_here()), (0, []))
        self.assertEqual(parse(released.probe_from_worker()), (0, []))

    def test_says_so_once(self):
        script = "import python_test as t; t.released.probe_here(); t.released.probe_here()"
        said = subprocess.run([sys.executable, "-B", "-c", script], check=True, text=True,
                              cwd=os.path.dirname(os.path.abspath(__file__)),
                              stderr=subprocess.PIPE).stderr
        self.assertEqual(said.count("no Python lines"), 1)
        self.assertIn("Python " + sys.version.split()[0], said)


@unittest.skipUnless(SUPPORTED, "this interpreter is not supported")
class OwnStack(unittest.TestCase):
    def on_both_kinds_of_thread(self, function):
        function()
        in_thread(function)

    def test_with_the_gil_released_and_held(self):
        self.on_both_kinds_of_thread(check)
        self.on_both_kinds_of_thread(lambda: check(held.probe_here))

    def test_key_is_stable_for_a_line_and_differs_between_lines(self):
        keys = [(check(),
                 check()) for _ in range(200)]
        self.assertEqual(keys[-1], keys[-2])
        self.assertNotEqual(*keys[-1])

    def test_deep_recursion_keeps_the_innermost_frames(self):
        def recurse(depth):
            return recurse(depth - 1) if depth else check()
        self.on_both_kinds_of_thread(lambda: recurse(700))

    def test_a_stack_that_grows_and_shrinks_between_reads(self):
        def recurse(depth):
            return recurse(depth - 1) if depth else check()
        in_thread(lambda: [recurse(depth) for depth in (1, 700, 2, 90, 700, 300, 0) * 5])

    def test_frames_and_code_on_more_pages_than_are_read_ahead(self):
        # Each function has kilobytes of instructions and locals, and is called through C.
        body = "".join(f"    x{i} = {i}\n" for i in range(600))
        source = "import functools\nf0 = check\n" + "".join(
            f"def f{i + 1}():\n{body}    functools.partial(f{i})()\n" for i in range(90))
        in_thread(lambda: run_source(source + "for _ in range(5): f90(); f3()", "wide.py"))

    def test_many_threads_that_run_the_same_code_at_once(self):
        barrier = threading.Barrier(40)

        def work(depth):
            if depth:
                return work(depth - 1)
            barrier.wait()
            return len([check() for _ in range(20)])
        with concurrent.futures.ThreadPoolExecutor(40) as pool:
            self.assertEqual(sum(pool.map(work, range(40))), 800)

    def test_generators_coroutines_and_callbacks_from_c(self):
        def inner():
            yield check()
            yield check()

        def outer():
            yield from inner()

        async def task():
            await asyncio.sleep(0)
            return sorted(outer(), key=lambda _: check())
        self.on_both_kinds_of_thread(lambda: asyncio.run(task()))

    def test_constructors_and_finalizers(self):
        checked = []

        class Buffer:
            def __init__(self):
                checked.append(check())

            def __del__(self):
                checked.append(check())

        def use():
            buffer = Buffer()
            return id(buffer)
        for _ in range(100):  # long enough for the interpreter to specialise the calls
            use()
        self.assertEqual(len(checked), 200)

    def test_names_of_every_width(self):
        class Name(str):
            pass
        for file in "é.py", "训练.py", "\U0001f680.py", "latin\udce9.py", Name("subclass.py"):
            self.on_both_kinds_of_thread(
                lambda: run_source("def größe_尺寸(): check()\ngröße_尺寸()", file))

    def test_long_jumps_between_lines(self):
        source = "for i in range(2):\n" + "\n" * 70000 + "    check()\n" + "x = 1\n" * 3000
        self.on_both_kinds_of_thread(lambda: run_source(source + "check()", "long.py"))

    def test_code_at_a_reused_address_gets_a_new_key(self):
        def keys_of(variants):
            keys = []
            for source, file in variants:
                run_source(source, "".join(file), keep=keys.append)
            return set(keys)
        files = [("keep(check())", ["cell", str(i)]) for i in range(100, 200)]
        lines = [("\n" * i + "keep(check())", ["cell", "s"]) for i in range(100)]
        for variants in files, lines:
            self.assertEqual(len(keys_of(variants)), 100)
            self.assertEqual(len(in_thread(lambda: keys_of(variants))), 100)

    def test_every_line_of_some_real_code(self):
        lines = []

        def tracer(frame, event, argument):
            # At a return, a traced frame of 3.9 still has the line of its last event.
            if event != "return" or sys.version_info >= (3, 10):
                lines.append(check())
            return tracer
        sys.settrace(tracer)
        try:
            parser = argparse.ArgumentParser()
            parser.add_argument("--size", type=int)
            parser.parse_args(["--size", "3"])
            parser.format_help()
        finally:
            sys.settrace(None)
        self.assertGreater(len(lines), 500)

    def test_after_a_fork_from_another_thread(self):
        def fork():
            child = os.fork()
            if child == 0:
                status = 1
                try:
                    check()
                    status = parse(released.probe_from_worker())[1][1][1] != "fork"
                finally:
                    os._exit(status)
            return os.waitpid(child, 0)[1]
        self.assertEqual(in_thread(fork), 0)


@unittest.skipUnless(SUPPORTED, "this interpreter is not supported")
class BorrowedStack(unittest.TestCase):
    def test_a_worker_gets_the_main_threads_frames_after_a_marker(self):
        report, expected = released.probe_from_worker(), frames_from(sys._getframe())
        self.assertEqual(parse(report)[1], [MARKER] + expected)

    def test_inner_frames_of_libraries_are_dropped(self):
        reports = []
        run_source("keep(probe())", "/env/lib/site-packages/jax/api.py",
                   keep=reports.append, probe=released.probe_from_worker)
        self.assertEqual(parse(reports[0])[1][1][:2], (__file__, "run_source"))

    def test_a_running_main_thread_gives_lines_it_was_on(self):
        source = "def f(n):\n    return n and f(n - 1) + sum(x for x in (1, 2))\nf(30)"
        with tempfile.NamedTemporaryFile() as file:
            released.probe_in_background(file.name.encode(), 3000)
            data = b""
            while not data.endswith(b"done"):
                for _ in range(100):
                    run_source(source, "churn.py")
                data += file.read()
        stacks = [parse(report)[1] for report in data.split(b"\0")[:-1]]
        found = [frames for frames in stacks if frames]
        self.assertGreater(len(found), 0)
        for frames in found:
            self.assertEqual(frames[0], MARKER)
            for file, function, line in frames:
                if file == "churn.py" and function in ("f", "<genexpr>"):
                    self.assertIn(line, (0, 1, 2))


class Exit(unittest.TestCase):
    def test_threads_may_read_while_the_interpreter_finalises(self):
        script = """if True:
            import ctypes, os, threading, time
            probe = ctypes.CDLL(os.environ["PYTHON_PROBE"])
            def recurse(depth):
                return recurse(depth - 1) if depth else probe.probe_for_ever()
            threading.Thread(target=recurse, args=(300,), daemon=True).start()
            time.sleep(0.01)
        """
        for _ in range(10):
            subprocess.run([sys.executable, "-S", "-c", script], check=True, timeout=60)


if __name__ == "__main__":
    unittest.main()
