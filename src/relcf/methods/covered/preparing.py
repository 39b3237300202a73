"""A document, cleaned and with its nodes, and what a corpus of them must embed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from relcf._support import parallel
from relcf._support.spool import Spool, by_position
from relcf.methods.covered.borrowing import loan_of
from relcf.methods.covered.cleanup import Cleaned, keep_everything, merge_and_prune
from relcf.methods.covered.coverage import Coverage
from relcf.methods.covered.nodes import Loan, Node, nodes_of
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.covered.sources import Names
from relcf.methods.running_text import RunningText
from relcf.records import Document
from relcf.renaming.entities import describe
from relcf.renaming.text import Text


class Prepared(NamedTuple):
    """A cleaned document, and its entities that borrow or lend."""

    cleaned: Cleaned
    nodes: list[Node]


class Survey(NamedTuple):
    """The texts to embed, and what clean-up did to each split. Names come first, so that their vectors lie together."""

    texts: Iterator[str]
    has_texts: bool
    changes: dict[str, Counter[str]]


class Preparer:
    def __init__(self, settings: CoveredSettings, names: Names, *, english: bool) -> None:
        self._settings = settings
        self._guards = settings.active_guards
        self._names = names
        self._english = english

    def prepare(self, documents: Sequence[Document], split: str) -> Sequence[Prepared]:
        """Only the loans take long, so workers find those, once. For documents on disk, the rest is made on demand."""
        with parallel.spread(self._loans, documents, always=not self._settings.follows_the_paper) as found:
            loans = Spool(_flattened, _unflattened).of(found)
        return by_position(lambda at: self._prepared(documents[at], split, loans[at]), documents)

    def prepare_one(self, document: Document, split: str) -> Prepared:
        return self._prepared(document, split, self._loans(document))

    def _prepared(self, document: Document, split: str, loans: dict[int, Loan]) -> Prepared:
        cleaned, settings = self._clean(document), self._settings
        subject = Coverage(cleaned.document).subject if "subject" in self._guards and loans else None
        nodes = nodes_of(
            cleaned.document, split, settings.context_words, subject, None if settings.follows_the_paper else loans
        )
        return Prepared(cleaned, list(nodes))

    def _clean(self, document: Document) -> Cleaned:
        if "lossless" in self._guards:
            return keep_everything(document)
        return merge_and_prune(document, published=self._settings.preset == "published")

    def _loans(self, document: Document) -> dict[int, Loan]:
        """With a second source behind the corpus, only the entities that surely fit something borrow or lend."""
        names = self._names
        if self._settings.follows_the_paper or not any(
            names.may_borrow(e[0].name, e[0].type) for e in document.entities
        ):
            return {}
        cleaned = self._clean(document)
        running = RunningText(cleaned.document)
        text = Text(running.string, chain.from_iterable(running.mentions), english=self._english)
        loans = {}
        for entity in (
            entity for entity in describe(text, running.mentions) if names.may_borrow(entity.name, entity.type)
        ):
            is_misplaced = "lossless" in self._guards and entity.index in cleaned.misplaced
            loan = loan_of(text, entity, self._guards, is_misplaced=is_misplaced)
            if loan and (loan.wants or not names.own):
                loans[entity.index] = loan
        return loans


def _flattened(loans: dict[int, Loan]) -> list[Any]:
    return list(loans.items())


def _unflattened(values: list[Any]) -> dict[int, Loan]:
    return {entity: Loan.of(loan) for entity, loan in values}


def survey(splits: Mapping[str, Sequence[Prepared]], settings: CoveredSettings) -> Survey:
    names, contexts = Spool[list[str]](), Spool[list[str]]()
    changes = {split: Counter[str]() for split in splits}
    has_texts = False
    for split, documents in splits.items():
        with parallel.spread(
            lambda document: (*texts_of(document, settings), document.cleaned.changes), documents
        ) as found:
            for own_names, own_contexts, own_changes in found:
                names.add(own_names)
                contexts.add(own_contexts)
                changes[split] += own_changes
                has_texts = has_texts or bool(own_contexts)
    return Survey(chain(*map(chain.from_iterable, (names.finish(), contexts.finish()))), has_texts, changes)


def texts_of(document: Prepared, settings: CoveredSettings) -> tuple[list[str], list[str]]:
    """A document's names and contexts."""
    names = [name for node in document.nodes for name in node.names]
    if settings.preset == "published":  # It compares new names with every entity's, even one in no triple.
        names += (mention.name for entity in document.cleaned.document.entities for mention in entity)
    return names, [context for node in document.nodes for context in node.contexts]
