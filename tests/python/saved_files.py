"""Writes one file of each kind that users store. test_saved.py opens those of every release."""

import pickle

import numpy as np

import samebits as sb

KEY = sb.key(2**63 + 42, stream=2**64 - 7)
# Each output of the model, with its op and attributes. The rest is left to the release's defaults.
ONNX_NODES = {
    "tokens": ("categorical", {"key": "key", "logits": "x"}, "int64", {"top_k": 3}),
    "noise": ("normal", {"key": "key"}, "float32", {"shape": [3, 4], "std": 0.1}),
    "bins": ("hl_gauss_probs", {"values": "x"}, "float32", {"low": -1, "high": 2, "bins": 8}),
    "losses": ("log_loss", {"pred": "x", "target": "x"}, "float32", {"reduction": "none"}),
}


def after_three_keys(generator):
    for _ in range(3):
        generator.next_key()
    return generator


def write_checkpoint(path, state):
    import torch

    import samebits.torch as sbt

    layers = {"dropout": sbt.nn.Dropout(0.5, KEY), "keyless": sbt.nn.Dropout(0.5)}
    for layer in 5 * [*layers.values()]:
        sbt.advance(layer)
    states = {name: layer.state_dict() for name, layer in layers.items()}
    layers["dropout"](torch.ones(32))
    states["after a call"] = layers["dropout"].state_dict()
    torch.save({"key": KEY, "words": sbt.key(KEY), "state": state, **states}, path)


def write_model(path):
    from onnx_support import model_of, onnx, samebits

    nodes = [
        samebits.onnx.make_node(op, inputs, name, **attributes)
        for name, (op, inputs, _, attributes) in ONNX_NODES.items()
    ]
    outputs = {name: dtype for name, (_, _, dtype, _) in ONNX_NODES.items()}
    onnx.save(model_of(nodes, {"key": np.uint32, "x": np.float32}, outputs), path)


def write(folder):
    import samebits.jax as sj

    generator, rng = after_three_keys(sb.Generator(KEY)), after_three_keys(sb.default_rng(KEY))
    state = generator.state_dict()
    plain = {"key": KEY, "generator": generator, "state": state, "rng": rng}
    (folder / "saved.pickle").write_bytes(pickle.dumps(plain))
    (folder / "saved-jax.pickle").write_bytes(pickle.dumps(sj.key(KEY)))
    write_checkpoint(folder / "saved.pt", state)
    write_model(folder / "saved.onnx")
