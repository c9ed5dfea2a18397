"""An id is spelled one way, whether it is read from a log or given to a model."""

import json
from datetime import date
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import pytest
import torch

from phgr import PhgrError, read_log
from phgr.data import normalise_id

COLUMNS = {
    "text": ([" a\u00a0", "007", "7.0"], "str", ["a", "007", "7.0"]),
    "categories": ([7.0, 2.0], "category", ["7", "2"]),
    "integers": ([2**63 + 1, 7], "uint64", [str(2**63 + 1), "7"]),
    "nullable integers": ([9, 7], "Int64", ["9", "7"]),
    "floats": ([9.0, -0.0, 1.5, 1e15, 1e-7], "float64", ["9", "0", "1.5", "1" + "0" * 15, "1e-07"]),
    "small floats": ([9.0, 0.5], "float32", ["9", "0.5"]),
    "booleans": ([True, False], "bool", ["true", "false"]),
    "bytes": ([b"a", "é".encode(), b"\xff'"], object, ["a", r"\xC3\xA9", r"\xFF\x27"]),
    "mixed": (["A", 7.0, 8], object, ["A", "7", "8"]),
    "decimals with places": ([Decimal("70.00"), Decimal("7.50")], object, ["70", "7.50"]),
    "decimals": ([Decimal(70), Decimal(7)], object, ["70", "7"]),
    "uuids": ([UUID(int=1)], object, ["00000000-0000-0000-0000-000000000001"]),
    "dates": ([date(2024, 3, 1)], object, ["2024-03-01"]),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_reading_and_serving_spell_ids_alike(tmp_path, kind):
    values, dtype, ids = COLUMNS[kind]
    frame = pd.DataFrame({"user": "u", "item": pd.Series(values, dtype=dtype)})
    assert read_log(frame).histories() == {"u": ids}
    assert [normalise_id(value) for value in frame["item"]] == ids
    assert [normalise_id(value) for value in frame["item"].to_numpy()] == ids
    if kind not in ("mixed", "categories"):  # which DuckDB would write as text
        duckdb.from_df(frame).write_parquet(str(tmp_path / "log.parquet"))
        assert read_log(tmp_path).histories() == {"u": ids}


def test_tensors_missing_values_and_lists():
    assert [normalise_id(x) for x in (torch.tensor(7.0), None, np.nan)] == ["7", "", ""]
    for value in (["A"], {"id": 1}, np.arange(2), torch.arange(2)):
        with pytest.raises(PhgrError, match="one value"):
            normalise_id(value)


def test_dataframe_ids_that_became_floats():
    frame = pd.DataFrame({"user": [1, 1, 1], "item": [7, None, 9]})
    with pytest.raises(PhgrError, match="row 2 has no item"):
        read_log(frame)
    assert read_log(frame, skip_bad_rows=True).histories() == {"1": ["7", "9"]}
    with pytest.raises(PhgrError, match="no events"):
        read_log(frame[:0])


def test_float_ids_stay_with_their_rows():
    rows = np.random.default_rng(0).integers(1000, size=(150_000, 2))
    frame = pd.DataFrame(rows, columns=["user", "item"])
    assert read_log(frame.astype(float)).fingerprint == read_log(frame).fingerprint


@pytest.mark.parametrize("items", [np.float32([2**24, 2**24 + 1]), np.float64([7, 2**60])])
def test_float_ids_that_may_have_merged_are_refused(items):
    with pytest.raises(PhgrError, match="a float too large to be exact"):
        read_log(pd.DataFrame({"user": "u", "item": items}))


@pytest.mark.parametrize("frame", ["{}", "[{}]"])
def test_json_ids_keep_their_spelling(read, frame):
    numbers = ["1.10", "1.1", "1e3", "1000", "7.0", "7", "1" * 30, "0." + "1" * 20]
    texts = ["[1]", '{"a": 1.0}', ": 1.50"]
    values = numbers + [json.dumps(text) for text in texts]
    records = [f'{{"user": "u,", "item": {value}, "ts": 1.5}}' for value in values]
    content = frame.format(("\n" if frame == "{}" else ",").join(records))
    assert read(content).histories() == {"u,": numbers + texts}


@pytest.mark.parametrize("value", ['["A"]', '{"id": "A"}', "[]"])
def test_a_list_is_never_an_id_however_late(read, value):
    content = '{"user": "u", "item": "A"}\n' * 1500 + f'{{"user": "u", "item": {value}}}\n'
    with pytest.raises(PhgrError, match="record 1501 has a list or an object as its item"):
        read(content)
    assert read(content, skip_bad_rows=True).items == ["A"]


@pytest.mark.parametrize("items", [[["A"], ["B"]], ["A", ["B"]]])
def test_a_list_in_a_dataframe_is_never_an_id(items):
    with pytest.raises(PhgrError, match="list"):
        read_log(pd.DataFrame({"user": "u", "item": items}))
