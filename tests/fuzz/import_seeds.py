"""Usage: import_seeds.py FOLDER. Writes small profiles into FOLDER/nsys and FOLDER/torch."""
import gzip
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

DATA = Path(__file__).resolve().parents[1] / "import/data"
KEPT_ROWS = 24
KEPT_EVENTS = 8


def shrink_export(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as export:
        for table, in export.execute("SELECT name FROM sqlite_master WHERE type = 'table' "
                                     "AND name != 'StringIds'").fetchall():
            export.execute(f"DELETE FROM {table} WHERE rowid NOT IN "
                           f"(SELECT rowid FROM {table} LIMIT {KEPT_ROWS})")
        export.executescript("PRAGMA page_size = 512; VACUUM")


def write_events(profile, folder):
    """A seed for the events around each of the first copies."""
    events = profile["traceEvents"]
    for number, copy in enumerate([each for each in events if "Memcpy " in each["name"]][-12:]):
        calls = [each for each in events
                 if each.get("args", {}).get("correlation") == copy["args"]["correlation"]]
        at = min(each["ts"] for each in calls)
        around = [each for each in events if each["ts"] < at < each["ts"] + each.get("dur", 0)]
        near = sorted(events, key=lambda each: abs(each["ts"] - at))[:KEPT_EVENTS]
        seed = {**profile, "traceEvents": [*calls, *around[-KEPT_EVENTS:], *near, *events[-2:]]}
        (folder / f"{number}.json").write_text(json.dumps(seed))


def main(folder):
    for name in ["nsys", "torch"]:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for path in DATA.glob("*.sqlite.gz"):
        export = folder / "nsys" / path.stem
        export.write_bytes(gzip.decompress(path.read_bytes()))
        shrink_export(export)
    for path in DATA.glob("*.json.gz"):
        write_events(json.loads(gzip.decompress(path.read_bytes())), folder / "torch")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
