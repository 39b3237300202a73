"""Putting the page together: figures, charts, template, style, scripts and data in one file."""

from collections.abc import Iterable, Mapping, Sequence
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
from relcf.reporting.triples import listed_triples
from relcf.scoring import choose_negative, read_predictions, score_predictions
from relcf.scoring.consistency import CONSISTENCIES
from relcf.scoring.dependence import TRIPLE_VERDICTS, Dependence
from relcf.scoring.intervals import Share
from relcf.scoring.predictions import Predictions
from relcf.scoring.results import PairScores
from relcf.scoring.verdict import NO_VERDICT, consistency_verdict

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
    on the model's consistency and mistakes. They are files, lists or mappings, as for `score`. `negative_label` is the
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
    figures: dict[str, Share] = {}
    if predictions is not None:
        factual, changed = (Split.from_release(release, n, release.rows("factual", n)) for n in (split, f"{split}_cf"))
        negative = choose_negative(factual, negative_label)
        before = read_predictions(predictions, factual, encoding=encoding, offsets=offsets)
        after = read_predictions(cf_predictions, changed, name="--cf-predictions", encoding=encoding, offsets=offsets)
        scores = score_predictions(factual, before, counterfactual=changed, cf_predictions=after, negative=negative)
        rules = Rules(scores.negative_label, frozenset(scores.symmetric))
        assert scores.pairs
        figures = _figures(scores.pairs)
        answers = PairedAnswers(Answers(factual, before), Answers(changed, after), rules, figures)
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
        figures=figures,
        consistency_sentences=scores.verdict() if scores else [],
        answers=answers,
    )
    write_whole(output, page)
    logger.info(f"Wrote {len(entries.rows):,} counterfactuals and rejects, {len(page.encode()) / 1e6:.1f} MB.")
    return output


def _figures(pairs: PairScores) -> dict[str, Share]:
    """The figures of `score`, by their names in an audit. Its F1 has neither a count nor an interval."""
    slices = zip(CONSISTENCIES, (pairs, pairs.changed, pairs.supported), strict=True)
    f1 = {"f1": pairs.factual_f1, "counterfactual_f1": pairs.counterfactual_f1}
    figures = {name: Share(value=value, interval=None, count=0, total=0) for name, value in f1.items()}
    return figures | {name: part.figure for name, part in slices if part}


def is_replaceable(path: Path) -> bool:
    """Whether a page may be written here, as nothing would be lost but an earlier report."""
    if not path.is_file() or is_stdout(path):
        return not path.is_dir()
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    return not start or _END_OF_TITLE in start


def audit_page(
    dependence: Dependence,
    *,
    model: str,
    name: str,
    findings: Sequence[str],
    figures: Mapping[str, Share],
    sample: bool,
    too_many_failures: bool,
    answers: tuple[Answers, Answers] | None = None,
    relation_names: Mapping[str, str] = {},
    rules: Rules = AS_GIVEN,
) -> str:
    """The HTML page of an audit. It shows the verdict and the figures that it is given, and works out none.

    Args:
        dependence: The verdict and the triples, which are read once. An audit in format 1 has neither.
        model, name: What the page calls the extractor, and the data.
        findings: Plain sentences, besides the verdict's.
        figures: Those to show, by their names in `audit.json`.
        sample: Whether the data is the bundled sample.
        too_many_failures: Show the findings and the pairs, and no verdict, triple or figure.
        answers: With gold labels, the originals and the counterfactuals that were asked, with the answers.
        relation_names: Relation ids with their names. Wikidata's are known already.
        rules: The label that means "no relation", and the relations that have no direction.
    """
    paired = entries = None
    sentences = []
    task = answers[0].split.task if answers else None
    if answers and task:
        paired = PairedAnswers(*answers, rules, figures)
        entries = Entries.of_answers(paired)
        f1 = (figures[key].value if key in figures else None for key in ("f1", "counterfactual_f1"))
        measured = {paired.headline: Share.of([]), **figures}
        sentences = consistency_verdict(measured, task, len(paired.outcomes), *f1)
    triples = listed_triples(dependence.triples, entries.unique_titles() if entries else ())
    return _render(
        entries,
        relation_names,
        name=name,
        sample=sample,
        documents=task == "documents",
        model=model,
        dependence=dependence,
        triples=triples,
        triple_names=_names((triple["relation"] for triple in triples), relation_names),
        findings=findings,
        too_many_failures=too_many_failures,
        answers=paired,
        figures=figures,
        consistency_sentences=sentences,
    )


def _names(relations: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    """The relations that have a name besides their id."""
    return {id: name for id in relations if (name := given.get(id) or relation_name(id)) != id}


def _render(entries: Entries | None, relation_names: Mapping[str, str], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("relcf.reporting", "page"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"number": "{:,}".format, "percent": lambda x: "n/a" if x is None else f"{x:z.1%}"}
    wrong_answers = list(entries.wrong_answers()) if entries else []
    answered = sorted({answer.relation_id for answer in wrong_answers if answer.relation_id})
    relations = list(dict.fromkeys([*entries.relations(), *answered])) if entries else []
    absent = dict.fromkeys(("manifest", "scores", "dependence", "model", "too_many_failures"))
    return environment.get_template("page.html.jinja").render(
        absent | {"charts": [], "findings": []} | values,
        entries=entries,
        relations=relations,
        wrong_kinds={answer.kind for answer in wrong_answers},
        names=_names(relations, relation_names),
        triple_verdicts=TRIPLE_VERDICTS,
        no_verdict=NO_VERDICT,
        enough_to_rank=ENOUGH_TO_RANK,
        source=lambda name: files("relcf.reporting").joinpath("page", name).read_text(encoding="utf-8"),
    )
