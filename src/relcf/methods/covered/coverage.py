"""How much of a document has changed, and the entity that it is about."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain

from relcf.records import Document, Entity
from relcf.renaming.names import key

_QUALIFIER = re.compile(r"\s*\(.*\)$")
# With its subject and fewer of its triples' ends replaced than this, a document is too easy to recognise.
_ENDS_WITHOUT_SUBJECT = 0.6


class Coverage:
    """`ends` counts, for each entity, the triples' heads and tails that it is."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.triples = document.triples or ()
        self.ends = Counter(e for triple in self.triples for e in (triple.head, triple.tail))
        self.triples_of: list[set[int]] = [set() for _ in document.entities]
        for t, triple in enumerate(self.triples):
            self.triples_of[triple.head].add(t)
            self.triples_of[triple.tail].add(t)

    def affected(self, replaced: Iterable[int]) -> float:
        """The paper's AffectR: the share of the triples that have a replaced end."""
        return len(set[int]().union(*map(self.triples_of.__getitem__, replaced))) / len(self.triples)

    def share_of_ends(self, replaced: Iterable[int]) -> float:
        return sum(map(self.ends.__getitem__, replaced)) / (2 * len(self.triples))

    def shortfall(self, replaced: Collection[int], min_affected: float, *, needs_subject: bool) -> str | None:
        """Why these replacements are too few, if they are. Any will do for a document without triples."""
        if not self.triples:
            return None
        if (affected := self.affected(replaced)) <= min_affected:
            return f"{affected:.0%} of the triples could be changed, and over {min_affected:.0%} must be"
        # A sentence, with its one triple, is about neither entity more than the other.
        keeps_subject = needs_subject and len(self.triples) > 1 and self.subject not in replaced
        if keeps_subject and (share := self.share_of_ends(replaced)) < min(_ENDS_WITHOUT_SUBJECT, min_affected):
            return f"the subject keeps its name, and only {share:.0%} of the triples' heads and tails could be changed"
        return None

    @cached_property
    def subject(self) -> int | None:
        """The entity whose name is most like the title. If none shares a word with it, the one in most triples."""
        title = _QUALIFIER.sub("", self._document.title)
        titles = [set(key(text).split()) for text in (title, title.partition(", ")[0])]
        in_a_title = set[str]().union(*titles)

        def rank(entity: int) -> tuple[float, int]:
            names = [set(key(mention.name).split()) for mention in self._document.entities[entity]]
            if all(map(in_a_title.isdisjoint, names)):
                return 0, self.ends[entity]
            likeness = max(len(name & words) / (len(name | words) or 1) for name in names for words in titles)
            return likeness, self.ends[entity]

        return max(range(len(self._document.entities)), key=rank, default=None)


def new_title(entities: tuple[Entity, ...], subject: int | None, old_names: Collection[str]) -> str:
    """The subject's name in the counterfactual. If that holds a replaced name, another entity's name serves."""
    names = (mention.name for mention in chain(() if subject is None else entities[subject], *entities))
    starts = [f" {key(old)}" for old in old_names]  # "Gershonites" gives "Gershon" away too.
    safe = (name for name in names if name.strip() and not any(start in f" {key(name)}" for start in starts))
    return next(safe, "Untitled")
