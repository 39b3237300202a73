"""Algorithm 1 under the guards: the renamer replaces one entity after another, until enough has changed."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject, Replacement
from relcf.methods.covered import faults
from relcf.methods.covered.borrowing import Borrowed, BorrowedNames, Quota
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.coverage import Coverage, new_title
from relcf.methods.covered.facts import KnownFacts
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.covered.sources import Names
from relcf.methods.running_text import RunningText
from relcf.records import Document
from relcf.renaming.analyse import Analysis
from relcf.renaming.choose import Choice
from relcf.renaming.english import lexicon
from relcf.renaming.entities import Entity
from relcf.renaming.guards import GuardName
from relcf.renaming.rewrite import Spliced, rewrite
from relcf.renaming.verify import Annotated


class GuardedSampler:
    """Samples counterfactuals of one document. `refusals` counts the proposed names that each guard turned down.

    `quotas` has one for each variant.
    """

    def __init__(
        self,
        cleaned: Cleaned,
        nodes: Sequence[Node],
        pool: Pool,
        facts: KnownFacts,
        names: Names,
        settings: CoveredSettings,
        refusals: Counter[GuardName],
        quotas: Sequence[Quota],
    ) -> None:
        self.refusals = refusals
        self._quotas = quotas
        self._cleaned = cleaned
        self._facts = facts
        self._settings = settings
        self._guards = guards = settings.active_guards
        self._coverage = Coverage(cleaned.document)
        self._text = text = RunningText(cleaned.document)
        misplaced = cleaned.misplaced if "lossless" in guards else ()
        self._analysis = Analysis(text.string, text.mentions, english=facts.english, guards=guards, fixed=misplaced)
        self._original = Annotated(text.string, text.mentions, english=facts.english, text=self._analysis.text)
        self._nested = faults.nested_entities(self._coverage, self._original.names)
        self._borrowed = BorrowedNames(
            self._analysis, nodes, pool, facts, settings, only_sure=bool(names.own), moves_dates=names.moves_dates
        )
        self._sources = [self._borrowed] * names.borrows + names.own
        self._earlier: set[str] = set()
        renamable = [entity for entity, cores in self._analysis.cores.items() if cores]
        self._doubtful = [
            e for e in renamable if e.kind != "date" and (not e.category or self._analysis.is_doubtful(e))
        ]
        self._safe = [entity for entity in renamable if entity not in self._doubtful]
        subject = self._coverage.subject if "subject" in guards else None
        self._subject = None if subject is None else self._analysis.entities[subject]
        # In a text about crime, every person is renamed, however much has changed.
        people = [e for e in self._safe if e.category == "person" and self._analysis.mentions_crime]
        self._first = [self._subject, *people] if self._subject else people

    def sample(self, origin: Origin, rng: random.Random) -> DocumentCounterfactual | Reject:
        """One counterfactual. With the variety guard it differs from those that this sampler gave before."""
        self._borrowed.quota = self._quotas[origin.variant - 1]
        choice = Choice(self._analysis, self._sources, rng, self._vetoes)
        self._rename_enough(choice, rng)
        self.refusals.update(choice.refusals)
        spliced = rewrite(self._analysis, choice.names)
        if rejected := self._check(choice, spliced):
            return Reject(origin, *rejected)
        self._earlier.add(spliced.text)
        self._borrowed.remember(new.proposal for new in choice.names.values())
        return self._counterfactual(choice, spliced, origin)

    def _rename_enough(self, choice: Choice, rng: random.Random) -> None:
        """The subject, then the entities in the most triples. Doubtful names change only to save the document."""
        for entity in self._first:
            choice.rename(entity)
        is_enough = False
        for entity in (entity for entity in self._in_order(self._safe, rng) if entity not in choice.renamed):
            is_enough = is_enough or self._is_enough(choice)
            if (not is_enough and self._counts(entity)) or rng.random() < self._settings.extra_share:
                choice.rename(entity)
        if self._subject and choice.refusals["known_facts"]:  # Those facts were about its neighbours' old names.
            choice.retry(self._subject)
        for entity in filter(self._counts, self._in_order(self._doubtful, rng)):
            if not choice.renamed or self._shortfall(_positions(choice)):
                choice.rename(entity)
        for outer, inner in self._nested if "nested_names" in self._guards else ():
            if self._analysis.entities[outer] in choice.renamed:
                choice.rename(self._analysis.entities[inner])

    def _in_order(self, entities: Sequence[Entity], rng: random.Random) -> list[Entity]:
        ends = self._coverage.ends if self._subject else Counter[int]()
        return sorted(rng.sample(entities, len(entities)), key=lambda e: (e.kind == "date", -ends[e.index]))

    def _counts(self, entity: Entity) -> bool:
        """Whether renaming it brings the document nearer to enough."""
        return bool(self._coverage.ends[entity.index] or not self._coverage.triples)

    def _is_enough(self, choice: Choice) -> bool:
        replaced = _positions(choice)
        return (
            bool(self._coverage.triples)
            and self._coverage.affected(replaced) > self._settings.min_affected
            and (not self._subject or self._coverage.share_of_ends(replaced) >= self._settings.min_ends)
        )

    def _shortfall(self, replaced: Collection[int]) -> str | None:
        return self._coverage.shortfall(replaced, self._settings.min_affected, needs_subject=bool(self._subject))

    def _vetoes(self, names: Mapping[Entity, tuple[str, ...]], choice: Choice) -> Iterator[GuardName]:
        """The guards that need the corpus. They pass over an entity's other names, which may be yet to change."""
        if not any(map(self._facts.knows, names.values())):
            return
        old = self._original.names
        new = {entity.index: own for entity, own in chain(choice.renamed.items(), names.items())}
        fresh = {e: tuple([name for name in own if name not in old[e]]) or own for e, own in new.items()}
        for fault in faults.against_the_corpus(self._facts, self._coverage, old, fresh, (e.index for e in names)):
            yield faults.FAULTS[fault.kind]

    def _check(self, choice: Choice, spliced: Spliced) -> tuple[str, str] | None:
        """Why the finished text cannot be kept, if it cannot. It is read as `relcf check` will read it."""
        pair = faults.Pair(self._original, self._original.after(spliced), self._coverage, self._facts)
        if not pair.changed:
            return "no-candidates", "no entity has a fitting replacement"
        if shortfall := self._shortfall(pair.changed):
            return "too-few-affected", shortfall
        if "variety" in self._guards and spliced.text in self._earlier:
            self.refusals["variety"] += 1
            return "repeated-variant", "the draw was the same as an earlier variant"
        if known := next(self._known_people(choice), None):
            self.refusals["harm"] += 1
            return "real-person", f"the text is about a crime, and {known.name!r} could not be renamed"
        for fault in pair.faults(self._nested):
            if (guard := faults.FAULTS[fault.kind]) in self._guards:
                self.refusals[guard] += 1
                return fault.kind, fault.message
        return None

    def _known_people(self, choice: Choice) -> Iterator[Entity]:
        """The well-known people who would stay in a false story about a crime."""
        for entity in self._analysis.entities if self._analysis.mentions_crime else ():
            stays = entity.category == "person" and self._analysis.cores[entity] and entity not in choice.renamed
            if stays and lexicon.is_well_known(entity.name.split()[-1]):
                yield entity

    def _counterfactual(self, choice: Choice, spliced: Spliced, origin: Origin) -> DocumentCounterfactual:
        original = self._cleaned.document
        sentences, entities = self._text.after(spliced)
        replacements = []
        for entity in sorted(choice.renamed, key=lambda entity: entity.index):
            old, new = (
                tuple(dict.fromkeys(m.name for m in side[entity.index])) for side in (original.entities, entities)
            )
            gone = tuple(name for name in old if name not in new)
            replacements.append(Replacement(entity.index, gone, new, *self._provenance(choice, entity)))
        old_names = [name for replacement in replacements for name in replacement.original]
        keeps_title = self._settings.preset == "paper"
        title = original.title if keeps_title else new_title(entities, self._coverage.subject, old_names)
        document = Document(title, sentences, entities, original.triples, spliced.text)
        return DocumentCounterfactual(origin, document, self._cleaned.entity_map, tuple(replacements))

    def _provenance(self, choice: Choice, entity: Entity) -> tuple[str, str, str]:
        """The split and title of the donor, if there is one, and the reason for the new name."""
        cores = [core for core in self._analysis.cores[entity] if core in choice.names]
        core = max(cores, key=lambda core: (core.entity is entity or core.role == "year", core.role == "surname"))
        proposal = choice.names[core].proposal
        is_own = core.entity is entity or core.role == "year"
        reason = proposal.reason if is_own else f'changes with "{next(iter(core.entity.names))}"'
        return (proposal.split, proposal.title, reason) if isinstance(proposal, Borrowed) else ("", "", reason)


def _positions(choice: Choice) -> list[int]:
    return [entity.index for entity in choice.renamed]
