"""The type stubs, against the functions that they describe."""

import ast
import inspect
from pathlib import Path

import pytest


@pytest.fixture(params=["samebits", "samebits.torch", "samebits.jax"])
def package(request):
    return pytest.importorskip(request.param)


@pytest.fixture
def stub(package):
    return list(ast.walk(ast.parse(Path(package.__file__).with_suffix(".pyi").read_text())))


def test_it_holds_every_public_name(package, stub):
    names = {node.name for node in stub if isinstance(node, (ast.FunctionDef, ast.alias))}
    names |= {node.target.id for node in stub if isinstance(node, ast.AnnAssign)}
    assert names >= set(package.__all__)


def test_each_op_has_the_signature_of_its_function(package, stub):
    definitions = {node.name: node for node in stub if isinstance(node, ast.FunctionDef)}
    for name, function in package.ops.items():
        declared = eval(f"lambda {ast.unparse(without_annotations(definitions[name].args))}: 0")
        assert inspect.signature(declared).parameters == inspect.signature(function).parameters


def without_annotations(arguments):
    for argument in arguments.args + arguments.kwonlyargs:
        argument.annotation = None
    return arguments
