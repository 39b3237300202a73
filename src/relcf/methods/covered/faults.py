"""What is wrong with a finished counterfactual, read from it and its original alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product, starmap
from typing import NamedTuple

from relcf.formats import Problem
from relcf.methods.counterfactuals import Counterfactual, DocumentCounterfactual, Splits
from relcf.methods.covered.dates import Date, compare, dates_in, is_numeric
from relcf.methods.covered.edit import WordSpan
from relcf.methods.covered.english import grammar
from relcf.methods.covered.knowledge import Knowledge, scopes
from relcf.methods.covered.names import NameFinder, contains, key, keys, tokens
from relcf.methods.covered.sentences import as_documents
from relcf.methods.covered.settings import GuardName
from relcf.methods.rows import RowMaker
from relcf.records import Document, Entity, Record, join_words

# Each kind of fault, and the guard that prevents it.
FAULTS: dict[str, GuardName] = {
    "name-collision": "shared_names",
    "alias-swap": "aliases",
    "still-true": "known_facts",
    "leftover": "leftovers",
    "leftover-inside-name": "nested_names",
    "half-changed-name": "nested_names",
    "wrong-form": "form",
    "dates-out-of-order": "chronology",
    "wrong-article": "articles",
    "lost-triple": "lossless",
}


class Fault(NamedTuple):
    """`entities` are the renamed entities that are to blame, where the fault tells."""

    kind: str
    message: str
    entities: tuple[int, ...] = ()


class SwappedDocument:
    """An original and its counterfactual. `old[e]` and `new[e]` are the names of the counterfactual's entity `e`."""

    def __init__(
        self, original: Document, counterfactual: Document, entity_map: Sequence[int], knowledge: Knowledge
    ) -> None:
        self.original, self.counterfactual = original, counterfactual
        self.entity_map, self.knowledge = entity_map, knowledge
        self.old: list[frozenset[str]] = [frozenset() for _ in counterfactual.entities]
        for entity, e in zip(original.entities, entity_map, strict=True):
            if e >= 0:
                self.old[e] |= {m.name if original.holds(m) else join_words(original.words(m)) for m in entity}
        self.new = [frozenset([mention.name for mention in entity]) for entity in counterfactual.entities]
        self.changed = dict.fromkeys(e for e, names in enumerate(self.new) if not names <= self.old[e])

    def label(self, entity: int) -> str:
        return repr(self.counterfactual.entities[entity][0].name)

    def changed_triples(self) -> Iterator[tuple[int, str, int]]:
        triples = self.counterfactual.triples or ()
        return ((t.head, t.relation, t.tail) for t in triples if t.head in self.changed or t.tail in self.changed)

    def forms(self) -> Iterator[tuple[int, bool]]:
        """Each changed entity that has or had a date, a number or a demonym, and whether it kept its forms."""
        for e in self.changed:
            types = _types(self.counterfactual.entities[e])
            old, new = ({self.knowledge.strict_form(n, types) for n in names} for names in (self.old[e], self.new[e]))
            if any(old | new):
                spelt = {self.knowledge.strict_form(n, types) or self._invented_form(n) for n in self.new[e]}
                yield e, any(forms in (old, self._forms_needed(e, types)) for forms in (new, spelt))

    def telling_names(self, entity: int) -> frozenset[str]:
        """Its names, less those that stayed and now mean the new name: "the Council", "she", "the company"."""
        if not (fresh := self.new[entity] - self.old[entity]) or fresh == self.new[entity]:
            return self.new[entity]
        is_named = self.knowledge.english and not all(map(grammar.is_a_description, fresh))
        return fresh | {
            name
            for name in self.new[entity]
            if not (any(contains(other, name) for other in fresh) or (is_named and grammar.is_a_description(name)))
        }

    def kept_names(self, entity: int) -> list[str]:
        """The old English names that still identify a renamed entity: a surname or a translation, but not "Council"."""
        if self.old[entity].isdisjoint(self.new[entity]):
            return []
        mentions, telling = self.counterfactual.entities[entity], self.telling_names(entity)
        if not self.knowledge.english or is_numeric(mentions[0].name, _types(mentions)):
            return []
        kept = sorted(name for name in self.old[entity] & self.new[entity] if not grammar.is_a_description(name))
        return [
            name
            for name in kept
            if name in telling or any(len(word) > 1 and not grammar.is_common(word) for word in tokens(name))
        ]

    def _invented_form(self, name: str) -> tuple[str, ...] | None:
        """No corpus shows how an invented name is used, so only its ending tells that it is a demonym."""
        if self.knowledge.has_name(name) or not name.endswith(("an", "ans", "ese")):
            return None
        return ("plural",) if name.endswith("s") else ("demonym",)

    def _forms_needed(self, entity: int, types: frozenset[str]) -> set[tuple[str, ...] | None]:
        """The forms that the original's mentions call for. "U.S." in "the U.S. state" stands for a demonym."""
        return {
            ("demonym",)
            if (place := self.knowledge.place([m.name], types))
            and place.demonyms
            and grammar.is_adjective(self.original.sentences[m.sentence], m.start, m.end)
            else self.knowledge.strict_form(m.name, types)
            for mentions, e in zip(self.original.entities, self.entity_map, strict=True)
            if e == entity
            for m in mentions
        }


def find_faults(pair: SwappedDocument) -> Iterator[Fault]:
    for check in (_collisions, _aliases, _still_true, _leftovers, _nested, _forms, _dates, _articles, _lost):
        yield from check(pair)


def count_faults(
    splits: Splits[Record], counterfactuals: Sequence[Counterfactual], *, english: bool, needed: float
) -> tuple[list[Problem], dict[str, int]]:
    """A built dataset's faults, whatever its preset and guards, and a count of every kind, even at 0."""
    problems, rows = [], RowMaker(splits)
    for made, pair in pairs(splits, counterfactuals, english=english):
        found = list(find_faults(pair))
        if (affected := len(list(pair.changed_triples())) / len(pair.counterfactual.triples or ())) <= needed:
            found.append(Fault("too-few-affected", f"only {affected:.0%} of the triples have a changed name"))
        for kind, message, _ in found:
            place = f"row {rows.counterfactual(made)['id']}"
            problems.append(Problem(kind, made.origin.counterfactual_split, place, message))
    kinds = [problem.kind for problem in problems]
    return problems, {kind: kinds.count(kind) for kind in (*FAULTS, "too-few-affected")}


def pairs(
    splits: Splits[Record], counterfactuals: Sequence[Counterfactual], *, english: bool
) -> Iterator[tuple[Counterfactual, SwappedDocument]]:
    """Each counterfactual beside its original."""
    originals = {split: as_documents(records) for split, records in splits.items()}
    for group, known in scopes(splits):
        knowledge = Knowledge(chain.from_iterable(originals[split] for split in known), english=english)
        for made in (made for made in counterfactuals if made.origin.split in group):
            original = originals[made.origin.split][made.origin.position]
            if isinstance(made, DocumentCounterfactual):
                yield made, SwappedDocument(original, made.document, made.entity_map, knowledge)
            else:
                yield made, SwappedDocument(original, as_documents([made.sentence])[0], (0, 1), knowledge)


def _collisions(pair: SwappedDocument) -> Iterator[Fault]:
    old, new = _namesakes(pair.old), _namesakes(pair.new)
    for a, b in sorted(old ^ new):
        now = "now" if (a, b) in new else "no longer"
        yield Fault("name-collision", f"{pair.label(a)} and {pair.label(b)} {now} share a name", (a, b))


def _namesakes(entities: Sequence[frozenset[str]]) -> set[tuple[int, int]]:
    bearers = defaultdict(list)
    for e, names in enumerate(entities):
        for name in keys(names):
            bearers[name].append(e)
    return {two for same in bearers.values() if len(same) > 1 for two in combinations(same, 2)}


def _aliases(pair: SwappedDocument) -> Iterator[Fault]:
    for e in pair.changed:
        if not pair.knowledge.aliases(pair.old[e]).isdisjoint(map(key, pair.new[e] - pair.old[e])):
            yield Fault("alias-swap", f"{pair.label(e)} is another name for {min(pair.old[e])!r}")


def _still_true(pair: SwappedDocument) -> Iterator[Fault]:
    names = list(map(pair.telling_names, range(len(pair.new))))
    for head, relation, tail in pair.changed_triples():
        if pair.knowledge.is_fact(names[head], relation, names[tail]):
            message = f"({pair.label(head)}, {relation}, {pair.label(tail)}) is a fact of the corpus"
            yield Fault("still-true", message, (head, tail))


def _leftovers(pair: SwappedDocument) -> Iterator[Fault]:
    finder, mentions = NameFinder(pair.counterfactual), list(chain.from_iterable(pair.counterfactual.entities))
    for name in sorted({name for e in pair.changed for name in pair.old[e] - pair.new[e]}):
        for span in finder.find(name):
            kind = "leftover-inside-name" if any(map(span.overlaps, map(WordSpan.of, mentions))) else "leftover"
            yield Fault(kind, f"{name!r} was replaced, but still stands in sentence {span.sentence}")
    for e in pair.changed:
        for name in pair.kept_names(e):
            yield Fault("leftover", f"{min(pair.new[e] - pair.old[e])!r} is still called {name!r}", (e,))


def _nested(pair: SwappedDocument) -> Iterator[Fault]:
    def holds(names: Sequence[frozenset[str]], outer: int, inner: int) -> bool:
        return any(starmap(contains, product(names[outer], names[inner])))

    changed = pair.changed
    ends = {(head, tail) if head in changed else (tail, head) for head, _, tail in pair.changed_triples()}
    for outer, inner in sorted(ends):
        if inner not in changed and holds(pair.old, outer, inner) and not holds(pair.new, outer, inner):
            message = f"{pair.label(outer)} replaced a name that held {pair.label(inner)}"
            yield Fault("half-changed-name", message, (outer,))


def _forms(pair: SwappedDocument) -> Iterator[Fault]:
    for e, kept in pair.forms():
        if not kept:
            yield Fault("wrong-form", f"{sorted(pair.old[e])} became {sorted(pair.new[e])}", (e,))


def _dates(pair: SwappedDocument) -> Iterator[Fault]:
    def earliest(names: frozenset[str]) -> Date | None:
        return min((date for name in names for date in dates_in(name, english=pair.knowledge.english)), default=None)

    dated = [
        (e, old, new)
        for e, entity in enumerate(pair.counterfactual.entities)
        if is_numeric(entity[0].name, _types(entity))
        and (old := earliest(pair.old[e]))
        and (new := earliest(pair.new[e]))
    ]
    for (a, old_a, new_a), (b, old_b, new_b) in combinations(dated, 2):
        if compare(old_a, old_b) * compare(new_a, new_b) < 0:
            yield Fault("dates-out-of-order", f"{pair.label(a)} and {pair.label(b)} have changed places")


def _articles(pair: SwappedDocument) -> Iterator[Fault]:
    for mention in (m for e in pair.changed for m in pair.counterfactual.entities[e] if pair.knowledge.english):
        before = grammar.word_before(pair.counterfactual.sentences[mention.sentence], mention.start)
        doubled = before in ("a", "an", "the") and mention.name.lower().startswith("the ")
        if tokens(mention.name) and (
            doubled or (before in ("a", "an") and before != grammar.indefinite_article(mention.name))
        ):
            yield Fault("wrong-article", f"{before!r} stands before {mention.name!r}")


def _lost(pair: SwappedDocument) -> Iterator[Fault]:
    kept = {(t.head, t.relation, t.tail) for t in pair.counterfactual.triples or ()}
    for t in pair.original.triples or ():
        if (pair.entity_map[t.head], t.relation, pair.entity_map[t.tail]) not in kept:
            head, tail = (pair.original.entities[e][0].name for e in (t.head, t.tail))
            yield Fault("lost-triple", f"clean-up lost ({head!r}, {t.relation}, {tail!r})")


def _types(entity: Entity) -> frozenset[str]:
    return frozenset(mention.type for mention in entity)
