# A residual that changes in place is read at every step, and the log takes that of every 10th.
#
# expect rule: hidden-sync
# expect fix: read-later later
# expect fix: test-less-often less_often
from cupy_words import gpu_work, stir, zeros


def case(run):
    later, less_often = run.form_is("later"), run.form_is("less_often")
    residual, values = zeros(()), {}
    with run.timed():
        for step in run.steps(50):
            run.host_work(500e-6)
            gpu_work(700e-6)
            stir(residual)
            if later:
                values[step] = residual.copy()
            elif not less_often or step % 10 == 9:
                values[step] = int(residual)  # site: cause
        values = {step: int(value) for step, value in values.items()}
    return [value for step, value in values.items() if step % 10 == 9]
