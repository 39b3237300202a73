"""Putting the page together: figures, charts, template, style, scripts and data in one file."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from relcf._support.files import is_stdout, require_unread, write_whole
from relcf.dataset.loading import Split
from relcf.dataset.manifest import MANIFEST
from relcf.dataset.pairing import AS_GIVEN, Rules
from relcf.dataset.release import Release
from relcf.dataset.result import BuildResult
from relcf.errors import RelcfError, get_logger
from relcf.relation_names import relation_name
from relcf.reporting.answers import ENOUGH_TO_RANK, Answers, PairedAnswers
from relcf.reporting.charts import charts
from relcf.reporting.entries import Entries
from relcf.scoring import choose_negative, read_predictions, score_predictions
from relcf.scoring.intervals import Share
from relcf.scoring.predictions import Predictions
from relcf.scoring.verdict import ENOUGH_ANSWERS, ENOUGH_PAIRS

logger = get_logger(__name__)

_END_OF_TITLE = " · relcf report</title>".encode()
_HEAD_BYTES = 4096


def report(
    folder: str | Path | BuildResult,
    *,
    output: str | Path = "report.html",
    predictions: Predictions | None = None,
    cf_predictions: Predictions | None = None,
    split: str = "test",
    negative_label: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Path:
    """Write the page for a built folder, and return its path.

    ```python
    relcf.report("my_cf", output="report.html", predictions="run/test.json", cf_predictions="run/test_cf.json")
    ```

    Given a model's `predictions` for `split` and its `cf_predictions` for that split's counterfactuals, the page opens
    on whether the model reads or remembers. They are files, lists or mappings, as for `score`. `negative_label` is the
    label that means "no relation", when its name is not a usual one. `encoding` and `offsets` are for files, as in
    `build`. `output` replaces an earlier report, and no other file.
    """
    output = Path(output)
    if (predictions is None) != (cf_predictions is None):
        raise RelcfError("A pair needs both of a model's answers. Give --predictions and --cf-predictions together.")
    if negative_label and predictions is None:
        raise RelcfError("--negative-label is for scoring a model. Give --predictions and --cf-predictions too.")
    if not isinstance(folder, str | PathLike | BuildResult):
        raise RelcfError("A report is made of a built folder. For a result in memory, give `result.save(folder)`.")
    release = Release.open(folder.folder if isinstance(folder, BuildResult) else folder)
    dataset = [release.folder / name for name in (MANIFEST, *release.manifest.files)]
    require_unread(output, [*dataset, predictions, cf_predictions])
    if not is_replaceable(output):
        raise RelcfError(f"{output} exists and is not a report of relcf's. Move it away, or give another --output.")

    answers = scores = None
    if predictions is not None:
        factual, changed = (Split.from_release(release, n, release.rows("factual", n)) for n in (split, f"{split}_cf"))
        negative = choose_negative(factual, negative_label)
        before = read_predictions(predictions, factual, encoding=encoding, offsets=offsets)
        after = read_predictions(cf_predictions, changed, name="--cf-predictions", encoding=encoding, offsets=offsets)
        scores = score_predictions(factual, before, counterfactual=changed, cf_predictions=after, negative=negative)
        rules = Rules(scores.negative_label, frozenset(scores.symmetric))
        answers = PairedAnswers(Answers(factual, before), Answers(changed, after), rules)
    manifest = release.manifest
    entries = Entries.of_release(release, answers)
    page = _render(
        entries,
        manifest.relation_names,
        name=manifest.recipe.get("name") or release.folder.resolve().name,
        sample=manifest.sample,
        documents=manifest.task == "documents",
        manifest=manifest,
        charts=charts(manifest, entries),
        scores=scores,
        answers=answers,
    )
    write_whole(output, page)
    logger.info(f"Wrote {len(entries.rows):,} counterfactuals and rejects, {len(page.encode()) / 1e6:.1f} MB.")
    return output


def is_replaceable(path: Path) -> bool:
    """Whether a page may be written here, as nothing would be lost but an earlier report."""
    if not path.is_file() or is_stdout(path):
        return not path.is_dir()
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    return not start or _END_OF_TITLE in start


def answers_page(
    factual: Answers,
    counterfactual: Answers,
    *,
    model: str = "",
    figures: Mapping[str, Share] | None = None,
    findings: Sequence[str] = (),
    relation_names: Mapping[str, str] | None = None,
    rules: Rules = AS_GIVEN,
    too_many_failures: bool = False,
) -> str:
    """The HTML page of a model's answers on two loaded splits, which it pairs itself.

    Args:
        factual, counterfactual: The rows that were asked, with the answers.
        model: What the page calls the model.
        figures: More figures, by their names in `audit.json`: `memorised`, `names_only_recall`, `f1` and
            `counterfactual_f1`. The page words and explains them. It counts the consistencies itself.
        findings: Plain sentences, shown under the verdict.
        relation_names: Relation ids with their names. Wikidata's are known already.
        rules: The label that means "no relation", and the relations that have no direction.
        too_many_failures: Show the pairs and the findings, and no figure.
    """
    split = factual.split
    answers = PairedAnswers(factual, counterfactual, rules, too_many_failures=too_many_failures)
    return _render(
        Entries.of_answers(answers),
        relation_names or {},
        name=split.source.name,
        sample=split.source.sample,
        documents=split.task == "documents",
        model=model,
        findings=findings,
        answers=answers,
        figures=figures or {},
    )


def _render(entries: Entries, relation_names: Mapping[str, str], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("relcf.reporting", "page"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"number": "{:,}".format, "percent": lambda x: "n/a" if x is None else f"{x:.1%}"}
    wrong_answers = list(entries.wrong_answers())
    answered = sorted({answer.relation_id for answer in wrong_answers if answer.relation_id})
    relations = list(dict.fromkeys([*entries.relations(), *answered]))
    names = {id: relation_names.get(id) or relation_name(id) for id in relations}
    return environment.get_template("page.html.jinja").render(
        {"manifest": None, "charts": [], "scores": None, "model": "", "findings": [], "figures": {}} | values,
        entries=entries,
        relations=relations,
        wrong_kinds={answer.kind for answer in wrong_answers},
        names={id: name for id, name in names.items() if name != id},
        enough_to_rank=ENOUGH_TO_RANK,
        enough_answers=ENOUGH_ANSWERS,
        enough_pairs=ENOUGH_PAIRS,
        source=lambda name: files("relcf.reporting").joinpath("page", name).read_text(encoding="utf-8"),
    )
