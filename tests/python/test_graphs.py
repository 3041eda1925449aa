"""id_uniform and labor_sample against cuRAND, NumPy and a real graph."""

import shutil
import subprocess

import numpy as np
import pytest
from support import assert_same_bits, converter, need_cuda, to_numpy, torch_on

import samebits as sb

INDPTR, INDICES = np.array([0, 3, 3, 7]), np.array([5, 1, 8, 2, 5, 9, 4], np.int32)

# Reads pairs of a seed and an id, and writes what GraphBolt's sampler draws for each.
CURAND_PROGRAM = r"""
#include <cstdio>
#include <curand_kernel.h>

constexpr int COUNT = 1 << 14;
__device__ unsigned long long pairs[COUNT][2];
__device__ float draws[COUNT];

__global__ void draw() {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(999961, pairs[i][0], pairs[i][1], &state);
    draws[i] = curand_uniform(&state);
}

int main() {
    static char buffer[sizeof pairs];
    cudaMemcpyToSymbol(pairs, buffer, fread(buffer, 1, sizeof pairs, stdin));
    draw<<<COUNT / 256, 256>>>();
    const cudaError_t error = cudaMemcpyFromSymbol(buffer, draws, sizeof draws);
    fwrite(buffer, 1, sizeof draws, stdout);
    return error;
}
"""


def test_id_uniform_equals_curands_device_api(tmp_path):
    need_cuda()
    nvcc = shutil.which("nvcc") or pytest.skip("nvcc is not on the path")
    source, program = tmp_path / "draw.cu", tmp_path / "draw"
    source.write_text(CURAND_PROGRAM)
    subprocess.run([nvcc, "-arch=native", source, "-o", program], check=True)
    rng = np.random.default_rng(0)
    pairs = rng.integers(2**64, size=(2**14, 2), dtype=np.uint64)
    pairs >>= rng.integers(64, size=pairs.shape, dtype=np.uint64)
    pairs[:3] = [[42, 11135953], [0, 0], [2**64 - 1, 2**64 - 1]]
    done = subprocess.run([program], input=pairs.tobytes(), stdout=subprocess.PIPE, check=True)
    for given in (pairs, converter("torch-cuda")(pairs.view(np.int64))):
        found = sb.id_uniform(given[:, 1], given[:, 0])
        assert_same_bits(found, np.frombuffer(done.stdout, np.float32))


@pytest.mark.parametrize(("r", "other"), [(0, 0.1), (0.2, 0.7), (0.5, 1), (0, 1)])
def test_normal_scores_are_correlated_by_the_cosine(r, other):
    ndtri = pytest.importorskip("scipy.special").ndtri
    ids = np.arange(200_000)
    scores = [ndtri(sb.id_uniform(ids, 1, 2, each).astype(float) - 2**-34) for each in (r, other)]
    expected = np.cos(np.pi * (r - other) / 2)
    error = (1 - expected**2) / np.sqrt(ids.size)
    assert abs(np.corrcoef(scores)[0, 1] - expected) < 5 * error


def test_les_miserables_needs_half_the_neighbours():
    networkx = pytest.importorskip("networkx")
    graph = networkx.les_miserables_graph()
    names = sorted(graph, key=lambda name: (-graph.degree[name], name))
    matrix = networkx.to_scipy_sparse_array(graph, names)
    trials = 20_000

    def distinct_neighbours(nodes, seeds):
        call = matrix.indptr, matrix.indices, nodes, 3, seeds
        neighbours = sb.labor_sample(*call, method="bernoulli")[1].reshape(len(seeds), -1)
        seen = np.zeros((len(seeds), len(names) + 1), bool)
        np.put_along_axis(seen, neighbours, True, axis=1)  # the padding lands in the last column
        return seen[:, :-1].sum(axis=1)

    together = distinct_neighbours(np.arange(16), np.arange(trials))
    apart = distinct_neighbours(np.arange(16)[:, None], np.arange(trials).reshape(-1, 16))
    for counts, expected in ((together, 13.268), (apart, 27.775)):
        assert abs(counts.mean() - expected) < 4 * counts.std() / np.sqrt(counts.size)


@pytest.mark.parametrize("place", ["numpy", "torch-cuda"])
def test_a_node_with_ten_million_edges(place):
    convert = np.asarray if place == "numpy" else converter(place)
    indices = np.arange(10**7, dtype=np.int32)
    graph = [convert(np.array(each)) for each in ([0, 0, indices.size], indices, [0, 1])]
    u = sb.id_uniform(indices, 7)

    offsets, neighbours, _ = map(to_numpy, sb.labor_sample(*graph, 1000, 7))
    assert offsets.tolist() == [0, 0, 1000]
    assert_same_bits(neighbours, indices[u <= np.partition(u, 999)[999]])
    neighbours = sb.labor_sample(*graph, 1000, 7, method="bernoulli", capacity=2000)[1]
    kept = indices[u <= np.float32(1e-4)]
    assert_same_bits(neighbours, np.pad(kept, (0, 2000 - kept.size), constant_values=-1))


@pytest.mark.parametrize("place", ["torch-cpu", "jax-cpu", "torch-cuda", "cupy-cuda", "jax-cuda"])
def test_without_a_capacity_the_call_finds_the_size(place):
    graph = [each.astype(np.int32) for each in (INDPTR, INDICES, np.array([2, 1, 0]))]
    found = sb.labor_sample(*map(converter(place), graph), 2, 42, method="bernoulli", probs=True)
    offsets, *padded = sb.labor_sample(*graph, 2, 42, method="bernoulli", probs=True, capacity=9)
    assert 0 < offsets[-1] < INDICES.size
    assert_same_bits(found, (offsets, *(each[: offsets[-1]] for each in padded)))
    assert all((each[offsets[-1] :] == -1).all() for each in padded)


def test_a_batch_has_room_for_its_largest_problem():
    offsets, neighbours, _ = sb.labor_sample(INDPTR, INDICES, [[1, 0], [1, 1], [2, 1]], -1, 0)
    assert offsets.tolist() == [[0, 0, 3], [0, 0, 0], [0, 4, 4]]
    assert neighbours.tolist() == [[5, 1, 8, -1], [-1] * 4, [2, 5, 9, 4]]
    assert [each.tolist() for each in sb.labor_sample([0], [], [], 3, 0)] == [[0], [], []]


def test_an_output_gives_the_capacity():
    neighbours = np.zeros(5, np.int32)
    edge_ids = sb.labor_sample(INDPTR, INDICES, [0], -1, 0, neighbours=neighbours)[2]
    assert (neighbours.tolist(), edge_ids.tolist()) == ([5, 1, 8, -1, -1], [0, 1, 2, -1, -1])


def test_bad_values_are_explained_and_counted_once():
    with pytest.raises(ValueError, match=r"1 bad row, the first at index 1: nodes\[1\] is 3"):
        sb.labor_sample(INDPTR, INDICES, [0, 3], 2, 42)
    with pytest.raises(ValueError, match="index 1: capacity is 3; needs at least 4"):
        sb.labor_sample(INDPTR, INDICES, [0, 2], 2, 42, capacity=3)
    status = np.zeros(2, np.int64)
    sb.labor_sample(INDPTR, INDICES, [0, 2, -1], 2, 42, check=False, status=status)
    assert status.tolist() == [1, 2]


@pytest.mark.parametrize("method", ["exact", "bernoulli"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_gpu_equals_the_cpu_on_many_hubs(method, weighted):
    convert = converter("torch-cuda")
    rng = np.random.default_rng(0)
    indptr = np.cumsum([0, *(300_000 / np.arange(1, 3001)).astype(int)])
    tensors = {
        "indptr": indptr,
        "indices": rng.integers(10**5, size=indptr[-1]),
        "nodes": rng.integers(3000, size=(3, 5000)),
        "fanout": np.array([10, 700, -1]),
        **({"weights": rng.poisson(2, indptr[-1]) / 3} if weighted else {}),
    }
    rest = {"seed": 1, "seed2": 2, "r": 0.3, "method": method, "probs": method != "exact"}
    found = sb.labor_sample(**{name: convert(each) for name, each in tensors.items()}, **rest)
    assert_same_bits(found, sb.labor_sample(**tensors, **rest))


def test_a_cuda_graph_follows_its_seeds_and_r():
    torch = torch_on("cuda")
    arrays = [np.array([0, 5000]), np.arange(5000), np.array([0])]
    tensors = [torch.tensor(each, device="cuda") for each in arrays]
    seeds, r = torch.tensor([1, 2], device="cuda"), torch.zeros((), device="cuda")
    sb.labor_sample(*tensors, 10, *seeds, r)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = sb.labor_sample(*tensors, 10, *seeds, r, capacity=10, check=False)
    for step in (1, 2):
        seeds += 1
        r += 0.25
        graph.replay()
        assert_same_bits(found, sb.labor_sample(*arrays, 10, 1 + step, 2 + step, step / 4))
