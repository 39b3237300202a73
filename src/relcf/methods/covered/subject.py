"""The entity that a document is about, and a title that gives no replaced name away."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain

from relcf.methods.covered.names import key
from relcf.records import Document

_QUALIFIER = re.compile(r"\s*\(.*\)$")


def subject_of(document: Document) -> int | None:
    """The entity whose name is most like the title or, if none shares a word with it, the one in the most triples."""
    title = _QUALIFIER.sub("", document.title)
    titles = [set(key(text).split()) for text in (title, title.partition(", ")[0])]
    in_a_title = set[str]().union(*titles)
    ends = Counter(e for triple in document.triples or () for e in (triple.head, triple.tail))

    def rank(entity: int) -> tuple[float, int]:
        names = [set(key(mention.name).split()) for mention in document.entities[entity]]
        if all(map(in_a_title.isdisjoint, names)):
            return 0, ends[entity]
        return max(len(name & words) / (len(name | words) or 1) for name in names for words in titles), ends[entity]

    return max(range(len(document.entities)), key=rank, default=None)


def new_title(counterfactual: Document, subject: int | None, old_names: Collection[str]) -> str:
    """The subject's name in the counterfactual. If that holds a replaced name, another entity's name serves."""
    entities = counterfactual.entities
    names = (mention.name for mention in chain(() if subject is None else entities[subject], *entities))
    starts = [f" {key(old)}" for old in old_names]  # "Gershonites" gives "Gershon" away too.
    safe = (name for name in names if name.strip() and not any(start in f" {key(name)}" for start in starts))
    return next(safe, "Untitled")
