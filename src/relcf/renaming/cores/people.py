"""The cores of people's names: given names and surnames. Titles, particles and suffixes stay, and initials follow."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relcf.renaming.cores.table import CoreTable
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.english.derivation import respells
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Core, Form, Role, Site, Slot
from relcf.renaming.name_lists import gender_of, is_given_name, language_of
from relcf.renaming.text import Text, fold, phrase_key

_NO_NAMES = lexicon.word_set("the jr sr snr née allah buddha christ god jesus kings")
_ROYAL_TITLES = lexicon.word_set("czar emperor empress king pharaoh pope prince princess queen saint st sultan tsar")
_BEFORE_A_GIVEN_NAME = _ROYAL_TITLES | lexicon.word_set("aunt brother dame dear don hi sir sister uncle")
_FAMILY_FIRST = lexicon.word_set(lexicon.WORDS["family_first"])
_REGNAL_NUMBER = re.compile("[IVX]+")
_LONGEST_NICKNAME = 6
_QUOTES = ('""', "“”", "''", "‘’")
_SAME_SURNAME = 0.75


class PersonName(NamedTuple):
    """The parts of one mention. `words` are those that identify the person, and an `epithet` is "of Aragon"."""

    words: list[range]
    initials: list[int]
    epithet: range
    is_regnal: bool


def parse(text: Text, span: range) -> PersonName:
    end = next((at for at in span[1:] if text.tokens[at] in ("of", "the")), span.stop)
    words = list(_words(text, range(span.start, end)))
    is_shouted = text.spelling(span).isupper()
    numbered = [
        word for word in words[1:] if _REGNAL_NUMBER.fullmatch(text.spelling(word)) and not _is_initial(text, word, end)
    ]
    initials = [word.start for word in words if word not in numbered and _is_initial(text, word, end)]
    rest = [word for word in words if word not in numbered and word.start not in initials]
    if text.is_cased:
        rest = [
            word for word in rest if _may_identify(text.spelling(word), is_last=word == rest[-1], shouted=is_shouted)
        ]
    titles = [word for word in rest if _is_a_title(text, word, rest)]
    rest = [word for word in rest if word not in titles and fold(text.spelling(word)) not in _NO_NAMES]
    if len(words) == 2 and text.english and text.word_before(span.start) in ("the", '"', "“"):  # "The Sun King"
        is_an_epithet = text.spelling(words[1]).lower() in _ROYAL_TITLES and lexicon.is_ordinary(
            text.spelling(words[0])
        )
        rest = [] if is_an_epithet else rest
    is_royal = not _ROYAL_TITLES.isdisjoint(text.folded[max(0, span.start - 1) : rest[0].start if rest else 0])
    is_regnal = (len(rest) == 1 and bool(numbered or end < span.stop or is_royal)) or bool(is_royal and numbered)
    return PersonName(rest, initials, range(end, span.stop), is_regnal)


def _words(text: Text, span: range) -> Iterator[range]:
    """ "Lloyd-Webber" and "Ya'qub" are one word each, as is a whole name in a script without spaces."""
    start = None
    for at in (*span, span.stop):
        token = text.token(at) if at < span.stop else ""
        is_joint = token == "-" or (token in ("'", "’") and text.is_glued(at) and text.is_glued(at + 1))
        goes_on = is_joint or text.token(at - 1) in ("-", "'", "’") or text.is_glued(at)
        if start is not None and not ((is_joint and at + 1 < span.stop) or (token[:1].isalpha() and goes_on)):
            yield range(start, at)
            start = None
        if start is None and token[:1].isalpha():
            start = at


def _is_initial(text: Text, word: range, end: int) -> bool:
    """ "J", "J.H.", or the "Th" of "J.Th. van der Molen". The "V" of "Henry V" is none."""
    spelt = text.spelling(word)
    if len(word) > 1 or not spelt[0].isupper():
        return False
    if "." in spelt or len(spelt) == 1:
        return not (_REGNAL_NUMBER.fullmatch(spelt) and word.stop >= end - (text.token(word.stop) == "."))
    is_cut_short = text.token(word.stop) == "." and word.stop + 1 < end
    return len(spelt) <= 3 and is_cut_short and spelt.lower() not in lexicon.RANKS


def _may_identify(word: str, *, is_last: bool, shouted: bool) -> bool:
    is_an_honour = word.isupper() and len(word) <= 3 and not shouted
    is_a_particle = word.lower() in lexicon.PARTICLES and not is_last and word not in ("Ben", "Al")
    return not (word.islower() or is_an_honour or is_a_particle)


def _is_a_title(text: Text, word: range, words: Sequence[range]) -> bool:
    """ "Sir" and "Ensign" are, but not the surname of "B. B. King"."""
    spelt = text.spelling(word)
    if spelt.lower() in lexicon.RANKS:
        before = text.token(word.start - 1)
        follows_a_name = before == "." or (before.istitle() and before.lower() not in lexicon.RANKS | {"the"})
        return not (word == words[-1] and (follows_a_name or before in ("Mr", "Mrs", "Ms", "Dr")))
    describes = len(word) == 1 and text.english and lexicon.is_ordinary(spelt) and not is_given_name(spelt)
    return word == words[0] and len(words) > 2 and describes


class People:
    """Relatives share the core of their surname, and namesakes that of their given name."""

    def __init__(self, table: CoreTable) -> None:
        self._table = table
        self._text = table.text
        self._cores: dict[tuple[tuple[str, ...], Role], Core] = {}
        self._own: dict[Entity, dict[tuple[str, ...], Slot]] = {}
        self._given_names: dict[str, list[Core]] = {}  # By their first two letters.
        self.epithets: list[tuple[Entity, range]] = []

    def add(self, people: Sequence[Entity], skipped: set[int]) -> None:
        """The names that are surest of a word's role go first. Mentions at a `skipped` token are left out."""
        text = self._text
        mentions = [
            (e, m) for e in people for m in e.mentions if text.spelling(m) in e.names and m.start not in skipped
        ]
        parsed = [(entity, span, parse(text, span)) for entity, span in mentions]
        alone = {text.spelling(name.words[0]) for *_, name in parsed if len(name.words) == 1}
        for entity, span, name in sorted(parsed, key=lambda mention: -len(mention[2].words)):
            if name.epithet:
                self.epithets.append((entity, name.epithet))
            if len(name.words) > 1 and self._has_family_name_first(name, alone):
                self._add_turned_round(entity, name)
            elif name.words:
                self._add_name(entity, span, name)

    def _has_family_name_first(self, name: PersonName, alone: set[str]) -> bool:
        first, last = (self._text.spelling(word) for word in (name.words[0], name.words[-1]))
        if len(name.words) > 2 or name.initials or name.is_regnal or last in alone:
            return False
        if self._text.token(name.words[0].stop) == "," and name.words[1].start == name.words[0].stop + 1:
            return False
        if first in _FAMILY_FIRST:
            return first in alone or "-" in last or not is_given_name(first)
        titled = rf"\b(Mr|Mrs|Ms|Dr)\.? {re.escape(first)}\b(?!\s+{re.escape(last)})"
        return first in alone and re.search(titled, self._text.string) is not None

    def _add_turned_round(self, entity: Entity, name: PersonName) -> None:
        """New names have the family name last, so "Lee Jae-yong" and "Mr Lee" become "Ivo Marten" and "Mr Marten"."""
        surname = self._slot(entity, self._text.spelling(name.words[0]), "surname")
        given = self._slot(entity, self._text.spelling(name.words[1]), "given name")
        span = range(name.words[0].start, name.words[1].stop)
        self._fix(span, (given, " ", surname))
        self._table.add(self._text.spelling(span), (given, " ", surname))

    def _add_name(self, entity: Entity, span: range, name: PersonName) -> None:
        text = self._text
        spelt = [text.spelling(word) for word in name.words]
        is_an_epithet = text.english and lexicon.is_ordinary(spelt[0]) and not is_given_name(spelt[0])
        if len(spelt) == 2 and is_an_epithet and (phrase_key(spelt[1]), "given name") in self._cores:  # "Iron Tigran"
            name, spelt = name._replace(words=name.words[1:]), spelt[1:]
        known = self._own.setdefault(entity, {})
        if len(spelt) > 1 and text.token(span.start - 1) in ("(", ";", ":"):
            self._add_respelling(known, spelt)
        first_given = next((slot.core for slot in known.values() if slot.core.role == "given name"), None)
        # "Bill Gates" for "William Gates", or "Joseph" for "Yusuf ibn Tashfin".
        is_a_second_given_name = phrase_key(spelt[-1]) in known if len(spelt) > 1 else is_given_name(spelt[0])
        slots: list[Slot] = []
        for word, old, role in zip(name.words, spelt, self._roles(span, name, spelt), strict=True):
            is_quoted = bool(slots) and text.token(word.start - 1) + text.token(word.stop) in _QUOTES
            nickname_of = slots[0].core if is_quoted else first_given if is_a_second_given_name and not slots else None
            is_short = (
                is_quoted or len(old) <= _LONGEST_NICKNAME or bool(nickname_of and nickname_of.old[:3] == old[:3])
            )
            if nickname_of and nickname_of.role == "given name" and is_short and phrase_key(old) not in known:
                known[phrase_key(old)] = Slot(nickname_of, "nickname")
            slots.append(self._slot(entity, old, role, is_regnal=name.is_regnal))
            self._fix(word, (slots[-1],))
        for later, slot in zip(spelt[1:], slots[1:], strict=True):
            self._table.add(f"{spelt[0]} {later}", (slots[0], " ", slot))
        for at in name.initials:
            self._add_initials(at, [slot.core for slot in known.values() if slot.inflection == "name"])

    def _add_respelling(self, known: dict[tuple[str, ...], Slot], words: Sequence[str]) -> None:
        """A person's name in another language, in brackets, is the new name in another spelling."""
        cores = {slot.core.role: slot.core for slot in known.values()}
        if len(cores) == 2 and not any(phrase_key(word) in known for word in words):
            known[phrase_key(words[0])] = Slot(cores["given name"], "variant")
            known[phrase_key(words[-1])] = Slot(cores["surname"], "variant")

    def _roles(self, span: range, name: PersonName, words: Sequence[str]) -> list[Role]:
        if name.is_regnal:
            return ["given name"] * len(words)
        if len(words) > 1:
            middle: list[Role] = ["given name" if is_given_name(word) else "surname" for word in words[1:-1]]
            is_a_surname = (phrase_key(words[0]), "surname") in self._cores and not is_given_name(words[0])
            return ["surname" if is_a_surname else "given name", *middle, "surname"]
        title = self._text.word_before(name.words[0].start).lower()
        if title in lexicon.RANKS - _BEFORE_A_GIVEN_NAME or name.initials or language_of(words[0]):
            return ["surname"]
        for role in ("surname", "given name"):
            if (phrase_key(words[0]), role) in self._cores:
                return [role]
        return [
            "given name" if gender_of(re.split("[ -]", words[0])[0]) or title in _BEFORE_A_GIVEN_NAME else "surname"
        ]

    def _slot(self, entity: Entity, old: str, role: Role, *, is_regnal: bool = False) -> Slot:
        known, words = self._own.setdefault(entity, {}), phrase_key(old)
        if words not in known:
            known[words] = self._related(entity, old, role, len(entity.name.split()) == 1) or Slot(
                self._core(entity, old, role, is_regnal)
            )
        self._table.add(old, (known[words],))
        return known[words]

    def _related(self, entity: Entity, old: str, role: Role, is_alone: bool) -> Slot | None:
        """ "The Rockefellers", or another spelling of one of this person's names."""
        words = phrase_key(old)
        if (words, role) in self._cores:
            return None
        longer = [core for core in self._given_names.get(fold(old)[:2], ()) if core.old.startswith(old)]
        if is_alone and len(longer) == 1:  # "Chris" for "Christopher"
            return Slot(longer[0], "nickname")
        if role == "surname" and old.endswith("s") and (family := self._cores.get((phrase_key(old[:-1]), role))):
            return Slot(family, "plural")
        own = (slot.core for slot in self._own[entity].values() if slot.core.role == role)
        if same := next((core for core in own if respells(old, core.old, _SAME_SURNAME)), None):
            return Slot(same, "variant")
        if is_alone and len(own_words := self._own[entity]) == 1:  # "Yusuf", who is also "Joseph".
            return next(iter(own_words.values()))._replace(inflection="variant")
        derived = self._table.bases.of(old) if role == "surname" and self._text.english else None
        return Slot(derived[0], "variant") if derived else None

    def _core(self, entity: Entity, old: str, role: Role, is_regnal: bool) -> Core:
        core = self._cores.get((phrase_key(old), role))
        if not core or (role == "given name" and entity.gender and core.entity.gender not in (None, entity.gender)):
            core = Core(old, role, entity, "monarch" if is_regnal else None)
            self._cores.setdefault((phrase_key(old), role), core)
            if role == "given name" and len(entity.name.split()) > 1:
                self._given_names.setdefault(fold(old)[:2], []).append(core)
            if role == "surname" and not (lexicon.is_ordinary(old) or gazetteer.entry(old)):
                self._table.bases.add(old, core)
        return core

    def _add_initials(self, at: int, cores: Sequence[Core]) -> None:
        """An initial follows the name that it stands for, if the text has that name."""
        unused = [core for core in cores if core is not cores[-1] or core.role == "given name"]
        pieces: list[str | Slot] = []
        for letter in self._text.tokens[at]:
            core = next((core for core in unused if core.old[0] == letter), None)
            pieces.append(Slot(core, "initial") if core else letter)
            unused = [other for other in unused if other is not core]
        if not self._text.tokens[at][1:].isalpha() and not all(isinstance(piece, str) for piece in pieces):
            self._table.fix(Site(range(at, at + 1), tuple(pieces)))

    def _fix(self, span: range, form: Form) -> None:
        old = self._text.spelling(span)
        self._table.fix(Site(span, form, "upper" if old.isupper() else "lower" if old.islower() else "as proposed"))
