# Every step downloads 16 fields into pinned arrays with blocking copies, and then reads them.
#
# expect rule: blocking-chain
# expect fix: queue-copies queued
import cupy
import cupyx

from cupy_words import stir, synchronize, zeros

SHAPE = (16, 300 << 10)

host = cupyx.zeros_pinned(SHAPE, cupy.int32)


def case(run):
    queued, fields, ends = run.form_is("queued"), zeros(SHAPE), []
    pairs, last_word = list(zip(fields, host)), fields[-1, -1:]
    with run.timed():
        for _ in run.steps(100):
            stir(last_word)
            for field, target in pairs:
                field.get(out=target, blocking=not queued)  # site: cause
            if queued:
                synchronize()
            ends.append(int(host[-1, -1]))
    return ends
