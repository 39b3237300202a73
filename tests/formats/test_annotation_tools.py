"""What annotation tools export. The inputs are model-written, in the shapes that each tool documents."""

import json
import random
import re
from contextlib import suppress

import pytest

import relcf
from relcf import RelcfError, formats
from relcf._support.limits import Limits
from relcf.formats.corpus import Context
from relcf.formats.reading import read_brat, read_parts
from tests.formats.samples import FIXTURES, facts, kinds, names, text_of

TEXT = "Ines Varga founded Norlight.\nVarga moved it to Tallow Bay."
ANN = "T1\tPER 0 10\tInes Varga\nT2\tORG 19 27\tNorlight\nT3\tPER 29 34\tVarga\nT4\tLOC 47 57\tTallow Bay\n"
FOUNDED = "R1\tfounded Arg1:T1 Arg2:T2\t\n"
FACT = ("Ines Varga", "founded", "Norlight")


@pytest.fixture
def brat(save, tmp_path):
    def read(ann, text=TEXT):
        save(text, "brat/a.txt"), save(ann, "brat/a.ann")
        return formats.read(tmp_path / "brat")

    return read


def test_brat_is_read_from_a_folder_a_pattern_or_either_file(save, tmp_path):
    for stem in ("brat/d10", "brat/d2", "brat/more/d1", "brat/._d2"):
        save(TEXT, f"{stem}.txt"), save(ANN + FOUNDED, f"{stem}.ann")
    save("Notes", "brat/README.txt"), save("[entities]", "brat/annotation.conf"), save(ANN, "brat/lost.ann")
    corpus = formats.read(tmp_path / "brat")
    assert [(d.title, d.text, facts(d)) for d in corpus.records] == [
        (t, TEXT, [FACT]) for t in ("d2", "d10", "more/d1")
    ]
    assert (corpus.name, kinds(corpus)) == ("brat", ["file left out", "invalid record"])
    assert formats.read(tmp_path / "brat/d*.ann").records == corpus.records[:2]
    assert formats.read(tmp_path / "brat/d2.txt").records == corpus.records[:1]


@pytest.mark.parametrize(
    ("text", "ann", "warnings"),
    [
        (TEXT.replace("\n", "\r\n"), ANN.replace("29 34", "30 35").replace("47 57", "48 58"), []),
        (TEXT.replace("\n", "\r\n"), ANN, ["offsets recounted"]),
        (TEXT, ANN.replace("29 34", "30 35").replace("47 57", "48 58"), ["offsets recounted"]),
        ("\ufeff" + TEXT, ANN, []),
        (TEXT, ANN.replace("\t", " "), []),
        (TEXT, ANN.replace("47 57", "47 53;54 57"), []),
    ],
)
def test_brat_text_comes_back_exactly_however_it_was_counted(brat, text, ann, warnings):
    corpus = brat((ann + FOUNDED).replace("\n", "\r\n"), text)
    [document] = corpus.records
    assert (document.text, kinds(corpus)) == (text.lstrip("\ufeff"), warnings)
    assert names(document) == [["Ines Varga"], ["Norlight"], ["Varga"], ["Tallow Bay"]]


@pytest.mark.parametrize("line", ["*\tEquiv T3 T1\n", "N1\tReference T1 Wiki:7\tInes\nN2\tReference T3 Wiki:7\tInes\n"])
def test_brat_joins_mentions_into_entities(brat, line):
    [document] = brat(ANN + line + FOUNDED + "R2\tmoved Arg2:T2 Arg1:T3\n").records
    assert names(document) == [["Ines Varga", "Varga"], ["Norlight"], ["Tallow Bay"]]
    assert [(t.head, t.tail, t.evidence) for t in document.triples] == [(0, 1, (0,)), (0, 1, (0, 1))]


def test_what_brat_has_beyond_relations_is_counted(brat):
    more = "T5\tPER 0 4;29 34\tInes Varga\nE1\tMove:T3 Theme:T2\nA1\tNegation E1\n#1\tAnnotatorNotes T1\tsure?\n"
    corpus = brat(ANN + more + FOUNDED + "R2\tknows Arg1:T5 Arg2:T1\n*\tNear T2 T4\n")
    assert facts(corpus.records[0]) == [FACT, ("Norlight", "Near", "Tallow Bay")]
    left_out = ("discontinuous span", "event", "attribute", "note", "relation")
    assert kinds(corpus) == [f"{what} left out" for what in left_out]


@pytest.mark.parametrize(
    ("ann", "message"),
    [
        (ANN.replace("19 27", "18 25"), "line 2: the name is 'Norlight', but the span holds ' Norlig'"),
        (ANN + "T1\tPER 0 4\tInes", "line 5: an earlier mention has the id 'T1' too"),
        (ANN + "R1\tfounded T1", "line 5: expected one of brat's annotations"),
    ],
)
def test_a_wrong_brat_line_makes_its_document_invalid(brat, ann, message):
    [problem] = brat(ann).problems
    assert problem.invalid and message in str(problem)


def test_brat_text_whose_accents_were_taken_apart(brat):
    corpus = brat("T1\tPER 0 4\tJosé\nT2\tPER 9 12\tZoë", "Jose\u0301 met Zoe\u0308.")
    assert (names(corpus.records[0]), kinds(corpus)[0]) == ([["Jose\u0301"], ["Zoe\u0308"]], "offsets recounted")


def test_a_project_without_any_relation_is_unlabelled(brat):
    assert brat(ANN).records[0].triples is None


def test_a_brat_folder_is_checked_and_scored(brat, tmp_path):
    brat(ANN + FOUNDED)
    [checked] = relcf.check(tmp_path / "brat").inputs
    assert (checked.layout, checked.counts["triples"]) == ("brat", 1)
    predictions = [{"title": "a", "h_idx": 0, "t_idx": 1, "r": "founded"}]
    assert relcf.score(tmp_path / "brat", predictions=predictions).f1 == 1


def test_predictions_are_not_written_over_the_other_file_of_a_pair(brat, tmp_path):
    brat(ANN)
    with pytest.raises(RelcfError, match="is part of a brat corpus"):
        relcf.predict("run", input=tmp_path / "brat/a.ann", output=tmp_path / "brat/a.txt")


def region(id, start, end, type="PER"):
    return {
        "id": id,
        "type": "labels",
        "value": {"start": start, "end": end, "text": TEXT[start:end], "labels": [type]},
    }


def task(*labels, direction="right", **annotation):
    relation = {"type": "relation", "from_id": "a", "to_id": "b", "direction": direction, "labels": list(labels)}
    return {"result": [relation, region("a", 0, 10), region("b", 19, 27, "ORG")]} | annotation


@pytest.mark.parametrize(
    ("direction", "expected"), [("right", [FACT]), ("left", [FACT[::-1]]), ("bi", [FACT, FACT[::-1]])]
)
def test_label_studio_directions(read, direction, expected):
    data = {"source": "x" * 99, "body": TEXT}
    [document] = read([{"data": data, "completions": [task("founded", direction=direction)]}]).records
    assert (document.text, facts(document)) == (TEXT, expected)


def test_label_studio_offsets_in_utf16_and_a_relation_without_a_label():
    corpus = formats.read(FIXTURES / "layouts/label_studio_utf16.json")
    assert corpus.records[0].text == "Hi 😀\r\nMara works at Norlight."
    assert facts(corpus.records[0]) == [("Mara", "works at", "Norlight")]
    assert kinds(corpus) == ["offsets recounted", "relation left out"]


def test_label_studio_reads_one_annotation_and_never_a_predicted_label(read):
    right, wrong = task("founded"), task("wrong")
    rows = [
        {"annotations": [wrong | {"was_cancelled": True}, right, wrong], "predictions": [wrong]},
        {"annotations": [wrong | {"was_cancelled": True}]},
        {"annotations": [], "predictions": [wrong]},
        {"annotations": [], "predictions": [7]},
        {"annotations": [wrong, right | {"ground_truth": True}]},
    ]
    rows = [{"id": id, "data": {"text": TEXT}} | row for id, row in enumerate(rows)]
    corpus = read(rows)
    assert [(d.title, facts(d)) for d in corpus.records] == [("0", [FACT]), ("4", [FACT])]
    assert [row["id"] for row in corpus.pairing] == [0, 4]
    counted = [kinds(corpus).count(f"{what} left out") for what in ("second annotation", "prediction", "task")]
    assert counted == [2, 1, 3]
    [predicted] = read(rows[2:3]).records
    assert (len(predicted.entities), predicted.triples) == (2, None)


def test_label_studio_choices_line_breaks_and_files_from_cloud_storage(read):
    annotation = task("founded")
    broken = region("c", 19, 34)
    broken["value"]["text"] = "Norlight.\\nVarga"
    annotation["result"] += [
        broken,
        region("a", 0, 10) | {"type": "choices"},
        {"type": "rating", "value": {"rating": 3}},
    ]
    corpus = read(annotation | {"task": {"id": 4, "data": {"text": TEXT}}})
    assert (names(corpus.records[0])[2], kinds(corpus)) == (["Norlight.\nVarga"], ["attribute left out"] * 2)


def test_json_min_has_entities_and_says_that_it_has_no_relations(read):
    row = {"text": TEXT, "id": 1, "ner": [region("a", 0, 10)["value"]], "annotator": 1, "annotation_id": 1}
    corpus = read([row, row | {"annotator": 2}])
    assert [(names(d), d.triples) for d in corpus.records] == [([["Ines Varga"]], None)]
    assert kinds(corpus) == ["no relations in JSON-MIN", "second annotation left out", "missing labels"]


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "labels": [[0, 10, "PER"]]},
        {"data": TEXT, "label": [[0, 10, "PER"]]},
        {"text": TEXT, "label": [[0, 10, "PER"]], "Comments": []},
        {
            "text": TEXT,
            "annotations": [{"label": "PER", "start_offset": 0, "end_offset": 10, "user": u} for u in (1, 2)],
        },
        {"text": "😀 " + TEXT, "entities": [{"id": 7, "label": "PER", "start_offset": 3, "end_offset": 13}]},
        {"text": "😀 " + TEXT, "entities": [{"id": 7, "label": "PER", "start_offset": 2, "end_offset": 12}]},
    ],
)
def test_each_release_of_doccano(read, row):
    corpus = read([row])
    assert (corpus.layout, names(corpus.records[0])) == ("doccano", [["Ines Varga"]])


def test_doccano_after_many_records_without_entities(read):
    rows = [{"text": "Nothing.", "entities": [], "relations": []}] * 60 + [json.loads(text_of("layouts/doccano.jsonl"))]
    assert facts(read(rows).records[-1]) == [FACT]


def test_prodigy_reads_accepted_tasks_once(read):
    row = json.loads(text_of("layouts/prodigy.jsonl"))
    rows = [row | {"answer": answer, "_input_hash": 5} for answer in ("reject", "ignore", "accept", "accept")]
    corpus = read(rows)
    assert [facts(document) for document in corpus.records] == [[FACT]]
    assert kinds(corpus) == ["task left out", "task left out", "second annotation left out"]
    assert kinds(read([row | {"answer": "acept"}])) == ["invalid record"]


def test_a_prodigy_relation_may_end_at_a_token(read):
    tokens = [{"text": TEXT[start:end], "start": start, "end": end} for start, end in ((0, 4), (5, 10), (11, 18))]
    spans = [{"start": 0, "end": 10, "token_start": 0, "token_end": 1, "label": "PER"}]
    row = {"text": TEXT, "tokens": tokens, "spans": spans, "relations": [{"head": 2, "child": 1, "label": "agent"}]}
    assert facts(read([row]).records[0]) == [("founded", "agent", "Ines Varga")]


WEBANNO = r"""#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value
#T_CH=de.tudarmstadt.ukp.dkpro.core.api.coref.type.CoreferenceLink|referenceRelation|referenceType
#T_RL=webanno.custom.Relation|label|BT_de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity


#Sentence.id=s1
#Text=😀 Varga Bank owns
#Text=Oslo-based a_b
1-1,0-2,😀,X,_,_,_,_,_,_,
1-2,3-8,Varga,X,*[1]|*[2],ORG[1]|PER[2],*->1-1,*[1],founder\_of,1-2[2_1],
1-3,9-13,Bank,X,*[1],ORG[1],_,_,_,_,
1-4,14-18,owns,X,_,_,_,_,_,_,
1-5,19-29,Oslo-based,X,_,_,_,_,_,_,
1-5.1,19-23,Oslo,_,*,LOC,_,_,in,1-6,
1-6,30-33,a\_b,X,*,ORG,_,_,owns|*,1-2[1_0]|1-5.1,

#Text=she left
2-1,35-38,she,X,*,PER,*->1-2,*[1],_,_,
2-2,39-43,left,X,_,_,_,_,_,_,
""".replace(",", "\t")


def test_webanno_with_subtokens_stacked_spans_and_a_chain(read):
    corpus = read(WEBANNO)
    [document] = corpus.records
    assert (document.text, len(document.sentences)) == ("😀 Varga Bank owns\nOslo-based a_b  she left", 3)
    assert names(document) == [["Varga Bank"], ["Varga", "she"], ["Oslo"], ["a_b"]]
    assert [entity[0].type for entity in document.entities] == ["ORG", "PER", "LOC", "ORG"]
    assert facts(document) == [
        ("Varga", "founder_of", "Varga Bank"),
        ("a_b", "in", "Oslo"),
        ("Varga Bank", "owns", "a_b"),
    ]
    assert kinds(corpus) == ["layer left out", "relation left out"]


def test_webanno_with_an_empty_span_and_a_layer_without_features(read):
    header = "#FORMAT=WebAnno TSV 3.2\n#T_SP=a.Name|\n#T_RL=a.Owns|BT_a.Name\n\n\n#Text=Ada Co\n"
    corpus = read(header + "1-1,0-3,Ada,*,_\n1-1.1,0-0,,*,_\n1-2,4-6,Co,*,1-1\n".replace(",", "\t"))
    assert (facts(corpus.records[0]), kinds(corpus)) == (
        [("Ada", "Owns", "Co")],
        ["layer as label", "mention left out"],
    )


def test_webanno_that_is_cut_short_or_too_old(read):
    assert "line 12: expected a token with 7 annotation cells" in str(
        read(WEBANNO.partition("\tfounder")[0]).problems[0]
    )
    assert "the file is cut short" in str(read(WEBANNO.partition("2-2\t")[0]).problems[0])
    with pytest.raises(RelcfError, match="Export it as WebAnno TSV 3"):
        read(WEBANNO.replace("3.3", "2"))


def annotation(id, offset, name, concept):
    infons = f'<infon key="identifier">{concept}</infon><infon key="type">Gene</infon>'
    location = f'<location offset="{offset}" length="{len(name.encode())}"/>'
    return f'<annotation id="{id}">{infons}{location}<text>{name}</text></annotation>'


def bioc(infons, nodes=()):
    """Its offsets count bytes, as BioC's specification asks."""
    relation = "".join(f'<infon key="{key}">{value}</infon>' for key, value in infons.items())
    relation += "".join(f'<node refid="{id}" role="{role}"/>' for role, id in nodes)
    return f"""<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE collection SYSTEM "BioC.dtd">
    <collection><source/><document><id>9</id>
    <passage><offset>0</offset><text>Ab1 &amp; more</text>{annotation(0, 0, "Ab1", 11)}</passage>
    <passage><offset>11</offset>
      <sentence><offset>11</offset><text>See below</text></sentence>
      <sentence><offset>21</offset><text>β-Cd2 binds AB-1.</text>
        {annotation(1, 21, "β-Cd2", 22)}{annotation(2, 34, "AB-1", 11)}</sentence>
    </passage><relation id="R0">{relation}</relation></document></collection>"""


@pytest.mark.parametrize(
    "content",
    [
        bioc({"entity1": 22, "entity2": 11, "type": "Bind", "novel": "No"}),
        bioc({"relation": "Bind", "Chemical": 22, "Disease": 11}),
        bioc({"role1": "Gene|22", "role2": "Gene|11", "type": "Bind"}, [("0,1", 0)]),
        bioc({"relation type": "Bind", "type": "Relation"}, [("Arg2", 2), ("Arg1", 1)]),
        bioc({"type": "Bind"}, [("id1", 22), ("id2", 11)]),
    ],
    ids=["BioRED", "BC5CDR", "PubTator 3", "nodes", "nodes that are concepts"],
)
def test_bioc_xml(read, content):
    corpus = read(content)
    [document] = corpus.records
    assert (document.text, len(document.sentences)) == ("Ab1 & more\nSee below β-Cd2 binds AB-1.", 3)
    assert (names(document), facts(document)) == ([["Ab1", "AB-1"], ["β-Cd2"]], [("β-Cd2", "Bind", "Ab1")])
    assert kinds(corpus) == ["offsets recounted"]


@pytest.mark.parametrize(
    "wrap", [lambda d: d, lambda d: {"documents": d}, lambda d: [{"documents": d}], lambda d: {"PubTator3": d}]
)
def test_bioc_json(read, wrap):
    annotations = [
        {"id": id, "infons": {"identifier": id}, "text": name, "locations": [{"offset": at, "length": len(name)}]}
        for id, at, name in (("D1", 0, "Ines Varga"), ("D2", 19, "Norlight"))
    ]
    roles = {"role1": {"type": "A", "identifier": "D1"}, "role2": {"type": "B", "identifier": "D2"}, "type": "founded"}
    relations = [{"infons": roles}, {"infons": {}, "nodes": [{"refid": "D1"}] * 3}]
    corpus = read(
        wrap([{"id": 1, "passages": [{"offset": 0, "text": TEXT, "annotations": annotations}], "relations": relations}])
    )
    assert (corpus.layout, facts(corpus.records[0]), kinds(corpus)) == ("bioc", [FACT], ["event left out"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bioc({})[:-9], "is broken XML"),
        ("<?xml version='1.0'?><notes/>", "has no <passage>"),
        ('<!DOCTYPE c [<!ENTITY a "b">]><collection/>', "defines XML entities"),
    ],
    ids=["cut short", "other XML", "entities"],
)
def test_xml_that_is_not_bioc(read, content, message):
    with pytest.raises(RelcfError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_names_are_found_whichever_units_the_offsets_count(brat, encoding):
    draw, width = random.Random(0), len("a".encode(encoding))
    for _ in range(20):
        before = "".join(draw.choices(["a", " ", "é", "北", "😀", "\r\n"], k=12))
        start = len(before.encode(encoding)) // width
        [document] = brat(f"T1\tPER {start} {start + 4}\tInes", text := f"{before}Ines left").records
        assert (document.text, names(document)) == (text, [["Ines"]])


DAMAGED = {path.name: path.read_text(encoding="utf-8") for path in sorted((FIXTURES / "layouts").iterdir())} | {
    "brat.ann": ANN + FOUNDED + "*\tEquiv T1 T3\nN1\tReference T1 Wiki:7\tInes\n",
    "inception.tsv": WEBANNO,
    "bioc.xml": bioc({"type": "Bind"}, [("Arg1", 1), ("Arg2", 2)]),
}
JUNK = ["", "-1", "0", "99", "1e99", "null", "[]", "{}", "[[]]", "[{}]", '""', '" "', "true", "\t", "\n", "|", "*", "_"]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(name):
    draw, text = random.Random(0), DAMAGED[name]
    parts = [part.span() for p in (r'"[^"]*"|\w+|.', r"\[[^][]*\]", r"\{[^{}]*\}") for part in re.finditer(p, text)]
    for start, end in draw.choices([span for span in parts if span[1] - span[0] > 1 or text[span[0]].isalnum()], k=100):
        content = (text[:start] + draw.choice(JUNK) + text[end:]).encode()
        with suppress(RelcfError):
            if name == "brat.ann":
                corpus = read_brat({"a.ann": content, "a.txt": TEXT.encode()}, Context(name, Limits()))
            else:
                corpus = read_parts([(name, content)], None, Context(name, Limits()))
            assert corpus.records or corpus.problems
            formats.sentence_pairs(corpus)


@pytest.mark.parametrize("name", ['"Norlight"', '"""Norlight"""'], ids=["as brat writes it", "from a spreadsheet"])
def test_a_brat_name_in_quotes(brat, name):
    corpus = brat(f"T1\tORG 4 14\t{name}\n", 'See "Norlight".')
    assert names(corpus.records[0]) == [['"Norlight"']]


def test_brat_relations_that_mostly_link_events_are_counted(brat):
    corpus = brat(ANN + FOUNDED + "E1\tMove:T3\nR2\tto Arg1:E1 Arg2:T4\nR3\tof Arg1:E1 Arg2:T2\n")
    assert (facts(corpus.records[0]), kinds(corpus)) == ([FACT], ["event left out", *["relation left out"] * 2])


@pytest.mark.parametrize("end", [10, 11], ids=["empty", "a space"])
def test_a_stray_click_costs_only_its_own_span(read, brat, end):
    studio, doccano = task("founded"), json.loads(text_of("layouts/doccano.jsonl"))
    studio["result"].append(region("c", 10, end))
    doccano["entities"].append({"id": 99, "label": "PER", "start_offset": 10, "end_offset": end})
    for corpus in (
        read([{"data": {"text": TEXT}, "annotations": [studio]}]),
        read([doccano]),
        brat(f"{ANN}{FOUNDED}T9\tPER 10 {end}\t{TEXT[10:end]}\n"),
    ):
        assert (facts(corpus.records[0]), kinds(corpus)) == ([FACT], ["mention left out"])


def test_a_label_studio_comment_before_its_region_and_a_span_past_the_end(read):
    annotation, last = task("founded"), region("c", 47, len(TEXT) + 2, "LOC")
    comment = {"id": "a", "type": "textarea", "value": {"start": 0, "end": 10, "text": ["Is she?"]}}
    annotation["result"] = [comment, *annotation["result"], last]
    corpus = read([{"data": {"text": TEXT}, "annotations": [annotation]}])
    mentions = [(mention.name, mention.type) for [mention] in corpus.records[0].entities]
    assert mentions == [("Ines Varga", "PER"), ("Norlight", "ORG"), ("Tallow Bay.", "LOC")]
    assert kinds(corpus) == ["attribute left out"]


def test_label_studio_regions_in_two_texts(read):
    annotation = task("founded")
    annotation["result"][1]["to_name"] = "body"
    annotation["result"][2] |= {"to_name": "heading", "value": {"start": 0, "end": 8, "text": "Norlight"}}
    data = {"title": "Norlight moves", "url": "x", "text": TEXT}
    [document] = read([{"data": data, "annotations": [annotation]}]).records
    assert (document.text, facts(document)) == (f"Norlight moves\n{TEXT}", [FACT])
    assert [mention.sentence for [mention] in document.entities] == [0, 1]


def test_label_studio_dialogues_are_refused_as_such(read):
    value = {"start": "0", "end": "1", "startOffset": 0, "endOffset": 4, "paragraphlabels": ["PER"]}
    [problem] = read([{"data": {"text": TEXT}, "annotations": [{"result": [{"value": value}]}]}]).problems
    assert problem.invalid and "a dialogue" in problem.message


@pytest.mark.parametrize(
    "reshape",
    [
        lambda text, entities, relations: {"data": text, "label": {"entities": entities, "relations": relations}},
        lambda text, entities, relations: {"text": text, "entities": [], "label": entities, "relations": relations},
    ],
    ids=["nested", "beside an empty list"],
)
def test_doccano_spans_in_other_places(read, reshape):
    row = json.loads(text_of("layouts/doccano.jsonl"))
    corpus = read([reshape(row["text"], row["entities"], row["relations"])])
    assert (corpus.layout, facts(corpus.records[0]), kinds(corpus)) == ("doccano", [FACT], [])


def test_doccano_offsets_are_checked_against_imported_names(read):
    span = {"start_offset": 2, "end_offset": 4, "label": "PER", "text": "林芳"}
    [problem] = read([{"text": "林芳创办云台", "entities": [span]}]).problems
    assert problem.invalid and "the span holds '创办'" in problem.message


def test_one_careless_span_does_not_decide_how_offsets_count(read):
    spans = [[4, 14, "PER"], [23, 31, "ORG"], [15, 23, "ACT"]]
    [document] = read([{"text": "Hi.\r\nInes Varga founded Norlight.", "label": spans}]).records
    assert names(document) == [["Ines Varga"], ["Norlight"], ["founded"]]


def webanno(layers, *cells):
    rows = [
        f"1-{n}\t{4 * n - 4}-{4 * n - 1}\t{word}\t{row}\n"
        for n, (word, row) in enumerate(zip(("Ada", "Lee", "Ltd"), cells, strict=True), 1)
    ]
    return f"#FORMAT=WebAnno TSV 3.3\n{layers}\n\n\n#Text=Ada Lee Ltd\n" + "".join(rows).replace(",", "\t")


def test_a_webanno_value_goes_to_the_span_with_its_number(read):
    cells = "Q1[2],ORG[1]|PER[2]", "Q1[3],ORG[1]|PER[3]", "_,ORG[1]"
    [document] = read(webanno("#T_SP=a.Name|identifier|value", *cells)).records
    assert names(document) == [["Ada Lee Ltd"], ["Ada", "Lee"]]


def test_webanno_spans_that_are_stacked_without_numbers(read):
    [document] = read(webanno("#T_SP=a.Name|value", "PER|ORG", "_", "_")).records
    assert [mention.type for [mention] in document.entities] == ["PER", "ORG"]


def test_the_webanno_feature_that_is_named_like_a_label_is_the_label(read):
    layers = "#T_SP=a.Party|Age|Party\n#T_RL=a.Link|polarity|link_type|BT_a.Party"
    [document] = read(webanno(layers, "old,PER,_,_,_", "_,_,_,_,_", "new,ORG,positive,owns,1-1")).records
    assert (facts(document), [m.type for [m] in document.entities]) == ([("Ada", "owns", "Ltd")], ["PER", "ORG"])


def test_webanno_relations_between_tokens(read):
    layer = "#T_RL=a.Link|value|BT_de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Token"
    [document] = read(webanno(layer, "_,_", "_,_", "owns,1-1")).records
    assert (names(document), facts(document)) == ([["Ada"], ["Ltd"]], [("Ada", "owns", "Ltd")])


def test_rows_that_give_no_record_are_counted(read):
    done = {"data": {"text": TEXT}, "annotations": [task("founded"), task("wrong")]}
    read([done]).require_every_row()
    rows = [done, done | {"annotations": []}, done | {"annotations": [], "predictions": [task()]}]
    with pytest.raises(RelcfError, match=r"2 of 3 rows are left out\. The first is in corpus: record 2"):
        read(rows).require_every_row()
