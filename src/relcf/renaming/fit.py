"""Whether a proposed name can stand for a core: by its kind, its gender, its form and the harm that it could do."""

import re
from collections.abc import Iterator

from relcf.renaming import dates
from relcf.renaming.analyse import Analysis
from relcf.renaming.english import gazetteer, grammar, harm, kinds, lexicon
from relcf.renaming.forms import Core, NewName, Slot
from relcf.renaming.guards import GuardName
from relcf.renaming.keep import names_a_language
from relcf.renaming.name_lists import gender_of
from relcf.renaming.names import is_symbol, words_of

_CODE = re.compile(r"\d{3}|\d.*[>+]")
_REAL_INFLECTIONS = ("name", "adjective", "citizen", "citizens", "address")
_STEM = 5
_ISLANDS = lexicon.word_set("archipelago island islands")


def objections(analysis: Analysis, core: Core, new: NewName, gender: str | None) -> Iterator[GuardName]:
    """The guards that object, whether or not they are switched on."""
    if core.role == "year":
        if not new.name.isdecimal() or int(new.name) - int(core.old) not in analysis.shifts:
            yield "chronology"
        return
    if core.role == "given name" and gender and (new.proposal.gender or gender_of(new.name) or gender) != gender:
        yield "kind"
    if core.role == "term" and not _has_the_form(core, new.name, english=analysis.text.english):
        yield "form"
    if analysis.text.english:
        yield from _in_english(analysis, core, new)


def _in_english(analysis: Analysis, core: Core, new: NewName) -> Iterator[GuardName]:
    if new.name.lower() in lexicon.PRONOUNS and not is_symbol(new.name):
        yield "form"
    if core.role == "term" and _are_synonyms(core.old, new.name):
        yield "aliases"
    is_real = gazetteer.entry(new.name) or (core.role != "given name" and _is_familiar(new.name))
    if harm.is_offensive(new.name) or (analysis.mentions_crime and is_real and core.role != "term"):
        yield "harm"
    if core.role == "name":
        yield from _against_a_name(analysis, core, new)
    if len({core.kind, new.proposal.kind} & (kinds.TITLES - {"title"})) == 2:  # A film for an album.
        yield "kind"
    if core.role == "title" and not _can_be_the_title(analysis, core, new.name):
        yield "form"


def _are_synonyms(old: str, new: str) -> bool:
    """Whether two terms differ only in endings and last word: "metabolic dysfunction", "metabolism disorder"."""
    ours, theirs = ([word[:_STEM] for word in words_of(name)] for name in (old, new))
    return old.islower() and new.islower() and (ours[:-1] or ours) == (theirs[:-1] or theirs)


def _is_familiar(name: str) -> bool:
    """Whether a reader may know it, as it has no rare word."""
    return all(lexicon.is_well_known(word) or lexicon.is_ordinary(word) for word in words_of(name))


def _against_a_name(analysis: Analysis, core: Core, new: NewName) -> Iterator[GuardName]:
    place = gazetteer.look_up(new.name) if not new.whole else None
    theirs = place.kind if place else kinds.noun_in_name(new.whole) or new.proposal.kind
    is_framed = not new.whole and core.old not in core.entity.names and not core.place
    if theirs != core.kind and (theirs in gazetteer.LARGE_KINDS or (theirs and core.kind and not is_framed)):
        yield "kind"
    if place:
        yield from _against_a_real_place(analysis, core, place, new.name)
    elif new.whole and core.place:
        yield "kind"


def _against_a_real_place(analysis: Analysis, core: Core, place: gazetteer.Toponym, name: str) -> Iterator[GuardName]:
    inflections = {piece.inflection for piece in core.pieces if isinstance(piece, Slot)}
    lacks_a_noun = not inflections.isdisjoint(("citizen", "citizens")) and not place.citizen
    if lacks_a_noun or ("adjective" in inflections and not place.demonyms):
        yield "demonyms"
    if gazetteer.inflection_of(name) != "name":
        yield "form"
    if place in analysis.places or not analysis.places.isdisjoint(place.relatives):
        yield "demonyms"
    yield from against_any_real_place(analysis, core)


def against_any_real_place(analysis: Analysis, core: Core) -> list[GuardName]:
    """An invented country has whatever a text needs. A real one has its own language, parts and coast."""
    if core.against_real_places is None:
        text = analysis.text
        sentences = (text.sentence(site.span.start) for site in core.sites if not _ISLANDS.isdisjoint(analysis.words))
        objections: dict[GuardName, object] = {
            "form": any(isinstance(piece, Slot) and piece.inflection not in _REAL_INFLECTIONS for piece in core.pieces),
            "demonyms": any(names_a_language(text, site.span) for site in core.sites)
            or (core.place and not analysis.places.isdisjoint(core.place.relatives)),
            "kind": core.place and any(not _ISLANDS.isdisjoint(text.folded[s.start : s.stop]) for s in sentences),
        }
        core.against_real_places = [
            guard for guard, objects in objections.items() if objects and guard in analysis.guards
        ]
    return core.against_real_places


def _can_be_the_title(analysis: Analysis, core: Core, title: str) -> bool:
    """After "the", a title is a plain noun phrase. One that is inflected or abridged is a single word."""
    text, words = analysis.text, title.lower().split()
    is_a_noun_phrase = lexicon.FUNCTION_WORDS.isdisjoint(words) and not words[0].endswith("ing")
    for site in core.sites:
        if text.token(site.span.start - 1).lower() in lexicon.DETERMINERS and not is_a_noun_phrase:
            return False
        is_whole = site.form == (Slot(core),) and len(words_of(text.spelling(site.span))) >= len(words_of(core.old))
        if not is_whole and not is_a_noun_phrase:
            return False
    return True


def _has_the_form(core: Core, new: str, *, english: bool) -> bool:
    """Whether a term can stand where the old one stood: a date for a date, a symbol for a symbol, and so on."""
    old = core.old
    if core.entity.is_numeric:
        return dates.shape(old) == dates.shape(new) and (old == "1") == (new == "1")  # Not "1 goals".
    if _is_short(old) != _is_short(new) or _notation(old) != _notation(new):
        return False
    if old.islower() and not new.islower() and not is_symbol(old):
        return False
    if english and (
        grammar.is_a_description(new) or (not is_symbol(old) and grammar.is_plural(old) != grammar.is_plural(new))
    ):
        return False
    return len(words_of(new)) <= 2 * len(words_of(old)) + 1


def _is_short(name: str) -> bool:
    """Whether it is a symbol, or an abbreviation in mixed case such as "apoE"."""
    return is_symbol(name) or (name.isalpha() and len(name) <= 6 and not name[1:].islower() and name != name.lower())


def _notation(name: str) -> str | None:
    """The pattern of a code with a long number or an operator: "a0 > a" for "G308 > C". None for other names."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", name)) if _CODE.search(name) else None
