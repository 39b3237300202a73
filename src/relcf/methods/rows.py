"""Records and their counterfactuals as the rows of a dataset, and back."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from relcf import formats
from relcf.errors import RelcfError, quoted
from relcf.methods.counterfactuals import (
    Counterfactual,
    DocumentCounterfactual,
    Origin,
    Reject,
    Replacement,
    SentenceCounterfactual,
    Splits,
)
from relcf.methods.document_text import document_text
from relcf.methods.judges.facts import Flags
from relcf.methods.judges.rules import judge_by_rules
from relcf.records import Document, Record, Sentence, key

Row = dict[str, Any]

_TITLE_MARK = " ### "
_MARK = re.compile(r"(?:-cf| ### )(\d{1,9})\Z")
_EDIT_COLUMNS = ("causal_term", "new_term", "reasoning")


class RowMaker:
    """Makes the rows of one corpus. A sentence's relation is its label's name, which a table turns into a class id.

    `supported` has a judge's verdicts on each document's labels. Without it, the rules judge a document when asked.
    """

    def __init__(self, splits: Splits[Record], supported: Splits[Flags] | None = None) -> None:
        self.splits, self._supported = splits, supported
        # A corpus may already use our suffixes. Counting on from its highest one keeps every id and title unique.
        self.keys = {split: list(map(key, records)) for split, records in splits.items()}
        marks = map(_MARK.search, chain.from_iterable(self.keys.values()))
        self._taken = max((int(mark[1]) for mark in marks if mark), default=0)

    def id(self, split: str, position: int) -> str:
        return self.keys[split][position] if isinstance(self.splits[split][0], Sentence) else f"{split}-{position}"

    def factual(self, split: str, position: int) -> Row:
        record = self.splits[split][position]
        if isinstance(record, Sentence):
            return _sentence_row(record)
        return {
            "id": self.id(split, position),
            **formats.to_row(record),
            "original_doc_id": position,
            "is_counterfactual": False,
            "entity_map": list(range(len(record.entities))),
            "replacements": [],
            "text": document_text(record),
            "supported": list(self._verdicts(record, split, position)),
        }

    def counterfactual(self, made: Counterfactual) -> Row:
        split, position, variant = made.origin.split, made.origin.position, made.origin.variant
        original = self.splits[split][position]
        if isinstance(made, DocumentCounterfactual):
            assert isinstance(original, Document)
            return {
                "id": f"{split}-{position}-cf{variant}",
                **formats.to_row(made.document),
                "title": f"{made.document.title}{_TITLE_MARK}{self._taken + variant}",
                "original_doc_id": position,
                "is_counterfactual": True,
                "entity_map": list(made.entity_map),
                "replacements": list(map(_replacement_row, made.replacements)),
                "text": document_text(made.document, original),
                "supported": _carried(self._verdicts(original, split, position), original, made),
            }
        assert isinstance(original, Sentence)
        return _sentence_row(made.sentence) | {
            "id": f"{original.id}-cf{self._taken + variant}",
            "is_counterfactual": True,
            "original_id": original.id,
            **{column: getattr(made, column) for column in _EDIT_COLUMNS},
        }

    def _verdicts(self, document: Document, split: str, position: int) -> Flags:
        return judge_by_rules(document) if self._supported is None else self._supported[split][position]


class UniqueTitles:
    """Keeps the new titles of one counterfactual split apart, from each other and from those of the source's rows.

    A title that is taken gets a number, as in "Norlight (2) ### 1". It must see all the rows, in their order.
    """

    def __init__(self, originals: Sequence[str]) -> None:
        self._originals, self._uses = originals, dict.fromkeys(originals, 1)

    def __call__(self, title: str, position: int) -> str:
        wanted, mark, variant = title.rpartition(_TITLE_MARK)
        if wanted == self._originals[position]:
            return title
        free = wanted
        while free in self._uses:
            self._uses[wanted] += 1
            free = f"{wanted} ({self._uses[wanted]})"
        self._uses[free] = 1
        return free + mark + variant


def _carried(verdicts: Flags, original: Document, made: DocumentCounterfactual) -> list[bool]:
    """Each label takes the verdict of the one that it came from. The rules judge a label that a user's method added."""
    to, known = made.entity_map, dict[tuple[int, int, str], bool]()
    for triple, verdict in zip(original.triples or (), verdicts, strict=True):
        fact = to[triple.head], to[triple.tail], triple.relation
        known[fact] = verdict or known.get(fact, False)
    facts = [(triple.head, triple.tail, triple.relation) for triple in made.document.triples or ()]
    if not known.keys() >= set(facts):
        known = dict(zip(facts, judge_by_rules(made.document), strict=True)) | known
    return [known[fact] for fact in facts]


def _sentence_row(record: Sentence) -> Row:
    return {
        "id": record.id,
        "sentence": record.tagged,
        "relation": record.relation,
        "is_counterfactual": False,
        "original_id": record.id,
        **dict.fromkeys(_EDIT_COLUMNS, ""),
        "head_type": record.head.type,
        "tail_type": record.tail.type,
    }


def _replacement_row(replacement: Replacement) -> Row:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(replacement).items()}


def counterfactual_of(record: Record, row: Mapping[str, Any], origin: Origin) -> Counterfactual:
    """A counterfactual from its record, and the columns of its row that say how it was made."""
    if isinstance(record, Sentence):
        return SentenceCounterfactual(origin, record, *(str(row.get(column) or "") for column in _EDIT_COLUMNS))
    replacements = tuple(
        Replacement(**change | {side: tuple(change[side]) for side in ("original", "replacement")})
        for change in row.get("replacements", ())
    )
    entity_map = tuple(row.get("entity_map", range(len(record.entities))))
    return DocumentCounterfactual(origin, record, entity_map, replacements)


def counterfactual_from_row(
    row: object, original: Record, origin: Origin, keeps_label: bool, where: str
) -> Counterfactual | Reject:
    """Read and check what a user's method returned. A broken row is a fault in that method, so it is an error."""
    if not isinstance(row, Mapping):
        raise RelcfError(f"{where}, returned {quoted(row)}. Return the new row, or the reason why there is none.")
    corpus = formats.read([row], name=where)
    corpus.require_valid("Fix the method")
    (record,) = corpus.records
    if type(record) is not type(original):
        raise RelcfError(f"{where}, returned another kind of row than it was given. Keep its columns.")
    made = counterfactual_of(record, row, origin)
    if isinstance(made, DocumentCounterfactual):
        assert isinstance(original, Document)
        made = _with_replacements(made, original, where)
    dropped = _labels(record) is None and _labels(original) is not None
    if dropped or (keeps_label and _labels(record) != _labels(original, made)):
        raise RelcfError(f"{where}, changed or dropped the labels. Keep them, or set `keeps_label = False`.")
    if _text(record) == _text(original):
        return Reject(origin, "unchanged", "the text is the original's")
    return made


def _with_replacements(made: DocumentCounterfactual, original: Document, where: str) -> DocumentCounterfactual:
    document, entity_map = made.document, made.entity_map
    if len(entity_map) != len(original.entities) or not all(-1 <= e < len(document.entities) for e in entity_map):
        raise RelcfError(f"{where}: `entity_map` must give each original entity's index in the new row, or -1.")
    known = {m.name for entity in original.entities for m in entity if not original.holds(m)}
    for mention in (m for entity in document.entities for m in entity):
        if mention.name not in known and not document.holds(mention):
            words = " ".join(document.words(mention))
            raise RelcfError(f"{where}: the mention {mention.name!r} points at {words!r}. Update its `name` and `pos`.")
    replacements = []
    for entity, e in zip(original.entities, entity_map, strict=True):
        old = tuple(dict.fromkeys(m.name for m in entity))
        new = tuple(dict.fromkeys(m.name for m in document.entities[e])) if e >= 0 else ()
        if set(new) - set(old):
            replacements.append(Replacement(e, tuple(name for name in old if name not in new), new, "", "", ""))
    return DocumentCounterfactual(made.origin, document, entity_map, made.replacements or tuple(replacements))


def _labels(record: Record, made: Counterfactual | None = None) -> object:
    """A sentence's label, or a document's triples. Given its counterfactual, they are in that one's indexes."""
    if isinstance(record, Sentence):
        return record.relation
    if record.triples is None:
        return None
    to = made.entity_map if isinstance(made, DocumentCounterfactual) else range(len(record.entities))
    return {(to[t.head], to[t.tail], t.relation) for t in record.triples if -1 not in (to[t.head], to[t.tail])}


def _text(record: Record) -> object:
    return record.sentences if isinstance(record, Document) else record.tagged
