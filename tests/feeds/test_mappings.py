import json

import jmespath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamarm.errors import InputError
from streamarm.events.feeds.feed import Feed
from streamarm.events.feeds.mapping import mapping_of
from streamarm.events.feeds.paths import compiled
from streamarm.times import now_us
from tests.files.support import command, saved

CONFIG = """
[feeds.till]
each = "receipts"
keep = "kind != 'training'"
id = ["shop", "number"]
ts = "closed"
timezone = "Europe/Paris"
void = "kind == 'void'"
lines = "bags[].lines[]"
keep_line = "!deposit"
item = "plu"
qty = "amount"
attrs = { store = "shop" }
"""
LINES = [{"plu": "tea", "amount": "1.5"}, {"plu": "crate", "deposit": True}]
SALE = {"shop": "a/b", "number": 1, "closed": "2025-07-01 12:00", "bags": [{"lines": LINES}, {"lines": [{"plu": 17}]}]}
VOID = {"shop": "a", "number": 2, "kind": "void"}


def feed_of(name, **settings):
    return Feed(name, mapping_of(name, {name: settings}))


def test_check_shows_what_a_sample_becomes(tmp_path):
    sample = saved(tmp_path, json.dumps({"receipts": [SALE, SALE | {"kind": "training"}, VOID]}, indent=2))
    finished = command("check", sample, "--feed", "till", "--config", saved(tmp_path, CONFIG, "streamarm.toml"))
    items = [{"id": "tea", "qty": 1.5}, 17]
    assert finished.rows == [
        {"id": "a\\/b/1", "ts": "2025-07-01T10:00:00Z", "items": items, "attrs": {"store": "a/b"}},
        {"id": "a/2", "void": True, "attrs": {"store": "a"}},
    ]
    assert finished.err == "left out 1 message that the feed's mapping skips\n2 events would be accepted\n"


def test_check_names_what_would_be_rejected():
    finished = command("check", stdin='{"items": ["a"]}\n\n{"items": ["a"], "ts": "2025-07-01T12:00:00"}\n')
    assert finished.error == "streamarm: 1 event would be accepted, and 1 rejected"
    assert finished.messages.startswith("line 3: `ts` has no time zone")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"no": None}, "`id` is missing"),
        ({"no": {"a": 1}}, "`id` is missing"),
        ({"at": "2025-07-01 12:00"}, "give the feed a `timezone`"),
        ({"at": "noon"}, "$.ts"),
        ({"at": "2999-01-01T00:00:00Z"}, "future"),
        ({"edit": "second"}, "$.version"),
        ({"rows": None}, "`items` is required"),
        ({"rows": [{"sku": "a", "n": "two"}]}, "$.items[0].qty"),
        ({"rows": [{"sku": ["a"]}]}, "$.items[0]"),
    ],
)
def test_a_bad_message_is_rejected_by_its_number_and_spares_the_others(fields, cause):
    feed = feed_of("own", id="no", ts="at", version="edit", lines="rows", item="sku", qty="n", keep="!skip")
    good = {"no": 1, "rows": [{"sku": "a"}]}
    batch = feed.decode([json.dumps([*[good] * 200, {"skip": True}, good | fields, good]).encode()], now_us())
    assert (len(batch.events), batch.skipped, [each.number for each in batch.rejections]) == (201, 1, [201])
    assert cause in batch.rejections[0].error


@pytest.mark.parametrize("value", [1_700_000_000 * 1000**n for n in range(4)] + ["1700000000", "2023-11-14T22:13:20Z"])
def test_times_in_any_unit(value):
    [event] = (
        feed_of("own", ts="at", lines="rows").decode([json.dumps({"at": value, "rows": []}).encode()], now_us()).events
    )
    assert event.ts == 1_700_000_000


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"itme": "sku"}, "unknown field `itme`"),
        ({"item": "sku["}, "not valid JMESPath"),
        ({"item": "lower(sku)"}, "Unknown function"),
        ({"item": 3}, "Expected `str`"),
        ({"preset": "clover"}, "the presets are"),
        ({"timezone": "Mars"}, "timezone must be"),
        ({"schedule": True}, "need an id"),
    ],
)
def test_a_bad_mapping_is_refused(settings, cause):
    with pytest.raises(InputError, match=f"feed own: .*{cause}"):
        feed_of("own", **settings)


def test_an_unknown_feed_is_answered_with_the_known_ones():
    assert "the feeds are cloudevents, debezium" in command("check", "--feed", "shopfy").error


_keys = st.sampled_from("ab")
_documents = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 2.5, "", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, min_size=1),
    max_leaves=10,
)
_FORMS = (
    *("({}) || ({})", "({}) && ({})", "!({})", "({}).a", "({}) | ({})", "({})[]", "({})[].b", "({})[*].a[]"),
    *("({})[?{}]", "({})[?{}].a", "({}) == `1`", "({}) != 'x'", "({}) > `0`", "({}) <= `1`", "[{}, {}]", "({})[0]"),
    "not_null({}, {})",
)
_expressions = st.recursive(
    st.sampled_from(["a", "b", "@"]),
    lambda inner: st.builds(str.format, st.sampled_from(_FORMS), inner, inner),
    max_leaves=5,
)


@given(st.lists(_expressions, min_size=5, max_size=5), st.lists(_documents, max_size=6))
def test_paths_over_columns_agree_with_the_library(expressions, documents):
    for expression in expressions:
        try:
            expected = [jmespath.search(expression, document) for document in documents]
        except TypeError:  # The library fails to order a text against a number.
            continue
        assert repr(compiled(expression)(documents)) == repr(expected), expression
