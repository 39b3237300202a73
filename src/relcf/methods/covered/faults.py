"""What is wrong with a finished counterfactual: what the renamer's check finds, and what takes triples to see."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product, starmap

from relcf.formats import Problem
from relcf.methods.counterfactuals import Counterfactual, DocumentCounterfactual, Splits
from relcf.methods.covered.coverage import Coverage
from relcf.methods.covered.facts import KnownFacts, scopes
from relcf.methods.covered.sentences import as_documents
from relcf.methods.document_text import document_text
from relcf.methods.rows import RowMaker
from relcf.methods.running_text import RunningText
from relcf.records import Document, Record
from relcf.renaming import verify
from relcf.renaming.english.grammar import is_a_description
from relcf.renaming.guards import GuardName
from relcf.renaming.names import contains, folded_words, key
from relcf.renaming.text import Mention
from relcf.renaming.verify import Annotated, Fault

# Each kind of fault, and the guard that prevents it.
FAULTS: dict[str, GuardName] = verify.FAULTS | {
    "alias-swap": "aliases",
    "still-true": "known_facts",
    "half-changed-name": "nested_names",
    "lost-triple": "lossless",
}

Names = tuple[str, ...]


class Pair:
    """An original and its counterfactual, with the same entities in the same order."""

    def __init__(self, old: Annotated, new: Annotated, coverage: Coverage, facts: KnownFacts) -> None:
        self.old = old
        self.new = new
        self.coverage = coverage
        self.changed = verify.changed_entities(old, new)
        self._facts = facts

    def faults(self, nested: Iterable[tuple[int, int]] | None = None) -> Iterator[Fault]:
        """`nested` are the original's `nested_entities`, if the caller has them."""
        old, new = self.old.names, self.new.names
        yield from verify.verify(self.old, self.new)
        telling = {e: _telling_names(old[e], new[e]) for e in self.changed}
        yield from against_the_corpus(self._facts, self.coverage, old, telling, self.changed)
        for outer, inner in nested_entities(self.coverage, old) if nested is None else nested:
            if outer in telling and inner not in telling and not _holds(new[outer], old[inner]):
                yield Fault("half-changed-name", f"{new[outer][0]!r} replaced a name that held {old[inner][0]!r}")


def nested_entities(coverage: Coverage, names: Sequence[Names]) -> list[tuple[int, int]]:
    """Related entities of which the first has the second's name in its own, as "South Sudan" has "Sudan"."""
    words = [folded_words(" ".join(own)) for own in names]
    ends = {ends for t in coverage.triples for ends in ((t.head, t.tail), (t.tail, t.head))}
    return sorted((a, b) for a, b in ends if not words[a].isdisjoint(words[b]) and _holds(names[a], names[b]))


def against_the_corpus(
    facts: KnownFacts, coverage: Coverage, old: Sequence[Names], new: Mapping[int, Names], entities: Iterable[int]
) -> Iterator[Fault]:
    """Whether these entities' `new` names are synonyms, or make a true triple. A choice asks, and so does the check."""
    real = [e for e in entities if facts.knows(new[e])]
    for e in real:
        if not facts.aliases(old[e]).isdisjoint(key(name) for name in new[e] if name not in old[e]):
            yield Fault("alias-swap", f"{new[e][0]!r} is another name for {old[e][0]!r}")
    for t in sorted(set[int]().union(*(coverage.triples_of[e] for e in real))):
        triple = coverage.triples[t]
        head = new.get(triple.head) or old[triple.head]
        tail = new.get(triple.tail) or old[triple.tail]
        if facts.is_fact(head, triple.relation, tail):
            yield Fault("still-true", f"({head[0]!r}, {triple.relation}, {tail[0]!r}) is a fact of the corpus")


def _telling_names(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    """An entity's new names, less those that stayed and now mean the new name: "the Council", "she"."""
    fresh = [name for name in new if name not in old]
    if not fresh or len(fresh) == len(new):
        return new
    return tuple(
        name
        for name in new
        if name in fresh
        or not (is_a_description(name) or _holds((*fresh, *(other for other in old if other != name)), (name,)))
    )


def _holds(names: Iterable[str], parts: Iterable[str]) -> bool:
    return any(starmap(contains, product(names, parts)))


def count_faults(
    splits: Splits[Record], counterfactuals: Sequence[Counterfactual], *, english: bool, needed: float
) -> tuple[list[Problem], dict[str, int]]:
    """A built dataset's faults, whatever its preset and guards, and a count of every kind, even at 0."""
    problems, rows = [], RowMaker(splits)
    for made, original, counterfactual, pair in pairs(splits, counterfactuals, english=english):
        found = [*pair.faults(), *_lost(original, counterfactual, getattr(made, "entity_map", (0, 1)))]
        if shortfall := pair.coverage.shortfall(pair.changed, needed, needs_subject=False):
            found.append(Fault("too-few-affected", shortfall))
        for kind, message, _ in found:
            place = f"row {rows.counterfactual(made)['id']}"
            problems.append(Problem(kind, made.origin.counterfactual_split, place, message))
    kinds = [problem.kind for problem in problems]
    return problems, {kind: kinds.count(kind) for kind in (*FAULTS, "too-few-affected")}


def pairs(
    splits: Splits[Record], counterfactuals: Sequence[Counterfactual], *, english: bool
) -> Iterator[tuple[Counterfactual, Document, Document, Pair]]:
    """Each stored counterfactual, its original and itself as documents, and the two as texts."""
    originals = {split: as_documents(records) for split, records in splits.items()}
    for group, known in scopes(splits):
        facts = KnownFacts(chain.from_iterable(originals[split] for split in known), english=english)
        for made in (made for made in counterfactuals if made.origin.split in group):
            original = originals[made.origin.split][made.origin.position]
            document = made.document if isinstance(made, DocumentCounterfactual) else as_documents([made.sentence])[0]
            old, new = RunningText(original), RunningText(document, document_text(document, original))
            merged: list[list[Mention]] = [[] for _ in document.entities]
            for mentions, e in zip(old.mentions, getattr(made, "entity_map", (0, 1)), strict=True):
                merged[e] += mentions * (e >= 0)
            sides = Annotated(old.string, merged, english=english), Annotated(new.string, new.mentions, english=english)
            yield made, original, document, Pair(*sides, Coverage(document), facts)


def _lost(original: Document, counterfactual: Document, entity_map: Sequence[int]) -> Iterator[Fault]:
    kept = {(t.head, t.relation, t.tail) for t in counterfactual.triples or ()}
    for t in original.triples or ():
        if (entity_map[t.head], t.relation, entity_map[t.tail]) not in kept:
            head, tail = (original.entities[e][0].name for e in (t.head, t.tail))
            yield Fault("lost-triple", f"clean-up lost ({head!r}, {t.relation}, {tail!r})")
