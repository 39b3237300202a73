from copy import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relcf import formats
from relcf._support import spool
from relcf._support.spool import Spool, each, is_on_disk, joined, selected
from relcf.errors import RelcfError
from tests.models.tiny import document


@pytest.fixture(autouse=True)
def tiny_limits(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 4)
    monkeypatch.setattr(spool, "_BATCH", 3)


@given(st.lists(st.text(st.characters()) | st.integers() | st.none(), max_size=20), st.slices(20))
def test_a_spool_reads_as_the_list_that_it_was_given(items, part):
    spooled = Spool().of(items)
    assert is_on_disk(spooled) == (len(items) > 4)
    assert list(spooled) == items and list(spooled[part]) == items[part]
    assert spooled == tuple(items) == copy(spooled) and spooled != (*items, 0)
    assert list(each(str, spooled)) == list(map(str, items))
    assert list(selected(spooled, range(len(items))[part])) == items[part]
    assert list(joined([spooled, (), ["x"], spooled])) == [*items, "x", *items]


def test_a_bad_record_after_many_good_ones_is_named_and_can_be_skipped():
    rows = [formats.to_row(document(n, 1)) for n in range(9)]
    corpus = formats.read([*rows[:7], rows[7] | {"sents": []}, rows[8]])
    assert is_on_disk(corpus.records) and list(map(formats.to_row, corpus.records)) == [*rows[:7], rows[8]]
    with pytest.raises(RelcfError, match="record 8 "):
        corpus.require_valid()
