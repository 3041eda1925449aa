"""Each release's ops, signatures and hashes, in tests/abi/, still hold."""

import re
import subprocess

import host_draws
import promises
import pytest
from promises import FIRST_RELEASE, RELEASES
from support import BUILD

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def in_todays_words(section):
    """0.1.0's descriptors had a word for each output's shape, and three flags, in place of axes
    and examples. The ops' own tests hold the shapes."""
    section = re.sub(r"(output \d \w+) (ELEMENTS|ROWS|LOSS|GRADIENT|TYPED)\b", r"\1", section)
    return re.sub(r"; (n PER_ROW|target LABEL|indptr OFFSETS)\b", "", section)


def broken(kept, current):
    """The kept items that are gone or have moved, and new ones that an old call lacks."""
    by_name = {name: items for name, *items in current}
    faults = []
    for name, ordered, others in kept:
        if name not in by_name:
            faults.append(f"{name} is gone")
            continue
        now_ordered, now_others = by_name[name]
        if now_ordered[: len(ordered)] != ordered:
            faults.append(f"{name} takes {now_ordered}, not {ordered}")
        faults += [f"{name} lacks {item}" for item in others if item not in now_others]
        added = set(now_ordered + now_others) - set(ordered + others)
        faults += [f"{name} now requires {item}" for item in added if is_required(name, item)]
    return faults


# How each fault begins that is a change on purpose since 0.1.0. CHANGELOG.md has the steps.
DELIBERATE = (
    # Without a version, a new node gets the op's default one, as a call does.
    "samebits.onnx.make_node lacks version=1",
    # Later arguments go by name, since PyTorch's functions read those positions otherwise.
    "samebits.torch.cross_entropy takes ['pred', 'target'], not",
    "samebits.torch.ctc_loss takes ['logits', 'labels'], not",
    "samebits.torch.dropout takes ['key', 'x', 'p'], not",
    "samebits.torch.kl_div takes [], not",
    # The default version of categorical is 2.
    "samebits.categorical lacks version=1",
    "samebits.torch.categorical lacks version=1",
    "samebits.jax.categorical lacks version=1",
    # It is inherited from torch.nn.Dropout.
    "samebits.torch.nn.Dropout.extra_repr is gone",
)


def with_todays_defaults(section):
    """The default sigma_ratio went from 2 to 0.75."""
    return re.sub(r"(sigma_ratio(=| PARAMETER FLOAT64 ))2(\.0)?", r"\g<1>0.75", section)


def is_required(name, item):
    return item.isidentifier() if name.startswith("samebits") else item.endswith(" REQUIRED")


@each_release
@pytest.mark.parametrize("part", promises.MODULES)
def test_ops_and_signatures(release, part):
    pytest.importorskip(part)
    text = (release / "api.txt").read_text()
    if release == FIRST_RELEASE and part == "transformers":
        pytest.skip("it came later")
    section = text.split(f"[{part}]\n")[1].split("\n[")[0]
    if release == FIRST_RELEASE:
        section = with_todays_defaults(in_todays_words(section))
    kept = [promises.parse(line) for line in section.splitlines()]
    assert kept
    faults = broken(kept, promises.describe(part))
    if release == FIRST_RELEASE:
        faults = [fault for fault in faults if not fault.endswith(" lacks check=False")]  # now None
        faults = [fault for fault in faults if not fault.startswith(DELIBERATE)]
    assert faults == []


@each_release
def test_frozen_hashes_are_still_the_golden_ones(release):
    """`samebits check` then holds every backend to them."""
    kept = set((release / "golden.txt").read_text().splitlines())
    assert {"bits", "fold_in", "split"} <= {line.split()[0] for line in kept}
    assert kept - set(promises.golden_lines()) == set()


@pytest.fixture(scope="module")
def todays_draws():
    pytest.importorskip("scipy")
    return set(promises.draw_lines())


@each_release
def test_each_statistical_case_keeps_its_draws(release, todays_draws):
    text = (release / "draws.txt").read_text()
    if release == FIRST_RELEASE:  # Its categorical is no longer the default.
        text = re.sub(r"( categorical\(.*)\) int64", r"\1, version=1) int64", text)
    kept = set(text.splitlines())
    assert kept
    assert kept - todays_draws == set()


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
@pytest.mark.parametrize("host", host_draws.HOSTS)
def test_a_seed_keeps_its_draws_in_each_host(release, host):
    pytest.importorskip(host)
    lines = (release / "hosts.txt").read_text().splitlines()
    kept = {line for line in lines if line.split()[1] == host}
    assert kept
    assert kept - set(host_draws.lines_of(host)) == set()


def refusal_of(*arguments):
    if not (BUILD / "Makefile").exists():
        pytest.skip("the package has left its build folder")
    command = ["make", "--assume-old=all", *arguments]
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    assert done.returncode != 0
    return done.stderr


def test_make_changes_nothing_that_is_frozen(tmp_path):
    kept = tmp_path / "golden.txt"
    kept.write_text("bits 1 uint32 0123456789abcdef\n")
    assert "bits is frozen" in refusal_of("golden", "OP=bits", f"kept_hashes={kept}")
    assert "is frozen" in refusal_of("freeze", f"release={tmp_path}")


@pytest.mark.parametrize(
    ("line", "holds"),
    [
        ("samebits.f | x; p=1; q=2 | new=0; out=None", True),
        ("samebits.g | x; p=1 | out=None", False),
        ("samebits.f | x; p=2 | out=None", False),
        ("samebits.f | x; q=2; p=1 | out=None", False),
        ("samebits.f | x; p=1 |", False),
        ("samebits.f | x; p=1 | out=None; new", False),
    ],
)
def test_a_signature_may_only_grow(line, holds):
    kept = promises.parse("samebits.f | x; p=1 | out=None")
    assert (broken([kept], [promises.parse(line)]) == []) == holds
