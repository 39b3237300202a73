"""A split's documents, cleaned and with their nodes."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from relcf._support.parallel import spread
from relcf._support.spool import Spool, by_position, is_on_disk
from relcf.methods.covered.chronology import is_shifted
from relcf.methods.covered.cleanup import Cleaned, keep_everything, merge_and_prune
from relcf.methods.covered.guards import without_nested_names
from relcf.methods.covered.knowledge import Knowledge
from relcf.methods.covered.nodes import Node, nodes_of
from relcf.methods.covered.settings import CoveredSettings, GuardName
from relcf.methods.covered.sources import CorpusNames
from relcf.methods.covered.subject import subject_of
from relcf.records import Document


class Prepared(NamedTuple):
    """A cleaned document, and its entities that can be replaced or be donors."""

    cleaned: Cleaned
    nodes: list[Node]


class Choice(NamedTuple):
    """The entities of a document that became nodes, and what is counted of it."""

    subject: int | None
    entities: tuple[int, ...]
    donors: int
    nested: int
    changes: Counter[str]


class Preparer:
    """`refusals` counts the entities that guards left out, and `changes` what clean-up did to each split."""

    def __init__(self, settings: CoveredSettings, source: CorpusNames, *, english: bool) -> None:
        self._settings, self._guards, self._source = settings, settings.active_guards, source
        self._knowledge = Knowledge((), english=english)
        self.refusals, self.changes = Counter[GuardName](), dict[str, Counter[str]]()
        self.donor_counts = Counter[str]()

    def prepare(self, documents: Sequence[Document], split: str) -> Sequence[Prepared]:
        """Of documents on disk, only the choice of entities is kept. The rest is quick to make again."""
        if not is_on_disk(documents):
            made = [self.prepare_one(document, split) for document in documents]
            self._count((choice for _, choice in made), split)
            return [prepared for prepared, _ in made]
        with spread(lambda document: self.prepare_one(document, split)[1], documents) as chosen:
            choices = self._count(chosen, split)

        def again(at: int) -> Prepared:
            cleaned, (subject, entities) = self._clean(documents[at]), choices[at]
            return Prepared(cleaned, list(self._nodes(cleaned, split, subject, entities)))

        return by_position(again, documents)

    def prepare_one(self, document: Document, split: str) -> tuple[Prepared, Choice]:
        """Unlike `prepare`, this adds nothing to the counters."""
        cleaned = self._clean(document)
        subject = subject_of(cleaned.document) if "subject" in self._guards else None
        found = self._source.targets(self._nodes(cleaned, split, subject))
        nodes = without_nested_names(found, self._knowledge) if "nested_names" in self._guards else found
        prepared, entities = Prepared(cleaned, nodes), tuple(node.entity for node in nodes)
        return prepared, Choice(subject, entities, len(self.donors(prepared)), len(found) - len(nodes), cleaned.changes)

    def donors(self, document: Prepared) -> list[Node]:
        return [node for node in document.nodes if not is_shifted(node, self._guards)]

    def texts(self, documents: Sequence[Prepared]) -> Iterator[str]:
        """What must be embedded. Names come first, so that a search finds their vectors side by side."""
        names, contexts = Spool[list[str]](), Spool[list[str]]()
        with spread(self._texts_of, documents) as texts:
            for own_names, own_contexts in texts:
                names.add(own_names)
                contexts.add(own_contexts)
        return chain(*map(chain.from_iterable, (names.finish(), contexts.finish())))

    def _texts_of(self, document: Prepared) -> tuple[list[str], list[str]]:
        donors = self.donors(document)
        names = [name for node in donors for name in node.names]
        if self._settings.preset == "published":  # It compares new names with every entity's, even one in no triple.
            names += (mention.name for entity in document.cleaned.document.entities for mention in entity)
        return names, [context for node in donors for context in node.contexts]

    def _count(self, choices: Iterable[Choice], split: str) -> list[tuple[int | None, tuple[int, ...]]]:
        """Add up the choices' counts, and return what is left of them."""
        self.changes[split], left = Counter(), []
        for subject, entities, donors, nested, changes in choices:
            self.refusals["nested_names"] += nested
            self.changes[split] += changes
            self.donor_counts[split] += donors
            left.append((subject, entities))
        return left

    def _clean(self, document: Document) -> Cleaned:
        if "lossless" in self._guards:
            return keep_everything(document)
        return merge_and_prune(document, published=self._settings.preset == "published")

    def _nodes(
        self, cleaned: Cleaned, split: str, subject: int | None, only: Container[int] | None = None
    ) -> Iterator[Node]:
        return nodes_of(cleaned.document, split, self._settings.context_words, subject, cleaned.misplaced, only)
