"""Every public function and layer describes its arguments, and has an example that is right."""

import doctest
import inspect
import re

import pytest
import torch

import hypkern
import hypkern.distributed

# Described once: in `dist`, in `poincare_score` and in `nn.Curvature`.
SHARED_KEYWORDS = {"c", "scale", "bias", "score", "coords", "device", "dtype"}


def public(module):
    """The functions and classes that a module exports, and those of the modules that it exports."""
    for name in module.__all__:
        value = getattr(module, name)
        yield from (
            public(value) if inspect.ismodule(value) else [(f"{module.__name__}.{name}", value)]
        )


PUBLIC = dict([*public(hypkern), *public(hypkern.distributed)])


@pytest.fixture(scope="module")
def group_of_one():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    yield
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_names_each_argument(name):
    text = PUBLIC[name].__doc__ or ""
    refers = re.search(r"(?i)as in\s+`|`Curvature`|torch's layers", text)
    for each in inspect.signature(PUBLIC[name]).parameters.values():
        described = re.search(
            rf"(`|`\[\.\.\., ){each.name}]?`|^\s+{each.name}:", text, re.MULTILINE
        )
        shared = refers and each.kind == each.KEYWORD_ONLY and each.name in SHARED_KEYWORDS
        assert described or shared or each.kind == each.VAR_KEYWORD, each.name


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_gives_what_it_shows(name, group_of_one):
    scope = {"torch": torch, "hypkern": hypkern}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__ or "", scope, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
