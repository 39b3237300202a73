"""`relcf.rename` and `relcf rename`, with the real default finder."""

import codecs
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import relcf
from relcf import RelcfError
from relcf.backends import tagging
from relcf.cli import app
from relcf.renaming import renamer
from relcf.renaming.find import DEFAULT_FINDER

TEXT = "Tim Cook runs Apple. Mr Cook joined it in 1998."
W = r"[A-Z][a-z]+"


def test_the_first_example():
    renamed = relcf.rename(TEXT)
    given, surname, firm = re.fullmatch(rf"({W}) ({W}) runs ({W})\. Mr \2 joined it in 1998\.", renamed.text).groups()
    assert renamed.replacements == (("Tim Cook", f"{given} {surname}", "person"), ("Apple", firm, "organisation"))
    assert renamed.restore((surname, "runs", firm.upper())) == ("Cook", "runs", "APPLE") and not renamed.kept
    assert renamed == relcf.rename(TEXT, seed=0) != relcf.rename(TEXT, seed=1)


@pytest.mark.parametrize("firm", ["Apple", "Google", "Intel", "Shell", "Amazon", "Oracle", "General Motors", "IBM"])
def test_a_well_known_firm_goes(firm):
    assert firm.split()[0] not in relcf.rename(f"She works for {firm}, a large company. {firm} pays well.").text


def test_what_is_left_is_listed_with_its_reason():
    renamed = relcf.Renamer(keep=["Apple"]).rename("Tim Cook of Apple spoke to the Supreme Court about Apple Music.")
    assert re.fullmatch(rf"{W} {W} of Apple spoke to the Supreme Court about Apple Music\.", renamed.text)
    assert (
        dict(renamed.kept)["Apple Music"] == "you asked to keep it" and "general" in dict(renamed.kept)["Supreme Court"]
    )


@pytest.mark.parametrize("filler", ["It rained all day. ", "and so on "], ids=["sentences", "one sentence"])
def test_a_long_text_is_read_to_its_end(filler):
    text = f"Angela Merkel spoke. {filler * 700}Later, Emmanuel Macron flew to Helsinki."
    renamed = relcf.rename(text)
    assert [old for old, *_ in renamed.replacements] == ["Angela Merkel", "Emmanuel Macron", "Helsinki"]
    assert filler * 700 in renamed.text


def test_eight_bits_tag_as_transformers_does(monkeypatch):
    text = "Angela Merkel met the head of Siemens in Munich, and spoke German.\nTim Cook runs Apple."
    quick = tagging.Tagger(DEFAULT_FINDER).tag(text)
    monkeypatch.setattr(tagging, "is_plain_bert", lambda *arguments: False)
    plain = tagging.Tagger(DEFAULT_FINDER).tag(text)
    assert [tag[:3] for tag in plain] == [tag[:3] for tag in quick] and sum(tag.label != "O" for tag in quick) == 8


def test_a_folder_or_a_function_finds_the_names(tmp_path):
    shutil.copytree(Path(hf_hub_download(DEFAULT_FINDER, "config.json")).parent, tmp_path / "ner")
    assert relcf.rename(TEXT, finder=tmp_path / "ner") == relcf.rename(TEXT)
    found = relcf.rename(TEXT, finder=lambda text: [{"start": 14, "end": 19, "entity_group": "ORG"}])
    assert found.text.startswith("Tim Cook runs ") and [old for old, *_ in found.replacements] == ["Apple"]


def test_threads_share_a_renamer():
    shared = relcf.Renamer()
    with ThreadPoolExecutor(4) as threads:
        assert {one.text for one in threads.map(shared.rename, [TEXT] * 8)} == {relcf.rename(TEXT).text}


@pytest.mark.parametrize("text", ["", " \n", "it rained.", "😀"])
def test_a_text_without_names_stays(text):
    assert relcf.rename(text).text == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": ["a"]}, "one text"),
        ({"text": "a", "keep": None}, "Give names"),
        ({"text": "a", "language": 3}, "Give a code"),
        ({"text": "a" * (renamer.MOST_CHARACTERS + 1)}, "the limit is 2,000,000"),
        ({"entities": {"start": 0}}, "list of spans"),
        ({"entities": [(0, 8, "person")]}, "Span 1 of entities is"),
        ({"entities": [{"start": 70, "end": 78, "type": "person"}]}, r"\[70, 78\], is blank or out of range"),
        ({"entities": [{"start": 0, "end": 8}]}, "has no type"),
        ({"entities": [{"start": 1, "end": 8, "type": "person", "name": "Tim Cook"}]}, "holds 'im Cook'"),
        ({"finder": lambda text: None}, "the finder's answer must be a list"),
        ({"finder": 3}, "a model's id or folder"),
        ({"finder": "sentence-transformers/all-MiniLM-L6-v2"}, "no token-classification model"),
        ({"names": "invent"}, "neither invented nor an existing file"),
        ({"keep": [3]}, "Give names"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(RelcfError, match=message):
        relcf.rename(**{"text": TEXT} | arguments)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "texts/notes").mkdir(parents=True)
    (tmp_path / "texts/a.txt").write_bytes(codecs.BOM_UTF8 + f"{TEXT}\r\n".encode())
    (tmp_path / "texts/notes/b.MD").write_text("# Nothing here\n")
    (tmp_path / "texts/scan.pdf").write_bytes(b"%PDF")
    return tmp_path / "texts"


def test_the_command_writes_the_texts_and_the_mapping(folder, call):
    out = folder.parent / "out"
    status, printed, messages = call(app, "rename", folder, "--output-dir", out)
    assert status == 0 and "Renamed 2 entities in 2 texts" in printed and "In 1 of the texts" in printed
    assert "scan.pdf" in messages
    assert (out / "a.txt").read_bytes() == codecs.BOM_UTF8 + f"{relcf.rename(TEXT).text}\r\n".encode()
    assert (out / "notes/b.MD").read_text() == "# Nothing here\n"
    mapping = json.loads((out / "mapping.json").read_bytes())
    assert (mapping["format_version"], mapping["left_out"]) == (1, ["scan.pdf"])
    assert [one["old"] for one in mapping["texts"]["a.txt"]["replacements"]] == ["Tim Cook", "Apple"]

    assert call(app, "rename", folder, "--output-dir", out, "--seed", "1", "--keep", "Apple")[0] == 0
    assert "Apple" in (out / "a.txt").read_text("utf-8")
    (out / "a.txt").write_text("my edits")
    assert call(app, "rename", folder, "--output-dir", out)[0] == 1 and (out / "a.txt").read_text() == "my edits"


def test_the_command_never_writes_over_its_input(folder, call):
    before = (folder / "a.txt").read_bytes()
    for source, out in ((folder, folder), (folder, folder / "out"), (folder / "a.txt", folder)):
        status, _, messages = call(app, "rename", source, "--output-dir", out)
        assert status == 1 and "--output-dir" in messages
    assert (folder / "a.txt").read_bytes() == before


def test_another_encoding_is_named_and_kept(folder, call):
    (folder / "z.txt").write_bytes("A café.\nTim Cook sat in the café.".encode("cp1252"))
    out = folder.parent / "out"
    status, _, messages = call(app, "rename", folder, "--output-dir", out)
    assert status == 1 and "z.txt: line 1" in messages and "--encoding" in messages and not out.exists()
    assert call(app, "rename", folder, "--output-dir", out, "--encoding", "cp1252")[0] == 0
    assert (out / "z.txt").read_bytes().endswith(b" sat in the caf\xe9.")


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (
            "He moved the newsletter from Facebook to paper.",
            rf"He moved the newsletter from (?!Facebook){W} to paper\.",
        ),
        ("Hi Kenji,\n\nThe notes are from Kenji Morimoto.", rf"Hi (\w+),\n\nThe notes are from \1 {W}\."),
        ("Dr. Leila Farahani wrote.\n\nBest,\nLeila", rf"Dr\. (\w+) {W} wrote\.\n\nBest,\n\1"),
        ("1. Grant. The Subcontractor pays the Franchisee.", r"1\. Grant\. The Subcontractor pays the Franchisee\."),
        ("Present: Maureen Ackroyd.\n\nMA will ask.", r"Present: (\w)\w+ (\w)\w+\.\n\n\1\2 will ask\."),
        ("From: Marcus Bell\n\nMarcus T. Bell\nVP Sales", r"From: (\w+) (\w+)\n\n\1 T\. \2\nVP Sales"),
        ("Ana Lucia Restrepo signs as A. L. Restrepo.", r"(\w)\w+ (\w)\w+ (\w+) signs as \1\. \2\. \3\."),
        ("AT&T and Verizon declined to comment.", rf"{W} and {W} declined to comment\."),
        ("MUTUAL NON-DISCLOSURE AGREEMENT\n\nSigned on 4 Feb 2025.", r"MUTUAL NON-DISCLOSURE AGREEMENT\n\n.* 4 Feb .*"),
        ('It is signed by Kai Lim (the "Guarantor").', rf'It is signed by {W} {W} \(the "Guarantor"\)\.'),
        ("Shares of Nvidia Corp (NVDA.O) rose.", r"Shares of ([A-Z])\w+ Corp \(\1[A-Z]{3}\.O\) rose\."),
        ("PASADENA, Calif. - It rained in California.", r"[A-Z]+, (\w{4})\. - It rained in \1\w+\."),
        ("The Metropolitan Museum of Art lent it, and the Met's staff came.", r"The (\w{4})\w* Museum .* the \1's .*"),
        ("Hyun-woo Kang came.\n\n1. **Hyun-woo**: report back", rf"({W}) {W} came\.\n\n1\. \*\*\1\*\*: report back"),
    ],
)
def test_the_habits_of_news_contracts_and_notes(text, pattern):
    assert re.fullmatch(pattern, relcf.rename(text).text)


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("Tim Cook runs Apple. Mr Cook left the café.", "Cook Apple"),
        ("Volkswagen makes cars.", "Volkswagen"),
        ("General Motors, General Electric and Ford met.", "General Ford"),
    ],
)
def test_a_name_goes_though_the_model_hesitates(text, gone):
    assert not [word for word in gone.split() if word in relcf.rename(text).text]


def test_one_person_stays_one():
    text = "Tim Cook (T. Cook) owns Cook Tower. Mr Cook left."
    renamed = relcf.rename(text)
    assert re.fullmatch(rf"([A-Z])\w+ ({W}) \(\1\. \2\) owns \2 Tower\. Mr \2 left\.", renamed.text)
    assert [old for old, *_ in renamed.replacements] == ["Tim Cook", "Cook Tower"]
    assert relcf.rename("Tim Cook spoke. Mr Cook left.", keep=["Tim Cook"]).text == "Tim Cook spoke. Mr Cook left."


def test_a_kept_country_keeps_its_people():
    text = "Americans live in the United States."
    assert relcf.rename(text, keep=["United States"]).text == text


def test_a_second_run_adds_to_the_mapping(folder, call):
    out = folder.parent / "out"
    (other := folder.parent / "other.txt").write_bytes(codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"))
    assert call(app, "rename", folder, "--output-dir", out)[0] == 0
    assert call(app, "rename", other, "--output-dir", out, "--seed", "2")[0] == 0
    texts = json.loads((out / "mapping.json").read_bytes())["texts"]
    assert {name: entry["seed"] for name, entry in texts.items()} == {"a.txt": 0, "notes/b.MD": 0, "other.txt": 2}
    expected = relcf.rename(TEXT, seed=2).text.encode("utf-16-be")
    assert (out / "other.txt").read_bytes() == codecs.BOM_UTF16_BE + expected


def test_a_file_in_the_way_stops_the_command_before_it_writes(folder, call):
    (mine := folder.parent / "out/notes/b.MD").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert call(app, "rename", folder, "--output-dir", folder.parent / "out")[0] == 1
    assert [path for path in (folder.parent / "out").rglob("*") if path.is_file()] == [mine]
