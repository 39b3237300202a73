"""`rename` and `Renamer`: any text in, and the same text under other names out."""

import os
import random
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from relcf.backends.pretrained import public_name
from relcf.errors import RelcfError, quoted
from relcf.formats.name_table import read_name_table
from relcf.renaming.analyse import Analysis
from relcf.renaming.choose import Choice
from relcf.renaming.cores.addresses import ADDRESS
from relcf.renaming.english.grammar import is_english
from relcf.renaming.entities import Entity
from relcf.renaming.find import DEFAULT_FINDER, find_names
from relcf.renaming.link import Spans, link, read_spans
from relcf.renaming.names import key, words_of
from relcf.renaming.restore import Restorer, spellings
from relcf.renaming.rewrite import Edit, Spliced, rewrite
from relcf.renaming.sources import NameSource
from relcf.renaming.sources.invented import InventedNames
from relcf.renaming.sources.table import TableNames
from relcf.renaming.verify import Annotated, verify

T = TypeVar("T")

MOST_CHARACTERS = 2_000_000
_UNSURE = "the finder is unsure that it is a name"


class Replacement(NamedTuple):
    """One renamed entity, by its fullest name."""

    old: str
    new: str
    type: str


class Kept(NamedTuple):
    """A name that was found and left, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class Renamed:
    """A text under other names.

    Attributes:
        text: The new text. Apart from names and the articles beside them, it is the original, byte for byte.
        replacements: For each renamed entity, its `old` and `new` name and its `type`.
        kept: Each `name` that was found and left, with the `reason`.
        edits: Each change, as the `start` and `end` of the original's characters and the `new` ones.
    """

    text: str
    replacements: tuple[Replacement, ...]
    kept: tuple[Kept, ...]
    edits: tuple[Edit, ...] = field(repr=False)
    restorer: Restorer = field(repr=False, compare=False)

    def restore(self, value: T) -> T:
        """Put the old names back into a string, or into the strings of a container, dataclass or pydantic model.

        Short forms come back as short forms, and capitals as capitals. `restore(self.text)` is the original, exactly.
        """
        return self.restorer.restore(value)


class Renamer:
    """Gives the people, places, organisations and works of a text other names. It is no anonymiser.

    ```python
    renamer = relcf.Renamer(keep=["Python"])
    renamed = renamer.rename("Tim Cook runs Apple.", seed=0)
    ```

    Args:
        finder: A token-classification model's id or folder, or a function from a text to spans.
        names: "invented", a table with the columns `name` and `type` as a file or as rows, or a `NameSource`.
        keep: Names that must stay.
        language: The texts' language code. Without one, each text is tested for English.
    """

    def __init__(
        self,
        finder: str | os.PathLike[str] | Callable[[str], Spans] = DEFAULT_FINDER,
        names: Any = "invented",
        keep: Collection[str] = (),
        language: str | None = None,
    ) -> None:
        if not (callable(finder) or isinstance(finder, str | os.PathLike)):
            raise RelcfError(
                f"--finder is {quoted(finder)}. Give a model's id or folder, or a function from a text to spans."
            )
        if not isinstance(language, str | None):
            raise RelcfError(f"--language is {quoted(language)}. Give a code such as 'en' or 'de'.")
        self.finder = finder
        self.source = name_source(names, language)
        self.keep = tuple(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else (keep,)
        self.language = language
        if wrong := [name for name in self.keep if not isinstance(name, str)]:
            raise RelcfError(f"--keep holds {quoted(wrong[0])}. Give names, as text.")

    @property
    def options(self) -> str:
        """What decides which names change, in words that hold no local path."""
        finder = "a function" if callable(self.finder) else public_name(os.fspath(self.finder))
        names = type(self.source).__name__
        return f"finder {finder}, names {names}, keep {sorted(self.keep)}, language {self.language}"

    def rename(self, text: str, *, seed: int = 0, entities: Spans | None = None) -> Renamed:
        """The same text and seed give the same renaming. With `entities`, the finder is not run.

        `entities` are spans such as `{"start": 0, "end": 8, "type": "person"}`. Those with one `id` are one entity.
        """
        return self.draw(self.analyse(text, entities), seed)

    def analyse(self, text: str, entities: Spans | None = None) -> Analysis:
        """The part of the work that every seed shares."""
        if not isinstance(text, str):
            raise RelcfError(f"rename takes one text, as a string, not {quoted(text)}.")
        require_short(text, "The text")
        english = is_english(self.language, words_of.__wrapped__(ADDRESS.sub("", text[:200_000])))
        unsure: list[str] = []
        if entities is not None:
            mentions = read_spans(text, entities, "entities")
        elif callable(self.finder):
            mentions = read_spans(text, self.finder(text), "the finder's answer")
        else:
            found, unsure = find_names(os.fspath(self.finder), text, english=english)
            mentions = [(mention, None) for mention in found]
        return Analysis(text, link(text, mentions), english=english, keep=self.keep, unsure=unsure)

    def draw(self, analysis: Analysis, seed: int) -> Renamed:
        """One renaming of an analysed text."""
        words = " ".join(analysis.text.string.split())  # Other line ends give the same names.
        choice = Choice(analysis, [self.source], random.Random(f"{seed} {words}".encode(errors="replace")))
        for entity in analysis.entities:
            if not entity.is_numeric:
                choice.rename(entity)
        spliced = rewrite(analysis, choice.names)
        old = Annotated(analysis.text.string, analysis.mentions, english=analysis.text.english, text=analysis.text)
        faults = verify(old, old.after(spliced))
        replacements = tuple(
            _replacement(analysis, entity, spliced) for entity in analysis.entities if entity in choice.renamed
        )
        # Whatever the check finds is listed too, so that nothing is left silently.
        left = [*_left(analysis, choice), *(Kept(fault.name, fault.message) for fault in faults if fault.name)]
        left += [Kept(name, _UNSURE) for name in analysis.unsure if name in spliced.text]
        kept = {key(one.name): one for one in reversed(left)}
        restorer = Restorer(spliced.text, spliced.undo, spellings(analysis, choice.names, spliced))
        return Renamed(spliced.text, replacements, tuple(reversed(kept.values())), tuple(spliced.edits), restorer)


def rename(text: str, *, seed: int = 0, entities: Spans | None = None, **options: Any) -> Renamed:
    """Give the people, places, organisations and works of a text other names.

    ```python
    renamed = relcf.rename("Tim Cook runs Apple. Mr Cook joined it in 1998.")
    renamed.restore(renamed.text)  # the original
    ```

    `options` are those of `Renamer`. With `entities`, which are spans as in the `spans` layout, no model is loaded.
    """
    return Renamer(**options).rename(text, seed=seed, entities=entities)


def require_short(text: str, what: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise RelcfError(f"{what} has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. Split it.")


def name_source(names: Any, language: str | None) -> NameSource:
    if isinstance(names, NameSource):
        return names
    if isinstance(names, str) and names == "invented":
        return InventedNames(language)
    if isinstance(names, str | os.PathLike) and not Path(names).exists():
        raise RelcfError(f"--names is {quoted(os.fspath(names))}, which is neither invented nor an existing file.")
    return TableNames(read_name_table(Path(names) if isinstance(names, str | os.PathLike) else names))


def _replacement(analysis: Analysis, entity: Entity, spliced: Spliced) -> Replacement:
    mentions = analysis.mentions[entity.index]
    fullest = max(mentions, key=lambda mention: analysis.text.string[mention.start : mention.end] == entity.name)
    start, end, _ = spliced.moved(fullest)
    return Replacement(entity.name, spliced.text[start:end], entity.type)


def _left(analysis: Analysis, choice: Choice) -> Iterator[Kept]:
    for entity in analysis.entities:
        if entity in analysis.kept:
            yield Kept(entity.name, analysis.kept[entity])
        elif entity.names and entity not in choice.renamed:
            reason = (
                "it is a date or a number"
                if entity.is_numeric
                else f"the source has no name of the type {entity.type!r} that fits"
            )
            yield Kept(entity.name, reason)
