"""A built dataset as a release."""

import re
import shutil
from pathlib import Path
from typing import Any

from relcf._support.files import write_errors
from relcf._support.progress import without_datasets_bars
from relcf._support.settings import flatten
from relcf.dataset.card import Edition, read_prose, render_card
from relcf.dataset.manifest import CARD, MANIFEST, File, Manifest
from relcf.dataset.release import Release
from relcf.errors import RelcfError
from relcf.hub.bundle import Bundle, Files, Target, sha256
from relcf.hub.leaderboards import benchmark_files

# A file's layout says nothing here: SemEval is passed round in TACRED's, and SciERC in ACE's.
_LICENSED = {
    "TACRED": (r"(per|org):\w", {"STATE_OR_PROVINCE", "CAUSE_OF_DEATH", "CRIMINAL_CHARGE"}),
    "ACE 2005": (r"((org|gen|gpe)[-_]aff|per[-_]soc|emp[-_]org|phys)\b", {"VEH", "WEA"}),
}


def dataset_bundle(folder: Path, target: Target, scratch: Path, *, allow_unanswered: bool) -> Bundle:
    built = Release.open(folder)
    if built.manifest.sample:
        raise RelcfError(
            f"{folder} was built from the bundled sample, which is model-written and is not for publishing. "
            "Build it from a real corpus, with --train or --from-hub."
        )
    copy = _checked_copy(built, scratch / "dataset")
    _require_no_server_words(copy, folder)
    if not allow_unanswered and (unanswered := _unanswered(copy.manifest)):
        raise RelcfError(
            f"{folder} is unfinished: {unanswered:,} of its requests to the model got no reply. Build it again, which "
            "asks only for those. If they can never be answered, give `relcf publish` --allow-unanswered."
        )
    source = copy.manifest.recipe["source"]
    license = target.license_for(f"the source corpus of {folder}", source.get("license"), _licensed_corpus(copy))
    _require_loads(copy, folder, scratch / "loaded")

    recipe = copy.manifest.recipe | {"source": source | ({"license": license} if license else {})}
    data = {name: file for name, file in copy.manifest.files.items() if name != CARD}
    manifest = copy.manifest.model_copy(update={"recipe": recipe, "files": data})
    prose = read_prose(folder)  # Afresh, so that better wording needs no rebuild.
    benchmark = benchmark_files(copy, target.name)

    def files(edition: Edition) -> Files:
        card = render_card(Release(copy.folder, manifest), prose, edition=edition).encode()
        published = manifest.model_copy(update={"files": data | {CARD: File(sha256=sha256(card))}})
        described = {**benchmark, CARD: card, MANIFEST: published.to_json().encode()}
        return {name: copy.folder / name for name in data} | described

    return Bundle(
        kind="dataset",
        content=[manifest.model_dump(mode="json"), prose],
        summary=_summary(manifest),
        facts=_facts(manifest),
        files=files,
        usage=f'load_dataset("{target.repo}", "mixed", revision="{target.tag}")',
    )


def _checked_copy(built: Release, folder: Path) -> Release:
    """What is checked must be what is sent, even if the folder is rebuilt during the upload."""
    (folder / "data").mkdir(parents=True)
    for name in built.manifest.files:
        if (built.folder / name).is_file():
            with write_errors(folder / name):
                shutil.copyfile(built.folder / name, folder / name)
    copy = Release(folder, built.manifest)
    if damaged := copy.damaged_files():
        raise RelcfError(
            f"{built.folder} does not match its {MANIFEST}. Missing or changed: {', '.join(damaged)}. "
            "Build it again. Your own prose for the card goes in card.md."
        )
    return copy


def _unanswered(manifest: Manifest) -> int:
    rows = sum(counts.rejected.get("no-reply", 0) for counts in manifest.counts.values())
    details = manifest.details
    return details.get("unanswered_requests", rows) + details.get("judge", {}).get("unanswered_requests", 0)


def _require_no_server_words(release: Release, folder: Path) -> None:
    """Builds store none, but a stored dataset may hold them."""
    for reject in release.rejects():
        refusal = reject["reason"] == "refusal" and reject["reply"].startswith(("{", "["))
        if refusal or re.match(r"HTTP \d+: |the reply ended in an error: ", reject["detail"]):
            raise RelcfError(
                f"{folder / release.manifest.rejects} quotes a server's error message, which may name your account. "
                "Build it again, which leaves such messages out."
            )


def _licensed_corpus(release: Release) -> str | None:
    """The licensed corpus whose relation labels or entity types the rows have, if there is one."""
    relations, types = set(release.manifest.labels or ()), set[str]()
    for split in release.manifest.inputs:
        for row in release.rows("factual", split):
            relations.update(triple["r"] for triple in row.get("labels", ()))
            types.update(mention["type"] for entity in row.get("vertexSet", ()) for mention in entity)
            types.update((row.get("head_type", ""), row.get("tail_type", "")))
    for corpus, (label, its_types) in _LICENSED.items():
        if any(re.match(label, name, re.IGNORECASE) for name in relations) or its_types & set(map(str.upper, types)):
            return corpus
    return None


def _require_loads(release: Release, origin: Path, cache: Path) -> None:
    from datasets import load_dataset
    from datasets.exceptions import DatasetsError

    for config, splits in release.manifest.configs.items():
        try:
            with without_datasets_bars():
                loaded = load_dataset(str(release.folder), config, cache_dir=str(cache)).num_rows
        except (DatasetsError, FileNotFoundError, ValueError) as error:
            raise RelcfError(f"`datasets` cannot load {config} from {origin}: {error}. Build it again.") from error
        if loaded != (listed := {split: release.manifest.rows(config, split) for split in splits}):
            raise RelcfError(f"{origin} loads {loaded} rows in {config}, but {MANIFEST} has {listed}. Build it again.")


def _summary(manifest: Manifest) -> str:
    source_rows = sum(manifest.rows("factual", split) for split in manifest.inputs)
    kept = sum(counts.kept for counts in manifest.counts.values())
    return f"{source_rows:,} source rows and {kept:,} counterfactuals; data hash {manifest.data_sha256[:12]}"


def _facts(manifest: Manifest) -> dict[str, Any]:
    rows = {
        f"rows of {config}/{split}": manifest.rows(config, split)
        for config, splits in manifest.configs.items()
        for split in splits
        if config == "factual" or split.startswith("train")  # The other splits are the same in every config.
    }
    return rows | flatten(manifest.recipe, "recipe ")
