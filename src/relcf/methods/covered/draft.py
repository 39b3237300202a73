"""A counterfactual that is being put together, one swap at a time."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Replacement
from relcf.methods.covered.edit import SpanIndex, WordEdit, WordSpan, apply, name_after
from relcf.methods.covered.names import keys
from relcf.methods.covered.subject import new_title
from relcf.methods.covered.swap import Provenance, Swap
from relcf.methods.covered.target import IndexedDocument


class DraftChange(NamedTuple):
    """What a swap would do to a draft.

    For each entity that it renames, `mention_names` has the name at every mention, and `names` the distinct names.
    """

    swap: Swap
    edits: list[WordEdit]
    mention_names: dict[int, tuple[str, ...]]
    names: dict[int, tuple[str, ...]]


class Cause(NamedTuple):
    """The entity whose swap renamed this one, or this one itself, and where its new names came from."""

    entity: int
    source: Provenance


class Draft:
    """The swaps so far. Their edits keep the original's positions until they are all applied at once.

    `names` has every entity's current names. For each renamed entity, `mention_names` has the name at every mention,
    and `causes` the first swap that changed it.
    """

    def __init__(self, original: IndexedDocument) -> None:
        self.original, self.names = original, original.names.copy()
        self.mention_names: dict[int, tuple[str, ...]] = {}
        self.causes: dict[int, Cause] = {}
        self.edits: list[WordEdit] = []
        self.edit_index: SpanIndex[WordEdit] = SpanIndex()
        self._affected: set[int] = set()
        self._renamed_by_term: dict[Hashable, set[int]] = defaultdict(set)

    @property
    def affected(self) -> float:
        """The share of the triples that have a renamed end."""
        return len(self._affected) / len(self.original.triples)

    def change_for(self, swap: Swap) -> DraftChange:
        """What `swap` would add. It skips the sites that lie inside a name that has already been replaced."""
        document, change, new = self.original.document, DraftChange(swap, [], {}, {}), SpanIndex[WordEdit]()
        touched = {swap.target.entity}
        for site, edits in swap.edits.items():
            if not any(self.edit_index.overlapping(edit.span) for edit in edits):
                change.edits.extend(edits)
                touched |= site.hosts
        for edit in change.edits:
            new.add(edit.span, edit)
        for e in sorted(touched):
            earlier = self.mention_names.get(e)
            names = []
            for mention in document.entities[e]:
                span = WordSpan.of(mention)
                inside = new.overlapping(span) + (self.edit_index.overlapping(span) if earlier else [])
                names.append(name_after(document, mention, sorted(inside)))
            is_idle = e != swap.target.entity and not earlier and tuple(dict.fromkeys(names)) == self.names[e]
            if tuple(names) != earlier and not is_idle:
                change.mention_names[e], change.names[e] = tuple(names), tuple(dict.fromkeys(names))
        return change

    def add(self, change: DraftChange) -> None:
        self._add_edits(change.edits)
        for e, names in change.mention_names.items():
            self._rename(e, names, Cause(change.swap.target.entity, change.swap.source))

    def start_with(self, edits: Iterable[WordEdit], source: Provenance) -> None:
        """Add edits that rename many entities at once."""
        document = self.original.document
        self._add_edits(edits)
        touched = {e for edit in self.edits for e, _ in self.original.mentions.overlapping(edit.span)}
        for e in sorted(touched):
            entity = document.entities[e]
            names = tuple(name_after(document, m, sorted(self.edit_index.overlapping(WordSpan.of(m)))) for m in entity)
            if names != tuple(mention.name for mention in entity):
                self._rename(e, names, Cause(e, source))

    def _add_edits(self, edits: Iterable[WordEdit]) -> None:
        for edit in edits:
            self.edits.append(edit)
            self.edit_index.add(edit.span, edit)

    def _rename(self, entity: int, mention_names: tuple[str, ...], cause: Cause) -> None:
        self.mention_names[entity], self.names[entity] = mention_names, tuple(dict.fromkeys(mention_names))
        self.causes.setdefault(entity, cause)
        self._affected |= self.original.triples_of[entity]
        for term in self._terms(entity, self.names[entity]):
            self._renamed_by_term[term].add(entity)

    def finished(self, origin: Origin, *, keep_title: bool) -> DocumentCounterfactual:
        original, replacements = self.original, tuple(map(self._replacement, sorted(self.causes)))
        document = apply(original.document, self.edits)
        if not keep_title:
            old_names = [name for replacement in replacements for name in replacement.original]
            document = replace(document, title=new_title(document, original.subject, old_names))
        return DocumentCounterfactual(origin, document, original.cleaned.entity_map, replacements)

    def _replacement(self, entity: int) -> Replacement:
        (cause, source), old_names, new = self.causes[entity], self.original.names, self.names[entity]
        reason = source.reason if entity == cause else f'changes with "{old_names[cause][0]}"'
        old = tuple(name for name in old_names[entity] if name not in new)
        return Replacement(entity, old, new, source.split, source.title, reason)

    def similarly_renamed(self, entity: int, names: tuple[str, ...]) -> Iterator[int]:
        """The renamed entities that share a name, a word or a place with `names`. Equal names come first."""
        return chain.from_iterable(self._renamed_by_term.get(term, ()) for term in self._terms(entity, names))

    def _terms(self, entity: int, names: tuple[str, ...]) -> Iterable[Hashable]:
        place = self.original.knowledge.place(names, self.original.types[entity])
        return filter(None, (*keys(names), place, *" ".join(keys(names)).split()))
