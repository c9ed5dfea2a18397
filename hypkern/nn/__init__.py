"""Hyperbolic layers. Each takes `c` as a fixed number or as a learned, shareable `Curvature`."""

from hypkern.nn import functional
from hypkern.nn.curvature import Curvature, on_ball
from hypkern.nn.layers import Activation, Embedding, MobiusLinear, PoincareLinear, PoincareMLR
from hypkern.nn.lorentz import LorentzAttention, LorentzLinear, LorentzMLR
from hypkern.nn.scoring import CatalogueHead, PoincareAttention

__all__ = [
    "Activation",
    "CatalogueHead",
    "Curvature",
    "Embedding",
    "LorentzAttention",
    "LorentzLinear",
    "LorentzMLR",
    "MobiusLinear",
    "PoincareAttention",
    "PoincareLinear",
    "PoincareMLR",
    "functional",
    "on_ball",
]
