"""The backends, and the settings of the CPU's. No setting changes a bit of any result."""

from typing import NamedTuple

from . import _native


class Backend(NamedTuple):
    """A backend, or a plugin that did not load."""

    name: str
    available: bool
    isa: str | None
    """The instruction set in use."""
    isa_list: tuple[str, ...]
    """Those that this machine runs, slowest first."""
    detail: str
    """The hardware, or why the backend is not available."""


def backends() -> list[Backend]:
    """What loaded, and why a backend did not. This starts the CUDA driver."""
    found: list[Backend] = []
    while fields := _native.describe_backend(len(found)):
        found.append(Backend(*fields))
    return found


def set_threads(n: int) -> None:
    """Sizes the CPU's pool. 0 means one thread for each CPU that the process may use."""
    _native.set_threads(n)


def set_isa(isa: str | None) -> None:
    """Picks one of the CPU backend's `isa_list`. None picks the fastest."""
    _native.set_isa(isa)
