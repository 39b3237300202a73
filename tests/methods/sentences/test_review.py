import csv
import io

import pytest

import relcf
from relcf.cli import app
from relcf.dataset.build import generate
from relcf.dataset.release import Release
from relcf.methods.sentences.baselines.method import RandomPhrase
from tests.methods.sentences.baselines.conftest import CONTENT

ORIGIN = "Entity-Origin(e1,e2)"
ROWS = [{"sentence": f"={n}; café <e1>tea</e1> was in a <e2>tin</e2>.", "relation": CONTENT} for n in range(4)]


def build(tmp_path, rows=ROWS, **options):
    return relcf.build(tmp_path / "cf", train=rows, method="random-phrase", review=tmp_path / "sheet.csv", **options)


def fill(tmp_path, *changes, encoding="utf-8-sig", delimiter=","):
    path = tmp_path / "sheet.csv"
    rows = list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
    for row, change in zip(rows, changes, strict=False):
        row |= change
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(reversed(rows))
    return path.read_bytes()


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-16", "delimiter": ";"}], ids=["utf-8", "excel"])
def test_a_rebuild_honours_the_sheet_and_the_card_gives_the_share(tmp_path, saved):
    before = Release.open(build(tmp_path).folder).rows("cf-only", "train")
    assert "0 (0%) were reviewed" in (tmp_path / "cf" / "README.md").read_text()
    text = ROWS[2]["sentence"].replace("was in", "came out of")
    correction = {"corrected_sentence": f"“{text}”", "corrected_relation": "entity-origin"}
    sheet = fill(tmp_path, {"decision": "Accept"}, {"decision": "reject"}, correction, **saved)

    result = build(tmp_path)
    release = Release.open(result.folder)
    accepted, corrected, unreviewed = release.rows("cf-only", "train")
    assert (accepted, unreviewed, result.rejected["train"]) == (before[0], before[3], {"rejected-in-review": 1})
    assert (corrected["sentence"], release.manifest.labels[corrected["relation"]]) == (text, ORIGIN)
    assert (corrected["causal_term"], corrected["new_term"]) == ("was in", "came out of")
    card = (tmp_path / "cf" / "README.md").read_text()
    assert "Of the 3 counterfactuals in train, 2 (66%) were reviewed" in card and str(tmp_path) not in card
    assert (tmp_path / "sheet.csv").read_bytes() == sheet and relcf.check(result.folder).ok


def test_a_decision_never_passes_to_a_row_that_reads_otherwise(tmp_path, caplog):
    build(tmp_path)
    sheet = fill(tmp_path, *[{"decision": "accept"}] * 4)
    changed = [ROWS[0] | {"sentence": ROWS[0]["sentence"].replace("tea", "salt")}, *ROWS[1:]]
    manifest = Release.open(build(tmp_path, changed).folder).manifest
    assert manifest.details["review"] == {"train": {"accepted": 3, "unreviewed": 1}}
    (more,) = tmp_path.glob("sheet-new-*.csv")
    assert "salt" in more.read_text(encoding="utf-8") and more.name in caplog.text and "1 decisions" in caplog.text
    assert (tmp_path / "sheet.csv").read_bytes() == sheet


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"row": "v2-0"}, "version"),
        ({"row": "1", "decision": "reject"}, "`row` was changed"),
        ({"decision": "maybe"}, "the decision is 'maybe'"),
        ({"decision": "correct"}, "has no correction"),
        ({"decision": "reject", "corrected_relation": ORIGIN}, "is rejected, and has a correction"),
        ({"decision": "accept", "relation": "Other"}, "`relation` is no longer"),
        ({"decision": "accept", "sentence": "Better."}, "`sentence` is no longer"),
        ({"corrected_relation": "Entity-Orign(e1,e2)"}, "Did you mean"),
        ({"corrected_relation": CONTENT}, "no counterfactual"),
        ({"corrected_sentence": "<e1>Milk</e1> left a <e2>tin</e2>."}, "entity-changed"),
    ],
)
def test_a_mistake_in_the_sheet_is_named_with_its_row(tmp_path, change, message):
    build(tmp_path)
    fill(tmp_path, change)
    with pytest.raises(relcf.RelcfError, match=f"sheet.csv: row 5.*{message}"):
        build(tmp_path)


def test_a_decision_outlives_a_new_row_above_it(tmp_path):
    build(tmp_path, ROWS[1:])
    fill(tmp_path, {"decision": "reject"})
    assert build(tmp_path).rejected["train"] == {"rejected-in-review": 1}


@pytest.mark.parametrize("method", ["random-phrase", RandomPhrase()], ids=["name", "object"])
def test_a_rejected_row_never_comes_back_by_itself(tmp_path, method):
    build(tmp_path / "first")
    fill(tmp_path / "first", {"decision": "reject"})
    root = (tmp_path / "first").rename(tmp_path / "moved")
    for _ in range(2):
        assert relcf.build(root / "cf", train=ROWS, method=method).rejected["train"] == {"rejected-in-review": 1}
    with pytest.raises(relcf.RelcfError, match="without the review"):
        generate(train=ROWS, method=RandomPhrase()).save(root / "cf")
    (root / "sheet.csv").unlink()
    with pytest.raises(relcf.RelcfError, match="its sheet cannot be found"):
        relcf.build(root / "cf", train=ROWS, method=method)
    assert build(root).kept == {"train": 4}


def test_a_sheet_in_which_nobody_decided_may_be_deleted(tmp_path):
    build(tmp_path)
    (tmp_path / "sheet.csv").unlink()
    assert relcf.build(tmp_path / "cf", train=ROWS, method="random-phrase").kept == {"train": 4}


def test_a_correction_counts_under_a_retyped_heading(tmp_path):
    build(tmp_path)
    sheet = fill(tmp_path, {"corrected_relation": ORIGIN})
    (tmp_path / "sheet.csv").write_bytes(sheet.replace(b"corrected_relation", b"Corrected Relation"))
    assert Release.open(build(tmp_path).folder).manifest.details["review"]["train"]["corrected"] == 1


def test_a_change_in_place_is_seen_in_any_script(tmp_path):
    build(tmp_path, rows := [ROWS[0] | {"sentence": "Вчера <e1>tea</e1> was in a <e2>tin</e2>."}])
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(sheet.read_text("utf-8").replace("Вчера", "Днём"), "utf-8")
    with pytest.raises(relcf.RelcfError, match="`sentence` is no longer"):
        build(tmp_path, rows)


def test_the_flag_names_a_file_in_the_working_folder_and_keeps_any_other_file(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ("build", "cf", "--sample", "--method", "random-phrase", "--review")
    assert call(app, *arguments, "sheet.csv")[0] == 0
    cells = [cell for row in csv.reader(io.StringIO((tmp_path / "sheet.csv").read_text("utf-8-sig"))) for cell in row]
    assert len(cells) > 100 and not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    (tmp_path / "mine.csv").write_text("a,b\n")
    assert "has no columns named" in call(app, *arguments, "mine.csv")[2]
    assert (tmp_path / "mine.csv").read_text() == "a,b\n"
