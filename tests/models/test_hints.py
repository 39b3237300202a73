from dataclasses import replace

import pytest

from relcf.models.hints import PairEmbeddings
from relcf.models.marking import mark_documents
from relcf.records import Document, Mention
from tests.models.tiny import document


@pytest.fixture
def buckets(tokenizer):
    def find(told, *, layout):
        (marked,) = mark_documents([told], tokenizer, labels=(), entity_types=())
        return PairEmbeddings(4, 0, layout=layout).buckets(marked)

    return find


def listing(*names):
    """One sentence, with the word "and" after each name."""
    words, entities = [], []
    for name in names:
        entities.append((Mention(name, 0, len(words), len(words) + len(name.split()), "LOC"),))
        words += [*name.split(), "and"]
    return Document("t", (tuple(words),), tuple(entities), None)


@pytest.mark.parametrize("layout", [False, True])
def test_distances_follow_the_nearest_mentions_and_their_order(buckets, layout):
    told = document(0, 3)
    told = replace(told, entities=(told.entities[0] + told.entities[4], told.entities[5], told.entities[2]), triples=())
    found = buckets(told, layout=layout)
    assert found[..., 2].tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    assert found[1, 0, 3] <= found[0, 0, 3] < found[0, 1, 3] and found[1, 2, 3] < found[1, 0, 3]


def test_longer_names_change_no_layout_hint(buckets):
    short, long = listing("Ada", "Bo", "Cy"), listing("Ada Eve Flo Gus Hal", "Bo Di Ivo Jo Kim Lu", "Cy")
    assert buckets(short, layout=True).equal(buckets(long, layout=True))
    assert not buckets(short, layout=False).equal(buckets(long, layout=False))


def test_a_name_that_holds_another_is_told_from_one_that_shares_a_part(buckets):
    told = listing("Bank of Peru", "Peru", "Peruvian", "Bank of Chad", "Isle of Man")
    overlaps = buckets(told, layout=True)[..., -1]
    assert overlaps[0].tolist() == [4, 2, 2, 1, 0] and overlaps[1].tolist() == [3, 4, 4, 0, 0]
