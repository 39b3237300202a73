"""Spans as the user gives them, and which mentions are one entity's."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import dropwhile
from typing import Any

from relcf.errors import RelcfError, quoted
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.entity_types import category_of
from relcf.renaming.names import is_acronym, key
from relcf.renaming.text import Mention

Spans = Iterable[Mapping[str, Any]]

_SPAN_REMEDY = 'A span is a dict such as {"start": 0, "end": 8, "type": "person"}, with the end exclusive.'


def read_spans(string: str, spans: Spans, what: str) -> list[tuple[Mention, Hashable]]:
    """The user's spans, each with the id of its entity if it has one. `what` names their origin in a message."""
    if isinstance(spans, str | Mapping) or not isinstance(spans, Iterable):
        raise RelcfError(f"{what} must be a list of spans, not {quoted(spans)}. {_SPAN_REMEDY}")
    return [_read_span(string, span, f"Span {number} of {what}") for number, span in enumerate(spans, 1)]


def _read_span(string: str, span: Any, where: str) -> tuple[Mention, Hashable]:
    if not isinstance(span, Mapping) or not all(hasattr(span.get(edge), "__index__") for edge in ("start", "end")):
        raise RelcfError(f"{where} is {quoted(span)}. {_SPAN_REMEDY}")
    start, end = int(span["start"]), int(span["end"])
    if not 0 <= start < end <= len(string) or string[start:end].isspace():
        raise RelcfError(f"{where}, [{start}, {end}], is blank or out of range: the text has {len(string)} characters.")
    found, name = string[start:end], span.get("name") or span.get("text")
    if name and str(name).split() != found.split():
        raise RelcfError(
            f"{where} has the name {quoted(name)}, but holds {quoted(found)}. Offsets count characters from 0."
        )
    entity_type = span.get("type") or span.get("label") or span.get("entity_group")
    if not entity_type:
        raise RelcfError(f"{where}, {quoted(found)}, has no type. {_SPAN_REMEDY}")
    mention = Mention(end - len(found.lstrip()), start + len(found.rstrip()), str(entity_type))
    return mention, None if span.get("id") is None else str(span["id"])


def link(string: str, mentions: Iterable[tuple[Mention, Hashable]]) -> list[list[Mention]]:
    """The mentions of each entity, in the text's order. Those without an id go by their names.

    A short name joins the one longer name that it opens or ends, as "Cook" joins "Tim Cook".
    """
    groups: dict[Hashable, list[Mention]] = {}
    for mention, given in sorted(dict.fromkeys(mentions), key=lambda item: item[0]):
        groups.setdefault(_usual_name(string, mention) if given is None else (given,), []).append(mention)
    types = {name: _usual_type(own) for name, own in groups.items()}
    spelt = {name: string[own[0].start : own[0].end] for name, own in groups.items() if isinstance(name, str)}
    longer: dict[tuple[Hashable, bool], list[str]] = {}
    for name in spelt:
        for short in _short_forms(name, spelt[name], types[name]):
            longer.setdefault((short, category_of(types[name]) == "person"), []).append(name)
    entities: dict[Hashable, list[Mention]] = {}
    for group, own in groups.items():
        # A model often takes a surname alone for a firm or a place. A well-known place is more likely itself.
        is_a_place = isinstance(group, str) and category_of(types[group]) != "person" and gazetteer.entry(spelt[group])
        hosts = [] if is_a_place else longer.get((group, True)) or longer.get((group, False), [])
        fullest = max(hosts, key=len, default="")
        is_clear = hosts and all(_is_part_of(host, fullest) for host in hosts)
        entity_type = types[fullest or group]
        entities.setdefault(fullest if is_clear else group, []).extend(one._replace(type=entity_type) for one in own)
    return sorted(map(sorted, entities.values()))


def _is_part_of(name: str, fullest: str) -> bool:
    return set(name.split()) <= {*fullest.split(), *(word[0] for word in fullest.split())}


def _usual_name(string: str, mention: Mention) -> str:
    """One key for "the United States" and "U.S."."""
    name = string[mention.start : mention.end]
    if category_of(mention.type) == "person":  # "Mr Cook" is "Cook".
        *titles, last = key(name).split() or [name]
        return " ".join([*dropwhile(lexicon.RANKS.__contains__, titles), last])
    place = gazetteer.look_up(name) if gazetteer.inflection_of(name) == "name" else None
    return key(place.names[0] if place else name)


def _usual_type(mentions: Sequence[Mention]) -> str:
    types = [mention.type for mention in mentions]
    return max(dict.fromkeys(types), key=types.count)


def _short_forms(name: str, spelt: str, entity_type: str) -> set[str]:
    words = name.split()
    category = category_of(entity_type)
    if len(words) < 2 or category in (None, "place") or is_acronym(spelt):
        return set()
    if category == "person":
        first, *middle, last = words
        initials = [word[0] for word in middle]
        forms = [first], [last], [first, last], [first[0], last], [first[0], *initials, last], words[1:], words[:-1]
        return set(map(" ".join, forms)) - {name}
    heads = (" ".join(words[:end]) for end in range(1, len(words)) if all(map(lexicon.is_generic, words[end:])))
    letters = "".join(word[0] for word in words if word not in lexicon.FUNCTION_WORDS)
    return {*(head for head in heads if not lexicon.is_generic(head)), *[letters] * (len(letters) > 1)}
