"""The list of backends, and the CPU's settings. No setting changes a bit of any result."""

from typing import NamedTuple

from . import _native


class Backend(NamedTuple):
    """A backend, or a plugin that did not load."""

    name: str
    available: bool
    isa: str | None
    """The instruction set in use."""
    isa_list: tuple[str, ...]
    """The instruction sets that this machine has, slowest first."""
    detail: str
    """The hardware, or why the backend is not available."""


def backends() -> list[Backend]:
    """Lists the backends, and says why any of them did not load. This starts the CUDA driver."""
    found: list[Backend] = []
    while fields := _native.describe_backend(len(found)):
        found.append(Backend(*fields))
    return found


def set_threads(n: int) -> None:
    """Sets the number of CPU threads. With 0 there is one for each CPU that the process may use."""
    _native.set_threads(n)


def set_isa(isa: str | None) -> None:
    """Picks the CPU's instruction set, such as "avx2". None picks the fastest."""
    _native.set_isa(isa)
