"""What the tests of samebits.jax share. Importing it skips a module where JAX is missing."""

import pytest
from support import need_cuda

from samebits._adapters import adapter_path

jax = pytest.importorskip("jax")
jnp = jax.numpy
if not adapter_path("xla").exists():
    pytest.skip("the XLA handlers were not built", allow_module_level=True)
sj = pytest.importorskip("samebits.jax")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_cuda()
    try:
        first = jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
    with jax.default_device(first):
        yield first
