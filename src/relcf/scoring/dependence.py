"""How far an extractor's answers depend on the names, beyond its noise: the result that an audit and its page share."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, field_serializer, field_validator

from relcf.scoring.intervals import Share

Verdict = Literal["reads", "depends-on-names", "too-little-to-tell"]
TripleVerdict = Literal["read", "remembered", "unstable", "untested"]

TRIPLE_VERDICTS: dict[TripleVerdict, str] = {
    "remembered": "given every time with the real names, and never with the others",
    "read": "given with the real names and with the others",
    "unstable": "given too irregularly to tell",
    "untested": "no name that it rests on was changed",
}


class AuditedTriple(BaseModel, frozen=True):
    """A distinct triple that was given on an original, in the extractor's own words.

    Attributes:
        document: The text's file name, title or id.
        in_text: Whether both ends occur in the text.
        given, given_renamed: How many answers had it, on the original and under other names.
        sentence, renamed_sentence: For a remembered triple, the passage about its ends, under both sets of names.
    """

    document: str
    head: str
    relation: str
    tail: str
    in_text: bool
    verdict: TripleVerdict
    given: int
    given_renamed: int
    sentence: str = ""
    renamed_sentence: str = ""


class Dependence(BaseModel, frozen=True):
    """The part of `audit.json` that needs no gold labels. An audit in format 1 has only the `figures`.

    Attributes:
        verdict, verdict_sentence: The verdict, and its size and reason in words.
        retest: Of the triples in one answer on an original, the share in another answer on it.
        name_dependence: 1 - (the same share under other names) / `retest`, over the triples that a renaming touches.
        figures: These and the others, each with its count and 95% interval.
        triple_counts: How many of the `triples` have each verdict.
        triples: A long sequence lies on disk, and is read as it is used.
    """

    verdict: Verdict | None = None
    verdict_sentence: str = ""
    retest: float | None = None
    name_dependence: float | None = None
    figures: dict[str, Share]
    triple_counts: dict[TripleVerdict, int] = {}
    triples: Sequence[AuditedTriple] = ()

    @field_validator("triples")
    @classmethod
    def _as_tuple(cls, triples: Sequence[AuditedTriple]) -> Sequence[AuditedTriple]:
        return tuple(triples)

    @field_serializer("triples")
    def _as_list(self, triples: Sequence[AuditedTriple]) -> list[AuditedTriple]:
        return list(triples)
