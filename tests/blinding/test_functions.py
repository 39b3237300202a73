import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import relcf
from relcf import RelcfError
from relcf.auditing.questions import Example
from tests.blinding.toy import FIXED, OPTIONS, READ, TEXT, facts


def extract(example):
    return facts(example.text)


def answering(*answers, **options):
    """The model sees "Edward Fowley runs Norlight. Mr Fowley lives in Kelbury." """
    remaining = iter(answers)
    return relcf.blind(lambda example: next(remaining), votes=len(answers), **FIXED | options)


def test_it_keeps_what_is_read_and_loses_what_is_remembered():
    shown = []
    reader = relcf.blind(lambda example: shown.append(example.text) or extract(example), seed=7)
    assert ("Tim Cook", "born in", "Alabama") in facts(TEXT)
    assert reader(TEXT) == reader(TEXT) == READ
    assert shown == [relcf.rename(TEXT, seed=7).text] * 2


def test_a_function_of_a_string_gets_one_and_its_other_arguments():
    reader = relcf.blind(lambda text, count, *, upper: [text.upper() if upper else text][:count], **OPTIONS)
    assert reader(TEXT, 1, upper=True) == [TEXT.upper()]


def test_an_examples_entities_are_renamed_in_their_places():
    shown = []
    reader = relcf.blind(
        lambda example: shown.append(example) or [(2, "employs", 0), (2, "employs", "Fowley")], **FIXED
    )
    example = Example(TEXT, ["Tim Cook", "1998", "Apple"], ["employs"])
    assert reader(example) == [(2, "employs", 0), (2, "employs", "Cook")]
    assert (shown[0].entities, shown[0].relations) == (["Edward Fowley", "1998", "Norlight"], ["employs"])
    assert example.entities == ["Tim Cook", "1998", "Apple"]


def test_a_tagged_sentence_keeps_its_tags_and_gets_the_commonest_label():
    shown, labels = [], iter(["other", "employer", "employer"])
    reader = relcf.blind(lambda example: shown.append(example) or next(labels), votes=3)
    example = Example("<e1>Tim Cook</e1> runs <e2>Apple</e2>.", ["Tim Cook", "Apple"], ["employer", "other"])
    assert reader(example) == "employer"
    assert all(one.text == "<e1>{}</e1> runs <e2>{}</e2>.".format(*one.entities) for one in shown)
    assert not any(name in one.text for one in shown for name in ("Cook", "Apple"))


def test_async_functions_objects_and_lambdas():
    async def later(example):
        await asyncio.sleep(0)
        return extract(example)

    class Client:
        async def __call__(self, example):
            return await later(example)

    readers = [relcf.blind(one, votes=3, **OPTIONS) for one in (later, Client(), lambda example: later(example))]
    assert [asyncio.run(reader(TEXT)) for reader in readers] == [READ] * 3
    assert inspect.iscoroutinefunction(readers[0]) and inspect.iscoroutinefunction(readers[1])


def test_threads_get_their_own_names_back_and_are_all_counted():
    reader = relcf.blind(lambda example: [*extract(example), ("Fowleys", "of", "x")], **FIXED)
    people = [f"Tom Lund{letter}" for letter in "abcdefgh"] * 5
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(reader, (f"{person} runs Apple." for person in people)))
    assert answers == [[(person, "runs", "Apple")] for person in people]
    assert (reader.counts.texts, reader.counts.unrestorable) == (40, 40)


@pytest.mark.parametrize(
    ("written", "restored"),
    [
        ("EDWARD FOWLEY", "TIM COOK"),
        ("edward_fowley", "tim_cook"),
        ("Edward fowley", "Tim Cook"),
        ("Edward", "Tim"),
        ("Edward Of Norlight", "Tim Of Apple"),
        ("edward-fowley", "tim-cook"),
        ("ex:EdwardFowley", "ex:TimCook"),
        ("Edward'S Tour", "Tim'S Tour"),
        ("E. Fowley", "T. Cook"),
        ("Norlight-made phones of Kelbury's mayor", "Apple-made phones of Cupertino's mayor"),
        ("LIVES_IN_KELBURY", "LIVES_IN_CUPERTINO"),
        ("light fog, buried in Norway", "light fog, buried in Norway"),
    ],
)
def test_a_name_comes_back_in_any_case_or_short_form(written, restored):
    assert answering([("x", "y", written)])(TEXT) == [("x", "y", restored)]


@pytest.mark.parametrize(
    "trace",
    [
        *("Kelburian", "Norlights", "the Fowleys", "NORLIGHTERS", "anti-Fowleyism", "Norlite", "Fowly", "Kelb"),
        *("Ed", "Fow", "Nor Light", "Ned Fowley"),
        *("EF", "E.F.", "Ed Fowley", "Edward J. Fowley", "Edward Smith", "efowley@norlight.com", "#norlightrocks"),
    ],
)
@pytest.mark.parametrize("place", range(4))
def test_a_triple_with_a_trace_of_a_name_is_left_out_and_counted(trace, place, caplog):
    bad = ["Fowley", "likes", "Norlight", {"notes": ["none"]}]
    bad[place] = {"notes": [trace]} if place == 3 else trace
    reader = answering([bad, ["Fowley", "runs", "Norlight"]])
    assert reader(TEXT) == [["Cook", "runs", "Apple"]]
    assert reader.counts.unrestorable == 1 and "could not be restored" in caplog.text


def test_a_real_name_that_the_model_was_not_shown_is_left_out():
    reader = answering([("Tim Cook", "born in", "Alabama"), {"h": "Fowley", "r": "is", "t": "boss", "file": "Apple"}])
    assert reader(TEXT) == [{"h": "Cook", "r": "is", "t": "boss", "file": "Apple"}]
    assert reader.counts.recognised == 1


def test_a_tables_name_that_is_a_word_neither_replaces_the_word_nor_gets_through():
    table = [{"name": "Reading", "type": "place"}]
    answer = [("Ann", "lives in", "Reading"), ("Ann", "LIKES_READING", "books"), ("Ann", "of", "reading")]
    reader = answering(answer, names=table, keep=["Ann"])
    assert reader("Ann lives in Oslo.") == [("Ann", "lives in", "Oslo")]


@dataclass(frozen=True)
class Edge:
    head: str
    relation: str
    tail: str


GOOD, BAD, REAL = ("Fowley", "runs", "Norlight"), ("Fowleys", "run", "Norlight"), ("Cook", "runs", "Apple")
KNOWN = ("Tim Cook", "born in", "Alabama")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (iter([GOOD, BAD]), [REAL]),
        ((GOOD, BAD), (REAL,)),
        ({GOOD, BAD}, {REAL}),
        ([BAD, ("Fowley", "GO_KE", 1.5)], [("Cook", "GO_KE", 1.5)]),
        ([Edge(*GOOD), Edge(*BAD)], [Edge(*REAL)]),
        ({"nodes": ["Norlight"], "edges": [GOOD, BAD]}, {"nodes": ["Apple"], "edges": [REAL]}),
        (([GOOD, BAD, KNOWN], {"tokens": 9}), ([REAL], {"tokens": 9})),
        ([[GOOD, BAD], [KNOWN]], [[REAL], []]),
        ([dict(zip(("entity1", "rel", "entity2"), one, strict=True)) for one in (BAD, KNOWN)], []),
        ([({"name": "Fowleys"}, "run", {"name": "Norlight"})], []),
        ({"Edward Fowley": [GOOD], "Edward fowley": [GOOD]}, {"Tim Cook": [REAL, REAL]}),
        (SimpleNamespace(about="Norlight", edges=[GOOD, BAD]), SimpleNamespace(about="Apple", edges=[REAL])),
        (r'["Fowley", "said", "Go.\nNorlight"]', r'["Cook", "said", "Go.\nApple"]'),
        (None, None),
    ],
)
def test_an_answer_keeps_its_shape(answer, expected):
    assert answering(answer)(TEXT) == expected


def test_a_models_private_fields_are_restored_too():
    class Graph(BaseModel):
        _raw: str

    graph = Graph()
    graph._raw = "Fowley runs Norlight"
    assert (answering(graph)(TEXT)._raw, graph._raw) == ("Cook runs Apple", "Fowley runs Norlight")


def test_votes_keep_what_most_give_under_any_form_of_its_names():
    reader = answering(
        [("Edward Fowley", "is CEO of", "Norlight", 0.9), ("Norlight", "in", "Ohio"), ("Norlight", "in", "Ohio")],
        [("FOWLEY", "CEO_OF", "Norlight"), ("Fowley", "is", "tall")],
        [("Fowley", "is", "tall")],
    )
    assert reader(TEXT) == [("Tim Cook", "is CEO of", "Apple", 0.9), ("Cook", "is", "tall")]
    assert reader.counts.outvoted == 1


@pytest.mark.parametrize(
    "minority",
    [
        ("Norlight", "runs", "Fowley"),
        ("Fowley", "never runs", "Norlight"),
        ("Fowley", "leads", "Norlight"),
        ("Fowley", "runs", "Norlight, Ohio"),
    ],
)
def test_a_minority_never_wins_on_the_votes_of_another_triple(minority):
    assert answering([minority], [GOOD], [GOOD])(TEXT) == [REAL]
    assert answering([minority], [GOOD], [])(TEXT) == []


ENDS = st.sampled_from(["Fowley", "Edward Fowley", "Norlight", "1998", 0])


@settings(max_examples=25)
@given(st.lists(st.tuples(ENDS, st.sampled_from(["sued", "flies to", "flies from", "none"]), ENDS, st.integers(0, 1))))
def test_votes_that_agree_change_nothing(answer):
    assert answering(answer, answer, answer)(TEXT) == answering(answer)(TEXT)


def test_a_word_that_is_also_a_real_name_is_not_taken_for_it():
    answer = [("Fowley", "likes", tail) for tail in ("a cook", "apple pie", "Apple Pie")]
    assert len(answering(answer)(TEXT)) == 3


def test_an_acronym_with_stops_comes_back_from_lower_case():
    text = "Sun Hung Kai (S.H.K.) grew."
    spans = [{"start": start, "end": end, "type": "ORG", "id": 0} for start, end in ((0, 12), (14, 20))]
    reader = relcf.blind(lambda one: [one.partition("(")[2].partition(")")[0].lower()], finder=lambda _: spans)
    assert reader(text) == ["s.h.k."] and not reader.counts.unrenamed


def test_each_vote_has_other_names():
    shown = set()
    assert relcf.blind(lambda example: shown.add(example.text) or extract(example), votes=3, **OPTIONS)(TEXT) == READ
    assert shown == {relcf.rename(TEXT, seed=seed, **OPTIONS).text for seed in range(3)}


def test_a_text_without_names_is_asked_about_once_and_counted(caplog):
    reader = answering([("it", "is", "late")], [], [])
    assert reader("it is late") == [("it", "is", "late")]
    assert reader.counts.unrenamed == 1 and "as it is" in caplog.text


def test_a_failed_vote_is_no_vote_against():
    def fails(example):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        relcf.blind(fails, votes=3, **OPTIONS)(TEXT)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: answering("The Fowleys run it.")(TEXT), "no triple to leave out"),
        (lambda: answering({"nodes": ["Fowleys", "Norlight"], "edges": [(1, "in", 0)]})(TEXT), "no triple to leave"),
        (lambda: answering(BAD)(TEXT), "no triple to leave out"),
        (lambda: answering({"Edward Fowley": 1, "Edward fowley": 2})(TEXT), "values differ"),
        (lambda: relcf.blind(relcf.blind(extract)), "blinded already"),
        (lambda: answering([("Fowley", "in", Path("Norlight"))])(TEXT), "holds a PosixPath"),
        (lambda: answering([GOOD], None, [GOOD])(TEXT), "`votes` needs a list"),
        (lambda: answering([])(["Tim Cook"]), "takes a string"),
        (lambda: relcf.blind(extract, votes=0), "`votes` must be a whole number"),
        (lambda: relcf.blind("gpt-6-luna"), "is not a function"),
    ],
)
def test_what_cannot_be_done_is_one_clear_error(act, message):
    with pytest.raises(RelcfError, match=message):
        act()


def test_an_audit_finds_the_memory_gone_and_does_not_resume_the_plain_answers(tmp_path):
    texts = [f"Tim Cook runs Apple. Mr Cook lives in Cupertino, as of day {day}." for day in range(40)]
    assert relcf.audit(extract, texts, output_dir=tmp_path, **OPTIONS).verdict == "depends-on-names"
    reader = relcf.blind(extract, **OPTIONS)
    with pytest.raises(RelcfError, match="blind"):
        relcf.audit(reader, texts, output_dir=tmp_path, resume=True, **OPTIONS)
    audit = relcf.audit(reader, texts, concurrency=4, **OPTIONS)
    assert (audit.verdict, audit.name_dependence, len(audit.triples)) == ("reads", 0, 80)
