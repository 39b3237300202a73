"""The one check of a renamed text. It reads the two texts alone, so it holds for any source and any stored dataset."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

from relcf.renaming import dates
from relcf.renaming.cores.addresses import address_spans
from relcf.renaming.english import gazetteer, grammar, lexicon
from relcf.renaming.english.derivation import Bases, is_rare
from relcf.renaming.entities import Mentions
from relcf.renaming.entity_types import category_of
from relcf.renaming.guards import GuardName
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import abbreviates, contains, folded_words, is_acronym, key, unaccented, words_of
from relcf.renaming.occurrences import Host, Occurrences
from relcf.renaming.rewrite import Spliced
from relcf.renaming.text import Phrases, Text

# Each kind of fault, and the guard that prevents it.
FAULTS: dict[str, GuardName] = {
    "name-collision": "shared_names",
    "leftover": "leftovers",
    "leftover-inside-name": "nested_names",
    "wrong-form": "form",
    "dates-out-of-order": "chronology",
    "wrong-article": "articles",
}

_INITIALS = re.compile(r"([A-Z]\. )+[A-Z]\.")
_ARTICLE = re.compile(r"(?:\b(an?|the)|(?:^|[.!?\n] ?)(An?|The)) \Z")


class Fault(NamedTuple):
    """`name` is the old name that still stands, if that is the fault."""

    kind: str
    message: str
    name: str = ""


class Trace(NamedTuple):
    """A phrase that would give an entity's old name away: the name, one of its rare words, or a word made from one."""

    phrase: str
    role: str
    words: frozenset[str]


class Annotated:
    """A string with each entity's mentions, and the names that they spell. What is derived from it is kept."""

    def __init__(self, string: str, mentions: Mentions, *, english: bool, text: Text | None = None) -> None:
        self.string = string
        self.mentions = mentions
        self.english = english
        self.names = [tuple(dict.fromkeys([string[start:end] for start, end, _ in own])) for own in mentions]
        self._text = text
        self._traces: dict[int, list[Trace]] = {}

    def after(self, spliced: Spliced) -> "Annotated":
        """The edited text, with each mention where it now stands."""
        return Annotated(spliced.text, [list(map(spliced.moved, own)) for own in self.mentions], english=self.english)

    @cached_property
    def text(self) -> Text:
        return self._text or Text(self.string, chain.from_iterable(self.mentions), english=self.english)

    @cached_property
    def occurrences(self) -> Occurrences:
        mentions = ((e, mention) for e, own in enumerate(self.mentions) for mention in own)
        return Occurrences(self.text, (Host(e, self.text.span(m.start, m.end), m.type) for e, m in mentions))

    @cached_property
    def people(self) -> set[int]:
        return {e for e, own in enumerate(self.mentions) if any(category_of(m.type) == "person" for m in own)}

    @cached_property
    def numeric(self) -> set[int]:
        return {e for e, own in enumerate(self.mentions) if dates.is_numeric(self.names[e][0], own[0].type)}

    @cached_property
    def namesakes(self) -> set[tuple[int, int]]:
        bearers = defaultdict(list)
        for e, names in enumerate(self.names):
            for name in {unaccented(key(name)) for name in names}:
                bearers[name].append(e)
        return {two for same in bearers.values() if len(same) > 1 for two in combinations(same, 2)}

    @cached_property
    def fitting_acronyms(self) -> set[str]:
        """The acronyms that stand in brackets after the words that they abbreviate."""
        text = self.text
        opened = (at + 1 for at, token in enumerate(text.tokens) if token == "(" and is_acronym(text.token(at + 1)))
        return {
            text.tokens[at]
            for at in opened
            for start in range(max(0, at - 1 - 2 * len(text.tokens[at])), at - 1)
            if abbreviates(text.tokens[at], text.spelling(range(start, at - 1)))
        }

    def traces(self, e: int) -> list[Trace]:
        if e not in self._traces:
            own = dict(self._own_traces(e))
            derived = {word: "name" for phrase in own for word in self._derived.get(phrase, ())}
            self._traces[e] = [Trace(phrase, role, folded_words(phrase)) for phrase, role in (derived | own).items()]
        return self._traces[e]

    def _own_traces(self, e: int) -> Iterator[tuple[str, str]]:
        names, entity_type = self.names[e], self.mentions[e][0].type
        category = "person" if e in self.people else category_of(entity_type)
        if e in self.numeric:
            years = (dates.YEAR.findall(name) for name in names if dates.is_date(name, entity_type))
            yield from ((year, "term") for year in chain.from_iterable(years))
            return
        for name in (name for name in names if not grammar.is_a_description(name)):
            role = {None: "term", "thing": "title", "person": "surname"}.get(category, "name")
            if category == "person" and is_given_name(name) and not any(other.endswith(f" {name}") for other in names):
                role = "given name"
            yield name.removeprefix("the ").removeprefix("The "), role
            if self.english and category != "person" and (place := gazetteer.look_up(name)):
                yield from ((form, "name") for form in place.forms)
            elif category:
                yield from ((word, role) for word in words_of(name) if len(word) > 3 and is_rare(word))

    @cached_property
    def _derived(self) -> dict[str, list[str]]:
        """For a word of a name, the text's words that are made from it."""
        bases = Bases[str]()
        named = (names for own, names in zip(self.mentions, self.names, strict=True) if category_of(own[0].type))
        for name in chain.from_iterable(named) if self.english else ():
            for word in words_of(name):
                if is_rare(word) or (word == name and gazetteer.inflection_of(word) == "name"):
                    bases.add(word, word)
        derived = defaultdict(list)
        for word in bases.derived_among(self.text.vocabulary):
            if found := bases.of(word):
                derived[found[0]].append(word)
        return derived


def changed_entities(old: Annotated, new: Annotated) -> list[int]:
    return [e for e, names in enumerate(new.names) if names != old.names[e] and not set(names).issubset(old.names[e])]


def verify(old: Annotated, new: Annotated) -> Iterator[Fault]:
    """The faults of `new`, whose entities are those of `old` in the same order."""
    changed = changed_entities(old, new)
    for check in (_collisions, _leftovers, _kept_names, _stale_acronyms, _forms, _dates, _articles):
        yield from check(old, new, changed)


def _collisions(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    for a, b in sorted(old.namesakes ^ new.namesakes):
        ours, theirs = ({gazetteer.look_up(name) for name in old.names[e]} - {None} for e in (a, b))
        # "U.S." and "American" may come to be one word. A person may have shared a name by chance.
        if not ours & theirs and ((a, b) in new.namesakes or old.people.isdisjoint((a, b))):
            now = "now" if (a, b) in new.namesakes else "no longer"
            yield Fault("name-collision", f"{new.names[a][0]!r} and {new.names[b][0]!r} {now} share a name")


def _leftovers(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    """The traces that still stand for their names. Most texts have none of their words, and need no closer look."""
    words = folded_words.__wrapped__(new.string)
    suspects = Phrases[Trace]()
    for e in changed:
        for trace in (trace for trace in old.traces(e) if trace.words <= words):
            if not any(trace.words <= folded_words(name) for name in new.names[e]):
                suspects.add(trace.phrase, trace)
    if not suspects:
        return
    in_addresses = set(chain.from_iterable(address_spans(new.text)))
    for span, (phrase, role, _) in suspects.find(new.text):
        hosts = [host.entity for host in new.occurrences.hosts(span)]
        is_in_a_person = not old.people.isdisjoint(hosts)
        # "Washington" the city may stay when the man goes, and the reverse.
        is_a_namesake = hosts and is_in_a_person != (role in ("given name", "surname")) and gazetteer.entry(phrase)
        is_addressed = span.start in in_addresses and role != "term" and not lexicon.is_generic(phrase)
        is_a_name = new.occurrences.is_name(span, phrase, role) and not (is_in_a_person and is_given_name(phrase))
        if (is_addressed or is_a_name) and not is_a_namesake:
            kind = "leftover-inside-name" if hosts else "leftover"
            yield Fault(kind, f"{phrase!r} gives a replaced name away in {_excerpt(new.text, span)}", phrase)


def _kept_names(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    """A renamed entity keeps no name that identifies it. "The Council" and "she" can stay."""
    for e in (e for e in changed if new.english and e not in old.numeric):
        for name in (name for name in new.names[e] if name in old.names[e]):
            words = words_of(name)
            is_general = all(map(lexicon.is_generic, words)) or name == "English" or _INITIALS.fullmatch(name)
            is_short = any(contains(other, name) for other in (*new.names[e], *old.names[e]) if key(other) != key(name))
            is_a_noun = grammar.is_a_description(name) or (name.islower() and category_of(old.mentions[e][0].type))
            if not (is_general or is_a_noun or (is_short and all(map(lexicon.is_ordinary, words)))):
                fresh = next(other for other in new.names[e] if other not in old.names[e])
                yield Fault("leftover", f"{fresh!r} is still called {name!r}", name)


def _stale_acronyms(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    staying = old.fitting_acronyms and old.fitting_acronyms.intersection(re.findall(r"\( ?([\w.]+)", new.string))
    for word in sorted(staying - new.fitting_acronyms) if staying else ():
        if not (gazetteer.entry(word) or lexicon.is_generic(word)):
            yield Fault("leftover", f"{word!r} no longer abbreviates the words before it", word)


def _forms(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    """A date or a number keeps its shape, and a demonym does not become a place's name, nor a name a demonym."""
    for e in changed:
        if e in old.numeric and any(map(str.isdigit, old.names[e][0])):
            was, now = ({(dates.shape(n), bool(dates.DECADE.search(n))) for n in side.names[e]} for side in (old, new))
            is_wrong = was != now
        else:
            is_wrong = new.english and e not in old.people and _changes_inflection(old.names[e], new.names[e])
        if is_wrong:
            yield Fault("wrong-form", f"{sorted(old.names[e])} became {sorted(new.names[e])}")


def _changes_inflection(old: Sequence[str], new: Sequence[str]) -> bool:
    was = set(map(gazetteer.inflection_of, old))
    if was <= {"adjective", "citizens"}:
        return "name" in map(gazetteer.inflection_of, new)
    may_describe = any(spelling in place.with_the for place, spelling in filter(None, map(gazetteer.entry, old)))
    return was == {"name"} and not may_describe and "adjective" in map(gazetteer.inflection_of, new)


def _dates(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    def earliest(names: Sequence[str]) -> dates.Date | None:
        return min(chain.from_iterable(map(dates.dates_in, names)), default=None)

    numeric = sorted(old.numeric) if not old.numeric.isdisjoint(changed) else ()
    dated = [(e, was, now) for e in numeric if (was := earliest(old.names[e])) and (now := earliest(new.names[e]))]
    for (a, old_a, new_a), (b, old_b, new_b) in combinations(dated, 2):
        if dates.compare(old_a, old_b) * dates.compare(new_a, new_b) < 0:
            yield Fault("dates-out-of-order", f"{new.names[a][0]!r} and {new.names[b][0]!r} have changed places")


def _articles(old: Annotated, new: Annotated, changed: Sequence[int]) -> Iterator[Fault]:
    for e, (start, end, _) in ((one, mention) for one in changed if new.english for mention in new.mentions[one]):
        if found := _ARTICLE.search(new.string, max(0, start - 6), start):
            article, name = found[found.lastindex or 0].lower(), new.string[start:end]
            is_wrong = name.lower().startswith("the ") or article not in ("the", grammar.indefinite_article(name))
            if is_wrong and not any(other.split()[:1] == name.split()[:1] for other in old.names[e]):
                yield Fault("wrong-article", f"{article!r} stands before {name!r}")


def _excerpt(text: Text, span: range) -> str:
    around = range(max(0, span.start - 3), min(len(text.tokens), span.stop + 3))
    return repr(" ".join(text.spelling(around).split()))
