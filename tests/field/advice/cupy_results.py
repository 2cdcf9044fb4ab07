# Each step's value is copied to its own pinned slot. Nothing waits, but every copy has a fixed
# cost.
#
# expect rule: small-copies
# expect fix: collect-on-device collected
import cupy
import cupyx

from cupy_words import zeros

STEPS = 3000

slots = list(cupyx.zeros_pinned((STEPS, 1), cupy.int32))


def case(run):
    collected, value, values = run.form_is("collected"), zeros(1), []
    with run.timed():
        for step in run.steps(STEPS):
            value = value + 3
            if collected:
                values.append(value)
            else:
                value.get(out=slots[step], blocking=False)  # site: cause
        read = cupy.concatenate(values).get() if collected else slots
    return [sum(i * value.item() for i, value in enumerate(read))]
