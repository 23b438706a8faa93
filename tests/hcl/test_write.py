import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hcl.samples import value
from trueup.base.diagnostics import Source
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import is_identifier, quote, value_source
from trueup.values.json import from_plain
from trueup.values.value import ANYTHING, string, tuple_of

TEXT = st.text('$%{}~"\\\n\r\ta\0\u2028é世\U000e0001', max_size=8) | st.sampled_from(["for", "null", "a-b"])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda d: st.lists(d) | st.dictionaries(TEXT, d),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXT | st.text())
def test_quoted_text_stays_text(text):
    assert value(quote(text)) == string(text)


@settings(derandomize=True, deadline=None)
@given(DATA.map(from_plain))
def test_a_value_reads_back_and_is_already_formatted(written):
    assert value(value_source(written, 2)) == written
    text = f"block {{\n  a = {value_source(written, 2)}\n}}\n"
    assert format_source(Source("main.tf", text)) == text


@pytest.mark.parametrize("text", ["-0.1", "1 / 3", "1e200", "1 / 0", "-1 / 0"])
def test_numbers_read_back_exactly(text):
    assert value(value_source(value(text))) == value(text)


def test_an_unknown_has_no_source():
    with pytest.raises(ValueError, match="unknown"):
        value_source(tuple_of([ANYTHING]))


def test_identifiers():
    assert list(filter(is_identifier, ["a-1", "_", "é", "", "-a", "1a", "a.b", "a\n"])) == ["a-1", "_", "é"]
