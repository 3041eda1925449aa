"""What a release promises of its ops and of the package, as lines of text.

A line is `name | items in order | items in any order`, and a later release may add items to both.
Run with a folder, this writes api.txt there, the hashes that may never change, and stored files.
"""

import hashlib
import importlib
import inspect
import re
import sys
from pathlib import Path

import host_draws
import saved_files

import samebits as sb
from samebits._descriptors import OpFlag

ROOT = Path(__file__).parents[2]
# The modules of each part, which goes by the name of the package that it needs.
MODULES = {
    "numpy": ["samebits", "samebits.onnx"],
    "torch": ["samebits.torch", "samebits.torch.init", "samebits.torch.nn"],
    "jax": ["samebits.jax"],
    "transformers": ["samebits.transformers"],
}
RELEASES = sorted(path.parent for path in ROOT.glob("tests/abi/*/samebits.h"))
FIRST_RELEASE = ROOT / "tests/abi/0.1.0"


def describe_op(op):
    ordered = [
        f"{param.name} {param.role.name} {param.precision.name} {param.default_value}"
        for param in op.params
    ]
    others = [op.form.name, *(flag.name for flag in op.flags), *op.types]
    others += [f"by default {op.default_type}"]
    for i, output in enumerate(op.outputs):
        others += [f"output {i} {output.name}", *(f"{output.name} {f.name}" for f in output.flags)]
    for param in op.params:
        others += [f"{param.name} {flag.name}" for flag in param.flags]
        others += [f"{param.name} DIFFERENTIABLE"] if param.backward else []
        others += [f"{param.name} {i} {choice}" for i, choice in enumerate(param.choices)]
        others += [f"{param.name} {dtype}" for dtype in param.types]
    return f"op {op.name} {op.version}", ordered, others


def describe_signature(name, value):
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):  # It is no function, or one of C's.
        parameters = []
    spelled = {True: [], False: []}
    for each in parameters:
        is_ordered = each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        spelled[is_ordered].append(str(each.replace(annotation=each.empty)))
    return name, spelled[True], spelled[False]


def describe_module(module):
    for name in sorted(module.__all__):
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        yield describe_signature(path, value)
        ours = [c for c in getattr(value, "__mro__", []) if c.__module__.startswith("samebits")]
        for member in sorted({each for c in ours for each in vars(c) if each[0] != "_"}):
            yield describe_signature(f"{path}.{member}", getattr(value, member))


def describe_custom_op(op):
    """A program that torch.export has saved holds these arguments."""
    overloads = getattr(importlib.import_module("torch").ops.samebits, op.name)
    overload = getattr(overloads, "default" if op.version == 1 else f"v{op.version}")
    arguments = re.search(r"\((.*)\) ->", str(overload._schema))[1].replace("=None", "").split(", ")
    return f"torch.ops.{overload}", arguments, []


def describe(part):
    ops = sorted(sb.descriptors, key=lambda op: (op.name, op.version))
    for name in MODULES[part]:
        yield from describe_module(importlib.import_module(name))
    if part in ("numpy", "torch"):
        yield from map(describe_op if part == "numpy" else describe_custom_op, ops)


def spell(name, ordered, others):
    return f"{name} | {'; '.join(ordered)} | {'; '.join(others)}".rstrip()


def parse(line):
    name, *lists = (field.strip() for field in line.split("|"))
    return name, *(items.split("; ") if items else [] for items in lists)


def golden_lines():
    files = sorted(ROOT.glob("ops/*/*/golden.txt"))
    return [line for file in files for line in file.read_text().splitlines() if line[0] != "#"]


def draw_lines():
    """A hash for each case of the statistics, which reach methods and extremes that the golden
    examples do not."""
    from tests.stats import cases, devices, trial

    for case in (case for of_op in cases.CASES.values() for case in of_op):
        [draws] = trial.chunks(case, sb.key(1), 4096, devices.NumPy())
        yield f"{hashlib.sha256(draws.tobytes()).hexdigest()[:16]} {case}"


def has_frozen_bits(op):
    """All that draws. choice_table does not, but choice draws from what it makes."""
    is_seeded = any(param.name == "seed" for param in op.params)
    draws = OpFlag.KEYED in op.flags and OpFlag.BACKWARD not in op.flags
    return draws or is_seeded or op.name == "choice_table"


def write(folder):
    hashes = golden_lines()
    if missing := {line.split()[0] for line in hashes} - set(sb.ops):
        sys.exit(f"this build lacks {', '.join(sorted(missing))}; needs every op")
    lines = [
        line for part in MODULES for line in (f"[{part}]", *(spell(*d) for d in describe(part)))
    ]
    (folder / "api.txt").write_text("\n".join(lines) + "\n")
    frozen = {op.name for op in sb.descriptors if has_frozen_bits(op)}
    kept = [line for line in hashes if line.split()[0] in frozen]
    (folder / "golden.txt").write_text("\n".join(kept) + "\n")
    (folder / "draws.txt").write_text("\n".join(draw_lines()) + "\n")
    by_seed = [line for host in host_draws.HOSTS for line in host_draws.lines_of(host)]
    (folder / "hosts.txt").write_text("\n".join(by_seed) + "\n")
    saved_files.write(folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
