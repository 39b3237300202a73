"""Sampling one of the documents that Algorithm 1 of the paper would list, without listing them all."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, product, tee

from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject
from relcf.methods.covered import guards
from relcf.methods.covered.chronology import date_shifts, is_shifted
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.draft import Draft, DraftChange
from relcf.methods.covered.faults import FAULTS, Fault, SwappedDocument, find_faults
from relcf.methods.covered.fit import has_sure_donors, is_doubtful, narrows, need_of
from relcf.methods.covered.names import is_person
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Candidate, Pool
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.swap import Swap, make_swap
from relcf.methods.covered.target import IndexedDocument, TargetEntity
from relcf.records import Document

# How far down the ranking the guards may push an entity, and how many draws are tried.
_DEPTH, _ATTEMPTS = 300, 4
# A document with more nodes shares this many nodes' depth among them. It gets one attempt, as its luck evens out.
_MANY_NODES = 200
# When this many swaps of an entity clash with a draft, the cause is the entity, and the rest would clash too.
_PATIENCE = 12


@dataclass
class Quota:
    """Limits how many documents of one block and variant may take names from donors of one name."""

    limit: int
    used: Counter[str] = field(default_factory=Counter)


class Sampler:
    """Samples counterfactuals of one document. `refusals` counts, by guard, the entities and candidates turned down."""

    def __init__(self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName]) -> None:
        self._original = IndexedDocument(cleaned, pool.knowledge, pool.guards)
        self._pool, self._settings, self._refusals = pool, pool.settings, refusals
        self._depth = _DEPTH * _MANY_NODES // max(len(nodes), _MANY_NODES)
        # Under guards one swap can block a later one, so another order may succeed.
        self._attempts = _ATTEMPTS if pool.guards and len(nodes) <= _MANY_NODES else 1
        targets = (TargetEntity(node, self._original) for node in nodes)
        self._targets = [
            target
            for target in targets
            if is_shifted(target.node, pool.guards) or self._allows(guards.against_entity(target))
        ]
        self._swaps = {choice: self._find_swaps(*choice) for choice in product(self._targets, (True, False))}
        self._siblings: list[Document] = []
        self._best = pool.settings.best

    def sample(self, origin: Origin, rng: random.Random, quota: Quota) -> DocumentCounterfactual | Reject:
        """One counterfactual. With the variety guard it differs from those that this sampler gave before."""
        if not self._original.triples:
            return Reject(origin, "no-triples", "there is no relation to make counterfactual")
        for attempt in range(self._attempts):
            draft = self._draw(rng, quota, by_rank=attempt < _ATTEMPTS // 2)
            result = self._finish(draft, origin)
            if not isinstance(result, Reject):
                quota.used.update({cause.source.key for cause in draft.causes.values() if cause.source.key})
                self._siblings.append(result.document)
                break
        return result

    def close(self) -> None:
        """Free the unfinished searches now. They refer back to this sampler, so they would wait for the collector."""
        self._swaps.clear()

    def _draw(self, rng: random.Random, quota: Quota, *, by_rank: bool) -> Draft:
        """Replace entities until enough has changed, then each of the rest by chance.

        The order is random. The subject guard puts the subject first and, `by_rank`, the entities in the most triples
        next. The kind guard makes doubtful swaps last, and only while the document would otherwise be rejected.
        """
        original, settings, draft = self._original, self._settings, self._new_draft(rng)
        order, min_ends = rng.sample(self._targets, len(self._targets)), 0.0
        if "subject" in self._pool.guards:
            order.sort(key=lambda target: (not target.is_subject, -original.ends[target.entity] * by_rank))
            min_ends = settings.min_ends
        for sure, target in product((True, False), (target for target in order if target.carries_subject)):
            if original.subject not in draft.causes:
                self._swap(draft, target, rng, quota, sure=sure)
        for target in (target for target in order if target.entity not in draft.causes and not is_doubtful(target)):
            is_short = draft.affected <= settings.min_affected or original.share_of_ends(draft.causes) < min_ends
            if is_short or rng.random() < settings.extra_share:
                self._swap(draft, target, rng, quota, sure=True)
                if is_person(target.node.types):  # A well-known surname is only second best.
                    self._swap(draft, target, rng, quota, sure=False)
        for sure, target in product((True, False), order if "kind" in self._pool.guards else ()):
            if draft.affected <= settings.min_affected:
                self._swap(draft, target, rng, quota, sure=sure)
        return draft

    def _swap(self, draft: Draft, target: TargetEntity, rng: random.Random, quota: Quota, *, sure: bool) -> None:
        """Replace `target` with one of its best donors, unless it is renamed already or has none."""
        if target.entity in draft.causes or not (sure or "kind" in self._pool.guards):
            return
        if change := _one_of_the_best(self._changes(draft, target, quota, sure=sure), self._best, rng):
            draft.add(change)

    def _new_draft(self, rng: random.Random) -> Draft:
        return Draft(self._original)

    def _changes(self, draft: Draft, target: TargetEntity, quota: Quota, *, sure: bool) -> Iterator[DraftChange]:
        """The swaps of `target` that fit the draft, best first. If `sure`, only those whose kind surely fits."""
        # The copy that is kept stays at the first swap, so all the variants share one lazy search.
        self._swaps[target, sure], swaps = tee(self._swaps[target, sure])
        allowed = (swap for swap in swaps if quota.used[swap.source.key] < quota.limit or self._allows(["variety"]))
        for swap in islice(allowed, _PATIENCE):
            change = draft.change_for(swap)
            if self._allows(guards.against_change(draft, change)):
                yield change

    def _find_swaps(self, target: TargetEntity, sure: bool) -> Iterator[Swap]:
        if is_shifted(target.node, self._pool.guards):
            shifts = list(date_shifts(target)) if sure else []
            self._refusals["chronology"] += sure and not shifts
            yield from shifts
            return
        candidates: Iterator[Candidate] = (
            c for c in self._candidates(target, sure) if self._allows(guards.against_donor(target, c.donor))
        )
        while candidate := next(candidates, None):
            candidates, further = tee(candidates)
            swap = make_swap(target, candidate, self._pool.vectors, (spare.donor for spare in further))
            if not isinstance(swap, Swap):
                self._refusals[swap] += 1
            elif self._allows(guards.against_swap(swap)):
                yield swap

    def _candidates(self, target: TargetEntity, sure: bool) -> Iterable[Candidate]:
        """The donors that surely fit, in the paper's ranking, or else every donor, the most similar first."""
        pool, node = self._pool, target.node
        if "kind" not in pool.guards or not pool.knowledge.english:
            return islice(pool.candidates(node, self._refusals), self._depth) if sure else ()
        is_a_term = pool.knowledge.is_term(node) and node.entity not in self._original.numeric
        if sure and (is_a_term or not has_sure_donors(target)):
            return ()
        need = need_of(target) if sure else None
        ranked: Iterable[Candidate] = islice(pool.candidates(node, self._refusals, need), self._depth)
        if target.families and (target.carries_subject or target.core_to_replace(target.families[0])):
            ranked = chain(ranked, islice(pool.candidates(node, Counter(), need, any_kind=True), self._depth))
        if need:
            return (c for c in ranked if need.is_met_by(pool.standing(c.donor)) and not narrows(target, c.donor))
        return sorted(ranked, key=lambda candidate: -2 * candidate.name_similarity - candidate.context_similarity)

    def _allows(self, objections: Iterable[GuardName]) -> bool:
        """Whether no guard that is switched on objects. The first that does is counted."""
        for guard in objections if self._pool.guards else ():
            if guard in self._pool.guards:
                self._refusals[guard] += 1
                return False
        return True

    def _finish(self, draft: Draft, origin: Origin) -> DocumentCounterfactual | Reject:
        if not draft.causes:
            return Reject(origin, "no-candidates", "no entity has a fitting replacement")
        if draft.affected <= (needed := self._settings.min_affected):
            detail = f"{draft.affected:.0%} of the triples could be changed, and over {needed:.0%} must be"
            return Reject(origin, "too-few-affected", detail)
        original, made = self._original, draft.finished(origin, keep_title=self._settings.preset == "paper")
        if made.document in self._siblings and not self._allows(["variety"]):
            return Reject(origin, "repeated-variant", "every draw was the same as an earlier variant")
        # The guards see one swap at a time. This reads the finished text, as `relcf check` will.
        pair = SwappedDocument(original.document, made.document, range(len(original.names)), original.knowledge)
        for fault in find_faults(pair) if self._pool.guards else ():
            if not self._allows([FAULTS[fault.kind]]):
                return self._reject(origin, fault)
        return made

    def _reject(self, origin: Origin, fault: Fault) -> Reject:
        return Reject(origin, fault.kind, fault.message)


def _one_of_the_best(ranked: Iterator[DraftChange], best: int, rng: random.Random) -> DraftChange | None:
    """A uniform choice among the first `best`, or among all if there are fewer. It reads no more than it must."""
    rank = rng.randrange(best)
    found = list(islice(ranked, rank + 1))
    return found[rank] if rank < len(found) else rng.choice(found) if found else None
