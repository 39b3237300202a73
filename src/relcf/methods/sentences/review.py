"""`--review FILE`: a sheet in which a person accepts, rejects or corrects each counterfactual."""

import hashlib
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from relcf._support.files import require_known_version, stored_json, write_whole
from relcf.errors import RelcfError, get_logger, quoted, suggest
from relcf.methods.counterfactuals import Generated, Reject, SentenceCounterfactual, Splits
from relcf.methods.sentences.edit import Failure, Proposal, changed_terms, intact
from relcf.methods.sentences.schema import Schema
from relcf.methods.sentences.sheets import as_text, from_text, read_sheet, write_sheet
from relcf.records import Sentence

logger = get_logger(__name__)

# It opens each row's key, so that it stays with a row that is pasted into another sheet.
FORMAT_VERSION = 1
# Where a dataset's sheet is. This is no part of the dataset, whose manifest is published and holds no paths.
_POINTER, _POINTER_VERSION = ".relcf-review.json", 1

_SHOWN = ("row", "split", "original", "original_relation", "sentence", "relation", "roles")
_FILLED = ("decision", "corrected_sentence", "corrected_relation")
_OUTCOMES = {"accept": "accepted", "correct": "corrected", "reject": "rejected"}


@dataclass(frozen=True)
class Decision:
    """One row of the sheet. `outcome` is empty if nobody has decided, and `where` names the row in a message."""

    where: str
    outcome: str
    cells: Mapping[str, str]


def read_decisions(path: Path) -> dict[str, Decision]:
    """The sheet's rows by key. A sheet that is not yet written has none."""
    if path.suffix.casefold() != ".csv":
        raise RelcfError(f"--review is {path}. The sheet is CSV, so give a name that ends in .csv.")
    decisions: dict[str, Decision] = {}
    for number, cells in read_sheet(path, ("row", "decision"), _SHOWN + _FILLED) if path.exists() else ():
        where, word = f"{path}: row {number}", cells["decision"].casefold()
        if version := re.match(r"v(\d+)-", cells["row"]):
            require_known_version(int(version[1]), FORMAT_VERSION, where=where)
        outcome = _OUTCOMES.get(word, word)
        if outcome not in ("", *_OUTCOMES.values()):
            raise RelcfError(f"{where}: the decision is {quoted(word)}. Write accept, reject or correct, or nothing.")
        has_correction = bool(cells.get("corrected_sentence") or cells.get("corrected_relation"))
        if outcome == ("rejected" if has_correction else "corrected"):
            problem = "is rejected, and has a correction. Remove one" if has_correction else "has no correction. Add it"
            raise RelcfError(f"{where} {problem}.")
        if cells["row"] in decisions or not re.fullmatch(r"v\d+-[\da-f]{16}", cells["row"]):
            raise RelcfError(f"{where}: its `row` was changed or stands twice. Keep each row once, as it was written.")
        decisions[cells["row"]] = Decision(where, "corrected" if has_correction else outcome, cells)
    return decisions


def remember_sheet(folder: Path, sheet: Path) -> None:
    place = str(sheet.resolve())
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        place = os.path.relpath(place, folder.resolve())
    write_whole(folder / _POINTER, json.dumps({"format_version": _POINTER_VERSION, "sheet": Path(place).as_posix()}))


def last_sheet(folder: Path, counts: Mapping[str, Mapping[str, int]]) -> Path | None:
    """The sheet of the folder's last build, whose outcomes `counts` gives by split. Its decisions must not be lost."""
    remedy = "Give its sheet with --review FILE. To start a review afresh, give a file that does not exist yet."
    if (folder / _POINTER).exists():
        with stored_json(folder / _POINTER, _POINTER_VERSION, remedy) as pointer:
            sheet = (folder / pointer["sheet"]).resolve()
        if sheet.is_file():
            logger.info(f"Using the review in {sheet}, as the last build did.")
            return sheet
        if not any(outcome in count for count in counts.values() for outcome in _OUTCOMES.values()):
            return None
    raise RelcfError(f"The last build of {folder} had a review, and its sheet cannot be found. {remedy}")


def review(path: Path, generated: Generated, splits: Splits[Sentence], schema: Schema, keeps_label: bool) -> Generated:
    """Apply the sheet's decisions, and write out the rows that it lacks. A sheet that exists is never changed."""
    decisions, kept, rejects, unlisted = read_decisions(path), [], list(generated.rejects), {}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    unused = {key for key, decision in decisions.items() if decision.outcome}
    for made in cast(list[SentenceCounterfactual], generated.kept):
        original = splits[made.origin.split][made.origin.position]
        cells = _cells(made, original, schema)
        if not (decision := decisions.get(cells["row"])):
            unlisted[cells["row"]], decision = cells, Decision("", "", cells)
        _require_unchanged(decision, cells)
        unused.discard(cells["row"])
        counts[made.origin.counterfactual_split][decision.outcome or "unreviewed"] += 1
        if decision.outcome == "rejected":
            new = made.sentence
            rejects.append(Reject(made.origin, "rejected-in-review", "", new.tagged, str(new.relation)))
        elif decision.outcome == "corrected":
            kept.append(_corrected(made, original, decision, schema, keeps_label))
        else:
            kept.append(made)
    if unused:
        logger.warning(f"{len(unused)} decisions in {path} are about rows that this build did not make.")
    if unlisted:
        _write(path, list(unlisted.values()))
    details = {"review": {split: dict(sorted(count.items())) for split, count in counts.items()}}
    notes = [*generated.notes, *(_note(split, count) for split, count in counts.items())]
    return replace(generated, kept=kept, rejects=rejects, details={**generated.details, **details}, notes=notes)


def _cells(made: SentenceCounterfactual, original: Sentence, schema: Schema) -> dict[str, str]:
    """The key is a hash of both texts and labels, so a decision never passes to a row that reads otherwise."""
    label = schema.classes[str(made.sentence.relation)]
    texts = [original.tagged, str(original.relation), made.sentence.tagged, label.name]
    key = hashlib.sha256(json.dumps([made.origin.split, *texts]).encode()).hexdigest()[:16]
    shown = [f"v{FORMAT_VERSION}-{key}", made.origin.counterfactual_split, *map(as_text, [*texts, label.shown])]
    return dict(zip(_SHOWN, shown, strict=True))


def _require_unchanged(decision: Decision, cells: Mapping[str, str]) -> None:
    """A correction made in place would be passed over, and its row would count as accepted."""
    for column in ("sentence", "relation", "roles"):
        now, then = decision.cells.get(column, cells[column]), cells[column]
        # A spreadsheet may change quotes when it saves, and write "?" for the letters that its encoding lacks.
        ignored = r"[^A-Za-z0-9]" if now.count("?") > then.count("?") else r"\W"
        now, then = (re.sub(ignored, "", text) for text in (now, then))
        if now != then:
            raise RelcfError(
                f"{decision.where}: `{column}` is no longer {cells[column]}. Put it back, and write your change under "
                "`corrected_sentence` or `corrected_relation`."
            )


def _corrected(
    made: SentenceCounterfactual, original: Sentence, decision: Decision, schema: Schema, keeps_label: bool
) -> SentenceCounterfactual:
    tagged = from_text(decision.cells.get("corrected_sentence", "")) or made.sentence.tagged
    named = from_text(decision.cells.get("corrected_relation", "")) or str(made.sentence.relation)
    names = {label.shown: name for name, label in schema.classes.items()} | {name: name for name in schema.classes}
    if named not in names:
        raise RelcfError(f"{decision.where}: there is no relation {quoted(named)}. {suggest(named, names)}")
    new = intact(original, Proposal(tagged, names[named], "", ""))
    if isinstance(new, Failure):
        raise RelcfError(
            f"{decision.where}: the corrected sentence is refused as {new.reason}. It must have the original's two "
            "entities, tagged once each and in their order."
        )
    if new.text == original.text or (new.relation == original.relation) != keeps_label:
        problem = "text" if new.text == original.text else "label"
        raise RelcfError(f"{decision.where}: with this {problem} the row is no counterfactual. Reject it instead.")
    terms = ("", "") if keeps_label else changed_terms(original, new)
    reasoning = f"{made.reasoning}\nCorrected in review, from {made.sentence.relation}: {made.sentence.tagged}"
    return SentenceCounterfactual(made.origin, new, *terms, reasoning.strip())


def _write(path: Path, rows: list[dict[str, str]]) -> None:
    lines = [(*_SHOWN, *_FILLED), *((*row.values(), *[""] * len(_FILLED)) for row in rows)]
    if not path.exists():
        write_sheet(path, lines)
        logger.info(f"Wrote {len(rows)} rows to {path}. Fill in `decision`, then run the same command again.")
        return
    # Named by its rows, so that it never takes the place of another in which somebody has begun to work.
    mark = hashlib.sha256(json.dumps(lines).encode()).hexdigest()[:6]
    if not (more := path.with_stem(f"{path.stem}-new-{mark}")).exists():
        write_sheet(more, lines)
    logger.warning(f"{path} lacks {len(rows)} rows, which count as unreviewed. To review them, paste in {more}.")


def _note(split: str, count: Counter[str]) -> str:
    reviewed = count["accepted"] + count["corrected"]
    rows = reviewed + count["unreviewed"]
    # Rounded down, so that 100% means all.
    share = f" ({100 * reviewed // rows}%)" if rows else ""
    return (
        f"Of the {rows} counterfactuals in {split}, {reviewed}{share} were reviewed: {count['accepted']} accepted and "
        f"{count['corrected']} corrected. The review rejected {count['rejected']} more."
    )
