"""Model-written files that recreate public bug reports and the quirks of real corpora, and others of their kinds."""

import json

import pytest

from relcf import RelcfError, formats
from tests.formats.samples import FIXTURES, facts, kinds, text_of

CASES = FIXTURES / "cases"


def case(name):
    return json.loads(text_of(f"cases/{name}"))


@pytest.mark.parametrize(
    ("name", "fact"),
    [
        ("doccano-emoji-zh.jsonl", ("张三", "knows", "李四")),
        ("same-team.ann", ("Ann", "SameTeam", "Bob")),
        ("bioc-roles.json", ("Ann", "Employment", "Acme")),
        ("names-only.jsonl", ("Tessa Quill", "Employer", "Norlight")),
        ("cr-in-name.ann", ("Tessa Quill", "Employer", "Quay\r\nWorks Ltd")),
        ("bioc-passage-offset.xml", ("Tessa Quill", "employer", "Quay Works")),
        ("ubiai.json", ("Tessa Quill", "EMPLOYER", "Norlight")),
    ],
)
def test_two_entities_and_one_fact(name, fact):
    corpus = formats.read(CASES / name)
    [document] = corpus.records
    assert (len(document.entities), facts(document)) == (2, [fact])
    assert corpus.symmetric == ({"SameTeam"} if name == "same-team.ann" else set())


def test_the_commands_take_an_encoding(call):
    from relcf.cli import app

    status, _, error = call(app, "check", path := CASES / "windows-1250.csv")
    assert status == 1 and "line 2" in error and "--encoding" in error
    assert "table in cp1250" in call(app, "check", path, "--encoding", "cp1250")[1]
    assert facts(formats.read(path, encoding="cp1250").records[0])[0][0] == "Radim Kovář"


def doccano(text, start, end):
    return {"text": text, "entities": [{"id": 0, "label": "PER", "start_offset": start, "end_offset": end}]}


UNCLEAR = doccano("😀今天张三见到了李四", 4, 6)


def first_name(corpus, at=0):
    return corpus.records[at].entities[0][0].name


def test_a_unit_that_nothing_settles_is_asked_for(read):
    with pytest.raises(RelcfError, match=r"ambiguous. \[4, 6\] is '三见' in characters, and '张三' in.*`offsets`"):
        read([UNCLEAR])
    assert first_name(read([UNCLEAR], offsets="utf-16")) == "张三"
    assert first_name(read([UNCLEAR], offsets="characters")) == "三见"
    assert first_name(read([doccano("😀今天张三", 10, 16)], offsets="utf-8")) == "张三"
    spans = {"text": UNCLEAR["text"], "entities": [{"start": 4, "end": 6}]}
    assert [first_name(read([spans], offsets=unit)) for unit in (None, "utf-16")] == ["三见", "张三"]


@pytest.mark.parametrize(("start", "name"), [(2, "三见"), (3, "张三")])
def test_any_other_record_of_the_file_settles_the_unit(read, start, name):
    clear, plain = doccano("😀 Ann left.", start, start + 3), doccano("Bo left.", 0, 2)
    assert first_name(read([UNCLEAR, plain, clear])) == first_name(read([clear, UNCLEAR]), 1) == name
    assert len(read([UNCLEAR, plain, clear]).records) == 3


def test_an_emoji_after_every_span_leaves_no_doubt(read):
    assert first_name(read([doccano("张三来了😀", 0, 2)])) == "张三"


@pytest.mark.parametrize(
    ("row", "offsets"),
    [
        (case("doccano-out-of-range.jsonl"), "[70, 78]"),
        ({"sentence": ["Ann"], "ner": [[3, 4, "PER"]]}, "[3, 4]"),
        ({"tokenized_text": ["Ann"], "ner": [[3, 4, "PER", "Bo"]]}, "[3, 4]"),
        (
            {"sentence": "Ann", **{f"{role}_entity": {"start_idx": 5, "end_idx": 7} for role in ("subject", "object")}},
            "[5, 7]",
        ),
        (
            {"passages": [{"offset": 9, "text": "Ann", "annotations": [{"locations": [{"offset": 70, "length": 2}]}]}]},
            "[70, 72]",
        ),
    ],
)
def test_a_message_quotes_the_files_own_offsets(read, row, offsets):
    [problem] = read([row]).problems
    assert problem.invalid and problem.message.startswith(offsets)


@pytest.mark.parametrize("content", ["Just some notes.", [{"doc": "text", "tags": []}]])
def test_a_file_in_no_layout_is_pointed_to_spans(read, content):
    with pytest.raises(RelcfError, match="Convert it to the layout `spans`"):
        read(content)


def test_a_label_studio_region_without_a_start_is_invalid(read):
    [task] = json.loads(text_of("layouts/label_studio.json"))
    region = next(result for result in task["annotations"][0]["result"] if result["type"] == "labels")
    region["value"]["start"] = None
    assert kinds(read([task])) == ["invalid record"]


@pytest.mark.parametrize(("label", "entities"), [("Equiv", 1), ("same_as", 1), ("Coreference", 1), ("Identifies", 2)])
def test_only_a_line_that_says_so_joins_two_names(save, label, entities):
    save("Ann works with Bob.", "a.txt")
    corpus = formats.read(save(text_of("cases/same-team.ann").replace("SameTeam", label), "a.ann"))
    assert len(corpus.records[0].entities) == entities


def test_brats_configuration_declares_symmetry(save):
    save("Ann works with Bob.", "a.txt")
    save("[relations]\nKnows\tArg1:Person, Arg2:Person, <REL-TYPE>:symmetric\nPays\tArg1:Person", "annotation.conf")
    ann = "T1\tPerson 0 3\tAnn\nT2\tPerson 15 18\tBob\nR1\tKnows Arg1:T1 Arg2:T2\nR2\tPays Arg1:T1 Arg2:T2\n"
    assert formats.read(save(ann, "a.ann").parent).symmetric == {"Knows"}


def test_a_name_that_is_broken_over_two_lines(save):
    save("Quay\nWorks Ltd pays.", "a.txt")
    assert first_name(formats.read(save("T1\tOrg 0 14\tQuay\nWorks Ltd\n", "a.ann"))) == "Quay\nWorks Ltd"


@pytest.mark.parametrize(("label", "symmetric"), [("CID", set()), ("Negative_Correlation", {"Negative_Correlation"})])
def test_bioreds_relations_have_no_direction(read, label, symmetric):
    assert read(text_of("cases/gold.pubtator").replace("CID", label)).symmetric == symmetric


def test_two_files_agree_in_the_direction_of_roles(read):
    train, test = case("bioc-roles.json"), case("bioc-roles.json")
    del test["documents"][0]["relations"][0]
    assert facts(read(test, head_roles=read(train).head_roles).records[0]) == [("Ann", "Employment", "Acme")]


def test_two_ends_with_one_role_have_no_direction(read):
    assert read(text_of("cases/bioc-roles.json").replace("Employer", "Employee")).symmetric == {"Employment"}
