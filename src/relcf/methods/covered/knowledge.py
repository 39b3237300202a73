"""What a corpus says about its names: their aliases, their facts, their kinds and their grammar."""

import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from operator import add
from sys import intern
from typing import Any

from relcf.methods.covered.dates import YEAR, is_numeric, shape
from relcf.methods.covered.english import gazetteer, grammar, kinds
from relcf.methods.covered.english.gazetteer import Toponym
from relcf.methods.covered.families import Family, families_of
from relcf.methods.covered.names import CACHED_NAMES, CACHED_WORDS, is_person, key
from relcf.methods.covered.nodes import Donor, Node
from relcf.methods.covered.subject import subject_of
from relcf.records import Document

EntityNames = tuple[str, ...] | frozenset[str]

# A node keeps its document in memory.
_CACHED_NODES = 1 << 13
_FEW = 8
_SHORT_OR_NUMERAL = re.compile(r"([A-Z][a-z]?|[IVX]+)\.?")
# Later years in a corpus are plans and fiction. This is no clock, so that a build always gives the same rows.
_LATEST_YEAR = 2025
_UNSEEN: Counter[str] = Counter()
_ADJECTIVE = re.compile(r"[A-Z]\w+(an|ese|ish|ic|ine|ist|i|ans)")


def scopes(splits: Mapping[str, object]) -> Iterator[tuple[list[str], list[str]]]:
    """Each group of splits that shares a pool, with the splits whose facts and aliases it may know."""
    if "train" in splits:
        yield ["train"], ["train"]
    if held_out := [split for split in splits if split != "train"]:
        yield held_out, list(splits)


class Knowledge:
    """What the guards know from a corpus. For training rows it is built from train alone, so nothing leaks."""

    def __init__(self, documents: Iterable[Document], *, english: bool) -> None:
        self.english = english
        self._aliases: dict[str, Collection[str]] = {}
        self._tails: dict[str, dict[str, Collection[str]]] = {}  # By relation, and then by head.
        self._descriptions: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
        # How much more often a name has "the" before it, and describes a noun, than it stands bare.
        self._with_the, self._as_modifier = Counter[str](), Counter[str]()
        self._common_words: set[str] = set()
        # The title of the one document that has a name, or None if several have it.
        self._only_title: dict[str, str | None] = {}
        self._capitals: dict[str, Counter[bool]] = defaultdict(Counter)
        self.latest_year = 0
        self.learn(documents)

    def learn(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self._learn_facts(document)
            if self.english:
                self._learn_english(document)
        # The same few names are asked about again and again, and the answers hold until more is learnt.
        self.aliases = lru_cache(CACHED_NAMES)(self._find_aliases)
        self.demonym_form = lru_cache(CACHED_NAMES)(self._demonym_form)
        self.takes_the = lru_cache(CACHED_NAMES)(self._takes_the)
        self.is_obscure = lru_cache(_CACHED_NODES)(self._is_obscure)
        self.is_generic = lru_cache(CACHED_WORDS)(self._is_generic)
        self.kind = lru_cache(_CACHED_NODES)(self._find_kind)
        self.families = lru_cache(_CACHED_NODES)(self._find_families)

    def including(self, documents: Iterable[Document]) -> "Knowledge":
        """This knowledge together with that of a few more documents. Its own tables are neither copied nor changed."""
        both = Knowledge(documents, english=self.english)
        both._common_words |= self._common_words
        both.latest_year = max(both.latest_year, self.latest_year)
        merges: dict[str, Callable[[Any, Any], Any]] = {
            "_aliases": _union,
            "_tails": lambda new, old: _laid_over(new, old, _union),
            **dict.fromkeys(("_descriptions", "_with_the", "_as_modifier", "_capitals"), add),
            "_only_title": lambda new, old: new if new == old else None,
        }
        for name, merge in merges.items():
            setattr(both, name, _laid_over(getattr(both, name), getattr(self, name), merge))
        return both

    def _find_aliases(self, names: EntityNames) -> set[str]:
        """The keys of these names, and of every name that shares an entity or a gazetteer entry with one."""
        found: set[str] = set()
        for name in names:
            found |= {key(name), *self._aliases.get(key(name), ())}
            if self.english and (place := gazetteer.look_up([name])):
                found.update(map(key, place.forms))
        return found

    def is_fact(self, heads: EntityNames, relation: str, tails: EntityNames) -> bool:
        """Whether some document states this, under any alias of either end."""
        tails_of = self._tails.get(relation, {})
        for head in self.aliases(heads):
            if (known := tails_of.get(head)) and not self.aliases(tails).isdisjoint(known):
                return True
        return False

    def strict_form(self, name: str, types: frozenset[str]) -> tuple[str, ...] | None:
        """The shape of a date or a number, or the form of a demonym. None for any other name."""
        if is_numeric(name, types):
            return shape(name, english=self.english)
        form = None if is_person(types) else self.demonym_form(name)
        return (form,) if form else None

    def place(self, names: Iterable[str], types: frozenset[str]) -> Toponym | None:
        return gazetteer.look_up(names) if self.english and not is_person(types) else None

    def _takes_the(self, name: str) -> bool | None:
        """Whether the name has "the" before it when it stands alone. None if the corpus never shows it alone."""
        if place := gazetteer.look_up([name]):
            return key(name) in place.with_the
        return lead > 0 if (lead := self._with_the[key(name)]) else None

    def _demonym_form(self, name: str) -> str | None:
        """Gives "demonym" for "French" and for "Bavarian", "plural" for "Germans", and None for other names."""
        if not self.english:
            return None
        if place := gazetteer.look_up([name]):
            return None if (form := place.form_of(name)) == "name" else form
        return "demonym" if _ADJECTIVE.fullmatch(name) and self._as_modifier[key(name)] > 0 else None

    def has_name(self, name: str) -> bool:
        """Whether an English corpus or the gazetteer has this name."""
        return key(name) in self._only_title or gazetteer.look_up([name]) is not None

    def is_common_word(self, name: str) -> bool:
        return name.lower() in self._common_words or (self.english and grammar.is_common(name))

    def is_term(self, node: Node) -> bool:
        """Whether the entity's type is one of terms, such as diseases or genes, and not mostly of proper names."""
        counts = self._capitals.get(min(node.types))
        return bool(counts and counts[False] > counts[True]) and not is_person(node.types)

    def _is_obscure(self, node: Donor) -> bool:
        """Whether few readers know the core of the entity's name, so that it can stand for anything.

        It is no familiar word or place, and no second document names it.
        """
        core = self.families(node)[0].core
        name = " ".join(core)
        if gazetteer.occurs_in(name) or self._only_title.get(key(name), "") is None:
            return False
        is_plain = all(word.isalpha() and (word.istitle() or len(core) == 1) for word in core)
        return bool(core) and is_plain and not any(grammar.is_well_known(w) or grammar.is_common(w) for w in core)

    def _is_generic(self, word: str) -> bool:
        """Whether a word of a name identifies nothing: it is a common word, a numeral or a known place."""
        if not word[0].isupper() or _SHORT_OR_NUMERAL.fullmatch(word) or kinds.is_kind_noun(word):
            return True
        return self.is_common_word(word) or gazetteer.occurs_in(word)

    def _find_families(self, node: Node | Donor) -> list[Family]:
        return families_of(node.names, self.is_generic, person=is_person(node.types))

    def _learn_facts(self, document: Document) -> None:
        dates = (m.name for entity in document.entities for m in entity if is_numeric(m.name, frozenset([m.type])))
        years = (int(year) for year in YEAR.findall(" ".join(dates)))
        self.latest_year = max(self.latest_year, min(max(years, default=0), _LATEST_YEAR))
        keys = [tuple({intern(key(mention.name)) for mention in entity}) for entity in document.entities]
        for names in keys:
            for name in names if len(names) > 1 else ():
                _add(self._aliases, name, names)
        for triple in document.triples or ():
            for head in keys[triple.head]:
                _add(self._tails.setdefault(triple.relation, {}), head, keys[triple.tail])

    def _learn_english(self, document: Document) -> None:
        self._common_words.update(word for words in document.sentences for word in words if word.islower())
        for e, entity in enumerate(document.entities):
            self._capitals[entity[0].type][grammar.is_proper(entity[-1].name)] += 1
            if described := kinds.described_as(document, e):
                names, person = [mention.name for mention in entity], is_person(frozenset([entity[0].type]))
                self._descriptions[_described_by(names, person)][described] += 1
            for mention in entity:
                words, name = document.sentences[mention.sentence], intern(key(mention.name))
                if grammar.is_modifier(words, mention.end):
                    self._as_modifier[name] += 1
                elif grammar.word_before(words, mention.start) == "the" or mention.name.startswith("the "):
                    self._with_the[name] += 1
                else:
                    self._with_the[name] -= 1
                    self._as_modifier[name] -= 1
                if self._only_title.setdefault(name, document.title) != document.title:
                    self._only_title[name] = None

    def _find_kind(self, node: Node) -> str | None:
        longest, person = max(node.names, key=len), is_person(node.types)
        if is_numeric(longest, node.types):
            return "date or number"
        if not self.english:
            return None
        if self.is_term(node):
            return None
        if place := self.place(node.names, node.types):
            return "ambiguous" if kinds.is_a_namesake(node.document, node.entity, place) else place.kind
        described = kinds.described_as(node.document, node.entity)
        elsewhere = kinds.winner(self._descriptions.get(_described_by(node.names, person), _UNSEEN))
        if person:
            if not described and node.entity == subject_of(node.document):
                described = kinds.gender_of_pronouns(node.document)
            return described or elsewhere or "person"
        if not described and kinds.is_quoted(node.document, node.entity):
            return elsewhere if elsewhere in kinds.TITLES else "title"
        named = kinds.noun_in_name(longest)
        # "Opole Voivodeship", also called "the capital Opole". A title may hold any noun.
        conflict = described and named and described != named and described not in kinds.TITLES
        return "ambiguous" if conflict and len(node.names) > 1 else described or named or elsewhere


def _add(table: dict[str, Collection[str]], entry: str, names: tuple[str, ...]) -> None:
    """Most entries have one entity's names, and share their tuple. A set would take several times the memory."""
    if isinstance(known := table.setdefault(entry, names), set):
        known.update(names)
    elif len(merged := _union(known, names)) > len(known):
        table[entry] = merged if len(merged) > _FEW else tuple(merged)


def _union(new: Iterable[str], old: Iterable[str]) -> set[str]:
    return {*new, *old}


def _laid_over(new: dict[Any, Any], old: dict[Any, Any], merge: Callable[[Any, Any], Any]) -> ChainMap[Any, Any]:
    return ChainMap({entry: merge(value, old[entry]) if entry in old else value for entry, value in new.items()}, old)


def _described_by(names: Iterable[str], person: bool) -> tuple[str, bool]:
    """The key under which a description is stored: a thing's longest name, or a person's first name."""
    longest = key(max(names, key=len))
    return longest.partition(" ")[0] if person else longest, person
