import csv
import io
import json
from contextlib import suppress
from dataclasses import replace

from hypothesis import assume, given
from hypothesis import strategies as st

from relcf import RelcfError, formats
from relcf._support.limits import Limits
from relcf.formats.brat import write_brat
from relcf.formats.corpus import Context
from relcf.formats.layouts import write
from relcf.formats.reading import read_brat, read_parts
from relcf.formats.spans import text_and_offsets
from relcf.records import Document, Mention, Sentence, Span, Triple
from tests.formats.samples import EXPECTED, text_of

PIECES = [
    "a",
    "Bc",
    "é",
    "3.5",
    "U.S.",
    "北京",
    "हिन्दी",
    " ",
    "  ",
    "\xa0",
    "\u2028",
    "\t",
    *"\"',;|.()-\\",
    "-LRB-",
    "<b>",
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)
labels = st.sampled_from(["born in", "org:founded_by", "P17", "原因"])


def read(text):
    return read_parts([("text", text.encode())], None, Context("text", Limits()))


@st.composite
def spans(draw, text, type=""):
    """Any span, even inside a word, that has no space at its ends."""
    letters = [i for i, character in enumerate(text) if not character.isspace()]
    assume(letters)
    first, last = sorted(draw(st.sampled_from(letters)) for _ in range(2))
    return Span(first, last + 1, type)


@st.composite
def sentences(draw, type=""):
    text = draw(texts)
    return Sentence("7", text, draw(spans(text, type)), draw(spans(text, type)), draw(labels))


@st.composite
def documents(draw):
    words = draw(st.lists(st.lists(texts | st.just(""), min_size=1, max_size=4).map(tuple), min_size=1, max_size=3))

    def mention():
        sentence = draw(st.integers(0, len(words) - 1))
        start = draw(st.integers(0, len(words[sentence]) - 1))
        end = draw(st.integers(start + 1, len(words[sentence])))
        return Mention(" ".join(words[sentence][start:end]), sentence, start, end, "T")

    entities = tuple(tuple(mention() for _ in range(draw(st.integers(1, 2)))) for _ in range(3))
    triples = st.builds(Triple, st.integers(0, 2), st.integers(0, 2), labels)
    return Document(draw(texts), tuple(words), entities, tuple(draw(st.lists(triples, max_size=4))))


@given(sentences("A TYPE"), st.sampled_from(["tacred", "opennre"]))
def test_sentences_survive_tokenised_layouts(sentence, layout):
    assert read(write([sentence], layout, [{}])).records == (sentence,)


@given(sentences())
def test_sentences_survive_semeval(sentence):
    assert read(write([sentence], "semeval", [{}])).records == (sentence,)


@given(sentences(), st.sampled_from(",;\t"))
def test_sentences_survive_a_spreadsheet(sentence, delimiter):
    assume(sentence.text == sentence.text.strip())
    rows = [["id", "sentence", "relation"], [sentence.id, sentence.tagged, sentence.relation]]
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
    assert read(out.getvalue()).records == (sentence,)


@given(documents())
def test_documents_survive_docred_and_each_triple_is_cut_or_counted(document):
    corpus = read(write([document], "docred", [{}]))
    assert corpus.records == (document,)
    pairs = formats.sentence_pairs(replace(corpus, problems=()))
    assert len(pairs.records) + sum("labels[" in problem.place for problem in pairs.problems) == len(document.triples)
    names = {"".join(mention.name.split()) for entity in document.entities for mention in entity}
    assert all("".join(s.name(span).split()) in names for s in pairs.records for span in (s.head, s.tail))


@given(documents(), st.sampled_from(["spans", "label-studio", "brat"]))
def test_documents_survive_the_layouts_with_offsets(document, layout):
    assume(all(mention.name.strip() for entity in document.entities for mention in entity))
    document = replace(document, title="a")
    if layout == "brat":
        files = {name: text.encode() for name, text in write_brat([document]).items()}
        [again] = read_brat(files, Context("brat", Limits())).records
    else:
        [again] = read(write([document], layout, [{}])).records
    assert text_and_offsets(again) == text_and_offsets(document)
    assert {replace(triple, evidence=()) for triple in again.triples or ()} == set(document.triples)


@given(st.data(), texts, texts)
def test_pubtator_loses_no_text_and_cuts_no_mention(data, title, abstract):
    text = f"{title} {abstract}".replace("\t", " ")
    mentions = data.draw(st.lists(spans(text), min_size=1, max_size=4))
    lines = [f"1|t|{text[: len(title)]}", f"1|a|{text[len(title) + 1 :]}"]
    lines += [f"1\t{m.start}\t{m.end}\t{text[m.start : m.end]}\tT\tD{i}" for i, m in enumerate(mentions)]
    [document] = read("\n".join(lines)).records
    assert "".join(map("".join, document.sentences)) == "".join(text.split())
    assert [document.holds(mention) for (mention,) in document.entities] == [True] * len(mentions)


junk = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 20) | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(["h", "pos", "id"]), inner),
    max_leaves=6,
)


@given(st.data(), st.sampled_from([name for name in EXPECTED if ".json" in name]), junk)
def test_any_value_in_any_field_is_read_or_reported(data, name, value):
    text = text_of(name)
    rows = json.loads(text) if name.endswith(".json") else list(map(json.loads, text.splitlines()))
    holder, key = rows, 0
    for _ in range(data.draw(st.integers(0, 4))):
        if isinstance(inner := holder[key], list | dict) and inner:
            holder, key = (
                inner,
                data.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))),
            )
    holder[key] = value
    corpus = read("\n".join(map(json.dumps, rows[::-1])))
    assert len(corpus.records) + sum(problem.invalid for problem in corpus.problems) == len(rows)


@given(st.data(), st.sampled_from(list(EXPECTED)))
def test_a_file_cut_anywhere_never_changes_an_earlier_record(data, name):
    text = text_of(name)
    with suppress(RelcfError):
        *earlier, _ = read(text[: data.draw(st.integers(0, len(text)))]).records or [None]
        assert tuple(earlier) == EXPECTED[name][1][: len(earlier)]
