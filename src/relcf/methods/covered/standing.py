"""When a donor surely fits: no reader could tell that it is another kind of thing, as it is not, or is obscure."""

from typing import Literal, NamedTuple

from relcf.methods.covered.english import people
from relcf.methods.covered.english.grammar import looks_like_an_adjective
from relcf.methods.covered.families import Family
from relcf.methods.covered.invented import lexicon
from relcf.methods.covered.knowledge import Knowledge
from relcf.methods.covered.nodes import Donor


class Standing(NamedTuple):
    """What decides that of a donor. With `lends_core`, the core of its name can stand for anything."""

    kind: str | None
    is_place: bool
    is_in_capitals: bool
    lends_core: bool
    gender: str | None


class Need(NamedTuple):
    """What an entity asks of a donor. `kinds` is for a title or a thing, and `gender` for a person."""

    of: Literal["anything", "place", "title", "thing", "person"]
    kinds: tuple[str, ...] = ()
    gender: str | None = None

    def is_met_by(self, donor: Standing) -> bool:
        match self.of:
            case "place":
                return donor.is_place
            case "title":
                return donor.kind in self.kinds and not donor.is_in_capitals
            case "thing":
                return donor.lends_core and donor.kind in self.kinds
            case "person":
                return donor.lends_core and self.gender in (None, donor.gender)
        return True


def standing_of(donor: Donor, knowledge: Knowledge) -> Standing:
    family = knowledge.families(donor)[0]
    core = " ".join(family.core)
    lends_core = knowledge.is_obscure(donor) and not (looks_like_an_adjective(core) or lexicon.is_ordinary(core))
    is_place, is_in_capitals = knowledge.place(donor.names, donor.types) is not None, any(map(str.isupper, donor.names))
    gender = gender_by_name(family) if lends_core else None
    return Standing(donor.kind, is_place, is_in_capitals, lends_core, gender)


def gender_by_name(family: Family) -> str | None:
    return lexicon.gender_of("".join(people.parse(family.words).given[:1]))
