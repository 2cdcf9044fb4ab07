# Independent pieces are uploaded, computed and downloaded one after another.
#
# expect rule: no-overlap
# expect fix: pipeline pipelined
import cupy
import cupyx

from cupy_words import gpu_work, stir, zeros

COUNT = 2 << 20

all_lanes = [(cupy.cuda.Stream(non_blocking=True), zeros(COUNT),
              *cupyx.zeros_pinned((2, COUNT), cupy.int32)) for _ in range(2)]


def case(run):
    lanes, pieces, ends = all_lanes[:2 if run.form_is("pipelined") else 1], run.steps(110), []
    with run.timed():
        for piece in range(len(pieces) + len(lanes)):
            stream, device, source, target = lanes[piece % len(lanes)]
            stream.synchronize()
            if piece >= len(lanes):
                ends.append(int(target[-1]))
            if piece in pieces:
                source[-1] = piece
                with stream:
                    device.set(source)  # site: cause
                    stir(device)
                    gpu_work(200e-6)
                    device.get(out=target, blocking=False)  # site: cause
    return ends
