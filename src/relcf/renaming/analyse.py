"""What is true of a text whatever its new names: its cores, the sites at which they stand, and what must stay."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain

from relcf.renaming.cores import addresses, aliases, terms, things
from relcf.renaming.cores.people import People
from relcf.renaming.cores.table import CoreTable, Entry, form_of
from relcf.renaming.english import gazetteer, grammar, harm, kinds, lexicon
from relcf.renaming.english.derivation import Bases, is_rare
from relcf.renaming.entities import Entity, Mentions, describe
from relcf.renaming.forms import Acronym, Core, Form, Site, Slot, cores_in
from relcf.renaming.guards import ALL_GUARDS, Guards
from relcf.renaming.keep import is_doubtful, is_only_a_language, reason_to_keep
from relcf.renaming.names import is_acronym, key, words_of
from relcf.renaming.text import Phrases, Text

ASKED_TO_KEEP = "you asked to keep it"


class Analysis:
    """A text, analysed once for any number of renamings.

    Attributes:
        entities: One for each list of mentions.
        sites: The tokens that may change, from left to right, each with its form.
        cores: For each entity, the cores that rename it.
        forms: For each entity that has cores, the form of each of its names.
        kept: For each entity that has names and no cores, the reason.
        unsure: Words that may be names, and stay.
        shifts: The numbers of years by which the dates may move.
    """

    def __init__(
        self,
        string: str,
        mentions: Mentions,
        *,
        english: bool = True,
        guards: Guards = ALL_GUARDS,
        keep: Collection[str] = (),
        fixed: Collection[int] = (),
        unsure: Collection[str] = (),
    ) -> None:
        """The names in `keep` stay wherever they stand. The entities at the positions `fixed` get no cores."""
        self.text = Text(string, chain.from_iterable(mentions), english=english)
        self.mentions = mentions
        self.guards = guards
        self.unsure = unsure
        self.entities = describe(self.text, mentions)
        self._table = table = CoreTable(self.text, self.entities, guards)
        self.occurrences = table.occurrences
        self.kept = {self.entities[index]: "its span does not hold its name" for index in fixed}
        self._shield(keep)
        self._find_cores([entity for entity in self.entities if entity.names and entity not in self.kept])
        self.shifts = terms.add_years(table, self.entities) if "chronology" in guards else []
        self.sites = self._find_sites()
        self.cores: dict[Entity, list[Core]] = {entity: [] for entity in self.entities}
        self.forms: dict[Entity, dict[str, Form]] = {}
        self._give_entities_their_cores()

    @cached_property
    def mentions_crime(self) -> bool:
        return "harm" in self.guards and self.text.english and harm.mentions_crime(self.text.string)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.text.folded)

    @cached_property
    def places(self) -> frozenset[gazetteer.Toponym]:
        return frozenset(place for _, place, _ in gazetteer.find(self.text))

    def has_phrase(self, words: tuple[str, ...]) -> bool:
        return len(words) == 1 or f" {' '.join(words)} " in self._folded_text

    @cached_property
    def _folded_text(self) -> str:
        return f" {' '.join(filter(None, self.text.folded))} "

    def gives_away(self, name: str) -> bool:
        """Whether a new name holds an old one, or a word that is made from one."""
        table = self._table
        if " " not in name:
            return bool(table.bases.of(name))
        text = Text(name, english=self.text.english)
        return any(chain(table.things.find(text), table.people.find(text), map(table.bases.of, text.tokens)))

    def relatives(self, entity: Entity) -> Iterator[Entity]:
        """The entities that would give this one's old name away, or contradict its new one, if they stayed."""
        if "leftovers" in self.guards:
            for word in _rare_words(entity):
                yield from self._bearers_of[word]
        if entity.place and "demonyms" in self.guards and (places := entity.place.relatives):
            yield from (other for other in self.entities if other.place in places)

    @cached_property
    def _bearers_of(self) -> dict[str, list[Entity]]:
        """For each rare word, the entities whose names have it or a word that is made from it, or the reverse."""
        bearers: dict[str, list[Entity]] = {}
        words = Bases[str]()
        for entity in self.entities:
            for word in _rare_words(entity):
                bearers.setdefault(word, []).append(entity)
                words.add(word, word)
        for word in list(bearers) if self.text.english else ():
            if found := words.of(word):
                bearers[word] = bearers[found[0]] = [*bearers[word], *bearers[found[0]]]
        return bearers

    def is_doubtful(self, entity: Entity) -> bool:
        return "kind" in self.guards and is_doubtful(self.text, entity, self.cores[entity])

    def _shield(self, names: Iterable[str]) -> None:
        phrases = Phrases[str]()
        for name in names:
            place = gazetteer.look_up(name)
            for spelling in (name, *(place.forms if place else ())):
                phrases.add(spelling, name)
        for span, _ in phrases.find(self.text):
            self._table.taken.update(span)
        for entity in self.entities:
            if any(self._table.taken.issuperset(things.trimmed(self.text, span)) for span in entity.names.values()):
                self.kept[entity] = ASKED_TO_KEEP
                self._table.taken.update(chain.from_iterable(entity.mentions))

    def _find_cores(self, entities: list[Entity]) -> None:
        """The first core for a phrase holds, so people go first, then other names, then what is made from them."""
        table = self._table
        glosses = list(aliases.glosses(self.text, entities))
        people = People(table)
        people.add([e for e in entities if e.category == "person"], {at for *_, gloss in glosses for at in gloss})
        self._add_things([entity for entity in entities if entity.category not in (None, "person")], people, glosses)
        aliases.Acronyms(table, self.entities).add()
        for entity in sorted((e for e in entities if not e.category), key=lambda e: len(e.name)):
            if entity.kind != "date" or "chronology" not in self.guards:
                terms.add_term(table, entity)
        if "leftovers" in self.guards:
            aliases.add_nicknames(table, entities)
            addresses.add_addresses(table, entities)
            for word in table.bases.derived_among(self.text.vocabulary):
                table.add_derived(word)

    def _add_things(self, entities: list[Entity], people: People, glosses: list[aliases.Gloss]) -> None:
        """Whole places go first, and short names before those that hold them."""
        table, text = self._table, self.text
        clippings = list(aliases.clippings(text, entities)) if text.english else []
        later = {text.spelling(alias) for *_, alias in (*glosses, *clippings)}
        names = [(entity, span) for entity in entities for name, span in entity.names.items() if name not in later]
        for entity, span in sorted(names, key=lambda name: self._rank(*name)):
            things.add_name(table, entity, span)
        for entity, epithet in people.epithets:
            things.add_places(table, entity, epithet)
            things.add_proper_words(table, entity, epithet)
        for _, name, clipping in clippings:
            aliases.add_clipping(table, name, clipping)
        for entity, name, gloss in glosses:
            if not aliases.add_gloss(table, entity, name, gloss):
                for host in (host for host in self.occurrences.hosts(gloss) if host.span == gloss):
                    things.add_name(table, self.entities[host.entity], gloss)
        for entity in (entity for entity in entities if len(entity.names) > 1):  # No name may be left behind.
            staying = [span for span in entity.names.values() if not table.cores(span)]
            for span in staying if len(staying) < len(entity.names) else ():
                things.add_name(table, entity, span, must_change=True)

    def _rank(self, entity: Entity, span: range) -> tuple[bool, bool, bool, int, int]:
        name = self.text.spelling(things.trimmed(self.text, span))
        is_a_demonym = gazetteer.inflection_of(name) not in (None, "name")
        return not gazetteer.entry(name), is_a_demonym, entity.kind in kinds.TITLES, len(name.split()), len(name)

    def _find_sites(self) -> list[Site]:
        """The sites of every core that can change at all of them."""
        table = self._table
        sites = [self._fitted(site, entry) if entry else site for site, entry in table.sites()]
        for site in sites:
            for core in cores_in(site.form):
                core.sites.append(site)
        self._inside = self._sites_by_mention(sites)
        named = (entity for entity in self.entities if entity.category and entity.names)
        first = min(named, key=lambda entity: min(span.start for span in entity.mentions), default=None)
        for entity in self.entities:
            cores = {
                core for span in entity.mentions for site in self._inside.get(span, ()) for core in cores_in(site.form)
            }
            if reason := cores and self._reason_to_block(entity, is_first=entity is first):
                blocked = (core for core in cores if not core.place or entity.place or entity in self.kept)
                table.blocked |= dict.fromkeys(blocked, reason)
        if "kind" in self.guards:
            languages = (core for core in table.places.values() if is_only_a_language(self.text, core))
            table.blocked |= dict.fromkeys(languages, "it is a language")
        return [site for site in sites if not all(core in table.blocked for core in cores_in(site.form))]

    def _reason_to_block(self, entity: Entity, *, is_first: bool) -> str | None:
        if entity in self.kept:
            return self.kept[entity]
        for name in entity.names:
            others = (other for other in entity.mentions if self.text.spelling(other) == name)
            if len({other in self._inside for other in others}) > 1 and name != "English":
                return "one of its mentions overlaps another name"
        if "kind" in self.guards:
            return reason_to_keep(self.text, entity, self.occurrences, is_first=is_first)
        return None

    def _sites_by_mention(self, sites: Iterable[Site]) -> dict[range, list[Site]]:
        inside: dict[range, list[Site]] = {}
        for site in sites:
            for span in {host.span for host in self.occurrences.hosts(site.span)}:
                inside.setdefault(span, []).append(site)
        return inside

    def _fitted(self, site: Site, entry: Entry) -> Site:
        """A phrase's site, in the case and the inflection that its place in the sentence calls for."""
        text, span, form = self.text, site.span, site.form
        found = text.spelling(span)
        slot = form[0] if len(form) == 1 and isinstance(form[0], Slot) else None
        if slot and slot.core.place and "demonyms" in self.guards:
            form = self._place_form(span, slot, slot.core.place, entry.old)
        elif len(form) == 3 and form[1] == " " and len(span) <= 3 and len(found.split()) == 2:
            form = form[0], text.string[text.ends[span.start] : text.starts[span.stop - 1]], form[2]
        if entry.role != "term" and found.isupper() and not is_acronym(entry.old):
            return Site(span, form, "upper")
        is_lower = found.islower() and entry.role != "term" and not isinstance(form[0], Acronym)
        return Site(span, form, "lower" if is_lower and found.isascii() else "as proposed")

    def _place_form(self, span: range, slot: Slot, place: gazetteer.Toponym, spelling: str) -> Form:
        text = self.text
        if is_acronym(spelling) and text.token(span.start - 1) == "(" and self._follows(span, place):
            return (Acronym(spelling, (slot,)),)  # "The United States (US)"
        if spelling in place.with_the and place.demonyms and text.token(span.stop) != "-":
            precedes_a_person = any(
                host.span.start == span.stop and self.entities[host.entity].category == "person"
                for host in self.occurrences.hosts(range(span.stop, span.stop + 1))
            )
            follows = text.token(span.stop)
            if text.following(span.start - 2, 2) == "of the " and follows.istitle() and not lexicon.is_generic(follows):
                return (slot,)  # "President of the United States Harry Truman"
            has_a_title = precedes_a_person and text.word_before(span.start) != "the"
            if grammar.is_modifier(text, span) and (has_a_title or not precedes_a_person):
                return (slot._replace(inflection="adjective"),)  # "The U.S. state"
        is_a_people = spelling.endswith(("ch", "ese", "ish", "ss")) and kinds.takes_the(text, span)
        is_last = not grammar.is_inside_a_phrase(text, span)
        if slot.inflection == "adjective" and is_a_people and is_last:
            return (slot._replace(inflection="citizens"),)  # "The arrival of the Spanish"
        is_a_noun = text.word_before(span.start) in ("a", "an") and not grammar.is_modifier(text, span)
        if slot.inflection == "adjective" and is_a_noun and is_last and text.token(span.stop) not in (",", "/", "–"):
            return (slot._replace(inflection="citizen"),)  # "A Peruvian came"
        return (slot,)

    def _follows(self, span: range, place: gazetteer.Toponym) -> bool:
        before = range(max(0, span.start - 7), span.start - 1)
        return any(
            found.stop == before.stop and other is place for found, other, _ in gazetteer.find(self.text, before)
        )

    def _give_entities_their_cores(self) -> None:
        """Fill in each entity's cores and forms, and each core's bearers and sites."""
        text, blocked = self.text, self._table.blocked
        for entity in self.entities:
            cores = [
                core for span in entity.mentions for site in self._inside.get(span, ()) for core in cores_in(site.form)
            ]
            self.cores[entity] = [core for core in dict.fromkeys(cores) if core not in blocked]
            for core in self.cores[entity]:
                core.bearers.append(entity)
            if self.cores[entity]:
                self.forms[entity] = {
                    name: form_of(text, span, self._inside.get(span, ())) for name, span in entity.names.items()
                }
            elif entity.names and not entity.is_numeric:
                self.kept.setdefault(entity, blocked[cores[0]] if cores else "it is a general name, or a common word")
        whole = dict(self._whole_names())
        self.sites = [site._replace(whole=whole[site.span]) if site.span in whole else site for site in self.sites]

    def _whole_names(self) -> Iterator[tuple[range, range]]:
        """The sites that are the only core of their own entity's fullest name, and that name."""
        for entity, cores in self.cores.items():
            if len(cores) != 1 or cores[0].role != "name" or cores[0].place or cores[0].entity is not entity:
                continue
            for mention in entity.mentions:
                span, sites = things.trimmed(self.text, mention), self._inside.get(mention, ())
                is_fullest = key(self.text.spelling(mention)) == key(entity.name)
                if is_fullest and len(sites) == 1 and self.text.edges.isdisjoint(span[1:]):
                    yield sites[0].span, range(min(span.start, sites[0].span.start), max(span.stop, sites[0].span.stop))


def _rare_words(entity: Entity) -> list[str]:
    words = (word for name in entity.names for word in words_of(name)) if entity.category else ()
    return [word for word in dict.fromkeys(words) if is_rare(word)]
