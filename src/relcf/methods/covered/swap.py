"""One swap: which of a donor's names replaces each of a target's names, and the edits that do it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from relcf.backends.embedding.vectors import Vectors
from relcf.methods.covered.dates import is_numeric
from relcf.methods.covered.edit import WordEdit, WordSpan, name_after
from relcf.methods.covered.english import grammar
from relcf.methods.covered.families import stems
from relcf.methods.covered.names import is_acronym, is_person, is_symbol, key, tokens
from relcf.methods.covered.nodes import Donor, Node
from relcf.methods.covered.pool import Candidate
from relcf.methods.covered.renaming import Names, initials, rename
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.target import Site, TargetEntity
from relcf.records import join_words

_AFTER_A_LANGUAGE = grammar.word_set("- : language languages speakers speaking translation version word")
_BEFORE_A_LANGUAGE = grammar.word_set("from in into speak speaks spoke")
_OPENERS = grammar.PREPOSITIONS | grammar.CONJUNCTIONS
_JOINTS = grammar.word_set("– — / , & and")
_CODE = re.compile(r"\d{3}|\d.*[>+]")
_ADJECTIVE_ENDINGS = ("al", "ic", "ive", "ous")

Edits = tuple[WordEdit, ...]
# A name, and its words.
Alias = tuple[str, tuple[str, ...]]


class Provenance(NamedTuple):
    """Where new names came from, and why they were chosen. The variety guard counts uses by `key`."""

    split: str
    title: str
    reason: str
    key: str


INVENTED = Provenance("", "", "invented", "")


@dataclass(frozen=True, eq=False)
class Swap:
    """`names` maps each old name to its new one. `edits` has, for each site, its own edit and those beside it."""

    target: TargetEntity
    source: Provenance
    names: Mapping[str, str]
    edits: Mapping[Site, Edits]


def make_swap(
    target: TargetEntity, candidate: Candidate, vectors: Vectors, spares: Iterable[Donor] = ()
) -> Swap | GuardName:
    """The swap, or the guard that refuses it. `spares` are further donors, for an entity with unrelated names."""
    if (rebuilt := rename(target, candidate.donor, spares) if target.families else {}) is None:
        return "form"
    return fit_names(target, candidate.donor, rebuilt, _source(target, candidate), vectors)


def fit_names(
    target: TargetEntity, donor: Donor, rebuilt: Names, source: Provenance, vectors: Vectors
) -> Swap | GuardName:
    """Give each name the first new one that fits all its sites. If none does, return the guard that refused the last.

    A name that is not among the `rebuilt` ones takes an alias of the donor.
    """
    names: dict[str, str] = {}
    edits: dict[Site, Edits] = {}
    for old, sites in target.sites_by_name.items():
        guard: GuardName = "form"
        aliases: Iterable[Alias]
        if old in rebuilt:
            if rebuilt[old] == target.original.words(sites[0].span):
                continue
            aliases = [(_spelt(rebuilt[old], donor), rebuilt[old])]
        elif old in target.node.names:
            aliases = _closest_first(old, target, donor, vectors)
        else:
            aliases, guard = _other_forms(old, target, donor, names), "demonyms"
        for alias in aliases:
            for site in sites:
                if isinstance(rewritten := _rewrite(target, site, donor, *alias), str):
                    guard = rewritten
                    break
                edits[site] = rewritten
            else:
                names[old] = alias[0]
                break
        else:
            return guard
    if "nested_names" in target.original.guards and target.can_rename_stranded:
        edits |= _rename_stranded(target, edits)
    return Swap(target, source, names, edits) if names else "aliases"


def _rename_stranded(target: TargetEntity, edits: Mapping[Site, Edits]) -> dict[Site, Edits]:
    """Give a host's other names its new one. An acronym, or an alias beside the name itself, becomes its initials."""
    document, made = target.original.document, {}
    own = sorted(edit for edit, *_ in edits.values())
    for host, stranded in target.stranded.items():
        inside = {m: [edit for edit in own if WordSpan.of(m).contains(edit.span)] for m in document.entities[host]}
        if changed := [mention for mention in inside if inside[mention]]:
            words = tuple(name_after(document, changed[0], inside[changed[0]]).split())
            beside = {mention.sentence for mention in changed}
            short = {m.name for m in stranded if is_acronym(m.name) or m.sentence in beside}
            for mention in stranded:
                span, new = WordSpan.of(mention), (initials(words),) if mention.name in short else words
                edit = WordEdit(span, new)
                made[Site(span, mention.name, frozenset([host]))] = (edit, *fit_article(target, span, new[0]))
    return made


def _source(target: TargetEntity, candidate: Candidate) -> Provenance:
    donor = candidate.donor
    reason = (
        f"roles shared: {candidate.shared_roles}; name similarity: {candidate.name_similarity:.2f}; "
        f"context similarity: {candidate.context_similarity:.2f}"
    )
    place = target.original.knowledge.place(donor.names, donor.types)
    return Provenance(donor.split, donor.title, reason, key(place.names[0] if place else max(donor.names, key=len)))


def _spelt(words: tuple[str, ...], donor: Donor) -> str:
    """A name that the donor has keeps the corpus's own spacing."""
    return next((name for name, own in donor.names.items() if own == words), join_words(words))


def _closest_first(old: str, target: TargetEntity, donor: Donor, vectors: Vectors) -> Iterator[Alias]:
    any_form = "form" not in target.original.guards
    fitting = [new for new in donor.names if any_form or _same_form(old, target, new, donor)]
    if len(fitting) > 1:
        cosines = vectors.of(fitting) @ vectors.of([old])[0]
        fitting = [fitting[i] for i in (-cosines).argsort(kind="stable")]
    for new in fitting:
        words = tuple(word for word in donor.names[new] if word.strip())
        if not any_form and new.islower() and old[0].isupper() and not is_symbol(old):  # It opens a sentence.
            new, words = new.strip().capitalize(), (words[0].capitalize(), *words[1:])
        yield new, words
    if not any_form and "demonyms" in target.original.guards:
        yield from _other_forms(old, target, donor, {})


def _other_forms(old: str, target: TargetEntity, donor: Donor, chosen: Mapping[str, str]) -> Iterator[Alias]:
    """The gazetteer's spellings of the donor's place, in the form that `old` has: its name, say, or its demonym."""
    spellings: Iterable[str] = ()
    if target.place and (place := target.original.knowledge.place(donor.names, donor.types)):
        taken = {key(new) for name, new in chosen.items() if key(name) != key(old)}
        spellings = sorted(
            place.spellings(target.place.form_of(old)),
            key=lambda new: (key(new) in taken, is_acronym(new) != is_acronym(old)),
        )
    return ((new, tuple(new.split())) for new in spellings)


def _rewrite(target: TargetEntity, site: Site, donor: Donor, new: str, words: tuple[str, ...]) -> Edits | GuardName:
    original = target.original
    if not original.knowledge.english:
        return (WordEdit(site.span, words, new),)
    place = original.knowledge.place(donor.names, donor.types)
    if target.place and place and "demonyms" in original.guards:
        if is_language(target, site) and not place.names_a_language:
            return "demonyms"
        if target.place.demonyms and _is_an_adjective(target, site):  # "the U.S. state" to "the Danish state"
            if not place.demonyms:
                return "demonyms"
            new, words = place.demonyms[0], tuple(place.demonyms[0].split())
    around = _fit_grammar(target, site.span, new) if "articles" in original.guards else ()
    return "articles" if around is None else (WordEdit(site.span, words, new), *around)


def is_language(target: TargetEntity, site: Site) -> bool:
    if not (target.place and target.place.names_a_language and target.place.form_of(site.name) == "demonym"):
        return False
    words, span = target.original.sentence(site.span), site.span
    if _AFTER_A_LANGUAGE.intersection(words[span.end : span.end + 1]):
        return True
    before = grammar.word_before(words, span.start)
    if before in ("(", ",") and "for" in words[span.end : span.end + 1]:  # A gloss: "Die Haut (German for the skin)".
        return True
    return before in _BEFORE_A_LANGUAGE and not grammar.is_modifier(words, span.end)


def _is_an_adjective(target: TargetEntity, site: Site) -> bool:
    """Whether a country's name describes the noun after it, where most countries need their demonym."""
    is_a_name = target.place and target.place.form_of(site.name) == "name"
    words = target.original.sentence(site.span)
    is_inside_a_name = site.hosts and grammar.word_before(words, site.span.start).istitle()  # "Miss India World"
    is_free = is_a_name and not is_inside_a_name and not _ends_a_phrase(target, site.span)
    return bool(is_free) and grammar.is_adjective(words, *site.span[1:])


def _ends_a_phrase(target: TargetEntity, span: WordSpan) -> bool:
    """Whether a place's name does not describe the word after it: "envoy to Peru Ann Lee", "the U.S. It rained"."""
    original = target.original
    after = original.mentions.overlapping(WordSpan(span.sentence, span.end, span.end + 1))
    precedes_a_person = any(is_person(original.types[e]) and mention.start == span.end for e, mention in after)
    return bool(target.place and precedes_a_person) or grammar.follows_a_full_stop(original.sentence(span), span.end)


def _same_form(old: str, target: TargetEntity, new: str, donor: Donor) -> bool:
    """Whether `new` can stand where `old` stood: a date for a date, an acronym for an acronym, and so on."""
    node, knowledge = target.node, target.original.knowledge
    form = knowledge.strict_form(old, node.types)
    if form != knowledge.strict_form(new, donor.types):
        return False
    if form or target.place:
        # "1 goals" and "5 goal" are the only numbers that grammar tells apart.
        return (old == "1") == (new == "1") and (not is_acronym(new) or is_acronym(old))
    if _is_short(old) != _is_short(new) or (old.islower() and not new.islower() and not is_symbol(old)):
        return False
    if _notation(old) != _notation(new) or (
        knowledge.english and _is_adjectival(old, node) != _is_adjectival(new, donor)
    ):
        return False
    if knowledge.english and not is_symbol(old) and grammar.is_plural(old) != grammar.is_plural(new):
        return False
    if is_person(node.types):
        return (len(node.names[old]) == 1) == (len(donor.names[new]) == 1)
    return len(tokens(new)) <= 2 * len(tokens(old)) + 1


def _is_short(name: str) -> bool:
    """Whether it is a symbol, or an abbreviation in mixed case such as "apoE"."""
    return is_symbol(name) or (name.isalpha() and len(name) <= 6 and not name[1:].islower() and name != name.lower())


def _notation(name: str) -> str | None:
    """The pattern of a code with a long number or an operator: "a0 > a" for "G308 > C". None for other names."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", name)) if _CODE.search(name) else None


def _is_adjectival(name: str, node: Node | Donor) -> bool:
    """Whether it is the adjective of another of the entity's names: "hypoxic", beside "hypoxia"."""
    nouns = (other for other in node.names if not other.endswith(_ADJECTIVE_ENDINGS))
    return name.endswith(_ADJECTIVE_ENDINGS) and any(stems(name)[-1:] == stems(noun)[-1:] for noun in nouns)


def fit_article(target: TargetEntity, span: WordSpan, new: str) -> Edits:
    """The edit that makes an "a" or "an" before the span fit `new`."""
    original = target.original
    if not (original.knowledge.english and "articles" in original.guards and _word_before(target, span) in ("a", "an")):
        return ()
    return (_put(target, grammar.indefinite_article(new), _before(span)),)


def _fit_grammar(target: TargetEntity, span: WordSpan, new: str) -> Edits | None:
    """The edits to articles, the possessive and the full stop that `new` needs, or None if none would be safe."""
    before = _word_before(target, span)
    article: Edits | None
    if new.lower().startswith("the "):
        is_miscased = not _holds_the(target, span) if new[0].islower() else bool(target.place and span.start)
        clashes = before in grammar.DETERMINERS or is_miscased
        article = None if clashes else ()
    elif before in ("a", "an"):
        article = fit_article(target, span, new)
    else:
        article = _definite_article(target, span, before, _needs_the(target, span, before, new))
    return None if article is None else article + _possessive(target, span, new) + _full_stop(target, span, new)


@lru_cache(maxsize=256)  # Each candidate asks about the same spans.
def _word_before(target: TargetEntity, span: WordSpan) -> str | None:
    """The word before a span. It is empty at the start of a sentence, and None if it belongs to another name."""
    words = target.original.sentence(span)
    return grammar.word_before(words, span.start) if _is_free(target, _before(span), span) else None


def _needs_the(target: TargetEntity, span: WordSpan, before: str | None, new: str) -> bool | None:
    """Whether `new` takes "the" here. None if that is unknown, or if the article would belong to a following noun."""
    original = target.original
    in_the_mention = before == "the" and original.mentions.overlapping(_before(span))
    is_alone = in_the_mention or _ends_a_phrase(target, span)
    modifies = grammar.is_modifier(original.sentence(span), span.end) and not is_alone
    if modifies or original.knowledge.demonym_form(new) or is_numeric(new, target.node.types):
        return None
    return original.knowledge.takes_the(new)


def _definite_article(target: TargetEntity, span: WordSpan, before: str | None, needed: bool | None) -> Edits | None:
    """Add or drop "the" for well-known places. For other names the corpus's evidence is only enough to refuse."""
    add = (_put(target, "the", WordSpan(span.sentence, span.start, span.start)),)
    if _holds_the(target, span):
        return () if needed is False else add
    at, has_the = _before(span), before == "the"
    if target.place and before and before.endswith(("ern", "central")):  # "the eastern United States"
        at = _before(at)
        has_the = target.original.words(at) == ("the",) and _is_free(target, at, span)
    if needed is None or needed == has_the:
        return ()
    if target.place and has_the:
        return () if _opens_a_compound(target, span) else (WordEdit(at, ()),)
    opens_a_phrase = before is not None and (not before.isalnum() or before in _OPENERS)
    return add if target.place and opens_a_phrase else None


def _opens_a_compound(target: TargetEntity, span: WordSpan) -> bool:
    """Whether the "the" before a place belongs to a longer phrase: "the Finland / Norway border"."""
    original = target.original
    joint, following, *_ = *original.sentence(span)[span.end : span.end + 2], "", ""
    is_joined = joint in _JOINTS and following[:1].isupper()
    return is_joined and not original.knowledge.takes_the(join_words(original.words(span)))


def _holds_the(target: TargetEntity, span: WordSpan) -> bool:
    """Whether the old words begin with an article that is no part of a title."""
    first = target.original.words(span)[0]
    return first == "the" or (first == "The" and target.place is not None)


def _before(span: WordSpan) -> WordSpan:
    return WordSpan(span.sentence, span.start - 1, span.start)


def _possessive(target: TargetEntity, span: WordSpan, new: str) -> Edits:
    after = WordSpan(span.sentence, span.end, span.end + 1)
    mark = "".join(target.original.words(after))
    if mark not in ("'", "’") or new.endswith("s") or not _is_free(target, after, span):
        return ()
    if target.original.sentence(span)[span.end + 1 : span.end + 2] == ("s",):
        return ()
    closes_a_quote = not {"'", "‘", "`"}.isdisjoint(target.original.sentence(span)[: span.start])
    return () if closes_a_quote else (WordEdit(after, (f"{mark}s",)),)


def _is_free(target: TargetEntity, word: WordSpan, span: WordSpan) -> bool:
    """Whether a word beside `span` belongs to no other name."""
    mentions = (WordSpan.of(mention) for _, mention in target.original.mentions.overlapping(word))
    return all(mention.contains(span) for mention in mentions) and not target.site_index.overlapping(word)


def _full_stop(target: TargetEntity, span: WordSpan, new: str) -> Edits:
    """A sentence that ends with "Ltd." has no other full stop."""
    words = target.original.sentence(span)
    is_lost = grammar.follows_a_full_stop(words, span.end) and not new.endswith(".")
    return (WordEdit(WordSpan(span.sentence, span.end, span.end), (".",)),) if is_lost else ()


def _put(target: TargetEntity, article: str, span: WordSpan) -> WordEdit:
    words = target.original.sentence(span)
    is_capital = grammar.opens_a_sentence(words, span.start) and (span.start == span.end or words[span.start].istitle())
    return WordEdit(span, (article.capitalize() if is_capital else article,))
