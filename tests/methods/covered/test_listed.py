"""`names=` a table of the user's own."""

import hashlib
import re
from itertools import chain

import pandas as pd
import pytest

import relcf
from relcf import RelcfError
from relcf.dataset.release import Release
from relcf.formats.name_table import ListedName, read_name_table
from tests.methods.covered.test_invented import NoEncoder
from tests.methods.covered.test_method import row

TABLE = 'name,type,gender\nAdaeze Okonkwo,person,f\nEmeka Nwosu,person,m\nEnugu,LOC,\n"Oando, Ltd",Company,\n'
NAMES = (
    ListedName("Adaeze Okonkwo", "person", "woman"),
    ListedName("Emeka Nwosu", "person", "man"),
    ListedName("Enugu", "LOC", None),
    ListedName("Oando, Ltd", "Company", None),
)
ROWS = [listed._asdict() for listed in NAMES]
DOCUMENT = row(
    "Ann Lee",
    "[Ann Lee:0:PER] met [John Hall:1:PER] in a [Leeds:2:LOC] hotel . | [Lee:0:PER] said that she liked Leeds .",
    (0, "met", 1),
    (0, "was in", 2),
)


def swap(document, names, **settings):
    made = relcf.Covered(names=names, language="en", encoder=NoEncoder(), **settings).swap(document)
    return made and " ".join(chain(*made["sents"]))


@pytest.mark.parametrize("names", [ROWS, pd.DataFrame(ROWS), iter(ROWS)], ids=["dicts", "DataFrame", "iterator"])
def test_listed_names_fit_the_gender_the_aliases_and_the_article(names):
    assert (
        swap(DOCUMENT, names, min_ends=1)
        == "Adaeze Okonkwo met Emeka Nwosu in an Enugu hotel . Okonkwo said that she liked Enugu ."
    )


def test_the_guards_refuse_a_listed_name():
    men, taken = [ROWS[1]], [{"name": "John Hall", "type": "PER"}]
    alone = row("Ann Lee", "[Ann Lee:0:PER] thanked John Hall in [1998:1:TIME] .")
    assert swap(alone, men) is None and swap(alone, taken, guards={"kind": False}) is None
    assert swap(alone, men, guards={"kind": False}) == "Emeka Nwosu thanked John Hall in 1998 ."


def test_a_listed_country_brings_its_demonym():
    document = row("1", "[Ann Lee:0:PER] is a [French:1:LOC] poet in [France:2:LOC] .", (0, "r", 1), (0, "s", 2))
    names = [{"name": name, "type": "GPE"} for name in ("Enugu", "Ethiopia")]
    assert swap(document, names, min_affected=0.4) == "Ann Lee is an Ethiopian poet in Ethiopia ."


def test_a_build_records_the_file_and_reports_the_types_that_match_nothing(tmp_path, caplog):
    (tmp_path / "names.csv").write_text(TABLE)
    (tmp_path / "recipe.toml").write_text('[covered]\nnames = "names.csv"\nvariants = 1\n')
    rows = [DOCUMENT, row("Kes", "[Ann Lee:0:PER] is in the film [Kes:1:MISC] .")] * 5
    assert relcf.build(tmp_path, train=rows, encoder=NoEncoder()).kept == {"train": 10}
    manifest, card = Release.open(tmp_path).manifest, (tmp_path / "README.md").read_text("utf-8")
    assert manifest.details["names"] == {
        "source": "table",
        "name": "names.csv",
        "sha256": hashlib.sha256(TABLE.encode()).hexdigest(),
        "names": 4,
        "unmatched_types": ["Company"],
        "types_without_names": ["MISC"],
    }
    assert manifest.recipe["covered"]["names"] == "names.csv" and str(tmp_path) not in manifest.to_json() + card
    assert "come from names.csv" in card and not any(relcf.check(tmp_path).faults.values())
    assert "the type 'Company' of names.csv" in caplog.text and "the type 'MISC' keep their names" in caplog.text


def test_a_table_that_matches_no_type_is_refused():
    with pytest.raises(RelcfError, match=r"names of the type 'gene', but .* the types 'PER', 'LOC'"):
        relcf.Covered(names=[{"name": "BRCA1", "type": "gene"}]).generate(train=[DOCUMENT])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"names": "invent"}, "not auto, corpus, invented or an existing file"),
        ({"names": ROWS, "preset": "published"}, "borrows"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(RelcfError, match=message):
        relcf.Covered(**settings).generate(train=[DOCUMENT])


@pytest.mark.parametrize(
    "content",
    [
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        re.sub(",(?! )", "\t", TABLE).replace('"', "").encode("utf-16"),
        ("Our names;;\n\n" + re.sub(",(?! )", ";", TABLE).replace("name;type", " Name ;TYPE") + ";;\n").encode(),
        (TABLE + TABLE).encode(),
    ],
    ids=["Excel's CSV", "Excel's Unicode text", "semicolons and a title", "two tables joined"],
)
def test_a_table_reads_as_spreadsheets_save_it(content, tmp_path):
    (tmp_path / "names").write_bytes(content)
    assert read_name_table(tmp_path / "names").names == NAMES


def test_a_workbook_is_read(tmp_path):
    pd.DataFrame(ROWS).to_excel(tmp_path / "names.xlsx")
    assert read_name_table(tmp_path / "names.xlsx").names == NAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ann Lee,PER\n", "needs a header"),
        ("name,type\n", "has no names"),
        ("name,type\nAnn Lee,\n", "line 2 has no type"),
        ("name,type\nOando, Ltd,ORG\n", "line 2 has 3 cells under 2 columns"),
        ('name,type\n"Ann Lee,PER\nBo Li,PER\n', "line 2: a quoted cell does not end"),
        ("name,type,gender\nAnn Lee,PER,1\n", "line 2: the gender is '1'"),
        ("name,type,Name\nAnn,PER,Lee\n", "two columns have one name"),
    ],
)
def test_a_bad_table_gets_one_message(text, message, tmp_path):
    (tmp_path / "names.csv").write_text(text)
    with pytest.raises(RelcfError, match=rf"names\.csv.*{message}"):
        read_name_table(tmp_path / "names.csv")
