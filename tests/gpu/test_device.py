"""What only a GPU can show. Without one the large cases run at a toy size, as a rehearsal."""

import pytest
import torch

import hypkern as hk
from tests.conftest import BACKENDS, HAS_GPU
from tests.ops.support import (
    assert_matches_reference,
    assert_near,
    assert_same_bits,
    inputs,
    op,
    points,
)

ELEMENTS = 2**31 if HAS_GPU else 2**13
NAMES = ["mobius_add", "poincare_score", "poincare_cross_entropy", "poincare_topk", "poincare_rank"]
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")


@pytest.fixture(params=[name for name in BACKENDS if name in ("triton", "cuda")])
def gpu(request):
    with hk.use_backend(request.param):
        yield torch.device("cuda")


@pytest.fixture
def roomy(fast_backend):
    if HAS_GPU:
        if fast_backend.type == "cpu" or hk.backend_for(torch.empty(0).cuda()) == "torch":
            pytest.skip("too slow at this size")
        torch.cuda.empty_cache()
        if torch.cuda.mem_get_info()[0] < 32 << 30:
            pytest.skip("needs 32 GiB of GPU memory")
    yield fast_backend
    torch.cuda.empty_cache()


def long_table(tail):
    """More than ELEMENTS elements: rows near the origin, and then `tail`."""
    table = tail.new_full((ELEMENTS // tail.shape[1] + len(tail), tail.shape[1]), 1e-3)
    table[-len(tail) :] = tail
    return table


def test_a_large_row_op(roomy):
    tail = points(5, 64, dtype=torch.float16, device=roomy)
    assert_same_bits(hk.mobius_add(long_table(tail), tail[0])[-5:], hk.mobius_add(tail, tail[0]))


def test_a_large_score_matrix(roomy):
    u, v = points(67, 8, device=roomy), points(7, 8, device=roomy)
    u.requires_grad_()
    copies = ELEMENTS // (64 * 7) + 1
    scores, want = hk.poincare_score(u, v.repeat(copies, 1)), hk.poincare_score(u, v)
    assert_near(scores[:, -7:], want, 1e-5)
    got, wanted = (torch.autograd.grad(x[-1, -7:].sum(), u)[0] for x in (scores, want))
    assert_near(got, wanted, 1e-4)


def test_a_large_catalogue(roomy):
    u = torch.nn.functional.normalize(points(3, 64, device=roomy), dim=1).mul(0.8).half()
    v = long_table(u).requires_grad_()
    target = torch.arange(len(v) - 3, len(v), device=roomy)
    assert_same_bits(hk.poincare_topk(u, v.detach(), 1)[1][:, 0], target)
    assert hk.poincare_rank(u, v, target).tolist() == [1, 1, 1]

    # One row with a bias stands for all the equal ones.
    short = v.detach()[-4:].float().requires_grad_()
    bias = short.new_tensor([len(v) - 3, 1, 1, 1]).log()
    want = hk.poincare_cross_entropy(u.float(), short, target - len(v) + 4, bias=bias)
    loss = hk.poincare_cross_entropy(u, v, target)
    assert_near(loss, want, 1e-3)
    (got,), (wanted,) = torch.autograd.grad(loss, v), torch.autograd.grad(want, short)
    assert_near(got[-3:], wanted[-3:], 1e-2)


@needs_gpu
@pytest.mark.parametrize("name", NAMES)
def test_work_waits_its_turn_on_a_side_stream(gpu, name):
    args = inputs(name, rows=(70,), d=24, items=5000, device=gpu)
    want, late = op(name)(*args), [torch.zeros_like(x) for x in args]
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # cycles; a kernel on any other stream would see zeros
        got = op(name)(*(x.copy_(y) for x, y in zip(late, args, strict=True)))
    torch.cuda.synchronize()
    assert_near(got, want, 1e-6)


@needs_gpu
@pytest.mark.parametrize("name", NAMES[2:])
def test_a_graph_over_many_tiles_follows_its_inputs(gpu, name):
    args, fresh = (inputs(name, rows=(300,), d=32, items=100_000, device=gpu) for _ in range(2))
    want, graph = op(name)(*fresh), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = op(name)(*args)
    for x, y in zip(args, fresh, strict=True):
        x.copy_(y)
    graph.replay()
    assert_near(got, want, 1e-6)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
@pytest.mark.parametrize("name", NAMES[:4])
def test_tensors_on_another_device(gpu, name):
    assert_matches_reference(name, *inputs(name, device="cuda:1"))
    assert torch.cuda.current_device() == 0
