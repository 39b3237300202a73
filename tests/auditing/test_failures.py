"""An extractor that fails often, or on one side, gets no figures."""

import json
import sys

import pytest

import relcf
from relcf.auditing.result import Audit
from relcf.cli import app
from tests.auditing.extractors import births, read_births
from tests.scoring.examples import write_folder


def failing(originals=(), counterfactuals=(), names=()):
    starts = (*(f"Old{n} was" for n in originals), *(f"New{n} was" for n in counterfactuals))

    def extract(example):
        if example.text.startswith(starts) or (
            ";" in example.text and {f"Old{n}" for n in names} & {*example.entities}
        ):
            raise TimeoutError
        return read_births(example)

    return extract


times_out_on_new_names = failing(counterfactuals=range(20))


def test_failures_on_the_renamed_texts_are_an_error_and_not_a_perfect_score(tmp_path, call, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    write_folder(tmp_path / "data", **births(30))
    command = ("audit", tmp_path / "data", "--output-dir")
    status, out, err = call(app, *command, tmp_path / "bad", "--function", f"{__name__}:times_out_on_new_names")
    assert (status, out) == (1, "") and "20 of the 30 pairs got no answer (0 on the original, 20 on the" in err
    stored = json.loads((tmp_path / "bad" / "audit.json").read_bytes())
    assert stored["counts"]["failed_by_side"] == {"factual": 0, "counterfactual": 20, "names_only": 0}
    assert stored["consistency_supported"] is stored["f1"] is stored["figures"]["consistency"]["value"] is None
    page = (tmp_path / "bad" / "report.html").read_text(encoding="utf-8")
    assert "No verdict" in page and "100.0%" not in page

    assert call(app, *command, tmp_path / "good", "--function", f"{__name__}:read_births")[0] == 0
    status, out, err = call(app, "compare", tmp_path / "good", tmp_path / "bad")
    assert (status, out) == (1, "") and "has no figures to compare" in err


@pytest.mark.parametrize(
    ("pairs", "originals", "counterfactuals", "refused"),
    [
        (30, 0, 2, False),
        (30, 0, 3, True),
        (30, 3, 0, True),
        (30, 1, 2, False),
        (30, 2, 2, True),
        (300, 10, 15, False),
        (300, 0, 10, True),
        (1, 1, 0, True),
    ],
)
def test_many_or_lopsided_failures_leave_no_verdict(pairs, originals, counterfactuals, refused):
    extract = failing(range(originals), range(originals, originals + counterfactuals))
    if refused:
        with pytest.raises(relcf.RelcfError, match=r"No verdict.*TimeoutError"):
            relcf.audit(extract, births(pairs), names_only=False)
    else:
        assert relcf.audit(extract, births(pairs), names_only=False).consistency == 1


def test_failures_on_the_names_alone_cost_only_that_figure():
    audit = relcf.audit(failing(names=range(5)), births(10))
    assert (audit.consistency, audit.names_only_recall, audit.counts.failed_by_side["names_only"]) == (1, None, 5)


def test_an_audit_in_format_1_that_hid_its_failures_shows_them(old):
    path = old / "309b56f" / "audit-function" / "audit.json"
    content = json.loads(path.read_bytes())
    content["counts"] |= {"pairs": 30, "asked": 30, "scored": 10, "failed": {"raised TimeoutError": 20}}
    path.write_text(json.dumps(content))
    summary = Audit.read(path.parent).summary()
    assert "20 of the 30 pairs got no answer" in summary and "%" not in summary
    with pytest.raises(relcf.RelcfError, match="has no figures to compare"):
        relcf.compare(path.parent, path.parent)
