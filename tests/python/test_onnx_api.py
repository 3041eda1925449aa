"""Our declarations of ONNX Runtime's C interface, against its own header."""

import re
import subprocess

import pytest
from onnx_support import c_compiler
from support import ROOT

DECLARED = (ROOT / "adapters/onnx_api.h").read_text()
FUNCTION_TABLES = "OrtApiBase", "OrtApi", "OrtEpApi"
ENUM = r"typedef enum \{(.*?)\} \w+;"
MEMBER = r"ORT_ENTRY\(\d+,[^,]+,\s*(\w+)|\(\*(\w+)\)\(|uint32_t (\w+);"


def claims_of(header):
    """Conditions in C, in which our structs are named ours_Name and all else is the runtime's."""
    for constants in re.findall(ENUM, header, re.DOTALL):
        yield from (each.replace("=", "==") for each in constants.split(","))
    for name, body in re.findall(r"^struct (\w+) \{(.*?)^\};", header, re.DOTALL | re.MULTILINE):
        ours, theirs = f"struct ours_{name}", f"struct {name}"
        yield f"sizeof({ours}) <= sizeof({theirs})"
        if name not in FUNCTION_TABLES:
            yield f"ORT_API_VERSION > 24 || sizeof({ours}) == sizeof({theirs})"
        for member in map("".join, re.findall(MEMBER, body)):
            yield f"offsetof({ours}, {member}) == offsetof({theirs}, {member})"
            types = ", ".join(f"__typeof__((({each} *)0)->{member})" for each in (ours, theirs))
            yield f"__builtin_types_compatible_p({types})"


def complaints_about(header):
    renamed = re.sub(r"^struct (?=\w+ \{)", "struct ours_", header, flags=re.MULTILINE)
    lines = ["#include <onnxruntime_c_api.h>", re.sub(ENUM, "", renamed, flags=re.DOTALL)]
    lines += [f'_Static_assert({each}, "{" ".join(each.split())}");' for each in claims_of(header)]
    command = [*c_compiler(), "-w", "-fsyntax-only", "-xc", "-"]
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True).stderr


def test_every_position_type_and_constant_is_the_runtime_s():
    assert complaints_about(DECLARED) == ""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("(93,", "(94,"), ("size_t (*GetInput", "int (*GetInput"), ("BFLOAT16 = 16", "BFLOAT16 = 15")],
)
def test_a_wrong_declaration_is_noticed(right, wrong):
    assert "assertion failed" in complaints_about(DECLARED.replace(right, wrong))
