"""The audited triples that a page holds. An audit may have more than any page could."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from relcf.scoring.dependence import TRIPLE_VERDICTS, AuditedTriple

MOST_TRIPLES = dict.fromkeys(TRIPLE_VERDICTS, 1000) | {"remembered": 5000}
LONGEST_PASSAGE = 1500  # In characters. The page compares two passages word by word, which takes quadratic time.


def listed_triples(triples: Iterable[AuditedTriple], pair_titles: Collection[str]) -> list[dict[str, Any]]:
    """The first triples of each verdict. One is `paired` if its document has a pair on the page to link to."""
    listed = []
    seen = Counter[str]()
    for triple in triples:
        seen[triple.verdict] += 1
        if seen[triple.verdict] <= MOST_TRIPLES[triple.verdict]:
            passages = {"sentence": _clipped(triple.sentence), "renamed_sentence": _clipped(triple.renamed_sentence)}
            listed.append(triple.model_dump() | passages | {"paired": triple.document in pair_titles})
    return listed


def _clipped(passage: str) -> str:
    return passage if len(passage) <= LONGEST_PASSAGE else f"{passage[:LONGEST_PASSAGE]} …"
