"""The catalogue ops: queries against a table of items. `poincare_score` has their keywords."""

from typing import Literal

from torch import Tensor

from hypkern.backends.problem import Problem
from hypkern.catalogue.contrastive import CONTRASTIVE, ContrastiveOptions
from hypkern.catalogue.exclude import as_arguments
from hypkern.catalogue.loss import CROSS_ENTROPY, LOGSUMEXP, LossOptions, SumOptions
from hypkern.catalogue.rank import COUNT, rank
from hypkern.catalogue.score import CDIST, SCORE
from hypkern.catalogue.score_at import SCORE_AT
from hypkern.catalogue.target_loss import is_smoothed
from hypkern.catalogue.topk import TopK, topk
from hypkern.dispatch.route import apply, apply_eagerly, needs_grad

Coords = Literal["ball", "tangent", "lorentz"]


def poincare_score(
    u: Tensor,
    v: Tensor,
    *,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """Score every query against every item, as `scale · score(u, v) + bias`, giving `[..., B, N]`.

    Args:
        u: Queries `[..., B, d]`.
        v: Items `[..., N, d]`. Batch axes broadcast as in `matmul`.
        c: The ball has curvature −c. A float or a one-element tensor, at least 0. With
            `coords="tangent"` it may be `[..., B, 1]`: each query's own, which maps both rows.
        scale: A positive float or one-element tensor.
        bias: `[N]`, or with batch axes when `v` has them. A bias of −inf removes an item.
        score: `"inner"` (`poincare_inner`), `"projected"` (dist0(u) dist0(v) times the cosine of
            their angle), `"neg_dist2"` or `"neg_dist"`.
        coords: What the rows hold: `"ball"` for points, `"tangent"` for tangent vectors at the
            origin (a row u lies at distance 2‖u‖, where `lorentz.expmap0` reaches ‖u‖), or
            `"lorentz"` for the space parts of points on the hyperboloid.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_score(u, v, bias=torch.ones(3))
        tensor([[ 1.0000,  2.2069, -0.2069]])
    """
    return apply(SCORE, *Problem(u, v, c, scale, bias, score, coords))


def poincare_cdist(
    u: Tensor, v: Tensor, *, c: Tensor | float = 1.0, coords: Coords = "ball"
) -> Tensor:
    """The geodesic distances `[..., B, N]` from points `u` `[..., B, d]` to `v` `[..., N, d]`.

    The keywords are as in `poincare_score`.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_cdist(u, v)
        tensor([[1.0986, 0.0000, 2.1972]])
    """
    return apply(CDIST, *Problem(u, v, c, -1.0, None, "neg_dist", coords))


def poincare_score_at(
    u: Tensor,
    v: Tensor,
    index: Tensor,
    *,
    sparse_grad: bool = False,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """Score each query against its own items, without copying their rows, giving `[..., K]`.

    Queries `u` are `[..., d]` and items `v` `[N, d]`. Other keywords are as in `poincare_score`.

    Args:
        index: The items `[..., K]` for each query.
        sparse_grad: Give `v` a sparse gradient, as `nn.Embedding(sparse=True)` does.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_score_at(u, v, torch.tensor([[2, 1]]))
        tensor([[-1.2069,  1.2069]])
    """
    route = apply_eagerly if sparse_grad else apply
    return route(SCORE_AT, *Problem(u, v, c, scale, bias, score, coords), index, bool(sparse_grad))


def poincare_cross_entropy(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
    label_smoothing: float = 0.0,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """`F.cross_entropy(poincare_score(u, v), target)`, exactly, without the matrix of scores.

    Queries `u` are `[..., d]` and items `v` `[N, d]`. Other keywords are as in `poincare_score`.

    Args:
        target: The right item `[...]` for each query.
        exclude: Items to leave out of each query's softmax, as in `poincare_topk`. It never
            removes the target itself.
        ignore_index: A target that marks a query to leave out.
        reduction: `"mean"` and `"sum"` give one number, and `"none"` gives `[...]`.
        label_smoothing: The weight that is spread over the items that are neither excluded nor
            removed by a bias of −inf.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_cross_entropy(u, v, torch.tensor([1]))
        tensor(0.3283)
    """
    problem = Problem(u, v, c, scale, bias, score, coords)
    smoothing = label_smoothing, is_smoothed(label_smoothing)
    learned = needs_grad(u, v, c, scale, bias)
    left_out = as_arguments(problem, exclude)
    options = LossOptions(target, *left_out, ignore_index, reduction, *smoothing, learned)
    return apply(CROSS_ENTROPY, *problem, *options)


def poincare_contrastive_loss(
    u: Tensor,
    v: Tensor,
    *,
    reduction: Literal["mean", "sum", "none"] = "mean",
    label_smoothing: float = 0.0,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """CLIP's loss for matched rows `u` and `v`, both `[B, d]`, in memory that is linear in B.

    It is the mean of two cross-entropies of `poincare_score(u, v)`, along the rows and along the
    columns, with the diagonal as the target. Other keywords are as in `poincare_score`; `scale` is
    the inverse temperature.

    Args:
        reduction: `"mean"` and `"sum"` give one number, and `"none"` gives each pair's loss `[B]`.
        label_smoothing: As in `poincare_cross_entropy`, in both directions.

    Examples:
        >>> u, v = torch.tensor([[0.5], [-0.5]]), torch.tensor([[0.5], [-0.5]])
        >>> hypkern.poincare_contrastive_loss(u, v, score="neg_dist")
        tensor(0.1054)
    """
    smoothing = label_smoothing, is_smoothed(label_smoothing)
    options = ContrastiveOptions(reduction, *smoothing, needs_grad(u, v, c, scale))
    return apply(CONTRASTIVE, *Problem(u, v, c, scale, None, score, coords), *options)


def poincare_logsumexp(
    u: Tensor,
    v: Tensor,
    *,
    skip: Tensor | None = None,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """`poincare_score(u, v).logsumexp(-1)`, of shape `[...]`, without the matrix of scores.

    Queries `u` are `[..., d]` and items `v` `[N, d]`. Other keywords are as in `poincare_score`.

    Args:
        skip: One item `[...]` for each query to leave out, or −1 for none.
        exclude: More items to leave out, as in `poincare_topk`.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_logsumexp(u, v)
        tensor([1.5352])
    """
    problem = Problem(u, v, c, scale, bias, score, coords)
    options = SumOptions(skip, *as_arguments(problem, exclude), needs_grad(u, v, c, scale, bias))
    return apply(LOGSUMEXP, *problem, *options)


def poincare_topk(
    u: Tensor,
    v: Tensor,
    k: int,
    *,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> TopK:
    """The k best items for each query, exactly: `(values, indices)`, each `[..., k]`, best first.

    Queries `u` are `[..., d]` and items `v` `[N, d]`. Other keywords are as in `poincare_score`.
    Ties go to the lower index and NaN ranks first.

    Args:
        k: Where fewer items remain, the results are padded with −inf and −1.
        exclude: Items `[..., M]` to leave out for each query, padded with −1. Or a sparse CSR
            matrix `[B, N]`, with a row for each query, whose stored entries are left out.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_topk(u, v, 2).indices
        tensor([[1, 0]])
    """
    return topk(Problem(u, v, c, scale, bias, score, coords), k, exclude)


def poincare_rank(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """The rank of each target among all items, in the shape of `target`; 1 is best.

    Queries `u` are `[..., d]` and items `v` `[N, d]`. Other keywords are as in `poincare_score`.

    Args:
        target: One item `[...]` for each query, or M of them `[..., M]`, where −1 is padding and
            gets the rank −1. Each is ranked as if it were alone. Ties and NaN count against it.
        exclude: As in `poincare_topk`, but it never removes the target itself.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_rank(u, v, torch.tensor([2]))
        tensor([3])
    """
    return rank(Problem(u, v, c, scale, bias, score, coords), target, exclude)


def poincare_count(
    u: Tensor,
    v: Tensor,
    reference: Tensor,
    *,
    reference_bias: Tensor | None = None,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """How many items `[...]` score at least as high for each query as its reference does.

    It is `poincare_rank` for a target that need not be in `v`, so counts over shards add up.
    Queries `u` are `[..., d]` and items `v` `[N, d]`. Other keywords are as in `poincare_score`.

    Args:
        reference: One item's row `[..., d]` for each query, or `[..., M, d]` for M counts.
        reference_bias: Those items' biases, `[...]` or `[..., M]`.
        exclude: As in `poincare_topk`.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.poincare_count(u, v, torch.tensor([[-0.1]]))
        tensor([2])
    """
    problem = Problem(u, v, c, scale, bias, score, coords)
    return apply(COUNT, *problem, reference, reference_bias, *as_arguments(problem, exclude))
