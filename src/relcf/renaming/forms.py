"""Cores, and how the words around them are written once they have new names.

A core is the part of a name that identifies: "Erie" in "Lake Erie", and both "Tim" and "Cook". Only cores get new
names. Every other spelling is a form: a few pieces that say how it is made from cores. So "Erie's mayor", "Lake Erie
College" and "LEC" cannot come to disagree.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from relcf.renaming import dates
from relcf.renaming.english import gazetteer
from relcf.renaming.english.gazetteer import Toponym
from relcf.renaming.english.lexicon import is_ordinary
from relcf.renaming.entities import Entity
from relcf.renaming.guards import GuardName
from relcf.renaming.names import initials, unaccented, words_of
from relcf.renaming.sources import Proposal

_RESPELLINGS = (("i", "y"), ("ou", "u"), ("u", "ou"), ("a", "e"), ("e", "a"), ("o", "u"))

Role = Literal["given name", "surname", "name", "title", "term", "year"]


@dataclass(eq=False)
class Core:
    """`entity` is the first that has it, and `bearers` are all those whose names hold it."""

    old: str
    role: Role
    entity: Entity
    kind: str | None = None
    place: Toponym | None = None
    is_foreign: bool = False
    bearers: list[Entity] = field(default_factory=list)
    sites: list["Site"] = field(default_factory=list)
    against_real_places: list[GuardName] | None = None  # Every draw asks, so the first one's answer is kept.

    def make_foreign(self) -> None:
        """Let a title become one invented word."""
        self.role = "name"
        self.kind = None
        self.is_foreign = True

    @cached_property
    def pieces(self) -> list["Slot | Acronym"]:
        """The ways in which the text writes it, but for initials."""
        pieces = {piece: None for site in self.sites for piece in site.form if isinstance(piece, Slot | Acronym)}
        return [piece for piece in pieces if self in cores_in((piece,)) and piece != Slot(self, "initial")]


class NewName(NamedTuple):
    """What a core becomes. `whole` is a full name, such as "Kano Mills", that replaces the one around the core."""

    name: str
    proposal: Proposal
    whole: str = ""


NewNames = Mapping[Core, NewName]


class Slot(NamedTuple):
    """A core's new name in one of the `_INFLECTIONS`."""

    core: Core
    inflection: str = "name"


class Acronym(NamedTuple):
    """Letters that stand for `expansion`, in the style of the `old` ones."""

    old: str
    expansion: "Form"


class Year(NamedTuple):
    """A word with a year, which moves as far as its core does."""

    core: Core
    old: str


Form = tuple[str | Slot | Acronym | Year, ...]


class Site(NamedTuple):
    """The tokens that a form replaces. `whole` is the full name around them, if they are its only core."""

    span: range
    form: Form
    case: Literal["as proposed", "upper", "lower"] = "as proposed"
    whole: range | None = None


def cores_in(form: Form) -> Iterator[Core]:
    for piece in form:
        if isinstance(piece, Acronym):
            yield from cores_in(piece.expansion)
        elif not isinstance(piece, str):
            yield piece.core


def render(form: Form, names: NewNames) -> str:
    """The form under these names. A core that has none keeps its old one."""
    return "".join([piece if isinstance(piece, str) else _render(piece, names) for piece in form])


def _render(piece: Slot | Acronym | Year, names: NewNames) -> str:
    if isinstance(piece, Acronym):
        cores = [core for core in cores_in(piece.expansion) if core in names]
        return _abbreviated(names[cores[0]].whole or render(piece.expansion, names), piece.old) if cores else piece.old
    name = names[piece.core].name if piece.core in names else piece.core.old
    if isinstance(piece, Year):
        return dates.moved(piece.old, int(name) - int(piece.core.old))
    return _INFLECTIONS[piece.inflection](name)


def _abbreviated(name: str, old: str) -> str:
    """A name's initials. One word gives as many of its consonants as the old acronym had letters, or itself."""
    letters, wanted = initials(name), sum(map(str.isupper, old))
    if len(letters) < 2:
        word = unaccented("".join(words_of(name))).upper()
        consonants = word[:1] + re.sub("[AEIOU]", "", word[1:])
        letters = word if wanted > 4 else (consonants if len(consonants) >= wanted else word)[: max(wanted, 2)]
    if "." in old:
        return ".".join(letters) + "." * old.endswith(".")
    return letters + "s" * old.endswith("s")


def _adjective(name: str) -> str:
    if (place := gazetteer.look_up(name)) and place.demonyms:
        return place.demonyms[0]
    return f"{name}n" if name.endswith("a") else f"{name.rstrip('eiy')}ian"


def _citizen(name: str) -> str:
    place = gazetteer.look_up(name)
    return (place and place.citizen) or _adjective(name)


def _nickname(name: str) -> str:
    syllable = re.match(r"[^aeiou]*[aeiou]+[^aeiou]?", name[1:])
    short = name[: 1 + syllable.end()] if syllable else name
    if 2 < len(short) < len(name) - 1 and not is_ordinary(short):
        return short
    stem = short[:4].rstrip("aeiouy")
    return f"{stem}ie" if len(stem) > 2 and f"{stem}ie" != name else _variant(name)


def _variant(name: str) -> str:
    """Another spelling, which stands for a translation or a transliteration. Its ending, and so its gender, stays."""
    word = max(name.split(), key=len)
    for old, new in _RESPELLINGS:
        if old in word[1:-1]:
            return name.replace(word, word[0] + word[1:].replace(old, new, 1))
    return name.replace(word, word + word[-1])


def _squashed(name: str) -> str:
    return unaccented("".join(words_of(name)))


_INFLECTIONS: dict[str, Callable[[str], str]] = {
    "name": str,
    "plural": lambda name: name if name.endswith(("s", "z")) else f"{name}s",
    "adjective": _adjective,
    "citizen": _citizen,
    "citizens": lambda name: f"{_citizen(name)}s",
    "stem": lambda name: name.rstrip("aeiouy") or name,
    "initial": lambda name: name[0],
    "nickname": _nickname,
    "clipped": lambda name: name[:4],
    "variant": _variant,
    "address": _squashed,
}
