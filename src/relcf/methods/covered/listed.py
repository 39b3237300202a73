"""Replacing entities with names from the user's own table, under the guards that a borrowed name must pass."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from relcf.formats.name_table import ListedName, NameTable
from relcf.formats.tokens import word_offsets
from relcf.methods.covered import guards
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.english import kinds, people
from relcf.methods.covered.english.people import Words
from relcf.methods.covered.entity_types import category_of
from relcf.methods.covered.families import core_of
from relcf.methods.covered.invented import lexicon
from relcf.methods.covered.invented.persons import gender_in
from relcf.methods.covered.names import is_acronym, is_person, key
from relcf.methods.covered.nodes import Donor, Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.renaming import Names, initials, short_form
from relcf.methods.covered.sampling import Sampler
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.swap import Provenance, Swap, fit_names
from relcf.methods.covered.target import TargetEntity
from relcf.records import Document, Mention

# A table has no ranking, so each entity draws from this many names that fit, and the variants differ.
_CHOICES = 10


class ListedDonor(NamedTuple):
    """A row of the table, and the entity of a document that has nothing but this name."""

    listed: ListedName
    node: Node


def donors_by_type(table: NameTable, types: Collection[str]) -> dict[str, list[ListedDonor]]:
    """The rows for each of the corpus's types: those of that type, or else of a type that means the same."""
    spellings, found = {key(name) for name in types}, {}
    for name in types:
        rows = [row for row in table.names if key(row.type) == key(name)]
        if not rows and (category := category_of(name)):
            rows = [row for row in table.names if category_of(row.type) == category and key(row.type) not in spellings]
        if rows:
            found[name] = [ListedDonor(row, _node(row.name, name, table.source)) for row in rows]
    return found


class ListSampler(Sampler):
    def __init__(
        self,
        cleaned: Cleaned,
        nodes: Sequence[Node],
        pool: Pool,
        refusals: Counter[GuardName],
        donors: Mapping[str, Sequence[ListedDonor]],
    ) -> None:
        super().__init__(cleaned, nodes, pool, refusals)
        self._donors, self._best = donors, _CHOICES

    def _find_swaps(self, target: TargetEntity, sure: bool) -> Iterator[Swap]:
        donors = self._donors[min(target.node.types.intersection(self._donors))] if sure else ()
        rng = random.Random(f"{self._settings.seed} {target.entity} {target.node.contexts}")
        for listed, node in rng.sample(donors, min(len(donors), self._depth)):
            donor = self._pool.donor_of(node)
            if self._allows(_against_kind(target, listed, donor)) and self._allows(guards.against_donor(target, donor)):
                # The variety guard counts no uses of the empty key: a short table must serve a long corpus.
                source = Provenance("", "", f"listed in {donor.title}", "")
                swap = fit_names(
                    target, donor, _every_form(target, donor.names[listed.name]), source, self._pool.vectors
                )
                if not isinstance(swap, Swap):
                    self._refusals[swap] += 1
                elif self._allows(guards.against_swap(swap)):
                    yield swap


def _node(name: str, entity_type: str, source: str) -> Node:
    words = tuple(name[start:end] for start, end in word_offsets(name, []))
    document = Document(source, (words,), ((Mention(name, 0, 0, len(words), entity_type),),), ())
    return Node("", document, 0, {name: words}, frozenset([entity_type]), frozenset(), ())


def _against_kind(target: TargetEntity, listed: ListedName, donor: Donor) -> Iterator[GuardName]:
    """The user vouches for a name's type, so only a known difference counts: a man for a woman, a town for a river."""
    original, knowledge = target.original, target.original.knowledge
    if is_person(target.node.types):
        ours = gender_in(original, target.entity, list(target.node.names))
        theirs = listed.gender or lexicon.gender_of(listed.name.split()[0])
    else:
        ours, theirs = (
            kind and ("title" if kind in kinds.TITLES else kind) for kind in (knowledge.kind(target.node), donor.kind)
        )
        if ours != theirs and {ours, theirs} & {"country", "continent"}:
            yield "kind"
    if ours and theirs and ours != theirs:
        yield "kind"


def _every_form(target: TargetEntity, new: Words) -> Names:
    """What each of the target's names becomes. The forms of a well-known place come from the gazetteer instead."""
    original = target.original
    forms = (
        {} if target.place else {name: original.words(sites[0].span) for name, sites in target.sites_by_name.items()}
    )
    main = max(target.node.names, key=len)
    old, parsed = target.node.names[main], people.parse(new)
    if is_person(target.node.types) and parsed.given and parsed.surname and not lexicon.is_caseless(main):
        rebuilt = people.rebuild(forms.values(), people.parse(old), parsed.given, parsed.surname)
        return {name: rebuilt[words] for name, words in forms.items()}
    old_core, core = (core_of(words, original.knowledge.is_generic) for words in (old, new))

    def form(name: str, words: Words) -> Words:
        if key(name) == key(main):
            return new
        if is_acronym(name) and name not in old:
            return (initials(new),)
        is_short = len(words) == 1 or set(words) < set(old)
        return (short_form(words, old, new, old_core, core or new) if is_short else None) or new

    return {name: form(name, words) for name, words in forms.items()}
