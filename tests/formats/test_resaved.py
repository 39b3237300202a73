"""Files as people save them: each gives the clean file's records, or a message that names the cause."""

import codecs
import csv
import gzip
import io
import json
import unicodedata

import pytest

from relcf import RelcfError, formats
from tests.formats.samples import DOCUMENTS, EXPECTED, SENTENCES, kinds, text_of

ANY_FILE = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "trailing tabs": lambda text: text.replace("\n", "\t\t\n"),
    "code fence": lambda text: f"```text\n{text}```\n",
}


def changed(value, *, key=str, number=int):
    if isinstance(value, dict):
        return {key(name): changed(member, key=key, number=number) for name, member in value.items()}
    if isinstance(value, list):
        return [changed(item, key=key, number=number) for item in value]
    return number(value) if isinstance(value, int) else value


JSON_ROWS = {
    "indented list": lambda rows: json.dumps(rows, indent=2),
    "lines": lambda rows: "\n".join(map(json.dumps, rows)),
    "indented objects": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
    "python's str": lambda rows: "\n".join(map(str, rows)),
    "under a key": lambda rows: {"version": [1], "data": rows},
    "by id": lambda rows: {str(i): row for i, row in enumerate(rows, 1)},
    "pandas' columns": lambda rows: {name: {i: row[name] for i, row in enumerate(rows)} for name in rows[0]},
    "trailing comma": lambda rows: json.dumps(rows)[:-1] + ",]",
    "comment": lambda rows: "// exported today\n" + json.dumps(rows),
    "capital keys": lambda rows: changed(rows, key=lambda key: f" {key.upper()}"),
    "numbers as strings": lambda rows: changed(rows, number=str),
    "numbers with a point": lambda rows: changed(rows, number=float),
    "extra field": lambda rows: [row | {"notes": {"by": None}} for row in rows],
}

HEADER = ["id", "sentence", "relation"]
ROWS = [[s.id, s.tagged, s.relation] for s in SENTENCES]


def table(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


TABLES = {
    "semicolons": table([HEADER, *ROWS], delimiter=";"),
    "tabs": table([HEADER, *ROWS], delimiter="\t"),
    "tabs with bare quotes": "\n".join(map("\t".join, [HEADER, *ROWS])),
    "all quoted": table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "title": table([["Sentences, by me", "", ""], ["", "", ""], HEADER, *ROWS]),
    "sep line": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "other header words": table([[" Sentence ID", "TEXT ", "Label"], *ROWS]),
    "other order and an index": table([["", *HEADER[::-1]], *([i, *row[::-1]] for i, row in enumerate(ROWS))]),
    "repeated header": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "no header": table(ROWS),
    "no header or ids": table([row[1:] for row in ROWS], delimiter=";"),
    "title but no header": table([["My corpus"], *ROWS], delimiter="\t"),
    "stray spaces": table([HEADER, *([f" {cell} " for cell in row] for row in ROWS)]),
    "ids with a point": table([HEADER, *([f"{id}.0", *rest] for id, *rest in ROWS)]),
    "labels in capitals": table([HEADER, *([*row[:2], row[2].upper().replace(",", ", ")] for row in ROWS)]),
    "full-width brackets": table([HEADER, *([*row[:2], row[2].replace("(", "（")] for row in ROWS)]),
    "other tags": table([HEADER, *ROWS]).replace("<e1>", "[E1]").replace("</e2>", "</E2>"),
    "r-bert from a spreadsheet": table([[row[2], row[1]] for row in ROWS], delimiter="\t"),
    "semeval from a spreadsheet": table([r for row in ROWS for r in (row[:2], [row[2], ""], [])], delimiter="\t"),
    "semeval with its quotes quoted": table(
        [r for id, text, label in ROWS for r in ([id, f'"{text}"'], [label], ["Comment:"])],
        delimiter="\t",
        quoting=csv.QUOTE_ALL,
    ),
    **{
        f"semeval with {mark} {how}": text
        for mark in ",;"
        for how, text in {
            "for tabs": text_of("semeval.txt").replace("\t", mark),
            "from a spreadsheet": table([r for row in ROWS for r in (row[:2], [row[2], ""], ["", ""])], delimiter=mark),
            "and quoted quotes": table(
                (line.split("\t") for line in text_of("semeval.txt").split("\n")), delimiter=mark
            ),
        }.items()
    },
    "untagged text beside the tagged": table(
        [["text", "tagged_sentence", "label"], *([s.text, s.tagged, s.relation] for s in SENTENCES)]
    ),
    "a spare column, and a comma after each row": table([[*HEADER, "notes"], *([*row, "", ""] for row in ROWS)]),
    "semeval with spaces for tabs": text_of("semeval.txt").replace("\t", "    "),
    "semeval under a title": "My corpus\n\n" + text_of("semeval.txt"),
}


@pytest.mark.parametrize("how", ANY_FILE)
@pytest.mark.parametrize("name", EXPECTED)
def test_any_layout_saved_another_way(read, name, how):
    corpus = read(ANY_FILE[how](text_of(name)))
    assert (corpus.layout, corpus.records) == EXPECTED[name]


@pytest.mark.parametrize("how", JSON_ROWS)
@pytest.mark.parametrize("name", [name for name in EXPECTED if ".json" in name])
def test_json_saved_another_way(read, name, how):
    text = text_of(name)
    rows = json.loads(text) if name.endswith(".json") else list(map(json.loads, text.splitlines()))
    corpus = read(JSON_ROWS[how](rows))
    assert (corpus.layout, corpus.records, corpus.problems) == (*EXPECTED[name], ())


@pytest.mark.parametrize("how", TABLES)
def test_tables_saved_another_way(read, how):
    corpus = read(TABLES[how])
    assert corpus.records == SENTENCES
    assert set(kinds(corpus)) <= {"skipped line", "respelt label"}


def test_one_record_alone(read):
    assert read(json.dumps(formats.to_row(DOCUMENTS[0]), indent=1)).records == DOCUMENTS[:1]


def test_optional_fields_may_be_missing(read):
    row = {"sents": [["Ada", "King", 1815]], "vertexSet": [[{"sent_id": 0, "pos": [0, 2]}]]}
    [document] = read([row | {"labels": [{"h": 0, "t": 0, "r": "is"}]}]).records
    assert (document.title, document.sentences[0][2]) == ("Untitled 1", "1815")
    assert (document.entities[0][0].name, document.triples[0].evidence) == ("Ada King", ())


def test_a_number_among_words_keeps_its_digits(read):
    assert read(text_of("tacred.json").replace('"1.50"', "1.50")).records == SENTENCES


def test_one_odd_id_does_not_turn_the_ids_into_labels(read):
    corpus = read("".join(f"{'n/a' if s.id == '2' else s.id}\t{s.tagged}\n" for s in SENTENCES))
    assert [(s.id, s.relation) for s in corpus.records[:2]] == [("1", None), ("n/a", None)]


def test_property_ids_in_a_short_table_are_labels(read):
    assert [s.relation for s in read(f"P17\t{ROWS[0][1]}\nP19\t{ROWS[1][1]}").records] == ["P17", "P19"]


def test_a_list_of_sentences_is_not_cut_at_its_commas(read):
    assert [s.text for s in read("\n".join(row[1] for row in ROWS)).records] == [s.text for s in SENTENCES]


def test_a_line_separator_inside_a_sentence_does_not_end_its_line(read):
    for name in ("semeval.txt", "rbert.tsv", "opennre-characters.jsonl"):
        assert read(text_of(name).replace("all morning", "all\u2028morning")).records[1:] == SENTENCES[1:]


def test_a_label_with_its_accent_apart_is_the_same_label(read):
    labels = ["né à", "né à", unicodedata.normalize("NFD", "Né à")]
    corpus = read([{"sentence": ROWS[0][1], "relation": label} for label in labels])
    assert {sentence.relation for sentence in corpus.records} == {"né à"}


@pytest.mark.parametrize(
    ("tagged", "encoding"),
    [
        ("<e1>Łukasz Wałęsa</e1> założył firmę <e2>Żubr</e2> w Łodzi.", "cp1250"),
        ("<e1>Paweł</e1> pracuje w <e2>Orlen</e2>.", "cp1250"),
        ("<e1>Dvořák</e1> žije v <e2>Plzni</e2> a učí děti", "cp1250"),
        ("<e1>Мария</e1> любит <e2>чай</e2>", "cp1251"),
        ("<e1>李明</e1>住在<e2>北京</e2>", "gbk"),
        ("<e1>Jan</e1> mieszka w <e2>Gdańsku</e2>.", "cp1250"),
        ("<e1>Niccolò</e1> è a <e2>Forlì</e2> più tardi.", "cp1252"),
        ("The <e1>union</e1> was led by the young <e2>Wałęsa</e2> then.", "cp1250"),
        ("<e1>Søren</e1> bor på <e2>Ærø</e2>.", "cp1252"),
        ("<e1>Er</e1> sagte „Fuß“ <e2>zu</e2> ihr", "cp1252"),
        ("The <e1>tin</e1> cost £5 – “too <e2>much</e2>”, for 5 m³.", "cp1252"),
    ],
)
def test_a_legacy_encoding_is_read_only_when_it_is_named(read, tagged, encoding):
    content = f"\rOther\t{tagged}".encode(encoding)
    with pytest.raises(RelcfError, match=r"line 2 is not valid UTF-8.*`encoding`"):
        read(content)
    assert [s.tagged for s in read(content, encoding=encoding).records] == [tagged]
    assert [s.tagged for s in read(f"Other\t{tagged}".encode("utf-8-sig"), encoding=encoding).records] == [tagged]


def test_utf16_without_a_mark_needs_its_name(read):
    content = "Other\t<e1>a</e1> <e2>b</e2>".encode("utf-16-le")
    with pytest.raises(RelcfError, match=r"line 1 holds NUL.*`encoding`"):
        read(content)
    assert read(content, encoding="utf-16-le").records[0].text == "a b"


@pytest.mark.parametrize("name", ["czech", "base64"])
def test_an_unknown_encoding(read, name):
    with pytest.raises(RelcfError, match=f"'{name}' is not known"):
        read("text", encoding=name)


@pytest.mark.parametrize(
    "text",
    [
        "BM25\tranks",
        "a\x1b[0m ~{ab~} é",
        "a\x1b[0m",
        '<meta charset="koi8-r"> é',
        "x" * 300_000 + "é",
    ],
    ids=len,
)
def test_utf8_is_never_taken_for_something_else(save, text):
    assert formats.read_text(save(text)) == text


def test_markdown_keeps_its_code_fence(save):
    assert formats.read_text(save(card := "```sh\nrelcf check\n```\n"), keep_fence=True) == card


def test_a_file_that_the_option_does_not_reach_is_not_pointed_to_it(save):
    with pytest.raises(RelcfError, match=r"line 1 is not valid UTF-8\. Save it as UTF-8\.$"):
        formats.read_text(save("a café".encode("cp1252")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[]", "holds no records"),
        (text_of("rbert.tsv").encode() + b"caf\xe9 noir\n", "line 6 is not valid UTF-8"),
        (text_of("rbert.tsv").encode() + b"caf\xe9", "line 6 is not valid UTF-8"),
        (text_of("rbert.tsv").encode() + bytes(50), "NUL bytes"),
        (gzip.compress(text_of("rbert.tsv").encode())[:-30], "damaged or unfinished gzip"),
        (b"PK\x03\x04\x14\x00", "save the sheet as CSV"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (text_of("docred.json")[:-40], "line 3, column .* The file ends too early"),
        (text_of("docred.json").replace("},\n", "}\n"), "line 3, column 1: broken JSON"),
        (text_of("docred.json") * 2, "More text follows the end of the list"),
        ('[{"sents": [], "sents": []}]', "the key 'sents' stands twice"),
        ({"train": [{"sents": []}], "test": [{"sents": []}]}, r"2 lists of records \('train', 'test'\)"),
        ([{"text": "untagged", "label": 1}], r"has the fields \['text', 'label'\]"),
        (text_of("pubtator.txt").replace("\t", ";"), "is PubTator, but ';' stands where its tabs should"),
        ("Just some notes.", "It begins 'Just some notes.'"),
        (table([["Nr", "Satz", "Klasse"], *ROWS]), "line 1: no column in .* is the sentence's"),
        (table([[*row, "checked"] for row in ROWS]), "what its 4 columns hold is not clear"),
        (table([[*HEADER, "Relation"], *ROWS]), "2 columns are named 'relation'"),
        (table([HEADER, *ROWS]) + '6,"<e1>open', "line 7: a quoted cell does not end"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_a_file_that_cannot_be_read_gets_its_cause(read, content, message):
    with pytest.raises(RelcfError, match=f"^corpus.*{message}"):
        read(content)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(RelcfError, match=r"nothing\.json does not exist"):
        formats.read(tmp_path / "nothing.json")
    with pytest.raises(RelcfError, match="is a folder"):
        formats.read(tmp_path)
