"""Audits, their answers and comparisons that 309b56f wrote. The figures are pinned, and their intervals are not."""

from contextlib import suppress

import pytest

import relcf
from tests.pins.pinned import COMPARISONS, FIXTURES, LATER, assert_holds, extract, read_json

FIGURES = ("f1", "counterfactual_f1", "consistency", "consistency_changed", "consistency_supported", "memorised")


def recorded(name):
    audit = read_json(LATER / name / "audit.json")
    shares = {figure: {"value": share["value"]} for figure, share in audit["figures"].items()}
    return {figure: audit[figure] for figure in (*FIGURES, "names_only_recall")} | {"figures": shares}


def means(comparison):
    return [
        {"figures": {name: {key: cell[key] for key in ("mean", "difference")} for name, cell in one["figures"].items()}}
        for one in comparison["systems"]
    ]


@pytest.mark.parametrize("name", ["audit-function", "audit-run"])
def test_an_old_audit_opens_and_a_new_one_has_its_figures(name, old):
    later = old / "309b56f"
    new = relcf.audit(extract if name == "audit-function" else later / "paired", later / "documents")
    expected = recorded(name)
    if new.by_index:  # Its 0 said nothing, and is now None.
        expected["memorised"] = expected["figures"]["memorised"]["value"] = None
    assert_holds(new, expected)
    assert_holds(type(new).read(later / name), recorded(name))
    cells = relcf.compare(later / name, new).systems[1].figures
    assert cells["consistency"].difference == cells["f1"].difference == 0


@pytest.mark.parametrize("name", ["audit-function", "audit-stopped"])
def test_an_audit_into_an_old_folder_loses_none_of_its_answers(name, old):
    folder = old / "309b56f" / name
    _, *answers = (folder / "answers.jsonl").read_bytes().splitlines()

    with suppress(relcf.RelcfError):
        audit = relcf.audit(extract, old / "309b56f" / "documents", output_dir=folder, version="1")
        assert_holds(audit, recorded("audit-function"))
    kept = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert all(answer in kept for answer in answers)


@pytest.mark.parametrize("name", COMPARISONS)
def test_an_old_comparison_opens_and_a_new_one_has_its_means(name):
    new = relcf.compare({system: LATER / system for system in COMPARISONS[name]})
    was = read_json(LATER / f"{name}.json")
    assert_holds(new.systems, means(was))
    assert_holds(type(new).model_validate(was), was)


def test_runs_without_counts_by_document_get_intervals_from_their_dataset():
    table = relcf.compare(FIXTURES / "finished-documents", FIXTURES / "finished-kd-docre", dataset=FIXTURES / "paper")
    assert table.systems[1].figures["f1"].interval
