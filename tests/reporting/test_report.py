import pytest
from typer.testing import CliRunner

import relcf
from relcf.cli import app
from tests.scoring.examples import submission


def test_the_command_writes_the_same_bytes_each_time_without_local_paths(document_folder, tmp_path):
    result = CliRunner().invoke(app, ["report", str(document_folder), "--output", str(tmp_path / "new" / "a.html")])
    assert result.stdout.strip() == str(tmp_path / "new" / "a.html")
    page = relcf.report(document_folder, output=tmp_path / "b.html").read_bytes()
    assert page == (tmp_path / "new" / "a.html").read_bytes()
    assert str(document_folder.parent).encode() not in page


def test_mistakes_are_refused_and_nothing_is_written(document_folder, tmp_path):
    wrong, output = submission(tmp_path / "wrong.json", ("Nobody", 0, 1, "P17")), tmp_path / "report.html"
    both = {"predictions": wrong, "cf_predictions": wrong}
    for folder, options, message in [
        (tmp_path, {}, "not a built dataset"),
        (document_folder, {"predictions": wrong}, "`cf_predictions` together"),
        (document_folder, {"negative_label": "P19"}, "is for scoring a model"),
        (document_folder, both | {"negative_label": "none"}, "has no class 'none'"),
        (document_folder, both, "titles match nothing"),
        (document_folder, both | {"split": "validation"}, "no split 'validation'"),
        (document_folder, {"output": document_folder / "manifest.json"}, "is part of the input"),
        (document_folder, {"output": tmp_path}, "is not a report of relcf's"),
    ]:
        with pytest.raises(relcf.RelcfError, match=message):
            relcf.report(folder, **{"output": output} | options)
    assert not output.exists()


def test_only_an_earlier_report_is_replaced(document_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, mine = tmp_path / "report.html", "<!doctype html><title>Coverage report</title>"
    page.write_text(mine)
    with pytest.raises(relcf.RelcfError, match="is not a report of relcf's"):
        relcf.report(document_folder)
    assert page.read_text() == mine
    page.write_text("<!doctype html><title>older · relcf report</title>", encoding="utf-8")
    assert "<style>" in relcf.report(document_folder).read_text(encoding="utf-8")


def test_a_link_to_the_dataset_is_not_written_through(document_folder, tmp_path):
    (link := tmp_path / "page.html").symlink_to(document_folder / "manifest.json")
    with pytest.raises(relcf.RelcfError, match="is part of the input"):
        relcf.report(document_folder, output=link)


def test_stdout_gets_the_page_and_nothing_else(document_folder, tmp_path, capfd):
    with pytest.raises(SystemExit):
        app(["report", str(document_folder), "--output", "/dev/stdout"])
    assert capfd.readouterr().out == relcf.report(document_folder, output=tmp_path / "a.html").read_text("utf-8")
