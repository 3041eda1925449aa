"""ONNX Runtime with samebits as an execution provider, and nodes for our own ops. See docs/onnx.md.

>>> session = samebits.onnx.session("model.onnx", seed=42)
"""

import importlib
import operator
import re
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._adapters import adapter_path, open_adapter
from ._descriptors import Check, Op, ParamFlag
from ._dtypes import type_of
from ._host_arrays import blaming
from ._keys import key
from ._native import TYPE_NAMES, plain_number
from ._registry import find_op
from ._tracing import bind

__all__ = ["DOMAIN", "OPSET", "PROVIDER", "library_path", "make_node", "run_options", "session"]

DOMAIN = "ai.samebits"
OPSET = 1
"""The version of the format of nodes. Each node names its own op's version."""
PROVIDER = "SamebitsExecutionProvider"
"""The provider's name, as `InferenceSession.get_providers` gives it."""

_DISABLED_OPTIMIZERS = "optimization.disable_specified_optimizers"
_HARMFUL_OPTIMIZERS = "EliminateDropout", "CommonSubexpressionElimination", "EliminateIdentity"
_registering = threading.Lock()


def library_path() -> str:
    """The file that holds the provider and the custom ops. In this process, the library then
    follows `samebits.load_plugin` and `samebits.set_threads`."""
    open_adapter("onnxruntime", "onnxruntime")
    return str(adapter_path("onnxruntime"))


def _runtime() -> Any:
    advice = "needs ONNX Runtime 1.24 or later; run: pip install --upgrade onnxruntime"
    try:
        runtime = importlib.import_module("onnxruntime")
    except ModuleNotFoundError as error:
        raise ImportError(f"samebits.onnx.session {advice}") from error
    if [int(part) for part in runtime.__version__.split(".")[:2]] < [1, 24]:
        raise ImportError(f"samebits.onnx.session found {runtime.__version__}, but {advice}")
    return runtime


def _registered(device: str) -> Any:
    """The runtime's handle for our provider on that device."""
    runtime = _runtime()

    def offered() -> list[Any]:
        ours = (each for each in runtime.get_ep_devices() if each.ep_name == PROVIDER)
        return [each for each in ours if each.ep_metadata["device"] == device]

    with _registering:
        if not offered():
            runtime.register_execution_provider_library(f"samebits {device}", library_path())
        return offered()[0]


def _pick_device(device: object, cuda: dict[str, str] | None) -> str:
    """Our device. If that is a GPU, it is the same as in the CUDAExecutionProvider's options."""
    if device is None:
        device = "cpu" if cuda is None else "cuda"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(device)):
        raise ValueError(f"session: device is {device!r}; needs 'cpu', 'cuda' or such as 'cuda:1'")
    kind, _, number = str(device).partition(":")
    if kind == "cpu":
        return kind
    theirs = (cuda or {}).get("device_id")
    if number and theirs not in (None, number):
        raise ValueError(f"session: device is {device!r}, but device_id is {theirs}; needs one GPU")
    if cuda is not None and number not in ("", "0"):
        cuda["device_id"] = number
    return f"cuda:{number or theirs or 0}"


def _entry(settings: Any, name: str) -> str:
    try:
        return str(settings.get_session_config_entry(name))
    except RuntimeError:
        return ""


def _add_providers(settings: Any, device: str, others: Mapping[str, Mapping[str, str]]) -> None:
    """Options that have served a session before keep their providers: none can be taken out."""
    wanted = f"{device} {others}"
    if not settings.has_providers():
        settings.add_provider_for_devices([_registered(device)], {})
        for name, values in others.items():
            settings.add_provider(name, values)
        settings.add_session_config_entry("samebits.providers", wanted)
    if _entry(settings, "samebits.providers") != wanted:
        raise ValueError("session: sess_options has other providers; needs a new SessionOptions")


def _configure(settings: Any, seed: int, disabled: Iterable[str]) -> None:
    listed = _entry(settings, _DISABLED_OPTIMIZERS).split(";")
    optimizers = dict.fromkeys(filter(None, [*listed, *_HARMFUL_OPTIMIZERS, *disabled]))
    is_parallel = settings.execution_mode == _runtime().ExecutionMode.ORT_PARALLEL
    for name, value in {
        _DISABLED_OPTIMIZERS: ";".join(optimizers),
        f"ep.{PROVIDER.lower()}.seed": str(seed),
        f"ep.{PROVIDER.lower()}.serial_runs": str(int(is_parallel)),
    }.items():
        if _entry(settings, name) != value:
            settings.add_session_config_entry(name, value)


def session(
    model: Any,
    seed: int = 0,
    *,
    device: str | None = None,
    sess_options: Any = None,
    providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
    provider_options: Sequence[Mapping[str, Any]] | None = None,
    **options: Any,
) -> Any:
    """An `onnxruntime.InferenceSession` in which samebits runs the random nodes and the losses.

    `model` is a path, bytes or an `onnx.ModelProto`. `providers` run the other nodes. Ours run on
    `device`, which by default is the GPU of a CUDAExecutionProvider among those, or else the CPU.
    The providers and the seed are written into `sess_options`.
    """
    runtime = _runtime()
    source = model.SerializeToString() if hasattr(model, "SerializeToString") else model
    listed = dict((each, {}) if isinstance(each, str) else each for each in providers or ())
    others = {
        name: {option: str(value) for option, value in values.items()}
        for name, values in zip(listed, provider_options or listed.values(), strict=True)
        if name != PROVIDER
    }
    settings = sess_options or runtime.SessionOptions()
    if _entry(settings, "session.disable_cpu_ep_fallback") != "1":
        others.setdefault("CPUExecutionProvider", {})  # the runtime warns if it has to add this
    _add_providers(settings, _pick_device(device, others.get("CUDAExecutionProvider")), others)
    disabled = options.pop("disabled_optimizers", None) or ()
    _configure(settings, key(operator.index(seed)).seed, disabled)
    # After an error, the runtime's fallback would go on without us, and so with other draws.
    return runtime.InferenceSession(source, settings, **options | {"enable_fallback": False})


def run_options(run: int) -> Any:
    """Options for `session.run`, which then has the draws of the run with this number."""
    options = _runtime().RunOptions()
    options.add_run_config_entry("samebits.run", str(run))
    return options


def _spelled(op: Op, name: str, value: Any) -> int | str | list[int]:
    """ONNX's float attributes have 32 bits, so a float is written in decimal."""
    value = plain_number(value[()] if isinstance(value, np.ndarray) else value)
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if name == "dtype":
        with blaming(op.name, name):
            return TYPE_NAMES[type_of(value)]
    if isinstance(value, int):
        param = op.param_named(name)
        if param and 0 <= value < len(param.choices):
            return param.choices[value]
        if param and ParamFlag.TAKES_TEXT in param.flags:
            return (value + 2**63) % 2**64 - 2**63  # a text would mean something else
        return int(value) if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float | str):
        return str(value)
    if isinstance(value, Sequence) and all(isinstance(item, int | np.integer) for item in value):
        return list(map(int, value))
    raise TypeError(
        f"{op.name}: {name} has type {type(value).__name__}; "
        "needs a number, a text or a list of integers, or to be an input"
    )


def attributes_of(
    op: Op,
    inputs: Collection[str],
    arguments: Mapping[str, Any],
    check: bool | None,
    weak: Collection[str],
) -> dict[str, int | str | list[int]]:
    """All attributes of a node, from the names of its inputs and its other arguments."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if (ratio := op.param_named("sigma_ratio")) and ratio.name not in inputs:
        given.setdefault(ratio.name, ratio.default_value)  # a node without it means 2
    own: dict[str, int | str] = {
        "op_version": op.version,
        "input_names": " ".join(inputs),
        "attribute_names": " ".join(given),
        "weak_names": " ".join(weak),
        "check": int(Check.ARGUMENTS if check is None else bool(check)),
    }
    attributes = {name: _spelled(op, name, value) for name, value in given.items()}
    return {name: value for name, value in own.items() if value} | attributes


def make_node(
    op: str,
    inputs: Mapping[str, str],
    outputs: str | Sequence[str],
    /,
    *,
    version: int | None = None,
    check: bool | None = None,
    weak: Collection[str] = (),
    **arguments: Any,
) -> Any:
    """An onnx.NodeProto. `inputs` maps arguments, such as key, to the graph's values."""
    if not isinstance(inputs, Mapping):
        raise TypeError(f"{op}: inputs has type {type(inputs).__name__}; needs a dict by argument")
    helper = importlib.import_module("onnx.helper")
    inputs = {"key" if name == "keys" else name: value for name, value in inputs.items()}
    descriptor = find_op(op, version)
    parameters = {name: each for name, each in arguments.items() if descriptor.param_named(name)}
    bind(op, (), parameters | {"version": descriptor.version})
    results = [outputs] if isinstance(outputs, str) else list(outputs)
    node = helper.make_node(op, list(inputs.values()), results, domain=DOMAIN)
    for name, value in attributes_of(descriptor, inputs, arguments, check, weak).items():
        kind = helper.AttributeProto.INTS if isinstance(value, list) else None
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    return node
