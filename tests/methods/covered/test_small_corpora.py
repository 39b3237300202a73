"""What a corpus of a few documents is told, and who may lend names to whom."""

import json

import pytest

import relcf
from relcf import RelcfError
from relcf.cli import app
from relcf.cli.console import run
from tests.methods.covered.test_method import ANYTHING, TEST, Hashing, row

GENES = [row("export", f"The [{a}:0:Gene] binds the [{b}:1:Gene] .") for a, b in (("FOXP3", "IL4"), ("GATA3", "IL13"))]
UNTYPED = [{"sentence": "<e1>Ines Varga</e1> founded <e2>Norlight</e2>.", "relation": "founder of"}]


def test_documents_that_share_a_title_lend_to_each_other_except_in_the_paper_preset():
    assert relcf.Covered(encoder=Hashing(), variants=1, **ANYTHING).generate(train=GENES).kept == {"train": 2}
    with pytest.raises(RelcfError, match="2 no-candidates"):
        relcf.Covered(preset="paper", encoder=Hashing(), variants=1, **ANYTHING).generate(train=GENES)


@pytest.mark.parametrize(
    ("rows", "names", "advice"),
    [
        (TEST[:1], "corpus", 'borrowed from other documents .* add `names="invented"`'),
        (GENES[:1], "corpus", "`names=FILE` takes a table of your own names"),
        (GENES[:1], "invented", "Names of the type 'Gene' are borrowed, and too few fit"),
        (UNTYPED, "invented", "entity without a type. Give them types"),
        (TEST[:1], [{"name": "Zed", "type": "PER", "gender": "m"}], "no names of the types .* `min_affected=0`"),
    ],
)
def test_when_nothing_is_kept_the_error_names_the_cause_and_the_cure(rows, names, advice):
    with pytest.raises(RelcfError, match=f"The yield of train is low. .*{advice}"):
        relcf.Covered(names=names, encoder=Hashing(), min_affected=0.9).generate(train=rows)


def test_the_paper_preset_says_that_it_needs_relations():
    with pytest.raises(RelcfError, match=r"The yield of train is low\. 1 of the rows have no relation"):
        relcf.Covered(preset="paper", encoder=Hashing()).generate(train=[TEST[0] | {"labels": []}])


def test_the_summary_of_a_low_yield_names_the_flag_and_the_flag_cures_it(tmp_path, capsys):
    def summary(*flags):
        with pytest.raises(SystemExit, match="0"):
            run(app, ["build", str(tmp_path / "cf"), "--train", str(tmp_path / "few.json"), "--holdout", "0.1", *flags])
        return capsys.readouterr().out

    (tmp_path / "few.json").write_text(json.dumps(TEST[:10]))
    assert "test is low" in (low := summary("--names", "corpus")) and "add --names invented" in low
    assert "is low" not in summary("--names", "invented")
    assert "1 rows held out of its training rows" in (tmp_path / "cf/README.md").read_text("utf-8")


def test_variants_that_cannot_differ_are_explained(tmp_path):
    built = relcf.build(tmp_path, train=GENES, encoder=Hashing(), variants=6, **ANYTHING)
    assert "repeated-variant" in built.rejected["train_v6"] and "--variants" in built.advice
