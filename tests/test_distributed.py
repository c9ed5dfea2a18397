"""Sharded ops against the single-process ones, on uneven and empty shards and batches."""

import pytest
import torch
import torch.distributed as dist

import hypkern
from hypkern import distributed
from tests.ranks import on_ranks

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR|invariant)")

N, B = 23, 9
# Where the two ranks' items and queries part.
CUTS = [(7, 5), (0, B), (N, 0), (1, 1)]
GEOMETRIES = [{"score": "neg_dist"}, {"coords": "tangent", "c": "per query"}]
LOSSES = [
    {"reduction": "mean"},
    {"reduction": "none"},
    {"reduction": "sum", "label_smoothing": 0.2},
    {"exclude": "padded"},
    {"exclude": "csr", "label_smoothing": 0.2},
]


def inputs():
    generator = torch.Generator().manual_seed(0)
    u, v, bias = (
        torch.randn(*shape, generator=generator, dtype=torch.float64) / 6
        for shape in ((B, 5), (N, 5), (N,))
    )
    v[[2, 20]], bias[[2, 20]] = v[11].clone(), bias[11].clone()  # ties across the shards
    target = torch.tensor([11, 2, 20, 0, 22, 7, 6, 3, 11])
    exclude = torch.randint(-1, N, (B, 4), generator=generator)
    exclude[0, 0], exclude[1, 1:], exclude[2, :2] = 11, 20, torch.tensor([0, 7])
    return u, v, bias, target, exclude


def answers(ops, items=slice(None), queries=slice(None)):
    """Each result by name, for these items and queries."""
    u, v, bias, target, exclude = inputs()
    u, v, bias, target, exclude = (
        u[queries],
        v[items],
        bias[items],
        target[queries],
        exclude[queries],
    )
    found, curvatures = {}, torch.linspace(0.2, 2, B, dtype=torch.float64)[queries, None]
    listed = (exclude[..., None] == torch.arange(N)).any(1)
    forms = {"padded": exclude, "csr": listed.to_sparse_csr(), None: None}
    several = torch.stack([target, exclude[:, 0], exclude[:, 3].clamp(max=5)], 1)
    for named in GEOMETRIES:
        geometry = {name: x for name, x in named.items() if name != "c"}
        for loss_options in LOSSES:
            leaves = {
                "u": u,
                "v": v,
                "bias": bias,
                "c": curvatures if "c" in named else torch.tensor(0.7),
                "scale": torch.tensor(2.0),
            }
            leaves = {name: x.double().clone().requires_grad_() for name, x in leaves.items()}
            some = torch.where(target == 7, -100, target)
            options = geometry | loss_options | {"exclude": forms[loss_options.get("exclude")]}
            loss = ops.poincare_cross_entropy(target=some, **leaves, **options)
            loss.square().sum().backward()
            case = f"{named} {loss_options}"
            found[f"loss {case}"] = loss.detach()
            found |= {f"grad {name} {case}": x.grad for name, x in leaves.items()}

        removed = torch.where(torch.arange(N)[items] == 5, -torch.inf, bias)
        for form, left_out in forms.items():
            case, options = f"{named} {form}", geometry | {"exclude": left_out}
            options |= {"bias": removed if form else None, "c": curvatures if "c" in named else 1.0}
            found[f"ranks {case}"] = ops.poincare_rank(u, v, several, **options)
            found[f"rank {case}"] = ops.poincare_rank(u, v, target, **options)
            for k in 3, N + 2:
                top = ops.poincare_topk(u, v, k, **options)
                found[f"values {k} {case}"], found[f"indices {k} {case}"] = top
    return found


def work():
    rank, results = dist.get_rank(), {}
    for cut in CUTS:
        mine = answers(distributed, *(slice(at, None) if rank else slice(at) for at in cut))
        results[cut] = [None, None]
        dist.all_gather_object(results[cut], mine)

    u, v, *_ = inputs()
    own = distributed.shard_range(N)
    index = torch.tensor([[22, 0, 0], [11, 10, 22]]) if rank == 0 else torch.tensor([1])
    results["rows"] = distributed.gather_rows(v[own.start : own.stop], index)
    with pytest.raises(IndexError, match=f"index {N} is out of range"):  # on both ranks
        distributed.poincare_rank(u[:1], v[own.start : own.stop], torch.tensor([N * rank]))
    return results


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return on_ranks(2, tmp_path_factory.mktemp("sharded"), work)


@pytest.mark.parametrize("cut", CUTS, ids=str)
def test_sharded_ops_give_the_single_process_answers(results, cut):
    for name, want in answers(hypkern).items():
        parts = [found[name] for found in results[cut]]
        for got in [torch.cat(parts)] if want.ndim else parts:
            torch.testing.assert_close(got, want, rtol=1e-10, atol=1e-12, msg=name)


def test_rows_come_from_their_owners(results):
    assert torch.equal(results["rows"], inputs()[1][torch.tensor([[22, 0, 0], [11, 10, 22]])])
