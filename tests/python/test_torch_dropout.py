"""nn.Dropout and the stream beneath it. The masks expected are those that the manual defines."""

import copy
import gc
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_bits, torch_on
from torch_support import Counting, sbt, torch

import samebits as sb

checkpoint = torch.utils.checkpoint.checkpoint
KEY = sb.key(20261225, 7)
keyed_or_not = pytest.mark.parametrize("own", [KEY, None], ids=["keyed", "keyless"])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def mask(x, step=0, call=0, key=KEY):
    now = key.fold_in(step)
    return sb.dropout(sb.Key.from_words(now.split(call + 1)[call]) if call else now, x, 0.5)


def count_distinct(tensors):
    return len({each.detach().cpu().numpy().tobytes() for each in tensors})


def from_the_start(own, device="cpu"):
    torch.manual_seed(0)
    return sbt.nn.Dropout(0.5, own), torch.ones(4, 64, device=device, requires_grad=True)


def test_a_key_gives_each_call_of_each_step_its_own_mask(device):
    layer, x = sbt.nn.Dropout(0.5, KEY).to(torch.bfloat16), torch.randn(4, 64, device=device)
    for step in range(3):
        for call in range(3):
            assert_same_bits(layer(x), mask(x, step, call))
        sbt.advance(layer)
    assert layer.eval()(x) is x


def test_reseeding_does_not_hold_a_step_back():
    layer, x = sbt.nn.Dropout(0.5, KEY), torch.ones(64)
    for step in range(3):
        torch.manual_seed(0)
        assert_same_bits(layer(x), mask(x, step))
        sbt.advance(layer)


@keyed_or_not
def test_passes_without_gradients_have_the_spread_of_pytorchs(own):
    layer, x = from_the_start(own)
    with torch.no_grad():
        passes = torch.stack([layer(x) for _ in range(100)])
    with torch.inference_mode():
        assert count_distinct([*passes, layer(x), layer(x)]) == 102
    assert passes.std(0).mean() == pytest.approx(1, abs=0.01)


@keyed_or_not
def test_pytorchs_state_takes_the_stream_back(own, device):
    layer, x = from_the_start(own, device)
    with torch.random.fork_rng():
        ahead = layer(x), layer(x)
    assert_same_bits((layer(x), layer(x)), ahead)
    torch.manual_seed(0)
    assert_same_bits(copy.deepcopy(layer)(x.cpu()), ahead[0])
    torch.manual_seed(1)
    assert count_distinct([layer(x), *ahead]) == 3


@keyed_or_not
def test_cloned_layers_have_masks_of_their_own(own):
    block, masks = torch.nn.TransformerEncoderLayer(8, 2, 64, 0.0, batch_first=True), []
    block.dropout = sbt.nn.Dropout(0.5, own)
    block.dropout.register_forward_pre_hook(lambda _, x: torch.ones_like(x[0]))
    block.dropout.register_forward_hook(lambda _, x, y: masks.append(y))
    model = torch.nn.TransformerEncoder(block, 3)
    for _ in range(2):
        model(torch.ones(1, 2, 8))
        sbt.advance(model)
    assert count_distinct(masks) == 6


def test_a_copy_that_loads_the_state_again_and_again_repeats_no_mask():
    layer, x = from_the_start(KEY)
    target, masks = copy.deepcopy(layer), []
    for _ in range(3):
        masks += [layer(x), target(x)]
        target.load_state_dict(layer.state_dict())
    assert count_distinct(masks) == 6


@keyed_or_not
def test_threads_never_share_a_mask(own):
    layer, x = from_the_start(own)
    with ThreadPoolExecutor(4) as pool:
        assert count_distinct(pool.map(layer, [x] * 400)) == 400


@keyed_or_not
def test_vmap_follows_its_randomness(own, device):
    layer, x = from_the_start(own, device)
    with pytest.raises(RuntimeError, match="randomness"):
        torch.vmap(layer)(x)
    assert count_distinct(torch.vmap(layer, randomness="same")(x)) == 1
    assert count_distinct(torch.vmap(lambda _: layer(x), randomness="different")(x)) == 4
    summed = torch.func.grad_and_value(lambda row: layer(row).sum())
    gradients, sums = torch.vmap(summed, randomness="different")(x)
    assert count_distinct(gradients) == 4 and torch.equal(gradients.sum(1), sums)
    for outer, inner, distinct in [("same", "different", 2), ("different", "different", 4)]:
        nested = torch.vmap(torch.vmap(layer, randomness=inner), randomness=outer)
        assert count_distinct(nested(x.view(2, 2, 64)).flatten(0, 1)) == distinct


@keyed_or_not
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_recomputation_has_the_mask_of_its_forward_pass(own, reentrant, device):
    def run(through):
        layer, x = from_the_start(own, device)

        def block(x):
            return layer(layer(x).sin() + layer(x, key=sb.key(3))).sin()

        first = through(block, x)
        sbt.advance(layer)
        second = through(lambda x: through(block, x), first)
        sbt.advance(layer)
        second.sum().backward()
        return second, x.grad, layer(x)

    plain = run(lambda block, x: block(x))
    assert_same_bits(run(lambda block, x: checkpoint(block, x, use_reentrant=reentrant)), plain)


def test_a_checkpoint_that_keeps_no_state_is_right_or_refused():
    layer, x = from_the_start(KEY)
    options = {"use_reentrant": True, "preserve_rng_state": False}
    checkpoint(layer, x, **options).sum().backward()
    assert_same_bits(x.grad, mask(x.detach()))
    with pytest.raises(RuntimeError, match="preserve_rng_state=True"):
        checkpoint(layer, x, **options).sum().backward()


@pytest.mark.parametrize("advances", [False, True])
def test_a_run_resumes_from_its_state_dict_alone(advances):
    def build(key):
        layer = sbt.nn.Dropout(0.1, key)
        return torch.nn.Sequential(layer, copy.deepcopy(layer), sbt.nn.Dropout(0.1, key.fold_in(1)))

    def step(model):
        views = model(torch.ones(256)), model(torch.ones(256))
        if advances:
            sbt.advance(model)
        return views

    model, resumed, file = build(KEY), build(sb.key(1)), io.BytesIO()
    step(model)
    torch.save(model.state_dict(), file)
    pickled = pickle.loads(pickle.dumps(model))
    expected = step(model) + step(model)
    model(torch.ones(1))
    assert_same_bits(step(pickled) + step(pickled), expected)
    for each in resumed, model:
        each.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
        assert_same_bits(step(each) + step(each), expected)


def test_parts_and_given_keys_keep_their_masks(device):
    layer, x = sbt.nn.Dropout(0.5, KEY), torch.randn(4, 64, device=device)
    for call in range(2):
        parts = [layer(x[at], shape=x.shape, at=at) for at in (np.s_[:1], np.s_[1:])]
        assert_same_bits(torch.cat(parts), mask(x, 0, call))
    keys, keyless, resumed = (
        torch.tensor(KEY.split(4), device=device),
        *[sbt.nn.Dropout() for _ in "ab"],
    )
    sbt.advance(keyless)
    resumed.load_state_dict(keyless.state_dict())
    for y in keyless(x, keys), resumed(x, keys), torch.vmap(keyless)(x, keys):
        assert_same_bits(y, sb.dropout(sb.fold_in(keys, 1), x, 0.5))


@keyed_or_not
def test_it_stands_in_for_pytorchs(own):
    layer, x = from_the_start(own)
    assert isinstance(layer, torch.nn.Dropout) and not list(layer.buffers())
    layer.load_state_dict(torch.nn.Dropout().state_dict())
    torch.nn.Dropout().load_state_dict(sbt.nn.Dropout().state_dict())
    expected, inner = layer(x), x * 1
    torch.manual_seed(0)
    in_place = sbt.nn.Dropout(0.5, own, inplace=True) if own else sbt.nn.Dropout(0.5, True)
    assert in_place(inner) is inner
    assert_same_bits((inner, *torch.autograd.grad(inner.sum(), x)), (expected, expected))
    assert not sbt.nn.Dropout(1, own)(x).any()


def test_a_module_made_on_meta_keeps_its_key():
    with torch.device("meta"):
        layer = sbt.nn.Dropout(0.5, KEY)
        assert layer(torch.ones(9)).is_meta
    x = torch.ones(64)
    assert_same_bits(layer.to_empty(device="cpu")(x), mask(x))
    sbt.advance(layer)
    layer.reset_parameters()
    assert_same_bits(layer(x), mask(x))


def test_from_pretrained(tmp_path):
    transformers = pytest.importorskip("transformers")

    class Model(transformers.PreTrainedModel):
        config_class = transformers.PretrainedConfig

        def __init__(self, config, dropout):
            super().__init__(config)
            self.linear, self.dropout = torch.nn.Linear(2, 2), dropout()
            self.post_init()

    def load(key):
        return Model.from_pretrained(tmp_path, lambda: sbt.nn.Dropout(0.5, key)).train()

    x = torch.ones(64)
    Model(transformers.PretrainedConfig(), torch.nn.Dropout).save_pretrained(tmp_path)
    model = load(KEY)
    assert_same_bits(model.dropout(x), mask(x))
    sbt.advance(model)
    model.dropout(x)
    model.save_pretrained(tmp_path)
    assert_same_bits(load(sb.key(1)).dropout(x), mask(x, 1, 1))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((1.5, sb.key(0)), "p is 1.5"),
        ((0.5, 42), "key is 42"),
        ((0.5, [1, 2]), "four words"),
        ((0.5, [1, 2, 3, 2**40]), "an integer outside"),
        ((0.5, sbt.key(0, device="meta")), "key is on meta"),
    ],
)
def test_a_bad_dropout_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sbt.nn.Dropout(*arguments)


def train(device, prepare=lambda forward, x: forward, reentrant=False):
    """Six steps with equal calls, an unused one, a checkpoint and both kinds of module."""
    torch.compiler.reset()
    keyed, keyless = layers = torch.nn.ModuleList([sbt.nn.Dropout(0.5, KEY), sbt.nn.Dropout(0.5)])

    def block(x):
        return keyed(x) * keyless(x)

    def forward(x):
        keyless(x)
        first, second, given = keyed(x), keyed(x), keyless(x, sb_key)
        return checkpoint(block, keyless(x), use_reentrant=reentrant) + 2 * second + first + given

    sb_key, x = sb.key(3), torch.ones(4, 64, device=device, requires_grad=True)
    run, results = prepare(forward, x), []
    layers.apply(lambda each: each is not layers and each.reset_parameters())
    torch.manual_seed(0)
    for step in range(6):
        y = run(x)
        y.sum().backward()
        results += [y.detach().to("cpu", copy=True), x.grad.to("cpu", copy=True)]
        x.grad = None
        if step > 2:
            sbt.advance(layers)
    return tuple(results)


@pytest.mark.parametrize(("backend", "reentrant"), [("inductor", False), ("aot_eager", True)])
def test_compiled_training_has_the_bits_of_eager(backend, reentrant, device):
    found = train(device, lambda f, _: torch.compile(f, fullgraph=True, backend=backend), reentrant)
    assert count_distinct(found) == 12
    assert_same_bits(found, train("cpu"))


def test_compiled_layers_share_a_graph_and_can_be_checkpointed_and_mapped():
    backend, x = Counting(), torch.ones(2, 64, requires_grad=True)
    for key in KEY, sb.key(1):
        layer = torch.compile(sbt.nn.Dropout(0.5, key), fullgraph=True, backend=backend)
        for step, call in (0, 0), (1, 0):
            y = checkpoint(layer, x, use_reentrant=False)
            sbt.advance(layer)
            assert_same_bits(torch.autograd.grad(y.sum(), x)[0], mask(x.detach(), step, call, key))
    assert backend.graphs == 1
    mapped = torch.vmap(sbt.nn.Dropout(0.5), randomness="different")
    with torch.random.fork_rng():
        found = torch.compile(mapped, fullgraph=True, backend=backend)(x)
    assert_same_bits(found, mapped(x))


@keyed_or_not
def test_an_exported_program_draws_anew(own):
    layer, x = from_the_start(own)
    program = torch.export.export(layer, (x,)).module()
    found = program(x), program(x)
    layer, x = from_the_start(None)
    assert_same_bits(found, (layer(x), layer(x)))


@pytest.mark.filterwarnings("ignore:Exporting a model while it is in training mode")
def test_onnx_needs_a_key_for_each_call():
    support = pytest.importorskip("onnx_support")
    pytest.importorskip("onnxscript")
    layer, x, key = sbt.nn.Dropout(0.5, KEY), torch.ones(64), sbt.key(3)
    with pytest.raises(Exception, match="ONNX has no stream"):
        torch.onnx.export(layer, (x,), verbose=False)
    sbt.advance(layer)
    session = support.session_of(torch.onnx.export(layer, (x, key), verbose=False).model_proto)
    assert_same_bits(session.run(None, {"x": x.numpy(), "key": key.numpy()})[0], layer(x, key))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda f, x: torch.compile(f, fullgraph=True, mode="reduce-overhead"),
        lambda f, x: torch.cuda.make_graphed_callables(f, (x.detach().requires_grad_(),)),
    ],
    ids=["compiled", "callables"],
)
def test_training_in_cuda_graphs_has_the_bits_of_eager(prepare, monkeypatch):
    torch_on("cuda")
    replay, replays = torch.cuda.CUDAGraph.replay, []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    assert_same_bits(train("cuda", prepare), train("cpu"))
    assert len(replays) >= 8


@keyed_or_not
@pytest.mark.parametrize("calls", [1, 1100])
def test_a_replay_draws_what_eager_would_and_never_waits(own, calls):
    torch_on("cuda")
    layer, x = from_the_start(own, "cuda")
    sbt.dropout(KEY, x, 0.5)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.no_grad():
        y = torch.stack([layer(x) for _ in range(calls)])
    torch.manual_seed(0)
    torch.cuda._sleep(10**9)
    asleep, found = torch.cuda.current_stream().record_event(), []
    for _ in range(3):
        graph.replay()
        found += [*y.clone(), layer(x)]
    assert calls > 1 or not asleep.query()  # a long graph fills CUDA's queue
    layer, x = from_the_start(own)
    assert_same_bits(torch.stack(found), torch.stack([layer(x) for _ in found]))


def test_garbage_that_holds_an_old_graph_outlasts_a_capture():
    torch_on("cuda")
    layer, x = from_the_start(None, "cuda")
    garbage, graph = [torch.cuda.CUDAGraph()], torch.cuda.CUDAGraph()
    with torch.cuda.graph(garbage[0]):
        x.detach() + 1
    with torch.cuda.graph(graph), torch.no_grad():
        cycle = [layer(x), garbage.pop()]
        cycle.append(cycle)
        del cycle
        masks = [layer(x) for _ in range(1000)]
    graph.replay()
    assert gc.isenabled() and count_distinct(masks) == 1000


class Noise(torch.utils.data.Dataset):
    def __init__(self):
        self.generator, self.stored = sb.Generator(1), pickle.dumps(sb.Generator(2))
        self.dropout = sbt.nn.Dropout(0.5, KEY)

    def __len__(self):
        return 4

    def __getitem__(self, _):
        generators = self.generator, sb.Generator(2), pickle.loads(self.stored)
        return np.array([each.next_key() for each in generators], np.int64), self.dropout(
            torch.ones(64)
        )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("persistent", [False, True])
def test_a_generator_differs_between_workers_and_epochs(persistent):
    def two_epochs():
        torch.manual_seed(0)
        options = {"num_workers": 2, "persistent_workers": persistent}
        loader = torch.utils.data.DataLoader(Noise(), multiprocessing_context="fork", **options)
        return tuple(map(torch.cat, zip(*loader, *loader, strict=True)))

    keys, masks = two_epochs()
    assert count_distinct(keys[:, 0]) == count_distinct(masks) == 8
    assert_same_bits(two_epochs(), (keys, masks))
    assert (keys[:, 1:].numpy() == sb.key(2).split(1)).all()
