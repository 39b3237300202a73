"""Which names stay, and which may read badly under any new name."""

import re
from collections.abc import Sequence

from relcf.renaming.english import gazetteer, grammar, kinds, lexicon
from relcf.renaming.entities import Entity
from relcf.renaming.entity_types import category_of
from relcf.renaming.forms import Core
from relcf.renaming.names import is_acronym, words_of
from relcf.renaming.occurrences import Occurrences
from relcf.renaming.text import Phrases, Text, phrase_key

_EXPLAINS = (
    r"\b(acronym|conflation|derive[sd]|etymolog|literally|short for|lit \.|meaning|means [\"“']|portmanteau|word for"
    r"|pronounced [a-z]+ -"
    r"|translat(es|ed) (as|to)|\w+(an|ch|ese|ic|ish) for (the|[\"“'])"
    r"|name (indicates|suggests)|giving it its|takes its name)"
)
_NAMED_FOR = r"name (comes from|implies|indicates|suggests)|play on (the )?words|takes its name"
_GLOSS = re.compile(
    rf"([\"”] )?(\( ([,;] )?([\"“] ([a-z]|(The|An?) )|English |(\w+ ; )?in English )|([^.]{{0,45}}? )??{_EXPLAINS})"
)
_ON_THE_NAME = re.compile(rf"(?i:the|its) (\w+ ['’]s )?name [^.]*{_EXPLAINS}|{_EXPLAINS}[^.]* its name|{_NAMED_FOR}")
_DESCRIBED_KINDS = kinds.EVENTS | {"continent", "language", "number"}


def reason_to_keep(text: Text, entity: Entity, occurrences: Occurrences, *, is_first: bool) -> str | None:
    """Why another name would make the text contradict itself. `is_first` is for the entity that opens the text."""
    if not text.english or entity.is_numeric or entity.place:
        return None
    if entity.kind == "language":
        return "it is a language"
    is_a_full_name = entity.category == "person" and len(entity.name.split()) > 1
    if entity.category and not is_a_full_name and _is_explained(text, entity, occurrences, is_first):
        return "the text explains what the name means"
    if entity.category == "thing" and entity.kind not in kinds.TITLES and _is_a_word_too(text, entity, occurrences):
        return "the text also uses it as a common noun"
    if not entity.category and any(_is_defined(text, span) for span in entity.mentions):
        return "the text defines it"
    return None


def is_only_a_language(text: Text, core: Core) -> bool:
    """Whether a country stands in the text only as a language: "(German for skin)"."""
    place = core.place
    return bool(place and place.names_a_language) and all(names_a_language(text, site.span) for site in core.sites)


def names_a_language(text: Text, span: range) -> bool:
    return gazetteer.inflection_of(text.spelling(span)) == "adjective" and kinds.is_a_language(text, span)


def _is_explained(text: Text, entity: Entity, occurrences: Occurrences, is_first: bool) -> bool:
    for span in entity.mentions:
        if gloss := _GLOSS.match(text.following(span.stop, 14)):
            between = range(span.stop, span.stop + gloss[0].count(" "))
            others = (
                host for at in between for host in occurrences.hosts(range(at, at + 1)) if host.entity != entity.index
            )
            if all(gazetteer.entry(text.spelling(host.span)) or "(" in gloss[0] for host in others):
                return True
    return (
        is_first
        and not text.vocabulary.isdisjoint(("name", "words"))
        and _ON_THE_NAME.search(text.following(0, len(text.tokens))) is not None
    )


def _is_a_word_too(text: Text, entity: Entity, occurrences: Occurrences) -> bool:
    """ "Lunula", in a text on the lunula."""
    words = phrase_key(entity.name)
    if not words or not text.vocabulary.issuperset(words):
        return False
    phrases = Phrases[str]()
    phrases.add(entity.name, entity.name)
    return any(
        text.spelling(span).islower() and not (occurrences.hosts(span) or text.token(span.start - 1) in "./@")
        for start in text.positions[words[0]]
        for span, _ in phrases.at(text, start)
    )


def _is_defined(text: Text, span: range) -> bool:
    """Whether a term follows a description that few others would fit: "the iron hormone hepcidin"."""
    return text.spelling(span).islower() and any(
        text.token(span.start - length - 1).lower() == "the"
        and all(grammar.may_be_noun(text.token(span.start - back)) for back in range(1, length + 1))
        for length in (2, 3)
    )


def is_doubtful(text: Text, entity: Entity, cores: Sequence[Core]) -> bool:
    """Whether it may be no proper name, such as "GPS" or "Reggae", or the text may say too much about it."""
    if not text.english or entity.category == "person" or entity.kind in ("date", *kinds.TITLES):
        return False
    own = [core for core in cores if core.entity is entity and not core.place]
    if entity.kind in _DESCRIBED_KINDS or any(core.kind in ("continent", "people") for core in cores):
        return True
    if not entity.category:  # A common noun is doubtful where its type is one of proper names, as MISC is.
        return category_of(entity.type) is not None
    if not own:
        return False
    has_a_head = any(lexicon.is_head(word) for name in entity.names for word in words_of(name))
    is_ordinary = all(lexicon.is_ordinary(word) for core in own for word in words_of(core.old))
    if entity.category == "thing":
        return not has_a_head or is_ordinary or all(map(is_acronym, entity.names))
    if entity.category == "organisation":
        return not has_a_head and any(map(grammar.looks_like_an_adjective, entity.names))
    return is_ordinary and not has_a_head and len(words_of(entity.name)) > 1
