# A strided view is uploaded, so PyTorch first repacks it on the CPU (after PyTorch issue 111570).
# `copy_2d` sends the rows with one 2D copy. `whole` uploads the whole tensor and crops on the GPU.
#
# expect rule: host-staging
# expect gain: whole
# expect fix: skip-staging whole
# expect forms: copy_2d
import ctypes

import torch

ROWS, PITCH, WIDTH = 4096, 4096, 4000
HOST_TO_DEVICE = 1

torch.manual_seed(0)
sheet = torch.rand(ROWS, PITCH)


def upload_rows():
    runtime = ctypes.CDLL(f"libcudart.so.{torch.version.cuda.split('.')[0]}")
    pointer, size, item = ctypes.c_void_p, ctypes.c_size_t, sheet.element_size()
    crop = torch.empty(ROWS, WIDTH, device="cuda")
    status = runtime.cudaMemcpy2D(pointer(crop.data_ptr()), size(WIDTH * item),
                                  pointer(sheet.data_ptr()), size(PITCH * item),
                                  size(WIDTH * item), size(ROWS), HOST_TO_DEVICE)
    assert status == 0, f"cudaMemcpy2D returned {status}"
    return crop


def case(run):
    sums = []
    with run.timed():
        for step in run.steps(16):
            sheet[0, 0] = step
            if run.form_is("copy_2d"):
                crop = upload_rows()
            elif run.form_is("whole"):
                crop = sheet.to("cuda")[:, :WIDTH].contiguous()
            else:
                crop = sheet[:, :WIDTH].to("cuda")  # site: cause
            sums.append(run.bits(crop))
    return torch.stack(sums).tolist()
