"""`relcf check`: what a corpus or a built folder hold, and everything that is wrong with them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from relcf import formats
from relcf.dataset.duplicates import shared_records
from relcf.errors import RelcfError
from relcf.formats import Corpus, Problem, Rows
from relcf.formats.checks import unshared_labels
from relcf.formats.spelling import relations_of, types_of
from relcf.records import Document


@dataclass(frozen=True)
class Checked:
    """One file or folder, and what it was taken to be. `rows` includes the invalid records."""

    path: str
    layout: str
    saved_as: str
    rows: int
    counts: dict[str, int]


@dataclass(frozen=True)
class CheckResult:
    """`faults` counts each kind of fault that a built dataset's method searches it for, found or not."""

    inputs: tuple[Checked, ...]
    problems: tuple[Problem, ...]
    faults: dict[str, int]

    def __repr__(self) -> str:
        kinds = dict(Counter(problem.kind for problem in self.problems))
        return f"CheckResult(ok={self.ok}, rows={self.rows}, problems={kinds})"

    @property
    def rows(self) -> int:
        return sum(checked.rows for checked in self.inputs)

    @property
    def ok(self) -> bool:
        """Whether no record is invalid and no file damaged. There may still be warnings."""
        return not any(problem.invalid for problem in self.problems)


def check(
    *paths: str | Path | Rows | Mapping[str, Rows],
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    raise_limits: float = 1,
) -> CheckResult:
    """Say what a corpus or a built folder holds, and list everything that is wrong with it.

    ```python
    for problem in relcf.check("train.json", test_rows).problems:
        print(problem)
    ```

    Give one built folder, or the splits of one corpus, which are also compared with each other: files, brat folders,
    rows or a `DatasetDict`. A file that cannot be read at all raises `RelcfError`.
    """
    local = [Path(path) for path in paths if isinstance(path, str | PathLike)]
    folders = [path for path in local if path.is_dir() and not formats.is_brat(path)]
    if not paths or (folders and len(paths) > 1):
        raise RelcfError("Give one built folder, or one or more files of a corpus.")
    if folders:
        return _check_folder(folders[0])
    named: dict[str, Any] = {}
    for number, path in enumerate(paths, 1):
        name = str(path) if isinstance(path, str | PathLike) else f"rows {number}" if len(paths) > 1 else "the rows"
        named |= {str(split): rows for split, rows in path.items()} if isinstance(path, Mapping) else {name: path}
    read = {
        name: formats.read(given, layout=format, encoding=encoding, offsets=offsets, raise_limits=raise_limits)
        for name, given in named.items()
    }
    # Two splits may be files of the same name in different folders.
    splits = formats.one_spelling({path: replace(corpus, name=path) for path, corpus in read.items()})
    problems = [replace(problem, file=path) for path, corpus in splits.items() for problem in corpus.problems]
    problems += shared_records(splits) + unshared_labels(splits)
    return CheckResult(tuple(map(_summary, splits.values())), tuple(problems), {})


def _summary(corpus: Corpus) -> Checked:
    invalid = sum(problem.invalid for problem in corpus.problems)
    documents = [record for record in corpus.records if isinstance(record, Document)]
    if documents:
        counts = {
            "documents": len(documents),
            "sentences": sum(len(document.sentences) for document in documents),
            "entities": sum(len(document.entities) for document in documents),
            "mentions": sum(len(entity) for document in documents for entity in document.entities),
            "triples": sum(len(document.triples or ()) for document in documents),
            "labelled, without triples": sum(document.triples == () for document in documents),
            "unlabelled": sum(document.triples is None for document in documents),
        }
    else:
        counts = {"sentences": len(corpus.records), "unlabelled": sum(not relations_of(r) for r in corpus.records)}
    counts["relations"] = len({name for record in corpus.records for name in relations_of(record)})
    counts["entity types"] = len({name for record in corpus.records for name in types_of(record)} - {""})
    counts["invalid records"] = invalid
    return Checked(corpus.name, corpus.layout, corpus.saved_as, len(corpus.records) + invalid, counts)


def _check_folder(folder: Path) -> CheckResult:
    from relcf.dataset.manifest import MANIFEST
    from relcf.dataset.release import Release
    from relcf.methods.registry import methods

    release = Release.open(folder)
    manifest, damaged = release.manifest, release.damaged_files()
    problems = [
        Problem("damaged file", str(folder), name, f"it is missing or differs from {MANIFEST}. Build again", True)
        for name in damaged
    ]
    faults: dict[str, int] = {}
    method = methods().get(manifest.recipe["method"])
    if method and not any(name.endswith(".parquet") for name in damaged):
        found, faults = method.find_faults(manifest.recipe, manifest.details, *release.counterfactuals())
        problems += found
    # The configs share their files, so each row is counted once.
    rows = sum(file.rows or 0 for name, file in manifest.files.items() if name.endswith(".parquet"))
    counts = {f"{config}/{s}": manifest.rows(config, s) for config, splits in manifest.configs.items() for s in splits}
    saved_as = f"{manifest.task} by {manifest.recipe.get('method')}" + (", from the sample" if manifest.sample else "")
    return CheckResult((Checked(str(folder), "release", saved_as, rows, counts),), tuple(problems), faults)
