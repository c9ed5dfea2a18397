"""Logs as they are really saved give the right histories, or a message that names the cause."""

import bz2
import gzip
import json
import lzma
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from time import sleep

import duckdb
import numpy as np
import pandas as pd
import pytest

from phgr import PhgrError, read_log
from phgr.data import sources, text

LOGS = Path(__file__).parent / "logs"
CASES = [json.loads(line) for line in (LOGS / "expected.jsonl").read_text().splitlines()]
REFUSALS = {
    "day-or-month.csv": "Day and month are ambiguous.* line 2.*--time-format day-first",
    "missing-item.csv": "line 3 .* has no item.*--skip-bad-rows",
}

HEADER = "user_id,item_id,timestamp\n"
CLEAN = HEADER + "u,B,20\nv,007,5\nu,A,10\n"
HISTORIES = {"u": ["A", "B"], "v": ["007"]}


def timed(*times):
    """One user whose items 0, 1, ... have these times."""
    return HEADER + "".join(f'u,{item},"{time}"\n' for item, time in enumerate(times))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case):
    if case["histories"] is None:
        with pytest.raises(PhgrError, match=REFUSALS[case["file"]]):
            read_log(LOGS / case["file"], **case["options"])
    else:
        assert read_log(LOGS / case["file"], **case["options"]).histories() == case["histories"]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("own-columns.csv", "'shopper', 'sku', 'when'.*--user"),
        ("amazon-2018.csv", "--format amazon2014.*--format amazon2018"),
        ("pairs.txt", "--format.*pairs"),
    ],
)
def test_case_without_its_options_asks_for_them(file, message):
    with pytest.raises(PhgrError, match=message):
        read_log(LOGS / file)


RESAVED = {
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "spaces around values": CLEAN.replace(",", "\u00a0, "),
    "everything quoted": re.sub(r"(\w+)", r'"\1"', CLEAN),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title that names the columns": 'user item export\n"Made on\n1 May",,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\nv", "\n\n  \n,,\nv"),
    "trailing separators": HEADER + CLEAN.removeprefix(HEADER).replace("\n", ",,\n"),
    "joined exports": HEADER + "u,B,20\n" + HEADER + "v,007,5\nu,A,10\n",
    "index column": ",user_id,item_id,timestamp\n0,u,B,20\n1,v,007,5\n2,u,A,10\n",
    "reviews": 'Time (UTC),Item,User,Text\n20,B,u,"a, ""b""\nc"\n5,007,v\n10,A,u,5" nail\n',
    "json array": json.dumps(
        [
            dict(user="u", item="B", ts=20),
            dict(user="v", item="007", ts=5),
            dict(ts="10", item="A", user="u", tags=[1]),
        ],
        indent=1,
    ),
    "amazon 2023": "".join(
        json.dumps({"user_id": user, "asin": "x", "parent_asin": item, "timestamp": time}) + "\n"
        for user, item, time in [("u", "B", 20), ("v", "007", 5), ("u", "A", 10)]
    ),
}


@pytest.mark.parametrize("how", RESAVED)
def test_resaved_log_is_the_same_log(read, how):
    log = read(RESAVED[how])
    assert log.histories() == HISTORIES
    assert log.times.tolist() == [10, 20, 5]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert read(packed, f"log.csv.{suffix}").histories() == HISTORIES
    with pytest.raises(PhgrError, match="cut short"):
        read(packed[:-9], f"log.csv.{suffix}")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_need_the_option(read, encoding):
    content = CLEAN.replace("A", "é").encode(encoding)
    with pytest.raises(PhgrError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding).histories()["u"] == ["é", "B"]


@pytest.mark.parametrize(
    "times",
    [
        ("10", "9"),
        ("1700000000000000002", "1700000000000000001"),
        ("1700000000.000000002", "1700000000.000000001"),
        ("1.5e+09", "1499999999"),
        ("1.70000001E9", "1.7E9"),
        ("9.00E+02", "1.00E+02"),
        ("45352,5", "45352,25"),
        ("1,700,000,000", "999"),
        ("1.031.018", "526.309"),
        ("1\u00a0000", "999"),
        ("2024-03-01T10:00:00.000000002Z", "2024-03-01T10:00:00.000000001Z"),
        ("2024-03-01 05:00:00 UTC", "2024-03-01 10:29:00 +0530"),
        ("2024-03-01T08:00-03", "2024-03-01T10:00+00:00"),
        ("2024-03-01 1:00 PM", "2024-03-01 11:00 AM"),
        ("4/1/2024 0:05", "3/25/2024 13:00"),
        ("4/1/24 1:05:00 PM", "3/25/24"),
        ("01.04.2024", "02.03.2024"),
        ("25/03/2024T09:00:00Z", "25/03/2024T10:00:00+02:00"),
        ("2024/10/01", "2024/9/30"),
        ("1 Apr 2024", "2 March 2024 10:00"),
    ],
    ids=lambda times: times[0],
)
def test_the_second_time_is_the_earlier(read, times):
    assert read(timed(*times)).histories() == {"u": ["1", "0"]}


def test_times_are_kept_exactly(read):
    log = read(timed("2024-03-01T10:00:00.123456789+05:30"))
    assert log.times[0] == np.datetime64("2024-03-01T04:30:00.123456789")


@pytest.mark.parametrize(
    ("time_format", "order"), [("day-first", "10"), ("month-first", "01"), ("%d/%m/%Y", "10")]
)
def test_time_format_settles_day_and_month(read, time_format, order):
    log = read(timed("01/04/2024", "02/03/2024"), time_format=time_format)
    assert log.histories() == {"u": list(order)}


def test_one_late_day_settles_the_whole_column(read):
    log = read(timed(*["01/04/2024"] * 2500, "03/25/2024"))
    assert log.histories()["u"][-1] == "2500"


BROKEN = {
    r"line 3 \('u,B,2,x'\) has more fields": HEADER + "u,A,1\nu,B,2,x\n",
    "line 3 has more fields": HEADER + "u,A,1\nu,B,2" + ",x" * 20 + "\n",
    "line 4 has a quote that is never closed": "Title\n" + HEADER + 'u,A,1\nu,"B,2\nu,C,3\n',
    "line 2 has a quote that is never closed": 'user,item,ts,text\nu,A,1,"Hi\nu,B,2,\nu,C,3,',
    "line 2 .* stray quote": HEADER + 'u,"A,1\nu,B",2\nu,C,3\n',
    "line 7 .* has no time": "Title\n" + HEADER[:-1] + ',text\n\nu,A,1,"a\nb"\n,,\nu,B\n',
    r"line 5 \('Total,,35'\) has no item": CLEAN + "Total,,35\n",
    "line 5 .* '#N/A', which a spreadsheet": CLEAN + "u,#N/A,1\n",
    r"line 5 .* '9.78031E\+12', which a spreadsheet": CLEAN + "u,9.78031E+12,1\n",
    "line 5 .* over 1,000 characters": CLEAN + "u," + "x" * 1001 + ",1\n",
    "line 3 .* the time 'soon'": timed("1", "soon"),
    "line 2 .* is rounded": timed("1.38767E+09", "1.51485E+09"),
    "line 3 .* '2024-02-30'": timed("2024-02-01", "2024-02-30"),
    "line 3 .* '0001-01-01'": timed("2024-02-01", "0001-01-01"),
    "line 3 .* '03/25/2024'": timed("25/03/2024", "03/25/2024"),
    "Decimals and thousands are ambiguous.*--time-format": timed("1.234", "999"),
    "in seconds and in smaller units.* line 2.* line 3": timed("1700000000", "1600000000000"),
    "with and without a time zone": timed("2024-03-01 10:00+02:00", "2024-03-01 09:00"),
    "no time column.*'when'.*--time none": "user,item,when\nu,B,2\nu,A,1\n",
    r"More than one column could be the time.*DATE\+TIME": "user,item,date,time\nu,A,1,2\n",
    "More than one column could be the item": "user,item_id,item_id,ts\nu,A,B,1\n",
    "record 2 has no item": '{"user": "u", "item": "A"}\n{"user": "u", "item": null}\n',
    "line 1 .*'// May'.* not a whole JSON": "// May\n" + '{"user": "u", "item": "A"}\n' * 2,
    "line 1 .*'// June'.* not a whole JSON": '// June\n[{"user": "u", "item": "A"}]',
    r"line 2 \('7'\) is not a whole JSON": '{"user": "u", "item": "A"}\n7\n',
    "record 2 has no user": '{"user": 1, "item": "A"}\n{"user": NaN, "item": "B"}\n',
    "line 5001 .* not a whole JSON": '{"user": "u", "item": "A"}\n' * 5000 + '{"user',
    "line 2 .* not a whole JSON": '{"user": "u", "item": "A"}\n{"user": "u", "item\n{}\n',
    "record 1 has a list or an object as its item": '{"user": "u", "item": ["A", "B"]}\n',
    "no events": HEADER,
    "empty": " \n",
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_log_is_refused_with_its_cause(read, message):
    with pytest.raises(PhgrError, match=f"log.csv: .*{message}"):
        read(BROKEN[message])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "netflix"}, "Unknown format 'netflix'.*sequences"),
        ({"time": "when"}, "no column 'when'.*'timestamp'"),
        ({"user": "item_id"}, "the same column"),
        ({"time_format": "soon"}, "Unknown time format"),
        ({"time_format": "%Q"}, "%Q"),
        ({"encoding": "klingon"}, "Unknown encoding"),
        ({"events": ["buy"]}, "no event column.*--event-column"),
        ({"event_column": "timestamp"}, "needs --events"),
        ({"min_rating": 4}, "no rating column.*--rating-column"),
        ({"rating_column": "timestamp"}, "needs --min-rating"),
        ({"k_core": 5}, "leaves no events"),
    ],
    ids=str,
)
def test_bad_option(read, options, message):
    with pytest.raises(PhgrError, match=message):
        read(CLEAN, **options)


def test_what_is_no_log(read, tmp_path):
    with pytest.raises(PhgrError, match="No such file"):
        read_log(tmp_path / "absent.csv")
    with pytest.raises(PhgrError, match="folder with no Parquet"):
        read_log(tmp_path)
    with pytest.raises(PhgrError, match="Save the sheet as CSV"):
        read("PK", "log.xlsx")
    with pytest.raises(PhgrError, match="not whole Parquet"):
        read(CLEAN, "log.parquet")
    with pytest.raises(PhgrError, match="a path or a DataFrame, not a list"):
        read_log([("u", "A")])


def test_skipped_rows_are_counted(read):
    log = read(CLEAN + "u,,3\nu,C,never\nu,D,4,5\n", skip_bad_rows=True)
    assert log.histories() == HISTORIES
    assert log.source["dropped"] == {"bad_rows": 3}
    assert "line 5" in log.source["notes"][0]


def test_ids_that_look_like_mistakes_are_kept_with_a_note(read):
    log = read(HEADER + "null,1.0,1\nnull,1,2\n")
    assert log.histories() == {"null": ["1.0", "1"]}
    assert re.search("'null' is read as an id.*'1.0'.*float", " ".join(log.source["notes"]))


def test_ids_that_differ_only_in_how_accents_are_encoded_get_a_note(read):
    log = read(HEADER + "u,\u00e9,1\nu,e\u0301,2\n")
    assert log.n_items == 2
    assert "'é' is two ids" in log.source["notes"][0]


def test_columns_by_position_joined_or_absent(read):
    assert read("20,B,u\n5,007,v\n10,A,u\n", user=3, item=2, time=1).histories() == HISTORIES
    two = "user,item,date,time\nu,B,2024-03-01,10:00\nu,A,2024-03-01,9:00\n"
    assert read(two, time="date+time").histories() == {"u": ["A", "B"]}
    assert read(two, time="none").histories() == {"u": ["B", "A"]}


def test_steps_order_a_session_whose_times_are_one_date(read):
    log = read("sessionId;itemId;timeframe;eventdate\n1;B;90;2016-05-10\n1;A;7;2016-05-09\n")
    assert log.steps.tolist() == [7, 90]
    assert (log.times == np.datetime64("2016-05-10")).all()


def test_event_filter(read):
    content = "user,item,event,ts\nu,A,view,1\nu,,page,2\nu,B,Buy,3\nu,C,cart,4\n"
    log = read(content, events=["buy", "cart"])
    assert log.histories() == {"u": ["B", "C"]}
    assert log.source["dropped"] == {"other_events": 2}
    with pytest.raises(PhgrError, match=r"No row has the event 'by'.*'Buy'"):
        read(content, events="by")


@pytest.mark.parametrize(
    "content",
    [
        "1 5 0 12\n2 5\n",
        "\n1\t5 0  12 \r\n\r\n2\t5",
        "1,5,0,12\n2,5,,\n",
        "1 5 0\n2 5\n1 12\n",
        "Purchases by shopper\n1 5 0 12\n2 5\n",
        "user item\n1 5 0 12\n2 5\n",
    ],
)
def test_sequences(read, content):
    assert read(content, format="sequences").histories() == {"1": ["5", "0", "12"], "2": ["5"]}


def test_broken_sequences_and_pairs(read):
    with pytest.raises(PhgrError, match=r"line 4 \('3'\) has no item"):
        read("1 5 0 12\n\n2 5 7\n3\n", format="sequences")
    with pytest.raises(PhgrError, match=r"line 2 .* has more fields"):
        read("1 5 0\n2 5\x01 7\n", format="sequences")
    with pytest.raises(PhgrError, match=r"line 2 .* has more fields"):
        read("1 5\n1 9 2\n2 5\n", format="pairs")


def test_a_table_of_numbers_is_not_taken_for_sequences(read):
    with pytest.raises(PhgrError, match="--format"):
        read("1 20 3 881250990\n2 10 4 881250949\n")


def test_ties_keep_file_order_in_a_log_that_threads_share(read):
    rng = np.random.default_rng(0)
    rows = rng.integers([50, 1000, 3], size=(150_000, 3)).tolist()
    expected = {}
    for user, item, _ in sorted(rows, key=lambda row: row[2]):
        expected.setdefault(str(user), []).append(str(item))
    log = read(HEADER + "".join(f"{user},{item},{time}\n" for user, item, time in rows))
    assert log.histories() == expected
    assert log.items == sorted(log.items)
    assert log.users == sorted(log.users)


def test_dataframe_and_parquet(tmp_path):
    times = pd.to_datetime([2, 5, 1], unit="ns") + pd.Timedelta(days=20_000)
    frame = pd.DataFrame({"user": list("uvu"), "item": ["B", "007", "A"], "datetime": times})
    frame.index = [2, 0, 1]
    assert read_log(frame).histories() == HISTORIES
    duckdb.from_df(frame).write_parquet(str(tmp_path / "it's [1].parquet"))
    assert read_log(tmp_path / "it's [1].parquet").histories() == HISTORIES
    assert read_log(tmp_path).fingerprint == read_log(frame).fingerprint
    zoned = frame.assign(
        datetime=times.tz_localize("Asia/Kolkata"), item=frame.item.astype("category")
    )
    assert read_log(zoned).histories() == HISTORIES


def test_k_core_is_iterated(read):
    # Dropping X leaves c with one event, and dropping c then leaves C with one.
    pairs = ["aA", "aB", "bA", "bC", "bB", "cC", "cX"]
    rows = "".join(f"{user},{item},{time}\n" for time, (user, item) in enumerate(pairs))
    log = read(HEADER + rows, k_core=2)
    assert log.histories() == {"a": ["A", "B"], "b": ["A", "B"]}
    assert (log.items, log.times.tolist()) == (["A", "B"], [0, 1, 2, 4])
    assert log.source["dropped"] == {"k_core": 3}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_sigterm_leaves_no_unpacked_log(tmp_path):
    os.mkfifo(tmp_path / "log.csv")
    program = "import sys, phgr; phgr.read_log(sys.argv[1])"
    command = [sys.executable, "-c", program, tmp_path / "log.csv"]
    reader = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)})
    with (tmp_path / "log.csv").open("w") as pipe:  # held open, so that the reader cannot finish
        print(HEADER + "u,A,1\n" * (text.MAX_LINE // 4), file=pipe, flush=True)
        while reader.poll() is None and not any(tmp_path.glob("phgr-*/log")):
            sleep(0.01)
        reader.terminate()
    assert reader.wait(60) == -signal.SIGTERM
    assert os.listdir(tmp_path) == ["log.csv"]


def test_limits(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(PhgrError, match="limit of 8,589,934,592 bytes"):
        read_log(tmp_path / "huge.csv")
    for start in ("", CLEAN):
        with pytest.raises(PhgrError, match="characters in a line"):
            read(start + "x" * 4 * text.MAX_LINE)
    with pytest.raises(PhgrError, match="1,000 columns"):
        read("user,item" + ",x" * 1000 + "\n")
    monkeypatch.setattr(sources, "MAX_BYTES", 3 * text.MAX_LINE)
    with pytest.raises(PhgrError, match="bytes"):
        read(gzip.compress((HEADER + "u,A,1\n" * text.MAX_LINE).encode()), "log.gz")
    monkeypatch.setattr(sources, "MAX_EVENTS", 2)
    with pytest.raises(PhgrError, match="limit of 2 events"):
        read(CLEAN)


@pytest.mark.skipif("PHGR_DATA" not in os.environ, reason="PHGR_DATA names no folder of data")
@pytest.mark.parametrize(
    ("file", "sizes"),
    [
        ("Beauty.txt", (22_363, 12_101, 198_502)),
        ("Tools_and_Home_Improvement.txt", (16_638, 10_217, 134_476)),
        ("movielens-small.csv", (610, 9_724, 100_836)),
        ("movietweetings.dat", (16_554, 10_506, 100_000)),
        ("diginetica-sample.csv", (2_986, 7_139, 12_391)),
    ],
)
def test_public_data(file, sizes):
    log = read_log(Path(os.environ["PHGR_DATA"], file))
    assert (log.n_users, log.n_items, log.n_events) == sizes


@pytest.mark.parametrize("first_of_april", ["01042024", "1042024"])
def test_dates_without_separators_are_not_sorted_as_numbers(read, first_of_april):
    content = timed(first_of_april, "25032024")
    with pytest.raises(PhgrError, match=r"line 2 .*may be dates or numbers.*%d%m%Y"):
        read(content)
    assert read(content, time_format="%d%m%Y").histories() == {"u": ["1", "0"]}
    assert read(content, time_format="integer").histories() == {"u": ["0", "1"]}
    assert read(timed("20121230", "20110101")).histories() == {"u": ["1", "0"]}
