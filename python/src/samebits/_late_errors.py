"""Bad values that a GPU finds after their call has returned."""

import atexit
import sys

from . import _native


def synchronize() -> None:
    """Waits for the GPUs, and raises ValueError for a bad value that no call has reported yet."""
    _native.raise_late_errors(True)


@atexit.register
def _report_at_exit() -> None:
    try:
        # A program that has crashed may have left work on a GPU that never ends.
        _native.raise_late_errors(not hasattr(sys, "last_value"))
    except ValueError as error:
        _native.fail_at_exit()
        print(f"samebits found a bad value at exit:\nValueError: {error}", file=sys.stderr)
    except RuntimeError:
        pass  # the device has failed, which is for its framework to report
