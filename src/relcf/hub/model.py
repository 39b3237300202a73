"""A training run's model as a release."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from relcf._support.settings import flatten
from relcf.dataset.card import Edition, hub_license
from relcf.dataset.manifest import CARD
from relcf.dataset.markdown import render
from relcf.errors import RelcfError, get_logger
from relcf.hub.bundle import Bundle, Files, Target, require_repository_name, sha256
from relcf.hub.leaderboards import NotOfBenchmark, result_files
from relcf.models import from_pretrained
from relcf.training.runs import METRICS, Run

logger = get_logger(__name__)

# Weights, configuration and the tokenizer. Checkpoints, logs and predictions lie outside this folder.
_PATTERNS = ("*.safetensors", "*.json", "*.model", "vocab.txt", "merges.txt")
_FIGURES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "ign_f1": "Ign F1",
    "macro_f1": "macro-F1",
}


def model_bundle(folder: Path, target: Target, scratch: Path, benchmark: str | None) -> Bundle:
    if benchmark:
        require_repository_name(benchmark)
    run = Run.read(folder)
    if run.sample:
        raise RelcfError(
            f"{folder} was trained on the bundled sample, which is model-written and is not for publishing. "
            "Train on a dataset that was built from a real corpus."
        )
    labels = from_pretrained(folder).config.labels
    if not (license := target.license):
        logger.warning("The model's card will name no licence. State one with --license.")
    saved = {path.name: path for pattern in _PATTERNS for path in sorted((folder / "model").glob(pattern))}
    saved[METRICS] = folder / METRICS
    training, scores = run.training, run.scores
    figures = scores.model_dump(include={*_FIGURES, "consistency"}, exclude_none=True) if scores else {}
    facts: dict[str, Any] = {f"score {name}": round(value, 4) for name, value in figures.items()}
    facts |= flatten(training.model_dump(include={"model", "seed", "train", "settings"}), "training ")
    results = cache(lambda: _results(run, benchmark, scratch / "benchmark"))

    def files(edition: Edition) -> Files:
        body = render(
            "relcf.hub",
            "model_card.md.jinja",
            edition=edition,
            training=training,
            scores=scores,
            figures={field: name for field, name in _FIGURES.items() if field in figures},
            labels=labels,
            license=license,
            settings=json.dumps(training.settings.model_dump(exclude_none=True), indent=2),
        )
        card = ModelCard(f"---\n{_card_data(run, target, figures).to_yaml()}\n---\n\n{body}")
        return {**saved, **results(), CARD: str(card).encode()}

    return Bundle(
        kind="model",
        content=[{name: sha256(path) for name, path in saved.items()}, license, *filter(None, [benchmark])],
        summary=f"{training.model} on {training.train.name}" + (f"; test F1 {scores.f1:.1%}" if scores else ""),
        facts=facts | {"license": license},
        files=files,
        usage=f"relcf predict {target.repo} --revision {target.tag} --input FILE --output FILE",
    )


def _results(run: Run, benchmark: str | None, scratch: Path) -> Files:
    """A benchmark that was asked for must fit. The run's own dataset need not be one."""
    if not run.scores:
        if benchmark:
            raise RelcfError(f"The run in {run.folder} has no scores. Leave --benchmark out.")
        return {}
    if not benchmark and "/" not in run.scores.data.name:
        logger.info(
            "The run's dataset is local. If it is on the Hub too, --benchmark NS/NAME reports the scores there."
        )
        return {}
    try:
        return result_files(run.scores, benchmark or run.scores.data.name, scratch)
    except NotOfBenchmark as reason:
        if benchmark:
            raise RelcfError(f"{reason} Name another --benchmark, or leave it out. Nothing was published.") from None
        logger.warning(f"{reason} So the scores go in the card, and on no leaderboard.")
        return {}


def _card_data(run: Run, target: Target, figures: dict[str, float]) -> ModelCardData:
    training, results = run.training, None
    if run.scores:
        data = run.scores.data
        results = [
            EvalResult(
                task_type="text-classification",
                task_name="Relation extraction",
                dataset_type=data.name,
                dataset_name=data.name,
                dataset_config=data.config,
                dataset_split=data.split,
                dataset_revision=data.revision,
                metric_type=name,
                metric_value=round(value, 4),
            )
            for name, value in figures.items()
        ]
    # A Hub id has a slash, and a local folder's name has none.
    return ModelCardData(
        model_name=target.name,
        library_name="relcf",
        license=hub_license(target.license),
        base_model=training.encoder.name if "/" in training.encoder.name else None,
        datasets=[training.train.name] if "/" in training.train.name else None,
        tags=["relation-extraction", training.model],
        eval_results=results,
    )
