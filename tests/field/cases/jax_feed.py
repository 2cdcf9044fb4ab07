# A jitted training step is handed NumPy batches, which JAX copies on the host before each upload,
# and its loss is read at every step. `resident` uploads the batches once. `read_later` reads the
# losses after the loop.
#
# expect rule: host-staging
# expect gain: resident
# expect fix: upload-once resident
# expect also: hidden-sync read read_later
# expect settings: XLA_PYTHON_CLIENT_PREALLOCATE=false
import jax
import numpy as np

BATCH, WIDTH, CLASSES = 2048, 4096, 10

random = np.random.default_rng(0)
host_batches = [random.random((BATCH, WIDTH), np.float32) * (i + 1) for i in range(4)]
labels = random.integers(CLASSES, size=BATCH, dtype=np.int32)
first_weights = [jax.device_put((random.random((WIDTH, outputs), np.float32) - 0.5) / 16)
                 for outputs in (WIDTH, WIDTH, WIDTH, CLASSES)]


def cross_entropy(weights, batch, labels):
    for layer in weights[:-1]:
        batch = jax.nn.relu(batch @ layer)
    return -(jax.nn.log_softmax(batch @ weights[-1]) * jax.nn.one_hot(labels, CLASSES)).mean()


@jax.jit
def train(weights, batch, labels):
    loss, gradients = jax.value_and_grad(cross_entropy)(weights, batch, labels)
    return [layer - 1e-4 * gradient for layer, gradient in zip(weights, gradients)], loss


def case(run):
    weights, batches, losses = first_weights, host_batches, []
    with run.timed():
        if run.form_is("resident"):
            batches = [jax.device_put(batch) for batch in host_batches]
        for step in run.steps(40):
            weights, loss = train(weights, batches[step % len(batches)], labels)  # site: cause
            if run.form_is("read_later"):
                losses.append(loss)
            else:
                losses.append(float(loss))  # site: read
        jax.block_until_ready(weights)
    return [float(loss) for loss in losses]
