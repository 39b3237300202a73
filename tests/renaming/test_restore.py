import random
import re
from collections import namedtuple
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import relcf
from relcf import formats
from relcf.formats.spans import to_row
from tests.renaming.markup import Listed, rename

NAMES = Listed("Ivo Marten", "Norlight", "Zubrowka")


@pytest.fixture(scope="module")
def renamed():
    class ByCategory:
        def propose(self, request, rng):
            return {"person": ["Mark Marten"], "organisation": ["Norlight"], "place": ["Zubrowka"]}[request.category]

    text = "[Tim Cook:0:PER] runs [Apple:1:ORG] in the [United States:2:LOC]. Mr Cook is an Apple man."
    return rename(text, names=ByCategory())


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (("Marten", "runs", "NORLIGHT"), ("Cook", "runs", "APPLE")),
        ("mark marten", "tim cook"),
        ("Mark_Marten", "Tim_Cook"),
        ("Mark has a mark", "Tim has a mark"),
        ("Norlight's Zubrowkan staff", "Apple's American staff"),
        ("Norlights and Martens", "Norlights and Martens"),
        ("Mr Marten is a Norlight man.", "Mr Cook is an Apple man."),
        ({"Marten": [{"of": "Zubrowka"}, 3, None]}, {"Cook": [{"of": "United States"}, 3, None]}),
        ({"Norlight"}, {"Apple"}),
        ("", ""),
        (r'{"note": "Ends.\nNorlight \u201cMarten"}', r'{"note": "Ends.\nApple \u201cCook"}'),
        (["M. Marten", "Marten, M."], ["T. Cook", "Cook, T."]),
        (["BASED_IN_ZUBROWKA", "worksAtNorlight"], ["BASED_IN_UNITED_STATES", "worksAtApple"]),
        (["HAS_TRADE_MARK", "Trade Mark", "a high MARK"], ["HAS_TRADE_MARK", "Trade Mark", "a high MARK"]),
    ],
)
def test_names_come_back_in_their_form_and_case(renamed, value, expected):
    assert renamed.text == "Mark Marten runs Norlight in Zubrowka. Mr Marten is a Norlight man."
    assert renamed.restore(value) == expected


def test_a_named_tuple_stays_one(renamed):
    triple = namedtuple("Triple", "head relation tail")
    assert renamed.restore(triple("Marten", "runs", "Norlight")).tail == "Apple"


def test_records_are_copied_and_other_objects_stay(renamed):
    @dataclass(frozen=True, slots=True)
    class Edge:
        head: str

    class Graph(BaseModel):
        name: str
        edges: list

    graph = Graph(name="Norlight", edges=[Edge("Marten"), print])
    assert renamed.restore(graph) == Graph(name="Apple", edges=[Edge("Cook"), print])
    assert graph.edges[0].head == "Marten"


PIECES = [
    "Ann",
    "Lee",
    "Ann Lee",
    "J.Th.",
    "van der",
    "Mr",
    "Oslo",
    "Oslo Airport",
    "the",
    "The",
    "a",
    "An",
    "U.S.",
    "United States",
    "French",
    "France",
    "Norlight",
    "NORLIGHT",
    "NA",
    "Apple",
    "apple",
    "of",
    "Museum",
    "(",
    ")",
    "'",
    "'s",
    "’",
    '"',
    ",",
    ".",
    "-",
    "&",
    "**",
    "_",
    "1998",
    "ann.lee@norlight.example",
    "张伟",
    "Боровков",
    "é",
    "é",
    "😀",
    "�",
    "VIII",
    "$",
]
GAPS = ["", " ", " ", " ", "\n", "\r\n", "\n\n", "\t", "\xa0"]


@st.composite
def annotated(draw):
    """Pieces of names in any order, with spans that nest, cross and cut words."""
    parts = draw(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GAPS)), min_size=1, max_size=14))
    text = "".join(piece + gap for piece, gap in parts)
    edges = sorted(
        {edge for word in re.finditer(r"\S+|\w+", text) for edge in word.span()} | {draw(st.integers(0, len(text)))}
    )
    spans = []
    for start, length, kind, entity in draw(
        st.lists(
            st.tuples(
                st.sampled_from(edges),
                st.integers(1, 5),
                st.sampled_from(["PER", "LOC", "ORG", "MISC", "X"]),
                st.none() | st.integers(0, 2),
            ),
            max_size=6,
        )
    ):
        end = edges[min(edges.index(start) + length, len(edges) - 1)]
        if text[start:end].strip():
            spans.append({"start": start, "end": end, "type": kind, "id": entity})
    return text, spans


@settings(max_examples=400)
@given(annotated(), st.integers(0, 9), st.sampled_from(["invented", NAMES]), st.sampled_from([None, "en", "de"]))
def test_any_text_comes_back_exactly(sample, seed, names, language):
    text, spans = sample
    renamed = relcf.rename(text, entities=spans, seed=seed, names=names, language=language)
    assert renamed.restore(renamed.text) == text
    assert renamed == relcf.rename(text, entities=spans, seed=seed, names=names, language=language)
    assert renamed.replacements or renamed.text == text


def test_every_new_name_of_a_real_text_comes_back(real_data):
    rows = formats.read(real_data / "redocred/dev_revised.json").records
    for document in random.Random(0).sample(list(rows), 60):
        row = to_row(document)
        renamed = relcf.rename(row["text"], entities=row["entities"])
        assert renamed.restore(renamed.text) == row["text"]
        new_words = {word for _, new, _ in renamed.replacements for word in new.split() if word not in row["text"]}
        restored = " ".join(renamed.restore([new.upper() for _, new, _ in renamed.replacements]))
        assert {word.upper() for word in new_words if len(word) > 5}.isdisjoint(restored.split())
