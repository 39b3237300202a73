"""`relcf.compare`: runs or audits side by side, with paired bootstrap intervals of their differences."""

import glob
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from relcf._support.files import stored_json
from relcf._support.settings import flatten
from relcf.auditing.folder import AUDIT
from relcf.auditing.result import Audit
from relcf.auditing.tables import Cell, Comparison, System
from relcf.dataset.loading import load
from relcf.dataset.pairing import counterfactual_rows
from relcf.errors import RelcfError, get_logger
from relcf.scoring import Scores, read_predictions, score, score_predictions
from relcf.scoring.intervals import difference_interval, unpack
from relcf.scoring.results import FORMAT_VERSION, DataId
from relcf.scoring.verdict import ENOUGH_PAIRS, SAMPLE_NOTE, counted

logger = get_logger(__name__)

_FIGURES = (
    *(
        "name_dependence",
        "retest",
        "f1",
        "ign_f1",
        "counterfactual_f1",
        "consistency",
        "consistency_changed",
        "consistency_supported",
    ),
    *("memorised", "names_only_recall"),
)
_LEGENDS = {
    "consistency_changed": '"changed" is consistency on what the edit changed.',
    "consistency_supported": '"supported" is consistency on the changed triples that the text supports.',
    "ign_f1": "Ign F1 leaves out the facts of the training data, and has no interval.",
}


@dataclass(frozen=True)
class _Entry:
    """One run or audit, and what messages call it. `plan` has what a run was trained on and with, but for its seed."""

    name: str
    result: Scores | Audit
    folder: Path | None = None
    plan: Mapping[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, str]:
        """How much was scored, and of what."""
        if isinstance(self.result, Audit):
            return self.result.counts.scored, self.result.counts.unit
        return (self.result.pairs.paired, "pair") if self.result.pairs else (self.result.data.rows, "test row")

    def conditions(self) -> dict[str, object]:
        """What must be the same for two figures to be comparable. None is a condition that this one does not have."""
        result = self.result
        if isinstance(result, Audit):
            edited: DataId | None = result.counterfactual_data
            sampled = result.counts.asked < result.counts.pairs
            pairs = f"{result.counts.asked} drawn with seed {result.seed}" if sampled else "all"
        else:
            edited, pairs = result.counterfactual.data if result.counterfactual else None, "all"
        return {
            "test rows": f"{result.data.rows:,} with sha256 {result.data.sha256[:12]}",
            "counterfactuals": edited and f"{edited.rows:,} with sha256 {edited.sha256[:12]}",
            "texts" if edited is None and isinstance(result, Audit) else "pairs": pairs,
            "`supported` columns": result.supported_sha256 and f"sha256 {result.supported_sha256[:12]}",
            # A run without counts by document did not record its negative label.
            "negative labels": repr(result.negative_label) if result.by_document else None,
            "options for renaming": result.renamer if isinstance(result, Audit) else None,
            "symmetric relations": str(result.symmetric),
        }

    def figure(self, name: str, *, paired_rows: bool) -> tuple[float | None, str | None]:
        """The figure's value, and its counts by document."""
        result = self.result
        if isinstance(result, Scores) and (name == "counterfactual_f1" or (name == "f1" and paired_rows)):
            attribute, stored = ("factual_f1", "paired_f1") if name == "f1" else (name, name)
            return getattr(result.pairs, attribute, None), result.by_document.get(stored)
        if isinstance(result, Audit) and name not in result.measured():
            return None, None
        return getattr(result, name, None), result.by_document.get(name)


def compare(baseline: Any, *others: Any, dataset: Any = None) -> Comparison:
    """Set systems beside a baseline, with a 95% interval for each difference. All must have the same test data.

    Example:
        table = relcf.compare("runs/factual-*", "runs/paired-*")
        print(table.to_markdown())

    Args:
        baseline, others: Each is one system: a run's or an audit's folder, a file of predictions as for `score`, a
            pattern or a list of those with one for each seed, or what `train`, `audit` or `score` returned. Or give
            one mapping from names to systems.
        dataset: The gold of files of predictions, and of runs that lack the counts by document that intervals need.
            For those, a folder of that name is also looked for beside them and in the working directory.
    """
    if isinstance(baseline, Mapping) and not others:
        named = [(str(name), system) for name, system in baseline.items()]
    else:
        named = list(zip(_names([baseline, *others]), (baseline, *others), strict=True))
    if len(named) < 2:
        raise RelcfError("A comparison needs a baseline and at least one other run or audit.")
    systems = [_entries(system, name, dataset) for name, system in named]
    entries = [entry for system in systems for entry in system]
    _require_figures(entries)
    _require_same_data(entries)
    _require_apart(systems)

    paired_rows = any(isinstance(entry.result, Audit) for entry in entries)
    columns, left_out = _columns(systems, paired_rows=paired_rows)
    notes = [
        f"Brackets hold the 95% interval of the difference from {named[0][0]}, by a paired bootstrap over documents."
    ]
    if any(len(system) > 1 for system in systems):
        notes.append("Figures are the mean ± the standard deviation over seeds, which the interval allows for.")
    if min(map(len, systems)) == 1:
        notes.append("Where a system has one seed, the interval leaves out how much another seed would differ.")
    if "f1" in columns:
        notes.append(
            f"F1 is on {'the originals that have a counterfactual' if paired_rows else 'the whole test split'}."
        )
    notes += [legend for figure, legend in _LEGENDS.items() if figure in columns]
    too_little = [
        f"{entry.name} gives too little to tell. {audit.too_little or 'More texts would narrow its interval.'}"
        for entry in entries
        if isinstance(audit := entry.result, Audit) and (audit.too_little or audit.verdict == "too-little-to-tell")
        if audit.task == "texts" or "name_dependence" in columns
    ]
    if (size := min((entry.size for entry in entries), key=lambda size: size[0]))[0] < ENOUGH_PAIRS:
        too_little = [f"With only {counted(*size)}, there is too little to tell."]
    notes += too_little
    notes += [note for (name, _), system in zip(named, systems, strict=True) for note in _doubts(name, system)]
    if left_out:
        notes.append(f"Every system's figures leave out up to {counted(left_out, 'document')} on which one failed.")
    if any(entry.result.sample for entry in entries):
        notes.append(SAMPLE_NOTE)
    rows = [
        System(name=name, seeds=len(system), figures={figure: cells[at] for figure, cells in columns.items()})
        for at, ((name, _), system) in enumerate(zip(named, systems, strict=True))
    ]
    return Comparison(systems=rows, data=entries[0].result.data, notes=notes, too_little=too_little)


def _columns(systems: Sequence[Sequence[_Entry]], *, paired_rows: bool) -> tuple[dict[str, list[Cell]], int]:
    """The cells of each figure that some system has, and the most documents that one leaves out."""
    columns, left_out = {}, 0
    for name in _FIGURES:
        if name == "ign_f1" and len({_known_facts(entry) for system in systems for entry in system}) > 1:
            continue  # It would leave out other facts for each.
        found = [[entry.figure(name, paired_rows=paired_rows) for entry in system] for system in systems]
        if any(value is not None for system in found for value, _ in system):
            columns[name], dropped = _cells(found)
            left_out = max(left_out, dropped)
    return columns, left_out


def _known_facts(entry: _Entry) -> str | None:
    return entry.result.ign_train.sha256 if isinstance(entry.result, Scores) and entry.result.ign_train else None


def _doubts(name: str, seeds: Sequence[_Entry]) -> Iterator[str]:
    if any(isinstance(entry.result, Audit) and entry.result.by_index for entry in seeds):
        yield f"{name} answers with indexes, so its memorised facts cannot be counted."
    for audit in (entry.result for entry in seeds):
        if isinstance(audit, Audit) and audit.counts.scored < audit.counts.asked:
            yield f"From {name}, {audit.counts.unanswered()}."
        if isinstance(audit, Audit) and audit.counts.full:
            calls, most = counted(audit.counts.full, "call"), counted(audit.max_facts or 0, "fact")
            yield f"In {calls}, {name} reached its limit of {most}, which lowers its recall and consistency."
    if differing := _differing(seeds):
        yield f"The runs of {name} are averaged as seeds, but also differ in {', '.join(differing)}."


def _differing(seeds: Sequence[_Entry]) -> list[str]:
    first = seeds[0].plan
    return [key for key in first if any(entry.plan.get(key, first[key]) != first[key] for entry in seeds)]


def _names(systems: Sequence[Any]) -> list[str]:
    """Each system's folder or extractor, with its number where that would not tell it from another."""
    names = [fspath(one) if isinstance(one, str | PathLike) else getattr(one, "extractor", "system") for one in systems]
    return [f"{name} {n}" if name == "system" or names.count(name) > 1 else name for n, name in enumerate(names, 1)]


def _entries(system: Any, name: str, dataset: Any) -> list[_Entry]:
    if isinstance(system, Scores | Audit):
        return [_Entry(name, system)]
    if isinstance(system, list | tuple) and system:
        return [entry for seed in system for entry in _entries(seed, name, dataset)]
    if not isinstance(system, str | PathLike):
        raise RelcfError(f"{name} is not a run, an audit, a folder of either, or a list of those.")
    matches = [system] if Path(system).exists() else sorted(glob.glob(fspath(system)))  # noqa: PTH207
    if not (folders := [Path(match) for match in matches if Path(match).is_dir()]):
        if not matches:
            raise RelcfError(f"No folder matches {fspath(system)}. Give the --output-dir of a run or an audit.")
        if dataset is None:
            raise RelcfError(f"{matches[0]} is a file. For predictions, give their gold with --dataset.")
        return [_Entry(fspath(file), score(dataset, predictions=file), Path(file).resolve()) for file in matches]
    seeds = [_read(folder, dataset) for folder in folders]
    # Each seed may have had its own sample of the training data.
    if differing := [key for key in _differing(seeds) if key != "train.sha256"]:
        raise RelcfError(
            f"{fspath(system)} matches runs that differ in {', '.join(differing)}, so they are not one system's seeds. "
            "Give a pattern for each system."
        )
    return seeds


def _read(folder: Path, dataset: Any) -> _Entry:
    path = folder / "metrics.json"
    if not path.exists():
        if (folder / AUDIT).exists():
            audit = Audit.read(folder)
            return _Entry(
                str(folder), audit, folder.resolve(), {"model": audit.extractor} if audit.kind == "chat" else {}
            )
        raise RelcfError(f"{folder} has no metrics.json or {AUDIT}. Let its run or audit finish, or leave it out.")
    with stored_json(path, FORMAT_VERSION, "Leave it out.") as content:
        if content["f1"] is None:
            raise RelcfError(f"The run in {folder} had no labelled test split, so it has no figures to compare.")
        scores = Scores.model_validate(content)
        training = flatten(content.get("training", {}))
    if not scores.by_document:
        scores = _scored_again(folder, scores, training.get("negative_label"), dataset)
    plan = {key: value for key, value in training.items() if key.startswith(("model", "settings.", "train.sha256"))}
    return _Entry(str(folder), scores, folder.resolve(), plan)


def _scored_again(folder: Path, scores: Scores, negative: str | None, dataset: Any) -> Scores:
    """A run's scores with their missing counts by document, from its predictions, if its test data is at hand."""
    nearby = (place / scores.data.name for place in (Path(), *folder.parents[:2]))
    ids = [scores.data, *([scores.counterfactual.data] if scores.counterfactual else [])]
    for source in (
        [dataset] if dataset is not None else [place for place in nearby if (place / "manifest.json").exists()]
    ):
        data = load(source)
        if not {one.split for one in ids} <= set(data.splits):
            continue
        splits = [data.split(str(scores.data.split), limit=scores.data.rows)]
        if scores.counterfactual:
            edited = data.split(str(ids[1].split))
            whole = len(edited.records) == ids[1].rows
            splits.append(edited if whole else edited.select(counterfactual_rows(splits[0], edited)))
        if [split.sha256 for split in splits] == [one.sha256 for one in ids]:
            suffix = "json" if splits[0].task == "documents" else "txt"
            found = [read_predictions(folder / "predictions" / f"{s.name}.{suffix}", s) for s in splits]
            edited_split = splits[1] if scores.counterfactual else None
            again = score_predictions(
                splits[0], found[0], counterfactual=edited_split, cf_predictions=found[-1], negative=negative
            )
            if (again.correct, again.predicted, again.consistency) != (
                scores.correct,
                scores.predicted,
                scores.consistency,
            ):
                raise RelcfError(f"The predictions in {folder} no longer give the figures in its metrics.json.")
            return again
    if dataset is not None:
        raise RelcfError(f"--dataset does not have the test rows on which {folder} was scored ({scores.data.name}).")
    logger.warning(
        f"{folder} has no counts by document, so its differences get no interval unless --dataset gives its test data."
    )
    return scores


def _require_figures(entries: Sequence[_Entry]) -> None:
    for entry in entries:
        if isinstance(entry.result, Audit) and entry.result.counts.too_many_failures:
            raise RelcfError(
                f"{entry.name} has no figures to compare, because {entry.result.counts.unanswered()}. Audit it again "
                "when the cause is mended, or leave it out."
            )


def _require_same_data(entries: Sequence[_Entry]) -> None:
    first: dict[str, tuple[object, str]] = {}
    for entry in entries:
        for what, value in entry.conditions().items():
            if value is not None and first.setdefault(what, (value, entry.name))[0] != value:
                raise RelcfError(
                    f"{first[what][1]} and {entry.name} cannot be compared, because their {what} differ: "
                    f"{first[what][0]}, and {value}. Audit both on one dataset, with the same options."
                )


def _require_apart(systems: Sequence[Sequence[_Entry]]) -> None:
    """A pattern such as "runs/base*" also takes in "runs/base-paired-1", whose figures would then be in both means."""
    uses = Counter(entry.folder for system in systems for entry in system)
    for entry in (entry for system in systems if len(system) > 1 for entry in system):
        if entry.folder and uses[entry.folder] > 1:
            raise RelcfError(f"{entry.name} would be counted twice. Give patterns that match one system's seeds each.")


def _cells(found: Sequence[Sequence[tuple[float | None, str | None]]]) -> tuple[list[Cell], int]:
    """One figure for each system, from each of its seeds' value and counts, and how many documents were left out."""
    values = [np.array([value for value, _ in system], dtype=float) for system in found]
    # (seeds, documents, 2) for each system whose seeds all have the figure and its counts.
    counts = {
        at: np.array([unpack(line or "") for _, line in system])
        for at, system in enumerate(found)
        if all(value is not None and line for value, line in system)
    }
    left_out = 0
    if counts:
        together = np.concatenate(list(counts.values()))[..., 1]
        left_out = int(np.isnan(together).any(0).sum())
        kept = np.abs(np.concatenate(list(counts.values()))).sum((0, 2)) > 0  # False where any is NaN.
        counts = {at: each[:, kept] for at, each in counts.items()}
        with np.errstate(invalid="ignore"):
            for at, each in counts.items():
                values[at] = np.divide(*each.sum(1).T).clip(0)  # A loss net of noise may be a gain.
    cells = []
    for at, seeds in enumerate(values):
        difference = _number(seeds.mean() - values[0].mean()) if at else None
        paired = difference is not None and {0, at} <= counts.keys()
        cells.append(
            Cell(
                mean=_number(seeds.mean()),
                deviation=_number(seeds.std(ddof=1)) if len(seeds) > 1 else None,
                difference=difference,
                interval=difference_interval(counts[0], counts[at]) if paired else None,
                values=list(map(_number, seeds)),
            )
        )
    return cells, left_out


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
