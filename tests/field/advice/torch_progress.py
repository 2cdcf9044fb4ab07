# A loss that changes in place is read at every step, and the log takes that of every 10th.
#
# expect rule: hidden-sync
# expect fix: read-later later
# expect fix: read-one-step-late one_step_late
# expect fix: test-less-often less_often
import torch


def read(slot, event):
    event.synchronize()
    return slot.item()


def case(run):
    later, one_step_late = run.form_is("later"), run.form_is("one_step_late")
    less_often = run.form_is("less_often")
    loss, values = torch.zeros((), dtype=torch.int64, device="cuda"), {}
    with run.timed():
        slots = [(torch.empty((), dtype=loss.dtype, pin_memory=True), torch.cuda.Event())
                 for _ in range(2 if one_step_late else 0)]
        for step in run.steps(50):
            run.host_work(500e-6)
            run.torch_work(700e-6)
            loss += step
            if later:
                values[step] = loss.detach().clone()
            elif one_step_late:
                slot, event = slots[step % 2]
                slot.copy_(loss, non_blocking=True)
                event.record()
                if step > 0:
                    values[step - 1] = read(*slots[(step - 1) % 2])
            elif not less_often or step % 10 == 9:
                values[step] = loss.item()  # site: cause
        if one_step_late:
            values[step] = read(*slots[step % 2])
        if later:
            values = {step: value.item() for step, value in values.items()}
    return [value for step, value in values.items() if step % 10 == 9]
