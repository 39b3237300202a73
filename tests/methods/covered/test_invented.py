"""`names="invented"`."""

import json
import logging
import os
import random
import re
import subprocess
import sys
from itertools import chain

import pytest
from faker import Faker

import relcf
from relcf.dataset.release import Release
from relcf.renaming import name_lists
from tests.methods.covered.test_method import TEST, TRAIN, Hashing, founded, row

SEEDS = range(4)


class NoEncoder:
    def encode(self, texts):
        raise AssertionError("invented names need no encoder")


def invent(text, *triples, seed=0, **settings):
    """The counterfactual's text. The first entity is in a triple with every other, unless triples are given."""
    count = len(set(re.findall(r":(\d+):", text)))
    document = row("1", text, *(triples or [(0, "r", e) for e in range(1, count)]))
    covered = relcf.Covered(**{"names": "invented", "language": "en", "encoder": NoEncoder()} | settings)
    made = covered.swap(document, seed=seed)
    return made and " ".join(chain(*made["sents"]))


# Each case is a document, and a pattern that its counterfactual must match. A group that is used again is one new word.
W = r"[A-Z][a-z]+"
CASES = {
    "a surname alone, and a relative": (
        "[Ines Varga:0:PER] taught [Pal Varga:1:PER] . | [Varga:0:PER] retired , and Varga wrote .",
        rf"{W} (?P<s>{W}) taught {W} (?P=s) \. (?P=s) retired , and (?P=s) wrote \.",
    ),
    "initials": (
        "[John Henry Dearle:0:PER] , or [J. H. Dearle:0:PER] , left [Leeds:1:LOC] .",
        rf"(?P<a>[A-Z])[a-z]+ (?P<b>[A-Z])[a-z]+ (?P<s>{W}) , or (?P=a)\. (?P=b)\. (?P=s) , left {W} \.",
    ),
    "a nickname that nobody marked": (
        '[Ann Lee:0:PER] left [Leeds:1:LOC] . | She was known as the " Iron Prefect " .',
        rf'{W} (?P<s>{W}) left {W} \. She was known as the " (?P=s) Prefect " \.',
    ),
    "a title and a suffix": (
        "[Sir Paul Desmarais Jr.:0:PER] met [Henry VIII:1:PER] .",
        rf"Sir {W} {W} Jr\. met {W} VIII \.",
    ),
    "head words": (
        "[Lake Erie:0:LOC] is near [Oberlin University:1:ORG] and [Cook County:2:LOC] .",
        rf"Lake {W} is near {W} University and {W} County \.",
    ),
    "a name inside another": (
        "[Calgary:0:LOC] elects the [Calgary City Council:1:ORG] . | The [Council:1:ORG] meets .",
        rf"(?P<c>{W}) elects the (?P=c) City Council \. The Council meets \.",
    ),
    "an acronym": (
        "The [Norlight Power Company:0:ORG] ( [NPC:0:ORG] ) hired [Ines Varga:1:PER] .",
        rf"The (?P<n>[A-Z])[a-z]+ Power Company \( (?P=n)[A-Z]?PC \) hired {W} {W} \.",
    ),
    "a country, its demonym and its people": (
        "[Ines Varga:0:PER] is a [French:1:LOC] poet in [France:2:LOC] , and Italians read her .",
        rf"{W} {W} is an? (?P<c>{W})n poet in (?P=c) , and Italians read her \.",
    ),
    "a country with an article": (
        "[Ohio:0:LOC] is a [U.S.:1:LOC] state in the [United States:1:LOC] , and [American:2:LOC] .",
        rf"{W} is an? (?P<u>{W})n state in (?P=u) , and (?P=u)n \.",
    ),
    "a derived word": (
        "[Ines Varga:0:PER] left [Milan:1:LOC] for Milanese suburbs .",
        rf"{W} {W} left (?P<m>{W}?)[aeiy]* for (?P=m)i?an suburbs \.",
    ),
    "a derived word that no ending makes": (
        "[Ines Varga:0:PER] was a [Venetian:1:LOC] poet in [Venice:2:LOC] .",
        rf"{W} {W} was an? (?P<v>{W}?)i?an poet in (?P=v)[aeiy]* \.",
    ),
    "a derived word in a shorter name": (
        "The [Zorb Party:0:ORG] lost the [Old Zorbs:1:ORG] .",
        rf"The (?P<z>{W}) Party lost the Old (?P=z)s? \.",
    ),
    "a demonym that is a plural noun": (
        "The [Spanish:0:LOC] were in [Spain:1:LOC] .",
        rf"The (?P<s>{W})ns were in (?P=s) \.",
    ),
    "a translation": (
        "[Kungliga Hovkapellet:0:ORG] ( The [Royal Court Orchestra:0:ORG] ) hired [Ines Varga:1:PER] .",
        rf"(?P<k>{W}) \( The (?P=k) Orchestra \) hired {W} {W} \.",
    ),
    "a name without its accents": (
        "[Ines Fernández:0:PER] left [Leeds:1:LOC] . | [Fernandez:0:PER] wrote .",
        rf"{W} (?P<s>{W}) left {W} \. (?P=s) wrote \.",
    ),
    "a given name that is also a word": ("[Miles Varga:0:PER] left [Leeds:1:LOC] .", rf"(?!Miles){W} {W} left {W} \."),
    "a foreign phrase": (
        "[Ines Varga:0:PER] joined the [Milice française:1:ORG] .",
        rf"{W} {W} joined the {W} \.",
    ),
    "an acronym that holds the article": (
        "[TZF:0:ORG] ( [The Zorb Factory:0:ORG] ) hired [Ines Varga:1:PER] .",
        rf"(?P<z>[A-Z])[A-Z]?F \( The (?P=z)[a-z]+ Factory \) hired {W} {W} \.",
    ),
    "a possessive": ("[Ann Jones:0:PER] ' book is on [Leeds:1:LOC] .", rf"{W} {W}(s '|(?<!s) 's) book is on {W} \."),
    "dates, general names and pronouns stay": (
        "[Ines Varga:0:PER] joined the [Supreme Court:1:ORG] in [May 1998:2:TIME] . | "
        "[Her husband:3:PER] saw [her:0:PER] .",
        rf"{W} {W} joined the Supreme Court in May 1998 \. Her husband saw her \.",
    ),
    "a name whose meaning is given stays": (
        '[Ines Varga:0:PER] saw [Monte Rosso:1:LOC] , meaning " red hill " .',
        rf'{W} {W} saw Monte Rosso , meaning " red hill " \.',
    ),
    "a name that is also a word": (
        "[Neil Young:0:PER] sang in [Leeds:1:LOC] . | Young people came , as young people do .",
        rf"{W} {W} sang in {W} \. Young people came , as young people do \.",
    ),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("text", "pattern"), CASES.values(), ids=CASES)
def test_names_keep_their_form_and_their_aliases_follow(text, pattern, seed):
    made = invent(text, seed=seed)
    assert re.fullmatch(pattern, made), made
    old = (
        "Ines Varga Dearle Desmarais Henry Erie Oberlin Cook Calgary Norlight French Ohio United Milan Jones Leeds Neil"
    )
    assert set(old.split()).isdisjoint(made.split())


@pytest.mark.parametrize("seed", SEEDS)
def test_initials_do_not_hide_the_gender(seed):
    assert name_lists.gender_of(invent(CASES["initials"][0], seed=seed).split()[0]) == "man"


def test_a_nickname_is_short_for_the_new_given_name():
    made = invent('[William " Bill " Varga:0:PER] left [Leeds:1:LOC] .').split()
    assert made[2][:2] == made[0][:2] and made[2] != made[0] != "William"


@pytest.mark.parametrize(
    ("language", "text", "pattern"),
    [
        (
            None,
            "[张 伟:0:人物] 出 生 于 [杭 州 市:1:地点] 。",
            r"(?!张 伟)[一-鿿]( [一-鿿])+ 出 生 于 (?!杭 州)([一-鿿] )+市 。",
        ),
        (None, "[Иван Петров:0:PER] знает [Тверь:1:LOC] .", r"(?!Иван)[А-Я][а-яё]+ [А-Я][а-яё]+ знает [А-Я][а-яё]+ \."),
        (
            "de",
            "[Anna Weber:0:PER] leitet die [Universität Bonn:1:ORG] .",
            r"\w+ (?!Weber)\w+ leitet die Universität (?!Bonn)\w+ \.",
        ),
    ],
)
def test_names_are_in_the_corpus_s_language(language, text, pattern):
    made = invent(text, language=language)
    assert re.fullmatch(pattern, made), made
    if language:
        assert made.split()[0] in name_lists.of_locale(name_lists.locale_for(language)).given["woman"]


def test_a_language_without_names_is_reported(caplog):
    rows = [row("1", "[Ana Sol:0:PER] bizi da [Bilbo:1:LOC] hirian .")]
    relcf.Covered(names="invented", language="eu").generate(train=rows)
    assert "may not suit it, because there is no list of names for 'eu'" in caplog.text


def test_one_short_row_is_enough_and_swap_needs_no_fit():
    document, covered = founded("Ines Varga", "Norlight", "a"), relcf.Covered(names="invented", encoder=NoEncoder())
    made = covered.swap(document)
    assert re.fullmatch(rf"{W} {W} founded {W}\.", made["text"]) and made["original_doc_id"] is None
    assert [change["reason"] for change in made["replacements"]] == ["invented"] * 2
    assert covered.swap(document) == made != covered.swap(document, seed=1)
    assert covered.swap(founded("Orla Finch", "Quay", "a"))["text"] != made["text"]
    assert covered.generate(train=[document]).kept == {"train": 1} | {f"train_v{n}": 1 for n in range(2, 6)}


def test_faker_s_and_python_s_random_states_are_neither_read_nor_changed():
    def swap(seed):
        Faker.seed(seed)
        random.seed(seed)
        made = relcf.Covered(names="invented").swap(TEST[0])
        return made, Faker().name(), random.random()

    made, name, number = swap(1)
    Faker.seed(1)
    assert (name, number) == (Faker().name(), random.Random(1).random()) and swap(2)[0] == made


def test_another_process_invents_the_same_names(tmp_path):
    code = "import relcf; relcf.build('cf', sample=True, names='invented', variants=1)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    relcf.build(tmp_path / "here", sample=True, names="invented", variants=1)
    assert len({Release.open(tmp_path / name).manifest.data_sha256 for name in ("cf", "here")}) == 1


def test_a_build_has_no_faults_and_says_where_its_names_came_from(tmp_path):
    built = relcf.build(tmp_path, train=TRAIN, test=TEST, names="invented", encoder=NoEncoder(), variants=2)
    manifest = Release.open(tmp_path).manifest
    assert built.kept["test_cf"] == len(TEST) and not built.advice and not any(relcf.check(tmp_path).faults.values())
    assert "encoder" not in manifest.models and manifest.recipe["covered"]["names"] == "invented"
    assert manifest.details["names"]["source"] == "invented" and manifest.details["names"]["borrowed_types"] == []
    assert "are invented" in (tmp_path / "README.md").read_text("utf-8")


def test_a_type_that_cannot_be_invented_is_reported_and_borrowed(tmp_path, caplog):
    genes = ["BRCA1", "FOXP3", "GATA3", "STAT3"]
    text = "[Ines Varga:0:PER] showed that [{}:1:Gene] binds the [{}:2:Gene] promoter ."
    rows = [row(gene, text.format(gene, f"IL{n}"), (0, "studies", 1), (1, "binds", 2)) for n, gene in enumerate(genes)]
    loose = {"min_name_similarity": -1, "max_name_similarity": 0.999, "min_context_similarity": -1, "extra_share": 1}
    with caplog.at_level(logging.WARNING):
        relcf.build(tmp_path, train=rows, names="invented", encoder=Hashing(), variants=1, **loose)
    assert "cannot be invented for the type 'Gene'" in caplog.text
    assert "cannot be invented for the type 'Gene'" in (tmp_path / "README.md").read_text("utf-8").replace("\\", "")
    for made in Release.open(tmp_path).rows("cf-only", "train"):
        person, gene, *_ = made["replacements"]
        assert person["reason"] == "invented" and gene["source_title"] in genes and gene["replacement"][0] in genes


@pytest.mark.parametrize("count", [12, 30])
def test_nine_in_ten_of_a_few_real_documents_are_kept_without_a_fault(count, real_data, tmp_path):
    rows = json.loads((real_data / "redocred/dev_revised.json").read_bytes())[:count]
    built = relcf.build(tmp_path, test=rows, names="invented", encoder=NoEncoder())
    assert built.kept["test_cf"] >= 0.9 * count and not any(relcf.check(tmp_path).faults.values())
