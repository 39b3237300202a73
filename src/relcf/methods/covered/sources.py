"""Where new names come from: the corpus's other documents, invention, or the user's own table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from itertools import chain, islice
from typing import Any

from relcf.errors import RelcfError, get_logger
from relcf.formats.name_table import NameTable
from relcf.methods.counterfactuals import Reject, Splits
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.dates import is_numeric
from relcf.methods.covered.entity_types import category_of
from relcf.methods.covered.fallback import FallbackSampler
from relcf.methods.covered.invented import lexicon
from relcf.methods.covered.invented.renamer import InventingSampler, Inventor
from relcf.methods.covered.listed import ListSampler, donors_by_type
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.published import PublishedSampler
from relcf.methods.covered.sampling import Sampler
from relcf.methods.covered.settings import CoveredSettings, GuardName
from relcf.records import Document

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


class CorpusNames:
    """Names that are borrowed from other documents, as in the paper. The other sources override what they must.

    `types` counts, by type, the ends of triples that are no date or number. `invented` counts the replaced entities
    of a build, by whether their new names were invented.
    """

    borrows = True

    def __init__(self, types: Counter[str]) -> None:
        self.types, self.invented = types, Counter[bool]()

    def targets(self, nodes: Iterable[Node]) -> list[Node]:
        """The entities that are replaced one at a time."""
        return list(nodes)

    def sampler(
        self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName]
    ) -> Sampler | PublishedSampler:
        if pool.settings.preset == "published":
            return PublishedSampler(cleaned, nodes, pool)
        return Sampler(cleaned, nodes, pool, refusals)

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


class AutoNames(CorpusNames):
    """Borrowed names where the kind surely fits, and invented ones where a document needs more."""

    def __init__(self, types: Counter[str], documents: Sequence[Document]) -> None:
        super().__init__(types)
        self._inventor = Inventor.of(documents, "en")

    def sampler(self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName]) -> Sampler:
        return FallbackSampler(cleaned, nodes, pool, refusals, self._inventor)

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


class InventedNames(CorpusNames):
    def __init__(
        self, types: Counter[str], documents: Sequence[Document], language: str | None, *, english: bool
    ) -> None:
        super().__init__(types)
        self._wanted = (
            "en" if english else re.split("[-_]", language.casefold())[0] if language else _by_script(documents)
        )
        self._inventor = Inventor.of(
            documents, self._wanted if self._wanted and lexicon.name_lists(self._wanted) else "en"
        )
        self._invented = [name for name in self.types if category_of(name)]
        self._borrowed = [name for name in self.types if not category_of(name)]

    def targets(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if not (any(map(category_of, node.types)) or _is_numeric(node))]

    def sampler(self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName]) -> Sampler:
        return InventingSampler(cleaned, nodes, pool, refusals, self._inventor)

    def details(self) -> dict[str, Any]:
        return {
            "source": "invented",
            "language": self._inventor.language,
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
        if self._invented and self._wanted != self._inventor.language:
            reason = f"there is no list of names for {self._wanted!r}" if self._wanted else "no language was given"
            caveats.append(f"The corpus is not in English, but the invented names sound English, because {reason}.")
        return caveats

    def remedy(self) -> str:
        if 2 * self.types[""] > self.types.total():
            return "No name can be invented for an entity without a type. Give them types such as person and place."
        if 2 * sum(self.types[name] for name in self._borrowed) > self.types.total():
            return f"Names of {_the_types(self._borrowed)} are borrowed, and too few fit. {_MORE_NAMES}"
        return f"Only proper names are invented, and many triples here join dates or common words, but {_LOWER_BAR}"


class ListedNames(CorpusNames):
    borrows = False

    def __init__(self, types: Counter[str], table: NameTable) -> None:
        super().__init__(types)
        self._table, self._donors = table, donors_by_type(table, self.types)
        used = {donor.listed.type for donors in self._donors.values() for donor in donors}
        self._unmatched = sorted({listed.type for listed in table.names} - used)
        self._lacking = [name for name in self.types if name not in self._donors]

    def report(self) -> None:
        if self.types and not self._donors:
            raise RelcfError(
                f"{self._table.source} has names of {_the_types(self._unmatched)}, but the corpus's relations join "
                f"{_the_types(list(self.types))}. Write those in the column `type`."
            )
        super().report()

    def targets(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if not (node.types.isdisjoint(self._donors) or _is_numeric(node))]

    def sampler(self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName]) -> Sampler:
        return ListSampler(cleaned, nodes, pool, refusals, self._donors)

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


def name_source(settings: CoveredSettings, documents: Sequence[Document], *, english: bool) -> CorpusNames:
    types = _types_of_ends(documents)
    if table := settings.name_table():
        return ListedNames(types, table)
    if settings.names == "invented":
        return InventedNames(types, documents, settings.language, english=english)
    # Only the English rules of the kind guard can tell that a donor may not fit.
    may_invent = english and "kind" in settings.active_guards and any(map(category_of, types))
    return AutoNames(types, documents) if settings.names == "auto" and may_invent else CorpusNames(types)


def _types_of_ends(documents: Iterable[Document]) -> Counter[str]:
    ends = (d.entities[e][0] for d in documents for t in d.triples or () for e in (t.head, t.tail))
    counts = Counter(mention.type for mention in ends if not is_numeric(mention.name, frozenset([mention.type])))
    return Counter(dict(counts.most_common()))


def _is_numeric(node: Node) -> bool:
    return is_numeric(next(iter(node.names)), node.types)


def _by_script(documents: Iterable[Document]) -> str | None:
    """The language that most words' script suggests. Japanese has more Chinese characters than it has kana."""
    words = islice(chain.from_iterable(words for d in documents for words in d.sentences), 20_000)
    counts: Mapping[str | None, int] = Counter(lexicon.language_of(word) for word in words if word.isalpha())
    language = max(counts, key=counts.__getitem__, default=None)
    return "ja" if language == "zh" and 10 * counts["ja"] > counts["zh"] else language


def _the_types(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name) if name else "(none)" for name in names[:_TYPES_NAMED])
    others = f" and {len(names) - _TYPES_NAMED} more" if len(names) > _TYPES_NAMED else ""
    return f"the type{'s' * (len(names) > 1)} {shown}{others}"
