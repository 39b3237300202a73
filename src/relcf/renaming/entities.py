"""A text's entities, and what a reader can tell of each without knowing it: its category, kind and gender."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from relcf.renaming.dates import is_date, is_numeric
from relcf.renaming.english import gazetteer, grammar, kinds, lexicon
from relcf.renaming.english.gazetteer import Toponym
from relcf.renaming.english.gender import genders
from relcf.renaming.entity_types import Category, category_of
from relcf.renaming.names import script_of
from relcf.renaming.text import Mention, Text

Mentions = Sequence[Sequence[Mention]]


@dataclass(eq=False)
class Entity:
    """`mentions` are spans of tokens. `names` has the first of each spelling, but no pronoun or description.

    `category` is None for a date, a number or a term such as a gene. `kind` is finer: "river", "album", "date".
    """

    index: int
    type: str
    mentions: list[range]
    names: dict[str, range]
    category: Category | None
    kind: str | None = None
    gender: str | None = None
    place: Toponym | None = None

    @cached_property
    def name(self) -> str:
        """The fullest name, in the script of the first."""
        script = script_of(next(iter(self.names), ""))
        return max((name for name in self.names if script_of(name) == script), key=len, default="")

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("date", "number")


def describe(text: Text, mentions: Mentions) -> list[Entity]:
    """An entity for each list of mentions."""
    entities = [_entity(text, index, own) for index, own in enumerate(mentions)]
    people = {entity: entity.mentions for entity in entities if entity.category == "person" and entity.names}
    for person, gender in genders(text, people).items():
        person.gender = gender
    return entities


def _entity(text: Text, index: int, mentions: Sequence[Mention]) -> Entity:
    spans = [span for mention in mentions if (span := text.span(mention.start, mention.end))]
    types = sorted({mention.type for mention in mentions}, key=lambda name: (category_of(name) != "person", name))
    entity = Entity(index, mentions[0].type, spans, {}, next(filter(None, map(category_of, types)), None))
    for span in sorted(spans, key=lambda span: span.start):
        name = text.spelling(span)
        if any(map(str.isalnum, name)) and not _is_a_description(text, name, entity.category):
            entity.names.setdefault(name, span)
    if entity.names and is_numeric(entity.name, entity.type):
        entity.category = None
        entity.kind = "date" if any(is_date(name, entity.type) for name in entity.names) else "number"
    elif entity.category == "thing" and text.is_cased and _is_a_common_noun(entity.names):
        entity.category = None
    elif entity.names and entity.category not in (None, "person") and text.english:
        entity.place = gazetteer.place_of(entity.names)
        entity.kind = _kind(text, entity)
    return entity


def _is_a_common_noun(names: Collection[str]) -> bool:
    """Such as "aspirin", which has a capital only where a sentence or a heading gives it one."""
    words = {word for name in names if name.islower() for word in name.split()}
    return all(name[1:] == name[1:].lower() and name.split()[-1].lower() in words for name in names)


def _is_a_description(text: Text, name: str, category: Category | None) -> bool:
    if text.english and grammar.is_a_description(name):
        return True
    is_a_common_noun = text.is_cased and name.islower() and (not text.english or lexicon.is_ordinary(name.split()[-1]))
    return is_a_common_noun and category in ("person", "place", "organisation")


def _kind(text: Text, entity: Entity) -> str | None:
    described = kinds.described_as(text, entity.mentions)
    if place := entity.place:
        if place.kind == "ambiguous":
            return described if described in ("region", "settlement") else None
        # The town of Nevada, or "the Missouri".
        is_a_namesake = described in ("river", "settlement") or any(kinds.takes_the(text, m) for m in entity.mentions)
        return described if place.kind == "region" and is_a_namesake else place.kind
    if entity.category != "thing":
        return kinds.noun_in_name(entity.name) or (None if described in kinds.TITLES else described)
    if not described and any(kinds.looks_like_a_title(text, mention) for mention in entity.mentions):
        return "title"
    named = kinds.noun_in_name(entity.name)
    return described or (None if named in kinds.TITLES else named)  # "Google Play" is no play.
