"""How sure the kind guard is that a swap will read well. Doubtful swaps are made only to save a document."""

import re
from functools import lru_cache

from relcf.methods.covered.english import gazetteer, people
from relcf.methods.covered.english.grammar import is_derived, looks_like_an_adjective, word_set
from relcf.methods.covered.english.kinds import EVENTS, TITLES, may_tell_gender
from relcf.methods.covered.entity_types import category_of
from relcf.methods.covered.families import Family
from relcf.methods.covered.invented import doubts, lexicon
from relcf.methods.covered.names import is_acronym, is_person, tokens, unaccented
from relcf.methods.covered.nodes import Donor, Node
from relcf.methods.covered.standing import Need, gender_by_name
from relcf.methods.covered.swap import is_language
from relcf.methods.covered.target import TargetEntity

# The rest of a text says so much about one of these that another would contradict it.
_DESCRIBED_KINDS = EVENTS | {"continent", "former country", "language"}
_GLOSSES = word_set("means meaning literally lit. translated")
_ISLANDS = word_set("archipelago island islands")


@lru_cache(maxsize=256)  # Every draw asks again.
def is_doubtful(target: TargetEntity) -> bool:
    """Whether any replacement may read badly: of an event, a language, a faith, a glossed word or several names."""
    original, entity, knowledge = target.original, target.entity, target.original.knowledge
    if "kind" not in original.guards or not knowledge.english:
        return False
    kind = knowledge.kind(target.node)
    if kind in _DESCRIBED_KINDS or any(is_language(target, site) for site in target.sites):
        return True
    if any(_GLOSSES.intersection(target.original.sentence(s.span)[s.span.end :][:5]) for s in target.sites):
        return True
    if target.place and (_leaves_a_derived_word(target) or _may_be_an_island(target)):
        return True
    if any(not is_acronym(mention.name) for mentions in target.stranded.values() for mention in mentions):
        return True  # Another entity's two names would become one.
    if not target.families:
        return False
    if is_person(target.node.types):
        return False
    if doubts.is_explained(original, entity):
        return True
    if kind in TITLES:
        # A sequel's title, or a word of this one, would have to be rebuilt from the donor's.
        is_used_in_part = any(site.hosts or site.name not in target.node.names for site in target.sites)
        is_respelt = any(
            "&" in name and any(original.finder.find(name.replace("&", "and"))) for name in target.node.names
        )
        return is_used_in_part or is_respelt or len(target.families) > 1
    is_a_code = not all(word.isalpha() or word in ("-", "'s") for word in target.families[0].core)  # "DC-3"
    names = (*target.node.names, *(() if _is_a_place(target.node) else target.families[0].core))
    holds_a_country = gazetteer.holds_a_country(" ".join(target.families[0].core))  # "Canada East"
    return is_a_code or holds_a_country or len(target.families) > 1 or any(map(looks_like_an_adjective, names))


def need_of(target: TargetEntity) -> Need:
    if target.place or not target.families:
        return Need("place" if target.place else "anything")
    kind = target.original.knowledge.kind(target.node)
    if kind in TITLES:
        # Quotation marks also hold slogans and terms, so they are too little evidence for a donor.
        return Need("title", ("song" if kind == "title" else kind,))
    if is_person(target.node.types):
        return Need("person", gender=kind if kind in ("man", "woman") else gender_by_name(target.families[0]))
    # A little-known town's name suits any place: rivers, districts and regions are named after towns.
    return Need("thing", tuple(filter(None, (kind, "settlement" if _is_a_place(target.node) else None))))


def narrows(target: TargetEntity, donor: Donor) -> bool:
    """Whether a new name would only add to an old one that is rebuilt: "Best Short Film" for "Best Film"."""
    names = target.node.names if target.families else ()
    return any({*tokens(old)} < {*tokens(new)} for old in names for new in donor.names)


def has_sure_donors(target: TargetEntity) -> bool:
    """Whether the entity's kind is known, and its name is simple enough to be rebuilt from another."""
    if not target.families:
        return True
    family, kind = target.families[0], target.original.knowledge.kind(target.node)
    if len(target.families) > 1 or (target.is_subject and _has_another_script(target)):
        return False
    if is_person(target.node.types):
        # Where the text may tell a gender that we do not know, the given name would stay: "Winston Kulakov".
        keeps_given = kind == "person" and may_tell_gender(target.node.document, target.entity)
        return _is_a_plain_person(family) and not keeps_given
    if kind in TITLES:
        return True
    is_simple = len(family.core or family.words) == 1 and (family.has_frame or len(family.words) == 1)
    return (
        is_simple
        and family.main[0].isupper()
        and not is_acronym(family.main)
        and bool(kind or _is_a_place(target.node))
    )


def _is_a_place(node: Node) -> bool:
    return {*map(category_of, node.types)} == {"place"}


def _is_a_plain_person(family: Family) -> bool:
    """Whether all the names are made of the fullest one's words, and that has a given name and a surname."""
    name = people.parse(family.words)
    words = name.given + name.surname
    is_plain = (
        name.given and name.surname and len(words) <= 3 and all(word.removesuffix(".").isalpha() for word in words)
    )
    has_a_word = name.surname and name.surname[-1].lower().removesuffix("s") in lexicon.RANKS  # "the Stewart Kings"
    is_regnal = any(re.fullmatch("of|the|[IVX]+", word) for word in name.suffix)  # "John Paul II"
    if (
        is_regnal
        or has_a_word
        or any(len(word) > 2 and lexicon.is_ordinary(word) and not lexicon.gender_of(word) for word in name.given)
    ):
        return False
    return bool(is_plain) and all(set(form) <= set(family.words) for form in family.names.values())


def _has_another_script(target: TargetEntity) -> bool:
    """Whether the opening sentence has such a word, which is most likely the subject's own spelling."""
    return any(map(lexicon.language_of, target.original.document.sentences[0]))


def _may_be_an_island(target: TargetEntity) -> bool:
    """The gazetteer does not tell islands from other countries, so it would offer Hungary for Mauritius."""
    names = (site for site in target.sites if target.place and target.place.form_of(site.name) == "name")
    return any(_ISLANDS.intersection(target.original.sentence(site.span)) for site in names)


def _leaves_a_derived_word(target: TargetEntity) -> bool:
    """Whether the text has a word that the gazetteer lacks for this place: "Milanese", or "Irishman"."""
    names = target.sites_by_name
    words = (word for word in filter(str.istitle, target.original.vocabulary) if word not in names)
    return any(
        is_derived(word, name) or unaccented(word) == name for word in words for name in names if word[0] == name[0]
    )
