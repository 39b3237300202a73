"""The guards' refusals: the rules that keep a counterfactual false, and its text readable.

There are four stages. Each has a function that yields the guards that object, cheapest first. A guard can also rewrite
what it would otherwise refuse, in `target.py` and `swap.py`, and `pool.py` refuses donors in bulk.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from relcf.methods.covered.dates import is_numeric
from relcf.methods.covered.draft import Draft, DraftChange
from relcf.methods.covered.edit import WordSpan
from relcf.methods.covered.english import gazetteer, grammar, harm
from relcf.methods.covered.families import stems
from relcf.methods.covered.knowledge import Knowledge
from relcf.methods.covered.names import (
    any_contains,
    different_people,
    is_acronym,
    is_person,
    key,
    keys,
    look_alike,
)
from relcf.methods.covered.nodes import Donor, Node
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.swap import Swap
from relcf.methods.covered.target import TargetEntity

_NICKNAME = re.compile(r"\b(nicknamed?|dubbed|known (\w+ ){0,3}as) (the )?[\"“] (the )?(?=[A-Z])")


def without_nested_names(nodes: Sequence[Node], knowledge: Knowledge) -> list[Node]:
    """One document's nodes, without those that are named after a related entity.

    "Oregon Route 36" changes when "Oregon" does, and never by itself. Nor can it be a donor, so it needs no vectors.
    """
    if not nodes:
        return []
    document = nodes[0].document
    names = [tuple(dict.fromkeys(mention.name for mention in entity)) for entity in document.entities]
    places = [
        knowledge.place(own, frozenset(mention.type for mention in entity))
        for own, entity in zip(names, document.entities, strict=True)
    ]

    def holds(outer: int, inner: int) -> bool:
        place = places[inner]
        parts = names[inner] + place.forms if place else names[inner]
        if (place and place is places[outer]) or not any_contains(names[outer], parts):
            return False
        return any_contains(names[outer], tuple(part for part in parts if part not in names[outer]))

    ends = {ends for t in document.triples or () for ends in ((t.head, t.tail), (t.tail, t.head))}
    named_after = {outer for outer, inner in ends if holds(outer, inner)}
    return [node for node in nodes if node.entity not in named_after]


def against_entity(target: TargetEntity) -> Iterator[GuardName]:
    """Before the search: must this entity be left alone?"""
    original, node, knowledge = target.original, target.node, target.original.knowledge
    yield from sorted(target.obstacles)
    if node.misplaced:
        yield "lossless"
    if is_person(node.types) and different_people(node.names) and not target.is_subject:
        yield "mixed_entities"
    if knowledge.english and _has_a_pronoun(node):
        yield "form"
    if original.is_grave and harm.is_implicated(node.document, node.entity) and _would_accuse(target):
        yield "harm"
    if knowledge.english and target.entity == original.subject and _keeps_a_nickname(target):
        yield "leftovers"
    if (knowledge.kind(node) == "ambiguous" and not target.is_subject) or _is_defined_in_place(target):
        yield "kind"
    if _contains_another_entity(target) or not (target.is_subject or target.can_rename_stranded):
        yield "nested_names"
    # The triple (France, official language, French) would be just as true of any other country.
    group = target.twins | {target.entity}
    if any(original.related[e] & (group - {e}) for e in group):
        yield "demonyms"
    relatives = gazetteer.relatives(target.place) if target.place else ()
    if any(any(original.finder.find(form)) for place in relatives for form in place.forms):
        yield "demonyms"


def against_donor(target: TargetEntity, donor: Donor) -> Iterator[GuardName]:
    """For each candidate: is it unfit to replace the target?"""
    knowledge, person = target.original.knowledge, is_person(donor.types)
    if not knowledge.aliases(target.original.names[target.entity]).isdisjoint(map(key, donor.names)):
        yield "aliases"
    if knowledge.english and _look_like_synonyms(target.node, donor):
        yield "aliases"
    if donor.misplaced:
        yield "lossless"
    if knowledge.english and _has_a_pronoun(donor):
        yield "form"
    place = knowledge.place(donor.names, donor.types)
    if donor.may_offend and not place:
        yield "harm"
    if person and target.original.is_grave and not knowledge.is_obscure(donor):
        yield "harm"
    is_one_thing = len(donor.names) == 1 or (place and all(gazetteer.look_up([name]) for name in donor.names))
    if not (is_one_thing or look_alike(donor.names, person=person)):
        yield "mixed_entities"
    # A road in Texas cannot become "Nevada State Route 28", nor France's army "Canadian Army".
    is_thing = not (place or person or is_numeric(next(iter(donor.names)), donor.types))
    if knowledge.english and is_thing and any(map(gazetteer.occurs_in, donor.names)):
        yield "nested_names"


def against_swap(swap: Swap) -> Iterator[GuardName]:
    """Once the new names are chosen: do they clash with the original text?"""
    original, names = swap.target.original, tuple(swap.names.values())
    place = original.knowledge.place(names, swap.target.node.types)
    if (place and place in original.places) or any(any(original.finder.find(name)) for name in names):
        yield "shared_names"
    if any_contains(names, original.every_name):  # "York" to "New York" would leave "York" in the text.
        yield "leftovers"
    if not original.knowledge.aliases(original.names[swap.target.entity]).isdisjoint(map(key, names)):
        yield "aliases"
    if _merges_aliases(swap):
        yield "form"


def against_change(draft: Draft, change: DraftChange) -> Iterator[GuardName]:
    """Last: does the swap clash with the earlier ones?"""
    original = draft.original
    for triple in [original.triples[t] for e in change.names for t in original.triples_of[e]]:
        head = change.names.get(triple.head) or draft.names[triple.head]
        tail = change.names.get(triple.tail) or draft.names[triple.tail]
        if original.knowledge.is_fact(head, triple.relation, tail):
            yield "known_facts"
    if original.knowledge.english and any(_changes_form(draft, change, e) for e in change.names):
        yield "form"
    lender = change.swap.source.key  # "Verve Records" and "Polydor Records" must not both become "Epic Records".
    if _names_collide(draft, change) or (lender and any(cause.source.key == lender for cause in draft.causes.values())):
        yield "shared_names"


def _has_a_pronoun(node: Node | Donor) -> bool:
    return any(name.lower() in grammar.PRONOUNS and not is_acronym(name) for name in node.names)


def _would_accuse(target: TargetEntity) -> bool:
    """Whether the new name would be a real one that can be blamed. A name that is put together from parts is not."""
    if target.place:
        return bool(target.place.demonyms)
    if is_person(target.node.types):
        return all(len(words) == 1 for words in target.node.names.values())
    return not (target.entity in target.original.numeric or any(map(target.core_to_replace, target.families)))


def _keeps_a_nickname(target: TargetEntity) -> bool:
    """Whether the text gives a name that is no mention, and so would stay: known as the "Iron Prefect"."""
    return any(
        not target.covers(WordSpan(s, start := text.count(" ", 0, found.end()), start + 1))
        for s, text in enumerate(map(" ".join, target.original.document.sentences))
        for found in _NICKNAME.finditer(text)
        if is_person(target.node.types)
    )


def _is_defined_in_place(target: TargetEntity) -> bool:
    """Whether a term follows a description that few others would fit: "the iron hormone hepcidin"."""
    original = target.original
    phrases = (original.sentence(site.span)[: site.span.start] for site in target.sites if site.name.islower())
    return original.knowledge.english and any(
        words[-length - 1].lower() == "the" and all(map(grammar.may_be_noun, words[-length:]))
        for words in phrases
        for length in (2, 3)
        if len(words) > length
    )


def _look_like_synonyms(node: Node, donor: Donor) -> bool:
    """Whether two terms differ only in endings and last word: "metabolic dysfunction", "metabolism disorder"."""
    ours, theirs = (
        {" ".join(stems(name)[:-1] or stems(name)) for name in n.names if name.islower()} for n in (node, donor)
    )
    return not ours.isdisjoint(theirs)


def _contains_another_entity(target: TargetEntity) -> bool:
    """The name "United States Marine Corps" beside "Marine Corps" is most likely one thing."""
    original, own = target.original, target.original.names[target.entity]
    if target.place or target.carries_subject or target.entity in original.numeric:
        return False
    alike = (names for names, types in zip(original.names, original.types, strict=True) if types & target.node.types)
    return any_contains(own, tuple(part for names in alike for part in names if part not in own))


def _merges_aliases(swap: Swap) -> bool:
    """Names that stand in one sentence stay two: no "Ann Lee, also known as Ann Lee"."""
    sites = swap.target.sites_by_name
    return any(
        not {site.span.sentence for site in sites[a]}.isdisjoint(site.span.sentence for site in sites[b])
        for a, b in combinations(swap.names, 2)
        if swap.names[a] == swap.names[b] and key(a) != key(b)
    )


def _changes_form(draft: Draft, change: DraftChange, entity: int) -> bool:
    """Whether a word made from the name would no longer read as a demonym, or would come to."""
    original = draft.original
    if original.places[entity] or is_person(original.types[entity]):
        return False
    old, new = (
        {*map(original.knowledge.demonym_form, names)} for names in (original.names[entity], change.names[entity])
    )
    return old != new


def _names_collide(draft: Draft, change: DraftChange) -> bool:
    """Whether a renamed entity could be mistaken for another one."""
    original = draft.original
    for e, names in change.names.items():
        was, new = original.keys[e], keys(names)
        namesakes = chain.from_iterable(original.by_key.get(name, ()) for name in was | new)
        for other in chain(namesakes, change.names, draft.similarly_renamed(e, names)):
            others = change.names.get(other) or draft.names[other]
            if not original.keys[other].isdisjoint(was):
                # Namesakes may go on sharing a name, but two spellings of one must not become one spelling.
                if {*original.names[e]}.isdisjoint(original.names[other]) and {*names} & {*others}:
                    return True
            elif not new.isdisjoint(keys(others)) or _read_as_one(draft, change, e, other):
                return True
    return False


def _read_as_one(draft: Draft, change: DraftChange, new: int, earlier: int) -> bool:
    """Whether two replacements name one place ("Spain" and "Spanish"), share a surname, or are nested."""
    if earlier not in draft.causes or earlier in change.names:
        return False
    original, these, those = draft.original, change.names[new], draft.names[earlier]
    place = original.knowledge.place(these, original.types[new])
    if place and place is original.knowledge.place(those, original.types[earlier]):
        return True
    are_namesakes = is_person(original.types[new]) and these[0].split()[-1] == those[0].split()[-1]
    nested = are_namesakes or any_contains(these, those) or any_contains(those, these)
    cause = draft.causes[new].entity if new in draft.causes else change.swap.target.entity
    return nested and cause == new and draft.causes[earlier].entity == earlier
