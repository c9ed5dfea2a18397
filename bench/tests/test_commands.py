"""The smaller commands run, and print what they say."""

import re

import pytest
import torch

from bench import errors, reading


def test_benchmark_reads_what_it_writes(tmp_path, capsys):
    path = str(tmp_path / "log.csv")
    reading.main(["write", path, "--events", "400", "--items", "100", "--iso"])
    reading.main(["read", path, "--out", str(tmp_path / "reading.csv")])
    written, was_read = re.findall(r"Log\(.*?\)", capsys.readouterr().out)
    assert written == was_read
    assert "20 users, 100 items" in was_read
    assert re.search(r"`log.csv` .* 20 +\| 100 ", reading.table(tmp_path / "reading.csv"))


def test_the_table_of_errors(tmp_path, capsys):
    for library in ("hypkern.geoopt", "hypll"):
        pytest.importorskip(library)
    table = errors.errors(torch.float64, 1)
    # At ordinary points all agree, so each library is asked for the same thing.
    assert all(x is None or x < 1e-9 for name in errors.OPS for x in table[name, "ordinary"])
    errors.main(["--cases", "1", "--out", str(tmp_path / "errors.csv")])
    assert "| weighted_midpoint " in capsys.readouterr().out
