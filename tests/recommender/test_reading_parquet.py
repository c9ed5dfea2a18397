"""Folders of Parquet files, as Spark, Dask and DuckDB write them."""

import tempfile

import duckdb
import pytest

from phgr import PhgrError, read_log

A, B, C = "('u','A',1)", "('u','B',2)", "('u','C',3)"


def write(path, rows, columns="user_id, item_id, timestamp"):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(f"FROM (VALUES {rows}) t({columns})").write_parquet(str(path))


FOLDERS = {
    "folders named like files": (
        {"jan.parquet/part-0.parquet": A, "feb.parquet/part-0.parquet": B},
        {"u": ["A", "B"]},
    ),
    "a job's leftovers": (
        dict.fromkeys(
            [
                "0.parquet",
                "_temporary/0/0.parquet",
                ".staging/0.parquet",
                "._0.parquet",
                "_metadata",
            ],
            A,
        ),
        {"u": ["A"]},
    ),
    "integer ids, then text": (
        {"0.parquet": "(1,7,1)", "1.parquet": "('1','007',2),('01','1e3',3)"},
        {"1": ["7", "007"], "01": ["1e3"]},
    ),
    "float ids, then large integers": (
        {"0.parquet": "(1::DOUBLE,7::FLOAT,1)", "1.parquet": f"(1,{2**60 + 1},2)"},
        {"1": ["7", str(2**60 + 1)]},
    ),
    "decimal ids, then integers": (
        {"0.parquet": "(1::DECIMAL(38,10),70.00,1)", "1.parquet": "(1,70,2)"},
        {"1": ["70", "70"]},
    ),
    "dates, then timestamps": (
        {
            "0.parquet": "('u','A',DATE '2024-01-01')",
            "1.parquet": "('u','C',TIMESTAMP '2024-01-02 18:00'),"
            "('u','B',TIMESTAMP '2024-01-02 09:00')",
        },
        {"u": ["A", "B", "C"]},
    ),
    "whole times, then fractions": (
        {"0.parquet": A, "1.parquet": "('u','C',1.4::DOUBLE),('u','B',1.2::DOUBLE)"},
        {"u": ["A", "B", "C"]},
    ),
    "numbered parts, tied times": (
        {f"part.{n}.parquet": f"('u',{n if n % 5 else repr(str(n))},5)" for n in range(12)},
        {"u": [str(n) for n in range(12)]},
    ),
    "other suffixes": ({"a.parquet.gzip": A, "b.pq": B, "c.PARQUET": C}, {"u": ["A", "B", "C"]}),
    "no suffix, as from Hive": ({"000000_0": A, "000001_0": B}, {"u": ["A", "B"]}),
    "a partition that the files hold too": ({"user_id=x/0.parquet": A}, {"u": ["A"]}),
    "a partition named like a leftover": ({"_batch=1/0.parquet": A}, {"u": ["A"]}),
}


@pytest.mark.parametrize("case", FOLDERS)
def test_folder(tmp_path, case):
    files, histories = FOLDERS[case]
    for name, rows in files.items():
        write(tmp_path / name, rows)
    log = read_log(tmp_path)
    assert (log.histories(), log.source["notes"]) == (histories, [])


def test_columns_are_matched_by_name(tmp_path):
    write(tmp_path / "0.parquet", A)
    write(tmp_path / "1.parquet", "(2,'B','u','x')", "timestamp, ITEM_ID, user_id, shop")
    assert read_log(tmp_path).histories() == {"u": ["A", "B"]}
    write(tmp_path / "2.parquet", "('u',3)", "user_id, timestamp")
    with pytest.raises(PhgrError, match=r"row 1 of 2\.parquet has no item"):
        read_log(tmp_path)


def test_partitions_are_columns_of_text(tmp_path):
    rows = "('007','B',DATE '2024-01-10'),('007','A',DATE '2024-01-09'),('7','C','2024-01-09'),"
    rows += "('é/a=b %','D','2024-01-09'),(NULL,'E','2024-01-09')"
    query = f"FROM (VALUES {rows}) t(user_id, item_id, date)"
    folder = tmp_path / "log"
    duckdb.sql(f"COPY ({query}) TO '{folder}' (FORMAT parquet, PARTITION_BY (user_id, date))")
    with pytest.raises(PhgrError, match=r"row 1 of user_id=.* has no user"):
        read_log(folder)
    histories = read_log(folder, skip_bad_rows=True).histories()
    assert histories == {"007": ["A", "B"], "7": ["C"], "é/a=b %": ["D"]}


def test_a_partition_is_found_whatever_the_names_of_files_and_columns(tmp_path):
    for user, item in ("uA", "vB"):
        columns = "item_id, ts, file_index, filename"
        write(tmp_path / "it's [é]" / f"user_id={user}" / "0.parquet", f"('{item}',1,0,0)", columns)
    assert read_log(tmp_path).histories() == {"u": ["A"], "v": ["B"]}


@pytest.mark.parametrize("name", ["event_time", "created_at", "InvoiceDate"])
def test_the_time_in_the_files_is_preferred_to_a_date_partition(tmp_path, name):
    write(tmp_path / "date=2024-01-01" / "0.parquet", f"{B},{A}", f"user_id, item_id, {name}")
    assert read_log(tmp_path).histories() == {"u": ["A", "B"]}
    assert read_log(tmp_path, time="date").histories() == {"u": ["B", "A"]}


def test_a_time_of_day_does_not_replace_a_date_partition(tmp_path):
    write(tmp_path / "date=2024-01-01" / "0.parquet", "('u','A',930)", "user_id, item_id, time")
    with pytest.raises(PhgrError, match=r"--time DATE\+TIME"):
        read_log(tmp_path)


def test_a_folder_above_the_log_is_not_a_column(tmp_path):
    write(tmp_path / "user_id=someone" / "log" / "0.parquet", A)
    for log in ("log", "log/0.parquet", "log/../log", ""):
        assert read_log(tmp_path / "user_id=someone" / log).histories() == {"u": ["A"]}


@pytest.mark.parametrize("content", ["user,item\nu,A\n", '{"user": "u", "item": "A"}'])
def test_the_temporary_folder_is_not_a_column(read, tmp_path, monkeypatch, content):
    scratch = tmp_path / "c0=x" / "user=x" / "json=x"
    scratch.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert read(content).histories() == {"u": ["A"]}


def test_a_link_adds_no_events_and_other_files_are_reported(tmp_path):
    write(tmp_path / "2024" / "0.parquet", A)
    write(tmp_path / "2024" / "0.parquet.bak", A)
    (tmp_path / "latest").symlink_to(tmp_path / "2024")
    log = read_log(tmp_path)
    assert log.histories() == {"u": ["A"]}
    assert "0.parquet.bak" in log.source["notes"][0]


@pytest.mark.parametrize("length", [0, 100])
def test_a_part_cut_short_is_named(tmp_path, length):
    write(tmp_path / "0.parquet", A)
    (tmp_path / "1.parquet").write_bytes((tmp_path / "0.parquet").read_bytes()[:length])
    with pytest.raises(PhgrError, match=r"not whole Parquet.*1\.parquet"):
        read_log(tmp_path)


def test_a_table_with_old_versions_is_refused(tmp_path):
    write(tmp_path / "0.parquet", A)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(PhgrError, match=r"Delta.*plain Parquet"):
        read_log(tmp_path)


def test_an_order_with_a_list_of_lines(tmp_path):
    rows = "('u',2,[{item_id:'C'}]),('u',3,[]),('u',1,[{item_id:'B'},{item_id:'A'}])"
    write(tmp_path / "0.parquet", rows, "user_pseudo_id, event_timestamp, items")
    log = read_log(tmp_path)
    assert (log.histories(), log.times.tolist()) == ({"u": ["B", "A", "C"]}, [1, 1, 2])
