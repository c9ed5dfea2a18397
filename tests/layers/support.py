"""What the tests against geoopt share."""

import pytest


def original_geoopt():
    """geoopt itself, or a skip. From torch 2.16 it imports only after `hypkern.geoopt`."""
    pytest.importorskip("hypkern.geoopt")
    return pytest.importorskip("geoopt")
