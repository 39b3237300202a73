"""Entity nodes (section 2.2 of the paper): entities with their names, relation maps and context snippets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, NamedTuple

from relcf.records import Document, join_words

Role = tuple[str, str]

SUBJECT: Role = ("", "subject")


class Loan(NamedTuple):
    """What an entity can lend and borrow when the guards are on.

    Donors are sorted by what they surely pass for, such as "place country" or "person woman". An entity `offers` one
    of these, if any, and `wants` those that surely fit it. `names` are what it lends: a name, and perhaps its core.
    """

    offers: str | None
    wants: tuple[str, ...]
    names: tuple[str, ...]
    kind: str | None = None

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Loan":
        """A loan from its JSON."""
        offers, wants, names, kind = values
        return cls(offers, tuple(wants), tuple(names), kind)


@dataclass(eq=False, slots=True)
class Node:
    """One entity of one document. `names` maps each distinct name to its words; `roles` is its relation map."""

    split: str
    document: Document
    entity: int
    names: Mapping[str, tuple[str, ...]]
    types: frozenset[str]
    roles: frozenset[Role]
    contexts: tuple[str, ...]
    loan: Loan | None = None

    @property
    def title(self) -> str:
        return self.document.title


class Donor(NamedTuple):
    """A node that lends its names. It stands without its document, so a pool can lie on disk."""

    split: str
    title: str
    names: Mapping[str, tuple[str, ...]]
    loan: Loan | None


def nodes_of(
    document: Document,
    split: str,
    context_words: int,
    subject: int | None = None,
    loans: Mapping[int, Loan] | None = None,
) -> Iterator[Node]:
    """A node for each entity that is in a triple, and among the `loans` if those are given.

    Being the `subject` counts as a role. A document without triples gives nodes without roles, if it has loans.
    """
    roles: dict[int, set[Role]] = {} if document.triples else {e: set() for e in loans or ()}
    if subject is not None and document.triples:
        roles[subject] = {SUBJECT}
    for triple in document.triples or ():
        roles.setdefault(triple.head, set()).add((triple.relation, "head"))
        roles.setdefault(triple.tail, set()).add((triple.relation, "tail"))
    words = list(chain.from_iterable(document.sentences))
    offsets = [0, *accumulate(map(len, document.sentences))]
    for e in sorted(e for e in roles if loans is None or e in loans):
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
            loan=loans[e] if loans else None,
        )
