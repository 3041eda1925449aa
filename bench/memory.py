"""How fast the device can move bytes, which no kernel can beat."""

from dataclasses import dataclass
from operator import setitem

from .devices import Device
from .model import Call, Effort
from .timing import time_alternately


@dataclass(frozen=True)
class MemoryLimit:
    """Seconds for one byte."""

    read: float
    write: float
    copy: float

    def seconds(self, read: int, written: int) -> float:
        copied = min(read, written)
        return copied * self.copy + (read - copied) * self.read + (written - copied) * self.write


def measure_limit(device: Device, effort: Effort) -> MemoryLimit:
    source, target = (device.zeros((device.probe_bytes // 4,), "float32") for _ in range(2))
    source[...] = 1  # Untouched pages would all be read from one.
    calls = {
        "read": Call(source.max, device.wait),
        "write": Call(lambda: setitem(target, ..., 1), device.wait),
        "copy": Call(lambda: setitem(target, ..., source), device.wait),
    }
    timings, errors = time_alternately(calls, effort)
    for error in errors.values():
        raise error
    return MemoryLimit(**{name: t.seconds / device.probe_bytes for name, t in timings.items()})
