"""Files of predictions: DocRED's submission, SemEval's answers, any table of either, or a corpus in any layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Sized
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, cast

from relcf import formats
from relcf._support.text import UTF8, plain_key, read_bytes
from relcf.dataset.loading import Split
from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats.corpus import named
from relcf.formats.fields import COLUMNS, Field
from relcf.formats.layouts import layout_of
from relcf.formats.reading import NO_FIELDS, UnknownLayout, new_context, open_records, read_parts
from relcf.formats.tables import Table, tables_in
from relcf.records import Document, InvalidRecord, Record, Sentence, Triple, key

logger = get_logger(__name__)

# A row, and what messages call it.
_Rows = list[tuple[str, Any]]

_SUBMISSION = 'Give rows such as {"title": "...", "h_idx": 0, "t_idx": 1, "r": "P17"}, or a corpus in any layout.'
_ANSWERS = "Give an id and a label on each line. The labels alone will do for a gold without ids, one for each row."
_INDEXED: dict[str, tuple[str, ...]] = {
    "title": ("id", "doc_id", "doc_key", "document"),
    "h_idx": ("h",),
    "t_idx": ("t",),
}
_NAMED = {"title": _INDEXED["title"], "head": ("subject",), "tail": ("object",)}
_LABEL = (*COLUMNS["relation"], "r")
# Where the layouts that do not call them `relations` keep their labels.
_LABELS_OF = {"docred": "labels", "casrel": "triple_list", "scier": "rel", "label-studio": "annotations"}
_ANY_LABEL = "|".join(map(plain_key, _LABEL))
_PREDICTED = re.compile(f"pred(icted|ictions?|s)?({_ANY_LABEL})?|({_ANY_LABEL}|y)pred(icted)?")
_BARE_DIRECTION = re.compile(r'(?<![^,\n]) *([^",;|\t\n]+\(e[12], ?e[12]\))')


def read_file(path: Path, gold: Split, *, encoding: str | None, offsets: str | None, raise_limits: float) -> Any:
    """The predictions by the gold's titles or ids, or as a list in the order of its rows."""
    file = str(path)
    context = new_context(file, raise_limits, encoding, offsets, dict(gold.head_roles))
    reading: dict[str, Any] = {"name": file, "offsets": offsets, "raise_limits": raise_limits}
    if formats.is_brat(path):
        return _from_corpus(formats.read(path, encoding=encoding, **reading), gold)
    content = read_bytes(path, context.limits)
    try:
        layout, _, raws = open_records(content, None, context)
    except UnknownLayout:
        return _from_table(tables_in(content, file, encoding or UTF8, raise_limits), gold)
    if layout in NO_FIELDS:
        return _from_corpus(read_parts([(file, content)], layout, context), gold)
    rows = [(f"line {raw.line}" if raw.line else f"prediction {at}", raw.value) for at, raw in enumerate(raws)]
    for place, row in rows:
        if isinstance(row, InvalidRecord):
            raise RelcfError(f"{file}: {place}: {row.problem}.")
    rows = _without_gold(rows, file, gold)
    if not (layout or any(layout_of(row) for _, row in rows[:50])):
        return _from_rows(rows, file, gold)
    values = [_with_label_name(row, context.labels) for _, row in rows]
    return _from_corpus(formats.read(values, layout=layout, head_roles=context.head_roles, **reading), gold)


def _with_label_name(row: Any, classes: Sequence[str] | None) -> Any:
    """Parquet's class ids as the names that it declares."""
    label = Field(row).get(*_LABEL) if classes else Field(None)
    is_class = classes and type(label.value) is int and 0 <= label.value < len(classes)
    return row | {label.path: classes[label.value]} if classes and is_class else row


def _without_gold(rows: _Rows, file: str, gold: Split) -> _Rows:
    """A system's output often keeps the gold's labels beside its own, which then take their place."""
    keys = dict.fromkeys(name for _, row in rows if isinstance(row, Mapping) for name in row if row[name])
    columns = [name for name in keys if _PREDICTED.fullmatch(plain_key(name))]
    if len(candidates := columns or _columns_of_labels(rows, gold)) > 1:
        raise RelcfError(
            f"{file}: any of the columns {quoted(candidates)} could hold the predictions. Call the right one "
            "`prediction`, and no other so."
        )
    if not columns:
        return rows

    def own(row: Mapping[str, Any]) -> dict[str, Any]:
        layout, predicted = layout_of(row), row.get(columns[0])
        field = _LABELS_OF.get(layout or "", "relations" if isinstance(predicted, list) else "relation")
        gone = {*map(plain_key, (*_LABEL, *_LABELS_OF.values(), columns[0]))}
        return {name: value for name, value in row.items() if plain_key(name) not in gone} | {field: predicted}

    return [(place, own(row) if isinstance(row, Mapping) else row) for place, row in rows]


def _columns_of_labels(rows: _Rows, gold: Split) -> list[str]:
    """The columns in which most cells are labels of the gold, other than numbers."""
    labels = {label for label in gold.relations if not label.isdecimal()}
    cells = (item for _, row in rows if isinstance(row, Mapping) for item in row.items())
    counts = Counter(name for name, cell in cells if isinstance(cell, str) and cell in labels)
    return [name for name, count in counts.items() if 2 * count > len(rows)]


def _from_table(tables: list[Table], gold: Split) -> Any:
    if len(tables) > 1:
        raise RelcfError(f"{tables[0].file} has {len(tables)} sheets. Give the predictions a file of their own.")
    [table] = tables
    if not table.text.strip():
        return {}
    if "\t" not in table.text:  # SemEval's labels hold a comma, which few programs quote.
        table = table._replace(text=_BARE_DIRECTION.sub(r'"\1"', table.text))
    for columns in (_INDEXED, _NAMED) if gold.task == "documents" else ({"id": COLUMNS["id"]},):
        if (found := table.rows(list(columns), columns)) is not None:
            rows = [(f"line {number}", row) for number, row in found]
            return _from_rows(_without_gold(rows, table.file, gold), table.file, gold)
    if gold.task == "documents":
        raise RelcfError(
            f"{table.file} is not JSON, a corpus, or a table with a header. It begins "
            f"{quoted(table.text.lstrip()[:60])}. {_SUBMISSION}"
        )
    lines = [line.cells for line in table.lines("\t")]
    is_header = _PREDICTED.fullmatch(first := plain_key(lines[0][0])) or re.fullmatch(_ANY_LABEL, first)
    labels = [cells[0] for cells in lines[bool(is_header) :]]
    if max(map(len, lines)) == 1 and set(labels) & set(gold.classes or gold.relations) and _is_ordered(labels, gold):
        return _by_position(labels, table.file, gold)
    pairs = table.pairs(_ANSWERS)
    if _PREDICTED.fullmatch(first := plain_key(pairs[0].cells[1])) or re.fullmatch(_ANY_LABEL, first):
        pairs = pairs[1:]
    return _from_rows([(f"line {n}", {"id": id, "label": label}) for n, (id, label), _ in pairs], table.file, gold)


def _from_rows(rows: _Rows, file: str, gold: Split) -> Any:
    """Rows that are each a document's triples, one of them, or one sentence's label."""
    documents = gold.task == "documents"
    titles = set(map(key, gold.records))
    answers: dict[str, Any] = {}
    for place, value in rows:
        row = Field(value)
        try:
            if documents:
                title = row.get("title", *_INDEXED["title"])
                answers.setdefault(title.text() if title.text() in titles else title.key(), []).extend(_triples(row))
                continue
            if not (id := row.get(*COLUMNS["id"]).key()):
                raise InvalidRecord("id", "it is missing")
            label = row.get(*_LABEL)
            if label.missing and not any(re.fullmatch(_ANY_LABEL, plain_key(name)) for name in value):
                raise InvalidRecord("label", f"it is none of {quoted(list(value))}")
            if id in answers:
                raise RelcfError(f"{file}: {place} repeats the id {id!r}. Give one label for each sentence.")
            answers[id] = label.value if type(label.value) is int else label.key() or None
        except InvalidRecord as error:
            raise _refusal(file, place, error, _SUBMISSION if documents else _ANSWERS) from error
    if documents or not _is_ordered(answers, gold) or answers.keys() <= set(map(key, gold.records)):
        return answers
    # Lines that count through the rows, from wherever they start, may have been sorted as text or shuffled.
    counted = {int(id): label for id, label in answers.items() if re.fullmatch(r"[0-9]{1,18}", id)}
    if len(counted) == len(answers) == max(counted, default=0) - min(counted, default=0) + 1:
        return _by_position([counted[number] for number in sorted(counted)], file, gold)
    return _by_position(list(answers.values()), file, gold)


def _refusal(file: str, place: str, error: InvalidRecord, remedy: str) -> RelcfError:
    return RelcfError(f"{file}: {', '.join(filter(None, (place, error.field)))}: {error.problem}. {remedy}")


def _triples(row: Field) -> list[Any]:
    """A row's list of `triples`, or the one triple that it is, by indexes or by names."""
    if not (listed := row.get("triples")).missing:
        return [item.value for item in listed.items()]
    is_named = row.get("h_idx", "h").missing and not row.get("head", "subject").missing
    _, head, tail = (row.get(name, *others) for name, others in (_NAMED if is_named else _INDEXED).items())
    relation = row.get("r", *_LABEL).text()
    if is_named and isinstance(head.value, str):
        return [(head.text(), relation, tail.text())]
    return [Triple(head.integer(), tail.integer(), relation)]


def _is_ordered(answers: Sized, gold: Split) -> bool:
    """Whether the gold has no ids of its own, and there is an answer for each of its rows."""
    numbers = {str(row + 1) for row in range(len(gold.records) + len(gold.skipped))}
    has_ids = any(link.id for link in gold.links) or not numbers.issuperset(map(key, gold.records))
    return not has_ids and len(answers) in (len(gold.records), len(numbers))


def _by_position(labels: list[Any], file: str, gold: Split) -> list[Any]:
    logger.warning(f"{gold} has no ids, so the lines of {file} are matched to its rows by position.")
    return labels


def _from_corpus(corpus: formats.Corpus, gold: Split) -> list[Any]:
    """Each record answers the gold's row with the same text. Titles and ids only choose among several such rows."""
    corpus.require_valid()
    rows = defaultdict(list)
    for row, record in enumerate(gold.records):
        rows[_content(record)].append(row)
    answers: dict[int, Any] = {}
    unknown = []
    for record in corpus.records:
        if not (free := [row for row in rows.get(_content(record), ()) if row not in answers]):
            unknown.append(record)
            continue
        row = min(free, key=lambda row: key(gold.records[row]) != key(record))
        if isinstance(record, Sentence):
            answers[row] = record.relation
        else:
            answers[row] = _aligned(record, cast(Document, gold.records[row]), corpus.name)
    if len(unknown) > len(gold.skipped):
        raise RelcfError(
            f"{corpus.name}: {len(unknown):,} of its {len(corpus.records):,} records have a text or a pair that is not "
            f"among the {gold.task} of {gold}, or have it twice. The first is {named(unknown[0])}. Check that it was "
            "made for this split, and that --predictions is for the factual rows."
        )
    if unknown:
        logger.warning(f"{corpus.name}: {len(unknown):,} predictions are left out with the skipped rows.")
    return [answers.get(row) for row in range(len(gold.records))]


def _content(record: Record) -> str:
    """What a row is in any layout, however it was cut into words."""
    text = "".join(chain(*record.sentences)) if isinstance(record, Document) else record.tagged
    return "".join(text.split())


def _aligned(predicted: Document, gold: Document, file: str) -> list[Triple]:
    """The triples, between the gold's entities. An entity is the one with which it shares the most mentions."""
    theirs, ours = _mentions(predicted), _mentions(gold)

    def entity(at: int) -> int:
        if theirs == ours:
            return at
        shares = [len(theirs[at] & spans) / len(theirs[at] | spans) for spans in ours]
        if not any(shares) or shares.count(max(shares)) > 1:
            raise RelcfError(
                f"{file}: {named(predicted)} relates {quoted(predicted.entities[at][0].name)}, which is not one "
                "entity of the gold. Predict on the gold's entities. `relcf audit` takes a system that finds its own."
            )
        return shares.index(max(shares))

    return [Triple(entity(triple.head), entity(triple.tail), triple.relation) for triple in predicted.triples or ()]


def _mentions(document: Document) -> list[set[tuple[int, int]]]:
    """Each entity's spans, in characters other than spaces."""
    edges = [0, *accumulate(len("".join(word.split())) for word in chain(*document.sentences))]
    starts = [0, *accumulate(map(len, document.sentences))]
    return [
        {(edges[starts[m.sentence] + m.start], edges[starts[m.sentence] + m.end]) for m in entity}
        for entity in document.entities
    ]
