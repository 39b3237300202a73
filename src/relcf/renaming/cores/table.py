"""The phrases of one text that will change, and what each becomes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.english.derivation import Bases, is_rare
from relcf.renaming.english.gazetteer import Toponym
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Core, Form, Role, Site, Slot, cores_in
from relcf.renaming.guards import Guards
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import is_caseless
from relcf.renaming.occurrences import Host, Occurrences
from relcf.renaming.text import Phrases, Text


class Entry(NamedTuple):
    """A phrase as it was first spelt, and its form."""

    old: str
    form: Form
    role: Role


class CoreTable:
    """`things` and `people` have phrases that change wherever they stand for a name. `fixed` has sites that were
    settled one by one, by their first token, and `taken` all their tokens. `blocked` says why a core cannot change.
    """

    def __init__(self, text: Text, entities: Sequence[Entity], guards: Guards) -> None:
        self.text = text
        self.entities = entities
        self.guards = guards
        self.occurrences = Occurrences(text, (Host(e.index, span, e.type) for e in entities for span in e.mentions))
        # Apart, as "Washington" the man and the city do not change together.
        self.things = Phrases[Entry]()
        self.people = Phrases[Entry]()
        self.bases = Bases[Core]()
        self.names = {name for entity in entities for name in entity.names}
        self.places: dict[Toponym, Core] = {}
        self.fixed: dict[int, Site] = {}
        self.taken: set[int] = set()
        self.blocked: dict[Core, str] = {}

    def add(self, phrase: str, form: Form) -> None:
        """The first form for a phrase holds."""
        role = [*cores_in(form)][-1].role
        phrases = self.people if role in ("given name", "surname") else self.things
        phrases.add(phrase, Entry(phrase, form, role))

    def add_derived(self, word: str) -> bool:
        """Add a word if it is made from a core, and say whether it is."""
        if found := self.text.english and not self.things.get(word) and self.bases.of(word):
            core, (inflection, ending) = found
            self.add(word, (Slot(core, inflection), ending))
        return bool(found)

    def base_in_text(self, word: str) -> str | None:
        """A shorter rare word of the text that this one is made from, and that has no form yet."""
        found = self.text.english and self._rare_words.of(word)
        is_new = found and len(found[0]) < len(word) and not (self.things.get(found[0]) or self.people.get(found[0]))
        return found[0] if found and is_new else None

    @cached_property
    def _rare_words(self) -> Bases[str]:
        words = Bases[str]()
        for word in sorted(word for word in self.text.vocabulary if word.istitle() and not lexicon.is_ordinary(word)):
            if not (gazetteer.entry(word) or is_given_name(word)):
                words.add(word, word)
        return words

    def stand_apart(self, one: int, other: int) -> bool:
        """Whether one of two words is in a second long name without the other: "Phnom Penh" and "Phnom Kulen"."""
        words = {self.text.folded[one], self.text.folded[other]}
        return any(not words <= name for word in words for name in self._long_names.get(word, ()))

    @cached_property
    def _long_names(self) -> dict[str, list[set[str]]]:
        """For each word, the names of things that have it and another that is not the language's own."""
        names: dict[str, list[set[str]]] = {}
        for span in (span for e in self.entities if e.category != "person" for span in e.names.values()):
            rare = {self.text.folded[at] for at in span if is_rare(self.text.tokens[at])}
            for word in rare if len(rare) > 1 else ():
                names.setdefault(word, []).append(rare)
        return names

    def opens_several_names(self, at: int) -> bool:
        return len(self._second_words.get(self.text.tokens[at], ())) > 1

    @cached_property
    def _second_words(self) -> dict[str, set[str]]:
        """For the first word of a thing's name, the words that follow it in such names."""
        following: dict[str, set[str]] = {}
        for span in (
            span for e in self.entities if e.category == "thing" for span in e.names.values() if len(span) > 1
        ):
            following.setdefault(self.text.tokens[span.start], set()).add(self.text.tokens[span.start + 1])
        return following

    def fix(self, site: Site) -> None:
        """Settle a site, unless it would cut a mention or another site."""
        if self.taken.isdisjoint(site.span) and self.text.edges.isdisjoint(site.span[1:]):
            self.fixed[site.span.start] = site
            self.taken.update(site.span)

    def sites(self, within: range | None = None) -> Iterator[tuple[Site, Entry | None]]:
        """The fixed sites, and the longest phrases that stand for names, from left to right."""
        fixed = self.fixed if within is None else (at for at in within if at in self.fixed)
        done = 0
        for start in sorted({*fixed, *self.things.starts(self.text, within), *self.people.starts(self.text, within)}):
            if start in self.fixed:
                yield self.fixed[start], None
            elif start >= done and (match := self._match(start)):
                done = match[0].stop
                yield Site(match[0], match[1].form), match[1]

    def free(self, span: range) -> list[int]:
        """The tokens of a span that no site holds yet."""
        held = {at for site, _ in self.sites(span) for at in site.span}
        return [at for at in span if at not in held]

    def cores(self, span: range) -> list[Core]:
        return [core for site, _ in self.sites(span) for core in cores_in(site.form)]

    def is_ordinary(self, word: str) -> bool:
        """Outside English, a word is one of the language if the text has it in lower case, or if it tells a kind."""
        if self.text.english:
            return lexicon.is_ordinary(word)
        return lexicon.is_head(word) or (
            self.text.is_cased and word.lower() in self.text.vocabulary and not is_caseless(word)
        )

    def _match(self, start: int) -> tuple[range, Entry] | None:
        found = [*self.things.at(self.text, start, self.text.edges), *self.people.at(self.text, start, self.text.edges)]
        for span, entry in sorted(found, key=lambda match: -len(match[0])):
            if self.taken.isdisjoint(span) and self._may_change(span, entry):
                return span, entry
        return None

    def _may_change(self, span: range, entry: Entry) -> bool:
        hosts = self.occurrences.hosts(span)
        if not hosts and "leftovers" not in self.guards:
            return False
        if hosts and "nested_names" not in self.guards:
            owners = {core.entity.index for core in cores_in(entry.form)}
            if not any(host.entity in owners or host.span == span for host in hosts):
                return False
        return self.occurrences.is_name(span, entry.old, entry.role)


def form_of(text: Text, span: range, sites: Sequence[Site]) -> Form:
    """The form of a whole span: that of each of these sites inside it, and the text between them."""
    pieces: Form = ()
    at = text.starts[span.start]
    for site in sites:
        pieces += (text.string[at : text.starts[site.span.start]], *site.form)
        at = text.ends[site.span.stop - 1]
    return (*pieces, text.string[at : text.ends[span.stop - 1]])


def joined(positions: Sequence[int]) -> range:
    """The span from the first of these tokens to the last."""
    return range(positions[0], positions[-1] + 1)
