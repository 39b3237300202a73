"""Entity nodes (section 2.2 of the paper): entities with their names, relation maps and context snippets."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, chain

from relcf.records import Document, join_words

Role = tuple[str, str]

SUBJECT: Role = ("", "subject")


@dataclass(eq=False, slots=True)
class Node:
    """One entity of one document. `names` maps each distinct name to its words; `roles` is its relation map.

    A `misplaced` entity has a span that did not hold its name in the source corpus.
    """

    split: str
    document: Document
    entity: int
    names: Mapping[str, tuple[str, ...]]
    types: frozenset[str]
    roles: frozenset[Role]
    contexts: tuple[str, ...]
    misplaced: bool = False

    @property
    def title(self) -> str:
        return self.document.title


@dataclass(eq=False, slots=True)
class Donor:
    """What the guards ask of a node that lends its names. It stands without its document, so a pool can lie on disk."""

    split: str
    title: str
    names: Mapping[str, tuple[str, ...]]
    types: frozenset[str]
    kind: str | None
    is_subject: bool
    misplaced: bool
    may_offend: bool


def nodes_of(
    document: Document,
    split: str,
    context_words: int,
    subject: int | None = None,
    misplaced: Container[int] = (),
    only: Container[int] | None = None,
) -> Iterator[Node]:
    """A node for each entity that is in a triple. The others share no role with anything, so they never match.

    Being the `subject` counts as a role, so that a subject has candidates even if it is in no triple.
    """
    roles: dict[int, set[Role]] = {subject: {SUBJECT}} if subject is not None and document.triples else {}
    for triple in document.triples or ():
        roles.setdefault(triple.head, set()).add((triple.relation, "head"))
        roles.setdefault(triple.tail, set()).add((triple.relation, "tail"))
    words = list(chain.from_iterable(document.sentences))
    offsets = [0, *accumulate(map(len, document.sentences))]
    for e in sorted(e for e in roles if only is None or e in only):
        mentions = document.entities[e]
        if not all(mention.name.strip() for mention in mentions):
            continue  # A span of white space is no name to replace, or to give to another.
        spans = ((offsets[m.sentence] + m.start, offsets[m.sentence] + m.end) for m in mentions)
        contexts = (join_words(words[max(0, start - context_words) : end + context_words]) for start, end in spans)
        yield Node(
            split,
            document,
            e,
            names={mention.name: document.words(mention) for mention in mentions},
            types=frozenset(mention.type for mention in mentions),
            roles=frozenset(roles[e]),
            contexts=tuple(dict.fromkeys(contexts)),
            misplaced=e in misplaced,
        )
