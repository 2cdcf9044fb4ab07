"""Profiles of Nsight Systems and torch.profiler give the findings of memtrace's own trace."""
import shutil
from functools import partial

from frame import Check, Skip, expect
from harness import SOURCE, marked_lines, nsys_command, run

# Backtraces need the CPU sampling that nsys_command turns off.
NO_SAMPLING = ("--sample=none", "--cpuctxsw=none")
IN_DETAIL = ("--cudabacktrace=all:0", "--cuda-memory-usage=true")


def summary(place, trace):
    """Made while measuring, because a profile's lines need the binary and the source at hand."""
    report = place.build.report(trace)
    top = (report["findings"] or [{"rule": None, "count": 0, "label": None}])[0]
    return {"moved": [report["totals"]["copies"], report["totals"]["bytes"]],
            "rule": top["rule"], "count": top["count"], "label": top["label"]}


def summary_of_nsys(place, name, command, *options):
    nsys = nsys_command(place.folder / name, "--export=sqlite", *options)
    if not nsys:
        raise Skip("needs Nsight Systems")
    run([*(word for word in nsys if not (options and word in NO_SAMPLING)), *command])
    (place.folder / f"{name}.nsys-rep").unlink()
    return summary(place, place.folder / f"{name}.sqlite")


def measure_example(name, place):
    command = place.command(name, "slow")
    plain = summary_of_nsys(place, "plain", command)
    detailed = summary_of_nsys(place, "detailed", command, *IN_DETAIL)
    place.build.trace(command, place.trace)
    return {"own": summary(place, place.trace), "plain": plain, "detailed": detailed}


def judge_example(name, _place, seen):
    own, plain, detailed = seen["own"], seen["plain"], seen["detailed"]
    expect(own["rule"] == name, f"memtrace's own trace gives {own}")
    expect(detailed == own, f"with backtraces nsys gives {detailed}, and memtrace's own {own}")
    # Without backtraces, a finding also counts like calls of other lines.
    expect((plain["moved"], plain["rule"]) == (own["moved"], name),
           f"at its defaults nsys gives {plain}, and memtrace's own {own}")
    return f"{own['moved'][0]} copies, and {name} x {own['count']} at {own['label']}, as from nsys"


def measure_torch(place):
    command = place.command("profile_case.py", "loss_item.py", "profile.json", needs="transformers")
    source = SOURCE / "tests/field/cases/loss_item.py"
    shutil.copy(source, place.folder)
    run(command, {"PYTHONPATH": str(SOURCE / "tests/field")}, cwd=place.folder)
    seen = summary(place, place.folder / "profile.json")
    (place.folder / "profile.json").unlink()  # It has over 100 MB.
    return {**seen, "line": marked_lines(source)["cause"][0]}


def judge_torch(_place, seen):
    expect((seen["rule"], seen["label"]) == ("hidden-sync", f"loss_item.py:{seen['line']} case"),
           f"the profile gives {seen}")
    return f"hidden-sync x {seen['count']} at {seen['label']}"


CHECKS = [Check("import-torch", measure_torch, judge_torch)] + [
    Check(f"import-{name}", partial(measure_example, name), partial(judge_example, name))
    for name in ("pageable", "small-copies", "alloc-churn", "hidden-sync")]
