"""What a corpus says about its names: their aliases and their facts."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from sys import intern

from relcf.records import Document
from relcf.renaming.dates import YEAR, is_numeric
from relcf.renaming.english import gazetteer
from relcf.renaming.names import CACHED_NAMES, folded_words, key

_FEW = 8
# Later years in a corpus are plans and fiction. This is no clock, so that a build always gives the same rows.
_LATEST_YEAR = 2025


def scopes(splits: Mapping[str, object]) -> Iterator[tuple[list[str], list[str]]]:
    """Each group of splits that shares a pool, with the splits whose facts and aliases it may know."""
    if "train" in splits:
        yield ["train"], ["train"]
    if held_out := [split for split in splits if split != "train"]:
        yield held_out, list(splits)


class KnownFacts:
    """For training rows these come from train alone, so nothing leaks. What `beside` knows counts too."""

    def __init__(self, documents: Iterable[Document], *, english: bool, beside: "KnownFacts | None" = None) -> None:
        self.english = english
        self.latest_year: int = beside.latest_year if beside else 0
        self._layers: list[KnownFacts] = [self, *(beside._layers if beside else ())]
        self._aliases: dict[str, Collection[str]] = {}
        self._tails: dict[str, dict[str, Collection[str]]] = {}  # By relation, and then by head.
        self._is_recurring: dict[str, bool] = {}
        self.learn(documents)

    def learn(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self._learn(document)
        self.aliases = lru_cache(CACHED_NAMES)(self._find_aliases)

    def is_fact(self, heads: tuple[str, ...], relation: str, tails: tuple[str, ...]) -> bool:
        """Whether some document states this, under any alias of either end."""
        for layer in self._layers:
            tails_of = layer._tails.get(relation, {})
            for head in self.aliases(heads):
                if (known := tails_of.get(head)) and not self.aliases(tails).isdisjoint(known):
                    return True
        return False

    def knows(self, names: tuple[str, ...]) -> bool:
        """A quick test that an invented name fails: whether the corpus or the gazetteer has a name's every word."""
        return any(
            gazetteer.entry(name) or any(layer._is_recurring.keys() >= folded_words(name) for layer in self._layers)
            for name in names
        )

    def recurs(self, word: str) -> bool:
        """Whether the names of several documents have this word, which is a sign that readers know it."""
        return any(layer._is_recurring.get(one) for layer in self._layers for one in folded_words(word))

    def _find_aliases(self, names: tuple[str, ...]) -> set[str]:
        """The keys of these names, and of every name that shares an entity or a gazetteer entry with one."""
        found = set(map(key, names))
        for name in names:
            found.update(*(layer._aliases.get(key(name), ()) for layer in self._layers))
            if self.english and (place := gazetteer.look_up(name)):
                found.update(map(key, place.forms))
        return found

    def _learn(self, document: Document) -> None:
        mentions = [mention for entity in document.entities for mention in entity]
        years = YEAR.findall(" ".join(mention.name for mention in mentions if is_numeric(mention.name, mention.type)))
        self.latest_year = max(self.latest_year, min(max(map(int, years), default=0), _LATEST_YEAR))
        for word in folded_words.__wrapped__(" ".join(mention.name for mention in mentions)):
            self._is_recurring[intern(word)] = word in self._is_recurring
        keys = [tuple({intern(key(mention.name)) for mention in entity}) for entity in document.entities]
        for names in keys:
            for name in names if len(names) > 1 else ():
                _add(self._aliases, name, names)
        for triple in document.triples or ():
            for head in keys[triple.head]:
                _add(self._tails.setdefault(triple.relation, {}), head, keys[triple.tail])


def _add(table: dict[str, Collection[str]], entry: str, names: tuple[str, ...]) -> None:
    """Most entries have one entity's names, and share their tuple. A set would take several times the memory."""
    if isinstance(known := table.setdefault(entry, names), set):
        known.update(names)
    elif len(merged := {*known, *names}) > len(known):
        table[entry] = merged if len(merged) > _FEW else tuple(merged)
