"""Settings are checked before any work is done."""

import pytest

from phgr import Config, PhgrError
from phgr.config import read_config


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"model": "bert"}, "model must be one of phgr"),
        ({"epochs": 0}, "epochs must be at least 1"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"epochs": True}, "epochs must be a whole number"),
        ({"dropout": 1}, "below 1"),
        ({"curvature": 0}, "curvature must be above 0"),
        ({"weight_decay": float("nan")}, "finite"),
        ({"long_view": "false"}, "true or false"),
        ({"dim": 9}, "multiple of heads"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(PhgrError, match=message):
        Config.from_dict(settings)


@pytest.mark.parametrize(
    ("name", "text"), [("a.toml", "dim = 32\r\nscale = 2"), ("a.json", '{"dim": 32, "scale": 2}')]
)
def test_a_file_gives_only_its_own_settings(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    assert read_config(tmp_path / name) == {"dim": 32, "scale": 2.0}


@pytest.mark.parametrize(("text", "message"), [("dim: 32", "line 1"), ("dims = 32", "'dims'")])
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(PhgrError, match=f"a.toml.*{message}"):
        read_config(tmp_path / "a.toml")
