"""Other names for what has a core already: acronyms, tickers, translations and spellings in another script."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import mean

from relcf.renaming.cores.table import CoreTable, form_of, joined
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.english.derivation import is_rare
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Acronym, Core, Form, Site, Slot, cores_in
from relcf.renaming.names import abbreviates, initials, is_acronym, script_of, words_of
from relcf.renaming.text import Text

# What may stand between a name and its translation: "(", "(Danish:", "(lit. The".
_BEFORE_A_TRANSLATION = re.compile(
    r'(" )?\( ([,;] )?((in )?([A-Z]\w+ )+(?P<language>: )|lit \. |literally )?(" )?(The )?'
)
# And before its acronym: "(", '(the "', ", or", "(NASDAQ:".
_BEFORE_AN_ACRONYM = re.compile(
    r'(\. )?(\( (the |or )?(["“] )?|\( (?P<exchange>[A-Z]\w+ ){1,2}: |, or |, abbreviated (as )?)'
)
_EXCHANGE = re.compile(r"\. [A-Z]{1,2} \)")  # As in "(NVDA.O)".
_NUMBERED = re.compile(r"[A-Z]{3,6}\d")  # "BBC1"
_NICKNAME = re.compile(r"\b(?:nicknamed?|dubbed|known (?:\w+ ){0,3}as) (the )?[\"“] ?([Tt]he )?([A-Z][^\"”,.\n]{1,40})")
_BEFORE_NO_PERSON = lexicon.DETERMINERS | {",", "in"}
_PHONETIC = re.compile("[ˈˌːəɪʊɛɔɑʃʒŋɡɐɨʁ]")
_LONGEST_BRACKET = 40

Gloss = tuple[Entity, range, range]


def glosses(text: Text, entities: Sequence[Entity]) -> Iterator[Gloss]:
    """Each entity and mention that is followed, in brackets, by its translation or its spelling, and that span."""
    for entity in (entity for entity in entities if entity.category and script_of(entity.name) == "LATIN"):
        others = (span for name, span in entity.names.items() if script_of(name) not in ("", "LATIN"))
        yield from ((entity, entity.names[entity.name], span) for span in others)
    starts = {span.start: (entity, span) for entity in entities for span in entity.mentions if entity.category}
    for entity, span in starts.values():
        opening = span.stop + (text.token(span.stop) in ('"', "”"))
        if text.token(opening) != "(":
            continue
        inside = range(opening + 1, min(opening + _LONGEST_BRACKET, len(text.tokens)))
        inside = range(inside.start, next((at for at in inside if text.tokens[at] == ")"), inside.stop))
        yield from ((entity, span, run) for run in _other_script(text, inside, script_of(text.spelling(span))))
        yield from ((entity, span, range(at, at + 1)) for at in inside if at not in starts and _is_labelled(text, at))
        for other, second in (starts[at] for at in inside if at in starts and entity.category != "person"):
            gap = _BEFORE_A_TRANSLATION.fullmatch(text.following(span.stop, second.start - span.stop))
            is_a_code = any(map(str.isdigit, text.spelling(second)))
            is_a_name = not (
                is_a_code or is_acronym(text.spelling(second)) or is_acronym(text.spelling(span)) or other.place
            )
            if gap and (other is entity or gap["language"]) and is_a_name and text.token(second.stop) != ":":
                yield entity, span, second


def _is_labelled(text: Text, at: int) -> bool:
    """Whether a rare word stands alone after a language: "(Meänkieli: Kierunavaara)"."""
    is_alone = text.token(at - 1) == ":" and text.token(at - 2).istitle() and text.token(at + 1) in (")", ",", ";")
    return is_alone and is_rare(text.tokens[at])


def _other_script(text: Text, span: range, own: str) -> Iterator[range]:
    def is_foreign(at: int) -> bool:
        return script_of(text.tokens[at]) not in ("", own) or bool(_PHONETIC.search(text.tokens[at]))

    def segment(at: int) -> tuple[bool, int]:
        is_inside = is_foreign(at) or not (text.tokens[at].isascii() or text.tokens[at] in "–—“”")
        return is_inside, sum(edge in text.edges for edge in range(span.start, at + 1))

    for (is_inside, _), group in groupby(span if own == "LATIN" else (), segment):
        if is_inside and any(map(is_foreign, run := list(group))):
            yield joined(run)


def add_gloss(table: CoreTable, entity: Entity, name: range, gloss: range) -> bool:
    """A gloss becomes another spelling of the new name. It cannot if the name has no core of its own."""
    own = [core for core in table.cores(name) if not core.place or core.place is entity.place]
    if any(core not in table.cores(name) for core in table.cores(gloss)):  # It is named after something else.
        return False
    if own and (own[-1].role == "title" or own[-1].is_foreign) and script_of(table.text.spelling(gloss)) == "LATIN":
        _add_translated_title(table, own[-1], table.text.spelling(gloss))
    elif own:
        given: Form = (Slot(own[0]), " ") if len(own) > 1 else ()
        last = table.text.tokens[gloss.stop - 1]
        head = f" {last}" if lexicon.is_head(last) and len(gloss) > 1 else ""
        is_different = head and not table.text.spelling(name).endswith(head)
        table.add(table.text.spelling(gloss), (*given, Slot(own[-1], "name" if is_different else "variant"), head))
    return bool(own)


def _add_translated_title(table: CoreTable, title: Core, gloss: str) -> None:
    """The foreign one of the two becomes an invented word, which any English title can translate."""
    translation = Core(gloss, "title", title.entity, "title")
    if not title.is_foreign:
        foreign = min(title, translation, key=lambda core: mean(map(table.is_ordinary, words_of(core.old))))
        foreign.make_foreign()
    table.add(gloss, (Slot(translation),))


def clippings(text: Text, entities: Sequence[Entity]) -> Iterator[Gloss]:
    """Each name that is clipped, and its clipping: "Calif." for California, "the Met" for the Metropolitan."""
    named = [entity for entity in entities if entity.category in ("place", "organisation") and entity.names]
    by_start: dict[str, list[Entity]] = {}
    for entity in named:
        by_start.setdefault(entity.name[:3], []).append(entity)
    for short in (entity for entity in named if entity.name.istitle() and entity.name.isalpha() and not entity.place):
        span = short.names[short.name]
        for long in by_start[short.name[:3]] if 3 <= len(short.name) <= 5 else ():
            first = long.name.split()[0]
            is_marked = text.token(span.stop) == "." if long.place else text.word_before(span.start) == "the"
            if is_marked and first.startswith(short.name) and len(first) > len(short.name) + 3:
                yield long, long.names[long.name], span


def add_clipping(table: CoreTable, name: range, clipping: range) -> None:
    if cores := table.cores(name):
        table.add(table.text.spelling(clipping), (Slot(cores[0], "clipped"),))


def add_nicknames(table: CoreTable, entities: Sequence[Entity]) -> None:
    """A nickname that is no mention follows the person whom its sentence names last, or else the text's first."""
    text = table.text
    mentions = sorted((m.start, m.stop, e.index) for e in entities if e.category for m in e.mentions)
    for found in _NICKNAME.finditer(text.string) if text.english and mentions else ():
        span = text.span(found.start(3), found.start(3) + len(found[3].rstrip()))
        before = [one for one in mentions if text.sentence(span.start).start <= one[0] < span.start]
        start, stop, owner = before[-1] if before else mentions[0]
        is_marked = any(table.occurrences.hosts(range(at, at + 1)) for at in span)
        if entities[owner].category == "person" and not is_marked and (cores := table.cores(range(start, stop))):
            is_an_epithet = (found[1] or found[2]) and len(span) > 1  # Its noun stays: the "Iron Prefect".
            noun = f" {text.tokens[span.stop - 1]}"
            form: Form = (Slot(cores[-1]), noun) if is_an_epithet else (Slot(cores[0], "nickname"),)
            table.add(text.spelling(span), form)


class Acronyms:
    """An acronym follows the name that it stands for. One that stands for none in the text is a core of its own."""

    def __init__(self, table: CoreTable, entities: Sequence[Entity]) -> None:
        self._table = table
        self._text = table.text
        self._entities = entities
        self._by_initials: dict[str, range] = {}
        self._by_letter: dict[str, list[range]] = {}
        self._regions: list[range] = []
        people = (entity for entity in entities if entity.category == "person" and len(entity.name.split()) == 2)
        self._people = {initials(person.name): person.names[person.name] for person in people}
        self._by_end: dict[int, range] = {}
        for entity in entities:
            for name, span in entity.names.items():
                if not is_acronym(name) and (not entity.place or entity.kind == "settlement"):
                    for letters in _initials_of(name):
                        self._by_initials.setdefault(letters, span)
                    if entity.category == "organisation" and len(span) == 1:
                        self._by_letter.setdefault(name[0], []).append(span)
                elif entity.kind == "region" and not is_acronym(name):
                    self._regions.append(span)
            self._by_end |= {span.stop: span for span in entity.mentions if not is_acronym(self._text.spelling(span))}

    def add(self) -> None:
        text, table = self._text, self._table
        places = [at for at, word in enumerate(text.tokens) if not word.islower() and _is_an_acronym(word)]
        for at in places:  # Those that the text introduces go first.
            if (form := self._introduced(at)) and not table.cores(range(at, at + 1)):
                table.add(text.tokens[at], (Acronym(text.tokens[at], form),))
        explained = {text.tokens[at] for at in places if text.token(at - 1) == "(" and self._follows_its_words(at)}
        for at in places:
            if not table.cores(range(at, at + 1)) and not table.things.get(text.tokens[at]):
                self._add(at, is_explained=text.tokens[at] in explained)
        for word in filter(_NUMBERED.fullmatch, sorted(text.vocabulary)):
            if entry := table.things.get(word[:-1]):
                table.add(word, (*entry.form, word[-1]))

    def _introduced(self, at: int) -> Form | None:
        """The form of the name that this acronym follows in brackets."""
        text = self._text
        for end in (end for end in range(at - 1, at - 7, -1) if end in self._by_end):
            if gap := _BEFORE_AN_ACRONYM.fullmatch(text.following(end, at - end)):
                name = self._by_end[end]
                if gap["exchange"] or _EXCHANGE.match(text.following(at + 1, 3)):  # A ticker is made of the core alone.
                    return tuple(map(Slot, self._table.cores(name)[:1])) or None
                hosts = {
                    host.entity for span in (name, range(at, at + 1)) for host in self._table.occurrences.hosts(span)
                }
                is_closed = text.token(at + 1) in (")", '"', "”", ",", ";", ".") and not gazetteer.entry(
                    text.tokens[at]
                )
                if is_closed and (len(hosts) == 1 or text.tokens[at][0] in initials(text.spelling(name))):
                    return self._form(name)
        return None

    def _add(self, at: int, *, is_explained: bool) -> None:
        text, word = self._text, self._text.tokens[at]
        letters = "".join(words_of(word)).removesuffix("s")
        hosts = [self._entities[host.entity] for host in self._table.occurrences.hosts(range(at, at + 1))]
        hosts = [entity for entity in hosts if entity.category]
        own = [span for e in hosts if word in e.names for name, span in e.names.items() if not is_acronym(name)]
        if (
            sum(is_acronym(name) for e in hosts for name in e.names) > 1
        ):  # Two call signs cannot be one name's initials.
            own = [span for span in own if abbreviates(word, text.spelling(span))]
        is_anothers = (hosts and not lexicon.is_generic(word)) or gazetteer.entry(word)
        is_bare = text.word_before(at) not in _BEFORE_NO_PERSON and not text.token(at - 1).isdigit()
        if word in self._people and is_bare and not is_anothers:  # "MA will ask."
            own = [self._people[word]]
        if (lexicon.is_generic(letters) or lexicon.is_legal_form(letters)) and not own:
            return
        by_initials = self._by_initials.get(letters) if hosts or len(letters) > 2 else None
        by_letters = (span for span in self._by_letter.get(word[0], ()) if abbreviates(word, text.spelling(span)))
        is_a_state = len(letters) == 2 and text.token(at - 1) in (",", "-")  # "Pittsburgh, PA"
        regions = (span for span in self._regions if is_a_state and abbreviates(word, text.spelling(span)))
        expansions = [*own, *filter(None, [by_initials]), *by_letters, *regions]
        expansions.sort(
            key=lambda span: (initials(text.spelling(span)) != letters, not abbreviates(word, text.spelling(span)))
        )
        if form := next(filter(None, map(self._form, expansions)), None):
            self._table.add(word, (Acronym(word, form),))
        elif hosts and not (expansions or is_explained or gazetteer.entry(word)) and self._is_the_name(at, hosts[0]):
            self._table.add(word, (Acronym(word, (Slot(Core(word, "name", hosts[0], hosts[0].kind)),)),))

    def _is_the_name(self, at: int, entity: Entity) -> bool:
        """Whether it identifies the name that it stands in. The "FK" of "FK Fyllingsdalen" does not, nor a code."""
        span = next(span for span in entity.mentions if at in span)
        is_a_code = any(map(str.isdigit, self._text.spelling(span))) and entity.category != "organisation"
        return not (is_a_code or self._table.cores(span)) and (entity.category != "person" or len(span) == 1)

    def _follows_its_words(self, at: int) -> bool:
        """ "A metropolitan statistical area (MSA)"."""
        word = self._text.tokens[at]
        before = self._text.tokens[max(0, at - 1 - 2 * len(word)) : at - 1]
        phrases = (" ".join(before[start:]) for start in range(len(before) - 1))
        return any(abbreviates(word, phrase.lower()) for phrase in phrases if word not in phrase)

    def _form(self, name: range) -> Form | None:
        sites = [self._as_in_the_name(site, name) for site, _ in self._table.sites(name)]
        return form_of(self._text, name, sites) if sites else None

    def _as_in_the_name(self, site: Site, name: range) -> Site:
        """ "United States" is an adjective in "United States Navy", and gives that word's initial."""
        core = next(cores_in(site.form))
        if not (core.place and core.place.demonyms) or self._text.spelling(site.span) not in core.place.with_the:
            return site
        return site._replace(form=(Slot(core, "adjective"),)) if site.span.stop < name.stop else site


def _initials_of(name: str) -> set[str]:
    """With and without the article, the small words and a legal form: "DOJ", "TZF", "IBM"."""
    every = "".join(word[0] for word in words_of(name)).upper()
    return {initials(name), every, re.sub(r"(?<=...)[CIL]$", "", initials(name))}


def _is_an_acronym(word: str) -> bool:
    is_mixed = re.fullmatch(r"[A-Z]{2,6}s|[A-Z][a-z][A-Z]{1,3}", word)
    return bool(is_mixed) or (is_acronym(word) and not any(map(str.isdigit, word)) and not re.fullmatch("[IVX]+", word))
