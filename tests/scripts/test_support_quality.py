import json

from scripts.support_quality import VERDICTS, app, sample
from tests.dataset.conftest import SAMPLE


def test_verdicts_are_recorded_measured_and_tied_to_their_text(call, tmp_path):
    corpus, answers, verdicts = tmp_path / "dev.json", tmp_path / "answers.txt", tmp_path / "verdicts.tsv"
    rows = [json.loads(line) for line in (SAMPLE / "test.jsonl").read_text("utf-8").splitlines()]
    corpus.write_text(json.dumps(rows))
    items, sheet = sample(corpus), call(app, "draw", corpus)[1]
    assert all(item.triple in sheet for item in items) and "evidence" not in sheet

    positions = [item.position for item in items]
    answers.write_text("\n".join(f"{position} {'u' * positions.count(position)}" for position in set(positions)))
    verdicts.write_text(call(app, "record", corpus, answers)[1])
    status, figures, _ = call(app, "measure", corpus, "--verdicts", verdicts)
    assert not status and "precision 0.0%" in figures and "recall undefined" in figures

    rows[positions[0]]["sents"][0].append("Indeed")
    corpus.write_text(json.dumps(rows))
    status, _, message = call(app, "measure", corpus, "--verdicts", verdicts)
    assert status and f"{positions.count(positions[0])} of the {len(items)} triples have no verdict" in message


def test_the_documented_figures_of_the_rules_are_the_measured_ones(call, real_data):
    figures = call(app, "measure", real_data / "redocred" / "dev_revised.json", "--part", "held-out")[1]
    precision, recall = figures.splitlines()[1].removeprefix("rules: precision ").split(", recall ")
    assert f"| `rules` | {precision} | {recall} |" in (VERDICTS.parents[2] / "docs/supported.md").read_text("utf-8")
