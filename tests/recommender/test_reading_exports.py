"""Usual shop exports open with no options. Others get one message that names every option."""

import json
import re

import pytest
from typer.testing import CliRunner

from phgr import PhgrError
from phgr.cli import app

LATE, EARLY = "2020-03-02 09:00:00", "2020-03-01 09:00:00"
# The columns to be found are marked {user}, [item] and <time>.
HEADERS = [
    "<t_dat>,{customer_id},[article_id],price",
    "InvoiceNo,[StockCode],Description,Quantity,<InvoiceDate>,{CustomerID}",
    "{household_id},store_id,basket_id,[product_id],week,<transaction_timestamp>",
    "Name,{Email},Paid at,<Created at>,Lineitem name,[Lineitem sku]",
    "increment_id,{customer_email},<created_at>,[sku],product_name",
    "<TRANSACTION_DT>,{CUSTOMER_ID},PRODUCT_SUBCLASS,[PRODUCT_ID]",
    "Order ID,<Order Date>,Ship Date,{Customer ID},[Product ID],Product Name",
    "{Member_number},<Date>,[itemDescription]",
    "event_date,<event_timestamp>,{user_pseudo_id},[item_id],item_name",
    "order_id,{customer_id},email,<order_purchase_timestamp>,[product_id],sku",
    "Order Number,<Order Date>,{Email (Billing)},[SKU],Item #,Item Name",
    "{Customer #},[Item #],<Date>",
    "customer_id,{customer_unique_id},order_item_id,[product_id],<order_purchase_timestamp>",
    "{customer_id},[sku],date,<transaction_timestamp>",
]


@pytest.mark.parametrize("header", HEADERS)
def test_a_shop_export_opens_without_options(read, header):
    rows = [{"{": "u", "[": "B", "<": LATE}, {"{": "u", "[": "A", "<": EARLY}]
    lines = [",".join(row.get(name[0], "1") for name in header.split(",")) for row in rows]
    content = "\n".join([re.sub(r"[][{}<>]", "", header), *lines])
    assert read(content).histories() == {"u": ["A", "B"]}


def test_taobao_has_no_header(read):
    content = "1,20,9,buy,1511544070\n1,10,9,pv,1511544060\n"
    assert read(content).histories() == {"1": ["10", "20"]}
    assert read(content, events="buy").histories() == {"1": ["20"]}


SESSION = {
    "session": "u",
    "ts": 0,
    "events": [{"aid": "B", "ts": 2, "type": "carts"}, {"aid": "A", "ts": 1, "type": "clicks"}],
}


def test_a_session_with_a_list_of_events(read):
    assert read(json.dumps(SESSION)).histories() == {"u": ["A", "B"]}
    assert read(json.dumps(SESSION), events="carts").histories() == {"u": ["B"]}
    with pytest.raises(PhgrError, match="event 3 has no item"):
        read(json.dumps([SESSION, {"session": "v"}]))
    with pytest.raises(PhgrError, match=r"More than one list.*'events', 'shown'"):
        read(json.dumps(SESSION | {"shown": [{"aid": "C"}]}))


@pytest.mark.parametrize(
    ("header", "given", "needed"),
    [
        ("who,what,when", {}, "--user NAME --item NAME --time NAME"),
        ("who,item,when", {}, "--user NAME --time NAME"),
        ("who,item,when", {"user": "who"}, "--time NAME"),
        ("who,what,ts", {"item": "what"}, "--user NAME"),
        ("user,item,order_date,order_time", {}, "--time NAME"),
        ("user,customer,item,date,time", {}, "--user NAME --time NAME"),
        (
            "user,item,when",
            {"events": "buy", "min_rating": 4},
            "--time NAME --event-column NAME --rating-column NAME",
        ),
    ],
)
def test_one_message_names_every_column_that_is_needed(read, header, given, needed):
    names = header.split(",")
    for content in (header + "\n" + ",".join("x" * len(names)), json.dumps(dict.fromkeys(names))):
        with pytest.raises(PhgrError, match=rf"Pass {needed}\."):
            read(content, **given)


def test_one_message_names_the_time_format_and_the_bad_rows(read):
    content = "StockCode,InvoiceDate,CustomerID\nB,2/1/2011 8:26,u\nC,2/1/2011,\nA,1/2/2011,u\n"
    with pytest.raises(PhgrError, match=r"--time-format month-first.*line 3.*--skip-bad-rows"):
        read(content)
    log = read(content, time_format="month-first", skip_bad_rows=True)
    assert log.histories() == {"u": ["A", "B"]}


RATED = [("A", "4"), ("B", "3.5"), ("C", "4.5")]


@pytest.mark.parametrize(
    ("header", "line", "options"),
    [
        ("userId,movieId,rating,timestamp\n", "1,{},{},9\n", {}),
        ("user;item;Stars;ts\n", "1;{};{};9\n", {}),
        ("user,item,mark,ts\n", "1,{},{},9\n", {"rating_column": "mark"}),
        ("", "1::{}::{}::9\n", {}),
        ("", "{},1,{},9\n", {"format": "amazon2018"}),
        ("", '{{"reviewerID": 1, "asin": "{}", "overall": {}, "unixReviewTime": 9}}\n', {}),
    ],
)
def test_min_rating(read, header, line, options):
    content = header + "".join(line.format(*row) for row in RATED)
    log = read(content.replace(".", ",") if ";" in line else content, min_rating=4, **options)
    assert (log.histories(), log.source["dropped"]) == ({"1": ["A", "C"]}, {"low_ratings": 1})


def test_ratings_that_are_missing_or_no_numbers(read):
    content = "user,item,rating,ts\nu,A,10,1\nu,B,,2\nu,B,NA,2\n"
    assert read(content, min_rating=9).histories() == {"u": ["A"]}
    with pytest.raises(PhgrError, match=r"line 5 .* 'good', not a number"):
        read(content + "u,C,good,3\n", min_rating=9)
    with pytest.raises(PhgrError, match=r"no events.*below 11, left out: 3"):
        read(content, min_rating=11)


def test_a_min_rating_of_zero_counts_on_the_command_line(tmp_path):
    (tmp_path / "log.csv").write_text("user,item,rating,ts\nu,A,0,1\nu,B,-1,2\n")
    words = ["inspect", str(tmp_path / "log.csv"), "--min-rating", "0", "--json"]
    assert json.loads(CliRunner().invoke(app, words).stdout)["events"] == 1


WITH_FEES = 'user,item,ts\nu,B,1\nu,A,1\nu,FEE,1\nu,7,2\nu,C,3\nv,"Tip, 5%",1\n,FEE,4\n'


def test_dropped_items_are_counted_and_leave_the_catalogue(read):
    log = read(WITH_FEES, drop_items=["FEE", 7.0, "Tip, 5%"])
    assert (log.histories(), log.items) == ({"u": ["B", "A", "C"]}, ["A", "B", "C"])
    assert log.source["dropped"] == {"dropped_items": 4}
    assert read(WITH_FEES, drop_items="FEE").n_events == 5
    with pytest.raises(PhgrError, match="No row has the item 'fee'"):
        read(WITH_FEES, drop_items=["fee", "A"])


def test_inspect_drops_items_and_shows_baskets(tmp_path):
    (tmp_path / "log.csv").write_text(WITH_FEES)
    words = ["inspect", str(tmp_path / "log.csv"), "--drop-items", 'FEE,"Tip, 5%"']
    assert re.findall(r"begins +(.*\S)", CliRunner().invoke(app, words).stdout) == ["[B, A], 7, C"]
