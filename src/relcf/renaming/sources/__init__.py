"""Where new names come from. A source only proposes: short forms, grammar, clashes and leftovers are the renamer's."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, runtime_checkable

# So many proposals of one source are tried for a name, before it stays or goes to the next source.
MOST_PROPOSALS = 40


@dataclass(frozen=True)
class NameRequest:
    """What a source is asked to find a name for.

    Attributes:
        old: The words to replace: a person's whole name, or the core of another name, such as "Erie" in "Lake Erie".
        category: "person", "place", "organisation" or "thing". It is None for a term, a number or a year.
        type: The entity's type as the text's own labels spell it, such as "PER" or "Gene".
        kind: What the text says it is, if it does: "country", "region", "settlement", "river", "band" and so on.
        gender: "man", "woman", or None if the text does not tell.
        fictional: Whether a well-known name would be refused, as in a text about crime.
        english: Whether the text is in English.
        entities: The positions of the entities that go by this name.
    """

    old: str
    category: str | None
    type: str
    kind: str | None = None
    gender: str | None = None
    fictional: bool = False
    english: bool = True
    entities: tuple[int, ...] = ()


@dataclass(frozen=True)
class Proposal:
    """A name with what its source knows of it. The `reason` goes into a dataset's column of replacements."""

    name: str
    kind: str | None = None
    gender: str | None = None
    reason: str = ""


@runtime_checkable
class NameSource(Protocol):
    """Anything that proposes names. Subclass it, or just write `propose`.

    ```python
    class Rivers(relcf.NameSource):
        def propose(self, request, rng):
            return rng.sample(["Aare", "Isar", "Lech"], 3) if request.kind == "river" else []
    ```
    """

    def propose(self, request: NameRequest, rng: random.Random) -> Iterable[str | Proposal]:
        """Names for one request, the best first. The renamer takes the first that fits, and reads at most 40.

        Draw only from `rng`, so that the same seed gives the same names. With no proposal, the old name stays.
        """
        ...


def proposals(sources: Iterable[NameSource], request: NameRequest, rng: random.Random) -> Iterator[Proposal]:
    """Each source's proposals in turn."""
    for source in sources:
        for proposed in islice(source.propose(request, rng) or (), MOST_PROPOSALS):
            if isinstance(proposed, Proposal):
                yield proposed
            else:
                yield Proposal(proposed, reason=f"from {type(source).__name__}")
