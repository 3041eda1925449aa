"""Builds and runs ONNX models. Importing it skips a module where that is not possible."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import need_cuda

import samebits.onnx

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")


def c_compiler():
    """A command that finds ONNX Runtime's header, which conda-forge has in onnxruntime-cpp."""
    header = next(Path(sys.prefix, "include").glob("onnxruntime/**/onnxruntime_c_api.h"), None)
    if not header or not shutil.which("cc"):
        pytest.skip("there is no C compiler with onnxruntime_c_api.h")
    return ["cc", f"-I{header.parent}"]


def session_of(model):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.register_custom_ops_library(samebits.onnx.library_path())
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def need_cuda_provider():
    need_cuda()
    if "CUDAExecutionProvider" not in ort.get_available_providers():
        pytest.skip("this is not onnxruntime-gpu")


@pytest.fixture(params=["cpu", "cuda", "beside CUDAExecutionProvider"])
def serve(request):
    """Makes sessions with our provider. With `alone`, it must run every node of the model."""
    is_beside = request.param.startswith("beside")
    if is_beside:
        need_cuda_provider()
    elif request.param == "cuda":
        need_cuda()
    place = {"providers": ["CUDAExecutionProvider"]} if is_beside else {"device": request.param}

    def session(model, seed=0, alone=False, **settings):
        options = ort.SessionOptions()
        for name, value in (
            {"log_severity_level": 4, "intra_op_num_threads": 1} | settings
        ).items():
            setattr(options, name, value)
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(alone)))
        return samebits.onnx.session(model, seed, sess_options=options, **place)

    return session


def parsed(text, opset=18):
    """A model from ONNX's own text format."""
    imports = f'["": {opset}, "ai.samebits": 1, "local": 1]'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> {text}")


def model_of(nodes, inputs, outputs):
    """`inputs` and `outputs` map names to dtypes. Their shapes are left open."""

    def declare(dtypes):
        kinds = {n: onnx.helper.np_dtype_to_tensor_dtype(np.dtype(t)) for n, t in dtypes.items()}
        return [onnx.helper.make_tensor_value_info(n, kind, None) for n, kind in kinds.items()]

    graph = onnx.helper.make_graph(nodes, "test", declare(inputs), declare(outputs))
    opsets = [onnx.helper.make_opsetid(*each) for each in [("", 18), ("ai.samebits", 1)]]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)


def run_node(op, tensors, dtypes, /, **attributes):
    """The results of one node, whose outputs have some dtypes."""
    outputs = {f"output{number}": dtype for number, dtype in enumerate(dtypes)}
    node = samebits.onnx.make_node(op, {name: name for name in tensors}, outputs, **attributes)
    model = model_of([node], {name: each.dtype for name, each in tensors.items()}, outputs)
    return tuple(session_of(model).run(None, tensors))
