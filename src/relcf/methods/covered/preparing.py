"""A split's documents, cleaned and with their nodes."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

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


class Preparer:
    """`refusals` counts the entities that guards left out, and `changes` what clean-up did to each split."""

    def __init__(self, settings: CoveredSettings, source: CorpusNames, *, english: bool) -> None:
        self._settings, self._guards, self._source = settings, settings.active_guards, source
        self._knowledge = Knowledge((), english=english)
        self.refusals, self.changes = Counter[GuardName](), dict[str, Counter[str]]()
        self.donor_counts = Counter[str]()

    def prepare(self, documents: Sequence[Document], split: str) -> Sequence[Prepared]:
        """Of documents on disk, only the choice of entities is kept. The rest is quick to make again."""
        self.changes[split] = Counter()
        chosen = (self._choose(document, split) for document in documents)
        if not is_on_disk(documents):
            return [prepared for prepared, _ in chosen]
        choices = [(subject, tuple(node.entity for node in nodes)) for (_, nodes), subject in chosen]

        def again(at: int) -> Prepared:
            cleaned, (subject, entities) = self._clean(documents[at]), choices[at]
            return Prepared(cleaned, list(self._nodes(cleaned, split, subject, entities)))

        return by_position(again, documents)

    def donors(self, documents: Iterable[Prepared]) -> Iterator[Node]:
        return (node for document in documents for node in document.nodes if not is_shifted(node, self._guards))

    def texts(self, documents: Sequence[Prepared]) -> Iterator[str]:
        """What must be embedded. Names come first, so that a search finds their vectors side by side."""
        contexts = Spool[list[str]](recent=0)
        for document in documents:
            donors = list(self.donors([document]))
            yield from (name for node in donors for name in node.names)
            # That preset compares new names with every entity's, even one in no triple.
            if self._settings.preset == "published":
                yield from (mention.name for entity in document.cleaned.document.entities for mention in entity)
            contexts.add([context for node in donors for context in node.contexts])
        yield from chain.from_iterable(contexts.finish())

    def _choose(self, document: Document, split: str) -> tuple[Prepared, int | None]:
        cleaned = self._clean(document)
        subject = subject_of(cleaned.document) if "subject" in self._guards else None
        found = self._source.targets(self._nodes(cleaned, split, subject))
        nodes = without_nested_names(found, self._knowledge) if "nested_names" in self._guards else found
        self.refusals["nested_names"] += len(found) - len(nodes)
        self.changes[split] += cleaned.changes
        self.donor_counts[split] += sum(not is_shifted(node, self._guards) for node in nodes)
        return Prepared(cleaned, nodes), subject

    def _clean(self, document: Document) -> Cleaned:
        if "lossless" in self._guards:
            return keep_everything(document)
        return merge_and_prune(document, published=self._settings.preset == "published")

    def _nodes(
        self, cleaned: Cleaned, split: str, subject: int | None, only: Container[int] | None = None
    ) -> Iterator[Node]:
        return nodes_of(cleaned.document, split, self._settings.context_words, subject, cleaned.misplaced, only)
