"""One pair of a dataset, before and after, for its card and for a notebook."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import groupby, islice

from relcf.dataset.release import DataFiles
from relcf.methods.counterfactuals import Origin
from relcf.methods.rows import Row
from relcf.records import join_words

_CANDIDATES = 50
_SENTENCES = 3


@dataclass(frozen=True)
class Side:
    """`text` is in stretches, each with whether it is a replaced name. `label` is a relation, or one triple."""

    id: str
    text: list[tuple[str, bool]]
    label: str

    def html(self, escape: Callable[[str], str]) -> str:
        return join_words(f"<b>{escape(words)}</b>" if bold else escape(words) for words, bold in self.text)


@dataclass(frozen=True)
class ExamplePair:
    split: str
    before: Side
    after: Side


def example(data: DataFiles) -> ExamplePair:
    """From the first split that has counterfactuals, so that test rows show only when there are no others."""
    manifest = data.manifest
    split = next(split for split, counts in manifest.counts.items() if counts.kept)
    originals = data.stream("factual", Origin.of(split, 0).split)
    candidates = islice(data.stream("cf-only", split), _CANDIDATES)
    if (labels := manifest.labels) is not None:
        after = min(candidates, key=lambda row: len(row["sentence"]))
        before = next(row for row in originals if row["id"] == after["original_id"])
        sides = (Side(row["id"], [(row["sentence"], False)], labels[row["relation"]]) for row in (before, after))
        return ExamplePair(split, *sides)
    after = min(candidates, key=_passage_length)
    before = next(islice(originals, after["original_doc_id"], None))
    return ExamplePair(split, *_passages(before, after, manifest.relation_names))


def _replaced(row: Row) -> set[int]:
    return {replacement["entity"] for replacement in row["replacements"]}


def _passage_length(row: Row) -> tuple[bool, int]:
    """Orders documents by how briefly they show a change: an opening that holds a changed triple, in few words."""
    return _opening_triple(row) is None, sum(map(len, row["sents"][:_SENTENCES]))


def _opening_triple(row: Row) -> Row | None:
    shown = {e for e, entity in enumerate(row["vertexSet"]) if any(m["sent_id"] < _SENTENCES for m in entity)}
    replaced = _replaced(row)
    triples = [t for t in row["labels"] or () if {t["h"], t["t"]} <= shown and {t["h"], t["t"]} & replaced]
    return min(triples, key=lambda triple: max(triple["evidence"], default=len(row["sents"])), default=None)


def _passages(before: Row, after: Row, names: Mapping[str, str]) -> tuple[Side, Side]:
    entity_map, replaced = after["entity_map"], _replaced(after)
    triple = _opening_triple(after)
    # Clean-up merges entities, so the original's triple is found through the map and not by its indices.
    originals = {(entity_map[t["h"]], entity_map[t["t"]], t["r"]): t for t in before["labels"] or ()}
    original_triple = triple and originals.get((triple["h"], triple["t"], triple["r"]))
    originals_replaced = [e for e, mapped in enumerate(entity_map) if mapped in replaced]
    return _side(before, originals_replaced, original_triple, names), _side(after, replaced, triple, names)


def _side(row: Row, bold: Collection[int], triple: Row | None, names: Mapping[str, str]) -> Side:
    entities = row["vertexSet"]
    marked = {(m["sent_id"], w) for e in bold for m in entities[e] for w in range(*m["pos"])}
    words = [
        (word, (s, w) in marked)
        for s, sentence in enumerate(row["sents"][:_SENTENCES])
        for w, word in enumerate(sentence)
    ]
    words += [("…", False)] * (len(row["sents"]) > _SENTENCES)
    text = [(join_words(word for word, _ in run), is_bold) for is_bold, run in groupby(words, lambda item: item[1])]
    if triple is None:
        return Side(row["title"], text, "")
    head, tail = (min(entities[triple[end]], key=lambda m: (m["sent_id"], m["pos"]))["name"] for end in "ht")
    return Side(row["title"], text, f"({head}, {names.get(triple['r'], triple['r'])}, {tail})")
