"""The settings of `names`: which sources a build asks, and what it tells the user of them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import chain
from typing import Any

from relcf.errors import RelcfError, get_logger
from relcf.formats.name_table import NameTable
from relcf.methods.counterfactuals import Reject, Splits
from relcf.methods.covered.settings import CoveredSettings
from relcf.records import Document
from relcf.renaming import name_lists
from relcf.renaming.dates import is_numeric
from relcf.renaming.entity_types import category_of
from relcf.renaming.names import words_of
from relcf.renaming.sources import NameSource
from relcf.renaming.sources.invented import InventedNames
from relcf.renaming.sources.table import TableNames

logger = get_logger(__name__)

_TYPES_NAMED = 8
_LOW_YIELD = 0.8
_LOWER_BAR = "a lower --min-affected keeps documents that change less."
_MORE_NAMES = f"--names FILE takes a table of your own names, and {_LOWER_BAR}"
_CAUSES = {
    "no-triples": "{:,} of the rows have no relation, and a counterfactual needs one.",
    "overlapping-entities": "In {:,} sentences one entity is inside the other. For those, use --method pspc.",
}
_REPEATED = "These documents have too few choices of name to differ in every variant. Ask for fewer with --variants N."
_UNTYPED = (
    "The source corpus has no entity types, so an entity was swapped only for a very similar one. Where a label rests "
    "on the nouns themselves, a swap can make it wrong. For relations between common nouns, use --method pspc."
)


class Names:
    """`corpus`: names are borrowed from other documents, as in the paper. The other settings override what they must.

    `own` are the sources that are asked after the corpus. `types` counts, by type, the ends of triples that are no
    date or number. `invented` counts the replaced entities of a build, by whether their new names were invented.
    """

    borrows = True
    moves_dates = True

    def __init__(self, types: Counter[str]) -> None:
        self.types = types
        self.invented = Counter[bool]()
        self.own: list[NameSource] = []

    def may_borrow(self, name: str, entity_type: str) -> bool:
        return self.borrows

    def report(self) -> None:
        for caveat in self.caveats():
            logger.warning(caveat)

    def summarise(self) -> None:
        """Log what is known only after a build."""

    def details(self) -> dict[str, Any]:
        """For the manifest."""
        return {"source": "corpus"}

    def origin(self) -> str:
        """For the card."""
        return "The new names are borrowed from other rows of the source corpus, so they are real if those are."

    def caveats(self) -> list[str]:
        """What the user may not expect. It is logged, and stands on the card."""
        return [_UNTYPED] if set(self.types) == {""} else []

    def advice(self, splits: Splits[Document], rejects: Sequence[Reject]) -> str:
        """If a split's yield is low, the commonest cause and its cure."""
        firsts = [reject for reject in rejects if reject.origin.variant == 1]
        lost = Counter(reject.origin.split for reject in firsts)
        if not (low := [split for split in splits if lost[split] > (1 - _LOW_YIELD) * len(splits[split])]):
            repeated = Counter(reject.origin.variant for reject in rejects if reject.reason == "repeated-variant")
            is_low = repeated and max(repeated.values()) > (1 - _LOW_YIELD) * len(splits["train"])
            return _REPEATED if is_low else ""
        reasons = Counter(reject.reason for reject in firsts if reject.origin.split in low)
        ((reason, count),) = reasons.most_common(1)
        cause = _CAUSES[reason].format(count) if reason in _CAUSES else self.remedy()
        return f"The yield of {' and '.join(low)} is low. {cause}"

    def remedy(self) -> str:
        """Why too few entities may have had a replacement, and what cures it."""
        cause = "Names are borrowed from other documents of the same split, and these offer too few that fit."
        inventable = sum(count for name, count in self.types.items() if category_of(name))
        if 2 * inventable > self.types.total():
            return f"{cause} Invented names need none: add --names invented."
        return f"{cause} {_MORE_NAMES}"


class Auto(Names):
    """Borrowed names where the kind surely fits, and invented ones where a document needs more."""

    def __init__(self, types: Counter[str], documents: Sequence[Document], language: str | None) -> None:
        super().__init__(types)
        self.own = [_inventor(documents, language)]

    def summarise(self) -> None:
        if self.invented[True]:
            logger.info(f"{self._share_invented()} To invent none, give --names corpus.")

    def details(self) -> dict[str, Any]:
        counts = {"replaced_entities": self.invented.total(), "invented_entities": self.invented[True]}
        return {"source": "auto", "faker": version("faker"), **counts}

    def origin(self) -> str:
        return (
            f"{self._share_invented()} The column of replacements marks them. The other new names are "
            "borrowed, whole or in part, from other rows of the source corpus, so they are real if those are."
        )

    def _share_invented(self) -> str:
        return (
            f"{self.invented[True]:,} of the {self.invented.total():,} replaced entities have invented names, because "
            "the corpus had no name of the same kind to lend."
        )


class Invented(Names):
    moves_dates = False

    def __init__(
        self, types: Counter[str], documents: Sequence[Document], language: str | None, *, english: bool
    ) -> None:
        super().__init__(types)
        self._language = "en" if english else re.split("[-_]", language.casefold())[0] if language else None
        self._has_no_list = not english and not (
            name_lists.locale_for(self._language) if self._language else _has_a_script(documents)
        )
        self.own = [_inventor(documents, language)]
        self._invented = [name for name in self.types if category_of(name)]
        self._borrowed = [name for name in self.types if not category_of(name)]

    def may_borrow(self, name: str, entity_type: str) -> bool:
        return not (category_of(entity_type) or is_numeric(name, entity_type))

    def details(self) -> dict[str, Any]:
        return {
            "source": "invented",
            "language": self._language,
            "faker": version("faker"),
            "invented_types": sorted(self._invented),
            "borrowed_types": sorted(self._borrowed),
        }

    def origin(self) -> str:
        if not self._invented:
            return super().origin()
        return (
            f"The new names of {_the_types(self._invented)} are invented. Each has a made-up word that is not in the "
            "source corpus or among well-known names, though someone may happen to bear it. Dates and numbers stay."
        )

    def caveats(self) -> list[str]:
        caveats = super().caveats()
        if self._borrowed == [""]:
            caveats.append("Names are invented by entity type, so the entities without one borrow theirs.")
        elif self._borrowed:
            caveats.append(
                f"Names cannot be invented for {_the_types(self._borrowed)}, so those are borrowed from other rows of "
                "the corpus."
            )
        if self._invented and self._has_no_list:
            reason = f"there is no list of names for {self._language!r}" if self._language else "no language was given"
            caveats.append(f"The corpus is not in English, but the invented names may not suit it, because {reason}.")
        return caveats

    def remedy(self) -> str:
        if 2 * self.types[""] > self.types.total():
            return "No name can be invented for an entity without a type. Give them types such as person and place."
        if 2 * sum(self.types[name] for name in self._borrowed) > self.types.total():
            return f"Names of {_the_types(self._borrowed)} are borrowed, and too few fit. {_MORE_NAMES}"
        return f"Only proper names are invented, and many triples here join dates or common words, but {_LOWER_BAR}"


class Listed(Names):
    borrows = False

    def __init__(self, types: Counter[str], table: NameTable) -> None:
        super().__init__(types)
        self._table = table
        self.own = [source := TableNames(table)]
        self._donors = {name: rows for name in self.types if (rows := source.rows_for(name))}
        used = {row.type for rows in self._donors.values() for row in rows}
        self._unmatched = sorted({listed.type for listed in table.names} - used)
        self._lacking = [name for name in self.types if name not in self._donors]

    def report(self) -> None:
        if self.types and not self._donors:
            raise RelcfError(
                f"{self._table.source} has names of {_the_types(self._unmatched)}, but the corpus's relations join "
                f"{_the_types(list(self.types))}. Write those in the column `type`."
            )
        super().report()

    def details(self) -> dict[str, Any]:
        return {
            "source": "table",
            "name": self._table.source,
            "sha256": self._table.sha256,
            "names": len(self._table.names),
            "unmatched_types": self._unmatched,
            "types_without_names": sorted(self._lacking),
        }

    def origin(self) -> str:
        table = self._table
        return f"The new names come from {table.source}: {len(table.names):,} names, SHA-256 {table.sha256[:12]}."

    def caveats(self) -> list[str]:
        source, caveats = self._table.source, []
        if self._unmatched:
            caveats.append(
                f"No entity in a relation has {_the_types(self._unmatched)} of {source}, so those names are unused."
            )
        if self._lacking:
            caveats.append(f"Entities of {_the_types(self._lacking)} keep their names, as there are none in {source}.")
        return caveats

    def remedy(self) -> str:
        lack = f"no names of {_the_types(self._lacking)}" if self._lacking else "too few names that fit"
        return f"There are {lack} in {self._table.source}. Add some, or keep what did change with --min-affected 0."


class Custom(Names):
    borrows = False

    def __init__(self, types: Counter[str], source: NameSource) -> None:
        super().__init__(types)
        self.own = [source]
        self._name = type(source).__name__

    def details(self) -> dict[str, Any]:
        return {"source": "custom", "name": self._name}

    def origin(self) -> str:
        return f"The new names come from the builder's own code, {self._name}."

    def caveats(self) -> list[str]:
        return []

    def remedy(self) -> str:
        return (
            f"{self._name} proposed too few names that fit. Propose more, or keep what changed with --min-affected 0."
        )


def names_for(settings: CoveredSettings, documents: Sequence[Document], *, english: bool) -> Names:
    types = _types_of_ends(documents)
    if table := settings.name_table():
        return Listed(types, table)
    if isinstance(settings.names, NameSource):
        return Custom(types, settings.names)
    if settings.names == "invented":
        return Invented(types, documents, settings.language, english=english)
    may_invent = settings.names == "auto" and not settings.follows_the_paper and any(map(category_of, types))
    return Auto(types, documents, settings.language) if may_invent else Names(types)


def _inventor(documents: Iterable[Document], language: str | None) -> InventedNames:
    """It avoids every word of the corpus."""
    name_lists.load()
    written = set[str]()
    for document in documents:
        written.update(*document.sentences, (m.name.replace(" ", "") for entity in document.entities for m in entity))
    return InventedNames(language, frozenset(map(str.casefold, chain(written, *map(words_of, written)))))


def _types_of_ends(documents: Iterable[Document]) -> Counter[str]:
    """In a document without triples, every entity counts."""
    counts = Counter[str]()
    for document in documents:
        ends = [e for triple in document.triples or () for e in (triple.head, triple.tail)]
        mentions = (document.entities[e][0] for e in ends or range(len(document.entities)))
        counts.update(mention.type for mention in mentions if not is_numeric(mention.name, mention.type))
    return Counter(dict(counts.most_common()))


def _has_a_script(documents: Sequence[Document]) -> bool:
    """Whether the script of the names tells their language."""
    return any(name_lists.language_of(entity[0].name) for document in documents[:20] for entity in document.entities)


def _the_types(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name) if name else "(none)" for name in names[:_TYPES_NAMED])
    others = f" and {len(names) - _TYPES_NAMED} more" if len(names) > _TYPES_NAMED else ""
    return f"the type{'s' * (len(names) > 1)} {shown}{others}"
