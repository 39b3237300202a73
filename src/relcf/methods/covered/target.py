"""An entity that may be replaced, and every occurrence of its names in its document."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.dates import is_numeric, is_year
from relcf.methods.covered.edit import SpanIndex, WordSpan
from relcf.methods.covered.english import grammar, harm, kinds, people
from relcf.methods.covered.english.gazetteer import Toponym, look_up
from relcf.methods.covered.english.people import Words
from relcf.methods.covered.families import Family
from relcf.methods.covered.knowledge import Knowledge
from relcf.methods.covered.names import NameFinder, contains, is_acronym, is_person, key, keys, tokens
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.subject import subject_of
from relcf.records import Mention, join_words


class IndexedDocument:
    """A cleaned document, with the tables that the guards look things up in. Its lists are indexed by entity."""

    def __init__(self, cleaned: Cleaned, knowledge: Knowledge, guards: Collection[GuardName]) -> None:
        self.cleaned, self.document, self.knowledge, self.guards = cleaned, cleaned.document, knowledge, guards
        self.finder = NameFinder(self.document)
        entities = self.document.entities
        self.names = [tuple(dict.fromkeys(mention.name for mention in entity)) for entity in entities]
        self.every_name = tuple(name for names in self.names for name in names)
        self.keys = list(map(keys, self.names))
        self.types = [frozenset(mention.type for mention in entity) for entity in entities]
        self.places = list(map(knowledge.place, self.names, self.types))
        self.related: list[set[int]] = [set() for _ in entities]
        self.triples_of: list[set[int]] = [set() for _ in entities]
        self.triples = self.document.triples or ()
        for t, triple in enumerate(self.triples):
            for e, other in ((triple.head, triple.tail), (triple.tail, triple.head)):
                self.related[e].add(other)
                self.triples_of[e].add(t)
        self.by_key: dict[str, set[int]] = {}
        self.mentions: SpanIndex[tuple[int, Mention]] = SpanIndex()
        for e, entity in enumerate(entities):
            for mention in entity:
                self.by_key.setdefault(key(mention.name), set()).add(e)
                self.mentions.add(WordSpan.of(mention), (e, mention))
        self.numeric = frozenset(e for e, names in enumerate(self.names) if is_numeric(names[0], self.types[e]))
        self.vocabulary = set[str]().union(*self.document.sentences)
        self.ends = Counter(e for triple in self.triples for e in (triple.head, triple.tail))
        self.subject = subject_of(self.document)
        self.is_grave = "harm" in guards and knowledge.english and any(map(harm.is_grave, self.document.sentences))

    @cached_property
    def words_by_start(self) -> dict[str, list[str]]:
        """The vocabulary in order, under each word's first three letters."""
        return {start: list(words) for start, words in groupby(sorted(self.vocabulary), itemgetter(slice(3)))}

    @cached_property
    def folded_tokens(self) -> set[str]:
        return set(map(str.casefold, chain.from_iterable(map(tokens, self.vocabulary))))

    @cached_property
    def oddly_spaced(self) -> list[Mention]:
        """The mentions whose names are not their words with spaces between them."""
        document = self.document
        return [m for m in chain.from_iterable(document.entities) if m.name != join_words(document.words(m))]

    def share_of_ends(self, entities: Iterable[int]) -> float:
        """The share of the triples' heads and tails that are these entities."""
        return sum(map(self.ends.__getitem__, entities)) / (2 * len(self.triples))

    def sentence(self, span: WordSpan) -> tuple[str, ...]:
        return self.document.sentences[span.sentence]

    def words(self, span: WordSpan) -> tuple[str, ...]:
        return self.sentence(span)[span.start : span.end]


class Site(NamedTuple):
    """An occurrence of a name. `hosts` are the other entities whose mentions contain it, and so change with it."""

    span: WordSpan
    name: str
    hosts: frozenset[int]


class TargetEntity:
    """An entity to replace. `sites` are the spans to rewrite, and `obstacles` the guards that any swap would break.

    An English proper name has `families`, and each of its forms is rebuilt from the donor's name. A known place,
    a number, a term or a name in another language takes the donor's aliases as they are.
    """

    def __init__(self, node: Node, original: IndexedDocument) -> None:
        self.node, self.original, self.entity = node, original, node.entity
        self.place: Toponym | None = original.places[node.entity]
        self.is_subject = "subject" in original.guards and node.entity == original.subject
        is_rebuilt = original.knowledge.english and "form" in original.guards
        is_listed = self.place or node.entity in original.numeric or original.knowledge.is_term(node)
        self.families = original.knowledge.families(node) if is_rebuilt and not is_listed else []
        self.sites: list[Site] = []
        self.sites_by_name: dict[str, list[Site]] = {}
        self.site_index: SpanIndex[Site] = SpanIndex()
        self.obstacles: set[GuardName] = set()
        mentions = original.document.entities[self.entity]
        for span, name in {WordSpan.of(mention): mention.name for mention in mentions}.items():
            self._add_mention(span, name)
        for name, required in self._other_names():
            for span in original.finder.find(name):
                if not self.covers(span):
                    self._add_occurrence(span, name, required=required)

    @cached_property
    def twins(self) -> frozenset[int]:
        """The other entities that are this same place: "French" beside "France"."""
        if not self.place or "demonyms" not in self.original.guards:
            return frozenset()
        return frozenset(e for e, place in enumerate(self.original.places) if place == self.place and e != self.entity)

    @cached_property
    def carries_subject(self) -> bool:
        """Whether replacing this entity renames the subject, as "Oregon" does for "Oregon Route 36"."""
        is_inside = any(self.original.subject in site.hosts for site in self.sites)
        return self.is_subject or ("subject" in self.original.guards and is_inside)

    @cached_property
    def stranded(self) -> dict[int, list[Mention]]:
        """For each host, the mentions that would still name the old thing.

        When "United States Navy" changes, "Navy" can stay, but "USN" cannot.
        """
        stranded = {}
        for host in sorted({host for site in self.sites for host in site.hosts}):
            mentions = self.original.document.entities[host]
            changing = {m.name for m in mentions if self.site_index.overlapping(WordSpan.of(m))}
            if staying := [m for m in mentions if not any(contains(name, m.name) for name in changing)]:
                stranded[host] = staying
        return stranded

    @cached_property
    def can_rename_stranded(self) -> bool:
        """Whether each of those is a thing's name that stands nowhere else, so that it can take the host's new one."""
        original = self.original

        def stands_alone(host: int, mention: Mention) -> bool:
            own = [(host, m) for m in self.stranded[host]]
            spans = (WordSpan.of(mention), *original.finder.find(mention.name))
            return all(len(found := original.mentions.overlapping(span)) == 1 and found[0] in own for span in spans)

        return all(
            original.knowledge.english
            and not (is_person(original.types[host]) or original.places[host] or self.covers(WordSpan.of(m)))
            and stands_alone(host, m)
            for host, mentions in self.stranded.items()
            for m in mentions
        )

    def forms_of(self, family: Family) -> dict[str, Words]:
        """The family's names, and those of their parts and derived words that the text also uses."""
        return {name: words for name, words in self._parts(family) if name in self.sites_by_name} | family.names

    def introduces(self, family: Family) -> bool:
        """Whether one of the family's names shares a sentence with another of the entity's: "Zevs, born Schwarz".

        A person's other name counts wherever it stands: it is a pen name or a stage name.
        """
        mentions = self.original.document.entities[self.entity]
        own = {mention.sentence for mention in mentions if mention.name in family.names}
        others = (mention for mention in mentions if mention.name not in family.names)
        return is_person(self.node.types) or any(mention.sentence in own for mention in others)

    def core_to_replace(self, family: Family) -> Words:
        """The part of a thing's name to replace. It is empty if the name is replaced whole, as a title is."""
        words = family.words
        if is_person(self.node.types) or self.original.knowledge.kind(self.node) in kinds.TITLES:
            return ()
        if self.is_subject and not family.core and grammar.PREPOSITIONS.isdisjoint(words):
            # Few donors fit a name such as "National Executive Committee" whole, and the subject must change.
            return words[words[0] == "The" : -1]
        return family.core if family.has_frame else ()

    def covers(self, span: WordSpan) -> bool:
        """Whether a swap would rewrite this span."""
        return any(site.span.contains(span) for site in self.site_index.overlapping(span))

    def _add_site(self, span: WordSpan, name: str, hosts: Sequence[tuple[int, Mention]]) -> None:
        site = Site(span, name, frozenset(e for e, _ in hosts))
        self.sites.append(site)
        self.sites_by_name.setdefault(name, []).append(site)
        self.site_index.add(span, site)

    def _other_names(self) -> Iterator[tuple[str, bool]]:
        """The names to look for outside the mentions, longest first, and whether one that stays is a leftover."""
        names: dict[str, bool] = {}
        if self.place and "demonyms" in self.original.guards:
            names |= dict.fromkeys(self.place.forms, False)
            names |= {name: True for twin in sorted(self.twins) for name in self.original.names[twin]}
        if "leftovers" in self.original.guards:
            names |= {name: False for family in self.families for name, _ in self._parts(family)}
        # "the Palace" stays as it is when only the core of "Kyoto Imperial Palace" changes.
        frames = [set(family.words) - set(core) for family in self.families if (core := self.core_to_replace(family))]
        names |= {name: True for name, words in self.node.names.items() if not any(map(set(words).issubset, frames))}
        yield from sorted(names.items(), key=lambda item: (-len(key(item[0])), not item[1]))

    def _parts(self, family: Family) -> Iterator[tuple[str, Words]]:
        """The words that would give the name away if they stayed: its core, a given name, and words made from it."""
        parts = [family.core] if family.core and not is_acronym(family.core[0][:2]) else []
        if self.original.knowledge.kind(self.node) in kinds.TITLES and any(map(grammar.is_well_known, family.core)):
            parts = []  # "Christmas" is more than a word of "Extraordinary Merry Christmas".
        elif is_person(self.node.types):
            parts += [(word,) for word in people.parse(family.words).given[:1] if word.isalpha()]
        elif len(family.core) == 1:
            made = self.original.words_by_start.get(family.core[0][:3], ())
            parts += [(word,) for word in made if grammar.is_derived(word, family.core[0])]
        return ((" ".join(words), words) for words in parts)

    def _add_mention(self, span: WordSpan, name: str) -> None:
        around = self.original.mentions.overlapping(span)
        others = [(e, mention) for e, mention in around if (e, WordSpan.of(mention)) != (self.entity, span)]
        if any(e == self.entity for e, _ in others) or not self._all_may_follow(others, span, name):
            self.obstacles.add("lossless")  # Rewriting it would spoil another mention.
        self._add_site(span, name, others)

    def _add_occurrence(self, span: WordSpan, name: str, *, required: bool) -> None:
        original = self.original
        around = original.mentions.overlapping(span)
        guard = self._guard_for(around, name)
        if guard not in self.original.guards or (not required and self._is_anothers_given_name(span, name, around)):
            return
        is_free = not self.site_index.overlapping(span)
        if is_free and self._is_the_name(span, name) and self._all_may_follow(around, span, name):
            self._add_site(span, name, around)
        elif required or (self.families and any(original.places[e] and WordSpan.of(m) == span for e, m in around)):
            # The second is "Liverpool" beside "Liverpool Institute", which then changes when the place does.
            self.obstacles.add(guard)

    def _is_anothers_given_name(self, span: WordSpan, name: str, around: Sequence[tuple[int, Mention]]) -> bool:
        """Relatives change their surname together, but a given name is shared by chance."""
        if not is_person(self.node.types) or any(name == " ".join(family.core) for family in self.families):
            return False
        is_longer = any(self.original.names[e] != (name,) for e, _ in around)
        return is_longer or "".join(self.original.sentence(span)[span.end : span.end + 1]).istitle()

    def _guard_for(self, around: Sequence[tuple[int, Mention]], name: str) -> GuardName:
        """The guard that is responsible for an occurrence of `name` within these mentions."""
        if not around:
            return "leftovers"
        if all(e in self.twins for e, _ in around):
            return "demonyms"
        return "shared_names" if any(key(mention.name) == key(name) for _, mention in around) else "nested_names"

    def _is_the_name(self, span: WordSpan, name: str) -> bool:
        """Whether these words surely name the entity. A number, or a common word that opens a sentence, may not."""
        spelling, words = "".join(name.split()), self.original.words(span)
        is_in_another_case = self.is_subject and "".join(words).lower() == spelling.lower()
        if "".join(words) not in (spelling, spelling.removeprefix("the"), spelling.removeprefix("The")) and not (
            is_in_another_case and not self.original.knowledge.is_common_word(name)
        ):
            return False
        before = self.original.sentence(span)[max(0, span.start - 2) : span.start]
        if self.place and any(look_up([" ".join([*before[i:], *words])]) not in (None, self.place) for i in (0, -1)):
            return False  # "American" in "Latin American"
        if is_numeric(name, self.node.types):
            return any(map(is_year, tokens(name)))
        is_a_word = self.original.knowledge.english and grammar.is_common(name) and name not in people.GENDER_OF
        return not (is_a_word and (name.islower() or (span.start == 0 and not self.is_subject)))

    def _all_may_follow(self, around: Sequence[tuple[int, Mention]], span: WordSpan, name: str) -> bool:
        return all(WordSpan.of(m).contains(span) and self._may_follow(e, m, span, name) for e, m in around)

    def _may_follow(self, host: int, mention: Mention, span: WordSpan, name: str) -> bool:
        """Whether the host is named after this entity: "Oregon Route 36" is, and "George Washington" is not."""
        original, person = self.original, is_person(self.node.types)
        if host in self.twins:
            return True
        if name.islower() or original.places[host]:  # "breast cancer", "New Mexico"
            return False
        if mention.end > span.end and original.sentence(span)[span.end] in ("and", "or"):  # "SCA1 and 2"
            return False
        if host in original.numeric and self.entity not in original.numeric:  # "Heian Period"
            return False
        if self.is_subject and (name in self.node.names or mention.end == span.end):
            return True
        if is_person(original.types[host]) != person:
            is_named_after = person and (self.is_subject or span.end - span.start > 1 or host == original.subject)
            return is_named_after or (host in original.related[self.entity] and name in self.node.names)
        if person and mention.end != span.end:  # People share surnames, which come last.
            return False
        return not any(contains(name, other) and key(name) != key(other) for other in original.names[host])
