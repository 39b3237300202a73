"""Borrowing the names that surely fit, and inventing those that a document then still needs."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject
from relcf.methods.covered import fit
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.draft import Draft
from relcf.methods.covered.english import gazetteer
from relcf.methods.covered.entity_types import category_of
from relcf.methods.covered.faults import Fault
from relcf.methods.covered.invented import doubts
from relcf.methods.covered.invented.document import NamedDocument
from relcf.methods.covered.invented.renamer import Inventor, Renamer
from relcf.methods.covered.names import any_contains
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.sampling import Quota, Sampler
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.swap import INVENTED
from relcf.methods.covered.target import TargetEntity
from relcf.methods.covered.traces import traced

_REDRAWS = 5
# With its subject and fewer of its triples' ends replaced than this, a document is too easy to recognise.
_ENDS_WITHOUT_SUBJECT = 0.6


class FallbackSampler(Sampler):
    """An entity borrows its name if it can, or else gets an invented one, or else keeps its own.

    It moves one step down that list when a draw falls short without it, or when its new name leaves a fault or a trace.
    What a draw teaches holds for the later variants too.
    """

    def __init__(
        self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName], inventor: Inventor
    ) -> None:
        super().__init__(cleaned, nodes, pool, refusals)
        self._inventor, self._named = inventor, NamedDocument(self._original, inventor.words)
        self._not_borrowed, self._invented, self._kept = set[int](), set[int](), set[int]()
        self._renamer: Renamer | None = None
        self._doubts: dict[int, bool] = {}
        if self._original.is_grave:  # A real company or country would be accused as a real person would.
            self._not_borrowed.update(range(len(self._original.names)))

    def _draw(self, rng: random.Random, quota: Quota, *, by_rank: bool) -> Draft:
        for _ in range(_REDRAWS):
            self._draft = draft = super()._draw(rng, quota, by_rank=by_rank)
            if "leftovers" in self._pool.guards and (blamed := traced(draft)):
                self._refusals["leftovers"] += len(blamed)
                self._step_down(blamed)
            elif missing := self._missing(draft):
                self._invented.update(missing, *map(self._people_inside, missing))
                self._renamer = None
            else:
                break
        return draft

    def _new_draft(self, rng: random.Random) -> Draft:
        draft = Draft(self._original)
        if wanted := self._invented - self._kept:
            if not self._renamer:
                self._renamer = Renamer(self._original, self._inventor, 0, self._refusals, only=wanted)
                self._renamer.leave(self._kept)
            draft.start_with(self._renamer.edits(rng), INVENTED)
        return draft

    def _swap(self, draft: Draft, target: TargetEntity, rng: random.Random, quota: Quota, *, sure: bool) -> None:
        """Only an entity for which no name can be invented, such as a gene, takes a donor that may not fit."""
        if not any(map(category_of, target.node.types)) or (
            sure and target.entity not in self._not_borrowed and not fit.is_doubtful(target)
        ):
            super()._swap(draft, target, rng, quota, sure=sure)

    def _finish(self, draft: Draft, origin: Origin) -> DocumentCounterfactual | Reject:
        original, result = self._original, super()._finish(draft, origin)
        # A sentence, with its one triple, is about neither entity more than the other.
        keeps_subject = (
            "subject" in original.guards and len(original.triples) > 1 and original.subject not in draft.causes
        )
        share, needed = original.share_of_ends(draft.causes), min(_ENDS_WITHOUT_SUBJECT, self._settings.min_affected)
        if keeps_subject and share < needed and not isinstance(result, Reject):
            self._refusals["subject"] += 1
            detail = (
                f"the subject keeps its name, and only {share:.0%} of the triples' heads and tails could be changed"
            )
            return Reject(origin, "too-few-affected", detail)
        return result

    def _reject(self, origin: Origin, fault: Fault) -> Reject:
        self._step_down(e for e in fault.entities if e in self._draft.causes)
        return super()._reject(origin, fault)

    def _step_down(self, entities: Iterable[int]) -> None:
        for cause, source in map(self._draft.causes.__getitem__, entities):
            self._not_borrowed.add(cause)
            if source is INVENTED:
                self._kept.add(cause)
                self._renamer = None

    def _missing(self, draft: Draft) -> list[int]:
        """The subject, if it has its old name, and then the entities in the most triples, until enough would change.

        A doubtful name is invented only to save a document whose subject has changed.
        """
        original = self._original
        untried = self._named.names.keys() - draft.causes.keys() - self._invented - self._kept
        subject = original.subject if "subject" in original.guards else None
        ranked = sorted(untried, key=lambda e: (e != subject, -original.ends[e], e))
        min_ends = 0 if subject is None else self._settings.min_ends
        missing = list(self._enough(draft, ranked, self._is_doubtful, min_ends))
        if missing or original.subject not in draft.causes:
            return missing
        return list(self._enough(draft, ranked, self._has_relatives, 0))

    def _enough(
        self, draft: Draft, ranked: Iterable[int], is_unfit: Callable[[int], bool], min_ends: float
    ) -> Iterator[int]:
        original = self._original
        affected = set[int]().union(*(original.triples_of[e] for e in draft.causes))
        ends = original.share_of_ends(draft.causes)
        for e in ranked:
            is_short = len(affected) <= self._settings.min_affected * len(original.triples)
            helps = (is_short and not original.triples_of[e] <= affected) or (ends < min_ends and original.ends[e])
            if (helps or (e == original.subject and "subject" in original.guards)) and not is_unfit(e):
                affected |= original.triples_of[e]
                ends += original.share_of_ends([e])
                yield e

    def _people_inside(self, entity: int) -> Iterator[int]:
        """Those whom the entity is named after, as "The Crazy World of Arthur Brown" is."""
        names = self._original.names
        people = (e for e, category in self._named.categories.items() if category == "person")
        return (e for e in people if any_contains(names[entity], names[e]))

    def _is_doubtful(self, entity: int) -> bool:
        if entity not in self._doubts:
            self._doubts[entity] = self._find_doubt(entity)
        return self._doubts[entity]

    def _find_doubt(self, entity: int) -> bool:
        original = self._original
        if original.places[entity]:
            return entity != original.subject and self._has_relatives(entity)
        # Renaming "Royal Canadian Navy" would rename Canada.
        if entity != original.subject and any(map(gazetteer.holds_a_country, original.names[entity])):
            return True
        return doubts.is_doubtful(self._named, entity)

    def _has_relatives(self, entity: int) -> bool:
        place = self._original.places[entity]
        relatives = gazetteer.relatives(place) if place else ()
        return any(any(self._original.finder.find(form)) for relative in relatives for form in relative.forms)
