from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relcf import formats
from relcf.methods.covered.cleanup import keep_everything, merge_and_prune
from relcf.methods.edit import WordEdit, WordSpan, apply
from relcf.records import Document, Mention, Triple
from tests.methods.covered.markup import document

WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=7).map(tuple)


@st.composite
def places(draw, sentences, *, may_be_empty=False):
    sentence = draw(st.integers(0, len(sentences) - 1))
    start = draw(st.integers(0, len(sentences[sentence]) - 1))
    return WordSpan(sentence, start, draw(st.integers(start + (not may_be_empty), len(sentences[sentence]))))


@st.composite
def documents(draw):
    """Three words only, so that names repeat and mentions nest, cross and coincide."""
    sentences = tuple(draw(st.lists(WORDS, min_size=1, max_size=3)))
    entities = tuple(
        tuple(Mention(" ".join(sentences[p.sentence][p.start : p.end]), p.sentence, p.start, p.end, "T") for p in spans)
        for spans in draw(st.lists(st.lists(places(sentences), min_size=1, max_size=3), min_size=1, max_size=5))
    )
    ends = st.integers(0, len(entities) - 1)
    return Document(
        "t", sentences, entities, tuple(draw(st.lists(st.builds(Triple, ends, ends, st.sampled_from("rs")))))
    )


def mentions(document):
    return [mention for entity in document.entities for mention in entity]


@given(documents(), st.data())
def test_spans_follow_their_words_through_any_edits(seed, data):
    edits = []
    for n, place in enumerate(data.draw(st.lists(places(seed.sentences, may_be_empty=True), unique=True))):
        spans = [span for span in map(WordSpan.of, mentions(seed)) if span.overlaps(place)]
        if all(span.contains(place) for span in spans) and not any(edit.span.overlaps(place) for edit in edits):
            edits.append(WordEdit(place, (f"new{n}",) * data.draw(st.integers(1 if spans else 0, 3))))
    edited = apply(seed, edits)

    def expected(span):
        words = []
        for w in range(span.start, span.end):
            here = sorted(e for e in edits if span.contains(e.span) and e.span.start == w)
            replaced = any(edit.span.overlaps(WordSpan(span.sentence, w, w + 1)) for edit in edits)
            words += [word for edit in here for word in edit.words] + [seed.sentences[span.sentence][w]] * (
                not replaced
            )
        return tuple(words)

    assert [edited.words(m) for m in mentions(edited)] == [expected(WordSpan.of(m)) for m in mentions(seed)]
    assert all(map(edited.holds, mentions(edited)))
    assert edited.triples == seed.triples


def test_an_edit_that_cuts_a_mention_is_a_bug_and_says_so():
    seed = document("t", "in [New York:0:LOC] today")
    with pytest.raises(ValueError, match="cuts the mention"):
        apply(seed, [WordEdit(WordSpan(0, 0, 2), ("x",))])


@given(documents())
def test_the_papers_clean_up_leaves_no_overlap_or_shared_name_and_maps_the_triples(seed):
    cleaned = merge_and_prune(seed)
    made, to = cleaned.document, cleaned.entity_map
    assert not any(WordSpan.of(a).overlaps(WordSpan.of(b)) for a, b in combinations(mentions(made), 2))
    assert not any({m.name for m in a} & {m.name for m in b} for a, b in combinations(made.entities, 2))
    for e, entity in enumerate(made.entities):
        assert set(entity) <= {m for old, new in enumerate(to) if new == e for m in seed.entities[old]}
    survivors = (t for t in seed.triples if min(to[t.head], to[t.tail]) >= 0)
    expected = {(to[t.head], to[t.tail], t.relation) for t in survivors if to[t.head] != to[t.tail] or t.head == t.tail}
    assert sorted((t.head, t.tail, t.relation) for t in made.triples) == sorted(expected)
    assert len(made.triples) + cleaned.changes["triples_merged_or_dropped"] == len(seed.triples)


@given(documents())
def test_the_lossless_clean_up_changes_nothing(seed):
    assert keep_everything(seed).document == seed


def test_the_longer_of_two_overlapping_mentions_stays():
    words = (("Ann", "left", "Great", "Britain"),)
    entities = [(Mention(" ".join(words[0][s:e]), 0, s, e, "T"),) for s, e in ((3, 4), (0, 1), (2, 4))]
    cleaned = merge_and_prune(Document("t", words, tuple(entities), (Triple(1, 0, "r"), Triple(1, 2, "r"))))
    assert cleaned.entity_map == (-1, 0, 1)
    assert cleaned.document.triples == (Triple(0, 1, "r"),)


def test_clean_up_takes_every_quirk_of_re_docred(real_data):
    for seed in formats.read(real_data / "redocred/test_revised.json").records:
        for made in (merge_and_prune(seed).document, keep_everything(seed).document):
            assert all(map(made.holds, mentions(made)))
