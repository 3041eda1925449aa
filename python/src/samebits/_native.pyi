from collections.abc import Callable
from typing import Any, Self

VERSION: str
CONTEXT: int
TYPE_NAMES: tuple[str, ...]
SLOTS: dict[str, int]

class KeyBase:
    def __new__(cls, seed: int | KeyBase, stream: int = 0) -> Self: ...
    @property
    def seed(self) -> int: ...
    @property
    def stream(self) -> int: ...
    @property
    def _words(self) -> tuple[int, int, int, int]: ...
    def fold_in(self, data: int | str) -> Self: ...
    def _child(self, index: int, /) -> Self: ...

def describe_backend(
    index: int, /
) -> tuple[str, bool, str | None, tuple[str, ...], str] | None: ...
def describe_op(index: int, /) -> tuple[Any, ...] | None: ...
def load_plugin(path: bytes, /) -> None: ...
def make_function(
    descriptor: object,
    name: str,
    version: int,
    doc: str,
    module: str,
    positional_slots: bytes,
    slots: dict[str, int],
    versions: dict[int, object],
    /,
) -> Callable[..., Any]: ...
def set_hooks(*hooks: object) -> None: ...
def set_isa(isa: str | None, /) -> None: ...
def set_threads(threads: int, /) -> None: ...
def trace(
    function: Callable[..., Any], /, **arguments: Any
) -> tuple[dict[str, Any], Any, dict[str, Any]]: ...
def try_shortcut(
    settings: tuple[Any, ...],
    function: Callable[..., Any],
    general: Callable[..., Any],
    args: tuple[Any, ...],
    keywords: dict[str, Any],
    device: object,
    /,
) -> Any: ...
