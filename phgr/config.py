"""Every setting of a training run, checked once. This module does not import torch."""

import difflib
import json
import math
import numbers
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

from phgr.data.split import REPEATS, SPLITS, TIES
from phgr.errors import PhgrError

BASELINES = (
    "fpmc",
    "fossil",
    "gru4rec",
    "narm",
    "sasrec",
    "lightsans",
    "srgnn",
    "gcsan",
    "lessr",
    "hme",
)
MODELS = ("phgr", *BASELINES, "popularity")

# The settings that give saved weights their meaning, and those that a resumed run may change.
ARCHITECTURE = frozenset(
    {"model", "geometry", "score", "curvature", "scale", "item_bias", "dim", "max_length"}
    | {"global_graph", "local_graph", "long_view", "short_view", "graph_layers", "blocks", "heads"}
)
RESUMABLE = frozenset(
    {"epochs", "patience", "checkpoint_steps", "device", "compile", "cuda_graph", "evidence"}
)
# The settings that define the task. A run stores what `auto` chose.
POLICIES = ("split", "repeats", "ties")


def _one_of(*choices: str) -> Any:
    return field(default=choices[0], metadata={"choices": choices})


def _number(default: float, *, least: float = 0, below: float = math.inf) -> Any:
    return field(default=default, metadata={"least": least, "below": below})


def _positive(default: float) -> Any:
    return field(default=default, metadata={"positive": True, "least": 0, "below": math.inf})


@dataclass(frozen=True)
class Config:
    """The settings of a run. `phgr.train` takes a `Config`, or its fields as keywords."""

    model: str = _one_of(*MODELS)
    geometry: str = _one_of("poincare", "euclidean")
    score: str = _one_of("inner", "projected")
    curvature: float = _positive(1.0)
    scale: float = _positive(2.5)
    item_bias: bool = True
    dim: int = _number(64, least=2)
    max_length: int = _number(50, least=1)
    dropout: float = _number(0.4, below=1)
    evidence: bool = True

    global_graph: bool = True
    local_graph: bool = True
    long_view: bool = True
    short_view: bool = True
    graph_layers: int = _number(1, least=1, below=5)
    neighbour_users: int = _number(4, least=1)
    neighbour_items: int = _number(6, least=1)
    blocks: int = _number(2, least=1)
    heads: int = _number(2, least=1)

    label_smoothing: float = _number(0.5, below=1)
    ranking_weight: float = _number(0.1)
    ranking_margin: float = _number(0.5)
    ranking_negatives: int = _number(2, least=1)
    sampled_negatives: int = _number(0)

    epochs: int = _number(100, least=1)
    patience: int = _number(6, least=1)
    batch_size: int = _number(1536, least=1)
    learning_rate: float = _positive(4e-3)
    weight_decay: float = _number(0.5)
    average_decay: float = _number(0.995, below=1)
    seed: int = _number(0, below=2**63)

    split: str = _one_of(*SPLITS)
    repeats: str = _one_of(*REPEATS)
    ties: str = _one_of(*TIES)
    holdout: float = _number(0.1, below=0.5)
    valid_cases: int = _number(50_000, least=1)
    checkpoint_steps: int = _number(2000, least=1)
    device: str = _one_of("auto", "cpu", "cuda")
    precision: str = _one_of("fp32", "bf16")
    compile: bool = False
    cuda_graph: bool = False

    def __post_init__(self) -> None:
        for name in _FIELDS:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        if self.model in ("phgr", "sasrec", "lightsans", "gcsan") and self.dim % self.heads:
            raise PhgrError(f"dim ({self.dim}) must be a multiple of heads ({self.heads}).")

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> "Config":
        """The defaults with these settings in their place. An unknown key is an error."""
        return cls(**check_settings(settings))

    @property
    def uses_evidence(self) -> bool:
        """Whether the run adds evidence to its logits. `popularity` stays the plain baseline."""
        return self.evidence and self.model != "popularity"

    @property
    def c(self) -> float:
        """The curvature that hypkern is given: 0 for a Euclidean model."""
        return self.curvature if self.geometry == "poincare" else 0.0


_FIELDS = {spec.name: spec for spec in fields(Config)}


def check_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings as plain Python values, or an error that names the first bad one."""
    for name in settings:
        if name not in _FIELDS:
            close = difflib.get_close_matches(str(name), _FIELDS, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(_FIELDS)}."
            raise PhgrError(f"Unknown setting {name!r}. {hint}")
    return {name: _checked(name, value) for name, value in settings.items()}


def read_config(path: str | PathLike[str]) -> dict[str, Any]:
    """The settings in a TOML file, or in a JSON file if its name ends in `.json`."""
    path = Path(path)
    parse = json.loads if path.suffix.lower() == ".json" else tomllib.loads
    try:
        settings = parse(path.read_text(encoding="utf-8-sig"))
        if not isinstance(settings, dict):
            raise PhgrError("it must hold names and their values")
        return check_settings(settings)
    except (OSError, ValueError) as error:
        raise PhgrError(f"Cannot use {path} as a TOML or JSON config: {error}") from error


def _checked(name: str, value: Any) -> Any:
    spec = _FIELDS[name]
    rule = spec.metadata

    def refuse(wanted: str) -> PhgrError:
        return PhgrError(f"{name} must be {wanted}, not {value!r}.")

    if spec.type is bool:
        if not isinstance(value, bool):
            raise refuse("true or false")
        return value
    if spec.type is str:
        if value not in rule["choices"]:
            raise refuse(f"one of {', '.join(rule['choices'])}")
        return value
    whole = spec.type is int
    if isinstance(value, bool) or not isinstance(
        value, numbers.Integral if whole else numbers.Real
    ):
        raise refuse("a whole number" if whole else "a number")
    number: Any = value
    if rule.get("positive") and not number > 0:
        raise refuse("above 0")
    if not rule["least"] <= number < rule["below"]:
        limit = "finite" if rule["below"] == math.inf else f"below {rule['below']}"
        raise refuse(f"at least {rule['least']} and {limit}")
    return int(number) if whole else float(number)
