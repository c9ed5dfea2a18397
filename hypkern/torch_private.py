"""Every private name of torch that hypkern uses. Each has no public form, or only a slow one.

If a release of torch drops one, hypkern still imports. A test of what is active then answers yes,
which sends calls by a slower route that is always right, and any other name fails when it is used.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

MISSING: list[str] = []


def _find(path: str, fallback: Any = None) -> Any:
    try:
        return functools.reduce(getattr, path.split("."), torch)
    except AttributeError:
        MISSING.append(path)

    def unavailable(*args: Any) -> None:
        raise RuntimeError(f"hypkern needs torch.{path}, which torch {torch.__version__} lacks")

    return fallback or unavailable


functorch_is_active = _find("_C._are_functorch_transforms_active", lambda: True)
without_functorch = _find("_C._DisableFuncTorch")
dispatch_mode_count = _find("_C._len_torch_dispatch_stack", lambda: 1)
jit_is_tracing = _find("_C._is_tracing", torch.jit.is_tracing)
has_storage = _find("_C._has_storage", lambda tensor: False)
_is_zero_tensor = _find("Tensor._is_zerotensor", lambda tensor: tensor.data_ptr() == 0)
# Fails on the device, so that the host need not wait for the condition.
assert_async = _find("_assert_async")
# Unlike `torch.compiler.disable`, this does not import dynamo at once.
disable_dynamo = _find("_disable_dynamo", torch.compiler.disable)
below_autograd = _find("_C._AutoDispatchBelowAutograd")
keys_after_autograd = _find("_C._after_autograd_keyset")
# The path of the extension module, which links all of torch's native libraries.
extension_path = _find("_C.__file__")
_per_sample_weights_backward = _find("ops.aten._embedding_bag_per_sample_weights_backward")
_empty_strided_cpu = _find(
    "_C._dynamo.guards._empty_strided_cpu",
    lambda shape, strides, dtype: torch.empty_strided(shape, strides, dtype=dtype, device="cpu"),
)
_tensor_guards = _find("_C._dynamo.guards.TensorGuards", lambda *tensors, **options: None)


def is_lazy(x: Tensor) -> bool:
    """Whether a flag stands for x's sign, or for its zeros, as in the gradient of `torch.sgn`."""
    return x.is_neg() or _is_zero_tensor(x)


def materialised(x: Tensor) -> Tensor:
    """x, or a copy if its memory does not hold its values."""
    return x.clone() if is_lazy(x) else x


def tensor_guard(*tensors: Tensor) -> Callable[..., bool]:
    """A test of whether dense tensors are like these in all but their values, and are distinct.

    It compares their types, dtypes, devices, shapes, strides, flags and dispatch keys. The
    test must not be given a nested tensor, for which torch aborts the process.
    """
    guards = _tensor_guards(*tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None)
    return (lambda *others: False) if guards is None else guards.check


def allocator_like(x: Tensor) -> Callable[[], Tensor]:
    """The quickest way to more tensors like x. On a CPU it is that of compiled graphs."""
    if x.is_cpu:
        return functools.partial(_empty_strided_cpu, tuple(x.shape), x.stride(), x.dtype)
    return functools.partial(
        torch.empty_strided, x.shape, x.stride(), dtype=x.dtype, device=x.device
    )


def put_before_dispatcher(operator: Any, shortcut: Callable[..., Any]) -> None:
    """Have an operator's overload run `shortcut(dispatcher, *args)` when Python calls it."""
    if dispatcher := getattr(operator, "_op", None):
        operator._op = functools.partial(shortcut, dispatcher)


def constant_when_compiled[F](function: F) -> F:
    """`torch.compiler.assume_constant_result`, which would import dynamo at once."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def is_intercepted() -> bool:
    """Whether `torch.func`, a dispatch mode or `torch.jit.trace` must see every op."""
    return functorch_is_active() or dispatch_mode_count() > 0 or jit_is_tracing()


def forward_mode_is_active() -> bool:
    return getattr(forward_ad, "_current_level", 0) >= 0


def tensor_version(x: Tensor) -> int:
    """How many in-place writes autograd has seen."""
    return x._version


def current_cuda_stream() -> int:
    """The public route builds a `Stream` object, which takes longer than a launch."""
    if raw_stream := getattr(torch._C, "_cuda_getCurrentRawStream", None):
        return raw_stream(torch.cuda.current_device())
    return torch.cuda.current_stream().cuda_stream


def direct_apply(function: type[torch.autograd.Function]) -> Callable[..., Any]:
    """`function.apply` without its search for functorch wrappers, for callers that have none."""
    return super(torch.autograd.Function, function).apply  # type: ignore[misc]


def gathered_dots(a: Tensor, a_index: Tensor, b: Tensor, b_index: Tensor) -> Tensor:
    """⟨a[a_index[e]], b[b_index[e]]⟩ for each e, with no copy of the gathered rows."""
    return _per_sample_weights_backward(a, b, b_index, a_index[:0], a_index, 0)
