"""The page's data: the originals, and one entry for each counterfactual or reject."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, groupby, repeat
from operator import itemgetter

from relcf._support.progress import track
from relcf.dataset.loading import Split
from relcf.dataset.pairing import AS_GIVEN, Pair, Rules
from relcf.dataset.release import Release
from relcf.methods.counterfactuals import Origin
from relcf.methods.rows import Row
from relcf.records import Document, Record, Sentence, join_words, key
from relcf.reporting.answers import PairedAnswers, WrongAnswer, entity_names
from relcf.scoring.consistency import checked_pairing

Extent = tuple[int, int, int]  # start, end, entity

_SPLIT_ORDER = ("test", "validation", "train")
# Spaces that only tokenising put there.
_LOOSE_SPACE = re.compile(r" (?=[,.;:!?)%](?: |\Z)|'s\b)|(?<=\() ")


class Strings(dict[str, int]):
    """Numbers each string, so that the page stores it once: a document's variants share most of their text."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))

    def numbers(self, texts: Iterable[str]) -> list[int]:
        return [self[text] for text in texts]


class Entries:
    """`factual` and `counterfactual` count the labels on each side. An entry's `original` indexes `originals`."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.strings = rules, Strings()
        self.originals: list[Row] = []
        self.rows: list[Row] = []
        self.factual, self.counterfactual, self.types = Counter[str](), Counter[str](), set[str]()

    @classmethod
    def of_answers(cls, answers: PairedAnswers) -> "Entries":
        entries, factual = cls(answers.rules), answers.factual.split
        entries._add(factual, list(entries._pairs(factual, answers.counterfactual.split, (), answers)))
        return entries

    @classmethod
    def of_release(cls, release: Release, answers: PairedAnswers | None) -> "Entries":
        entries, counts, rejects = (
            cls(answers.rules if answers else AS_GIVEN),
            release.manifest.counts,
            release.rejects(),
        )
        sources = {name: Origin.of(name, 0) for name in counts}
        attempted = [split for split in _SPLIT_ORDER if any(origin.split == split for origin in sources.values())]
        for split in track(attempted, "Reading splits"):
            factual = Split.from_release(release, split, release.rows("factual", split))
            found = [(row["position"], entries._rejected(row)) for row in rejects if row["split"] == split]
            for name in (name for name, origin in sources.items() if origin.split == split and counts[name].kept):
                rows = release.rows("cf-only", name)
                given = answers if answers and answers.counterfactual.split.name == name else None
                kept = entries._pairs(factual, Split.from_release(release, name, rows), rows, given)
                found += [(position, entry | {"variant": sources[name].variant}) for position, entry in kept]
            entries._add(factual, sorted(found, key=lambda item: item[1]["variant"]))
        return entries

    def relations(self) -> list[str]:
        """Every relation that an entry can be found by, the commonest first."""
        intended = (entry["reject"]["relation"] for entry in self.rows if "reject" in entry)
        counts = self.factual + self.counterfactual + Counter(filter(None, intended))
        return [relation for relation, _ in counts.most_common()]

    def unique_titles(self) -> set[str]:
        """The titles by which an address can name an original."""
        uses = Counter(original["title"] for original in self.originals)
        return {text for text, number in self.strings.items() if uses[number] == 1}

    def wrong_answers(self) -> Iterator[WrongAnswer]:
        return (answer for entry in self.rows for side in entry.get("wrong", ()) for answer in side)

    def variants(self) -> dict[str, list[int]]:
        """The variants of each split, in the page's order. It is empty for a split that has only one."""
        found: dict[str, set[int]] = {}
        for entry in self.rows:
            found.setdefault(self.originals[entry["original"]]["split"], set()).add(entry.get("variant", 1))
        return {split: sorted(variants) if len(variants) > 1 else [] for split, variants in found.items()}

    def payload(self) -> Row:
        with_variants = [split for split, variants in self.variants().items() if variants]
        return {
            "strings": list(self.strings),
            "originals": self.originals,
            "entries": self.rows,
            "variants": with_variants,
        }

    def _add(self, factual: Split, found: list[tuple[int, Row]]) -> None:
        """Add entries, each after the row number of its original. An original that has none is left out."""
        for position, group in groupby(sorted(found, key=itemgetter(0)), itemgetter(0)):
            record = factual.records[position]
            for _, entry in group:
                address = _address(factual.name, record, entry.get("variant", 1), entry.pop("name", ""))
                self.rows.append(entry | {"original": len(self.originals), "address": address})
            types, triples = _entity_types(record), _triples(record, self.rules)
            self.types.update(filter(None, types))
            self.factual.update(triple[2] for triple in triples)
            self.originals.append(self._passage(record) | {"split": factual.name, "types": types, "triples": triples})

    def _rejected(self, reject: Row) -> Row:
        why = {"reason": reject["reason"], "relation": reject["relation"]}
        texts = {column: self.strings[reject[column]] for column in ("detail", "attempt", "reply")}
        return {"variant": reject["variant"], "reject": why | texts}

    def _pairs(
        self, factual: Split, changed: Split, rows: Sequence[Row], answers: PairedAnswers | None
    ) -> Iterator[tuple[int, Row]]:
        """`rows` are those of `changed`, whose columns say how each was made."""
        for pair in answers.pairs if answers else checked_pairing(factual, changed).pairs:
            entry = self._kept(pair, factual, changed, rows[pair.counterfactual] if rows else {})
            yield pair.factual, entry | (answers.on_page[pair] if answers else {})

    def _kept(self, pair: Pair, factual: Split, counterfactual: Split, row: Row) -> Row:
        original, changed = factual.records[pair.factual], counterfactual.records[pair.counterfactual]
        triples = pair.align(original, changed, self.rules)
        self.counterfactual.update(after[2] for _, after in triples if after)
        id = counterfactual.links[pair.counterfactual].id or ""
        entry = self._passage(changed) | {"id": self.strings[id], "name": id or key(changed)}
        if isinstance(changed, Sentence):
            steps = {column: self.strings[row.get(column, "")] for column in ("causal_term", "new_term", "reasoning")}
            return entry | steps | {"map": [0, 1], "added": [triples[0][1]]}
        marks = counterfactual.supported[pair.counterfactual]
        supported = self.rules.keys(compress(changed.triples or (), marks or repeat(True)))
        # The triples are the original's, taken through the map, so only the exceptions are stored.
        return entry | {
            "map": pair.entity_map,
            "replaced": sorted(pair.replaced),
            "removed": [i for i, (_, after) in enumerate(triples) if after is None],
            "unsupported": [i for i, (_, after) in enumerate(triples) if after and after not in supported],
            "added": [after for before, after in triples if before is None],
            "replacements": list(map(self._replacement, row.get("replacements", ()))),
        }

    def _replacement(self, made: Row) -> list[int]:
        source = f"{made['source_title']} ({made['source_split']})" if made["source_title"] else ""
        texts = (" / ".join(made["original"]), " / ".join(made["replacement"]), source, made["reason"])
        return [made["entity"], *self.strings.numbers(texts)]

    def _passage(self, record: Record) -> Row:
        """`text` has each sentence as gap, mention, entity, gap, mention, entity and so on, ending with a gap.

        Of mentions that overlap, only one is marked. `within` gives an entity that has no mark the one that covers it.
        """
        mentions: list[list[Extent]]
        if isinstance(record, Sentence):
            mentions = [[(span.start, span.end, e) for e, span in enumerate((record.head, record.tail))]]
            text = [_cut_text(record.text, mentions[0], self.strings)]
        else:
            mentions = [[] for _ in record.sentences]
            for e, entity in enumerate(record.entities):
                for mention in entity:
                    mentions[mention.sentence].append((mention.start, mention.end, e))
            text = [_cut_words(*sentence, self.strings) for sentence in zip(record.sentences, mentions, strict=True)]
        marked = {entity for sentence in text for entity in sentence[2::3]}
        within = {
            entity: next(outer for _, end, outer in _outermost(sentence) if end > start)
            for sentence in mentions
            for start, _, entity in sentence
            if entity not in marked
        }
        names = self.strings.numbers(entity_names(record))
        return {"title": self.strings[key(record)], "text": text, "names": names, "within": within}


def _address(split: str, original: Record, variant: int, name: str) -> str:
    """What a link to an entry holds. It does not depend on the page's other entries, and titles may repeat."""
    text = original.sentences if isinstance(original, Document) else original.tagged
    return hashlib.sha256(json.dumps([split, key(original), text, variant, name]).encode()).hexdigest()[:12]


def _entity_types(record: Record) -> list[str]:
    if isinstance(record, Document):
        return [entity[0].type for entity in record.entities]
    return [record.head.type, record.tail.type]


def _triples(record: Record, rules: Rules) -> list[tuple[int, int, str, list[int]]]:
    """Each distinct triple with its evidence, in the order of `Pair.align`."""
    if isinstance(record, Sentence):
        return [(0, 1, str(record.relation), [])]
    evidence = {triple: set[int]() for triple in rules.keys(record.triples)}
    for triple in record.triples or ():
        for found in rules.keys([triple]):
            evidence[found].update(triple.evidence)
    return [(*triple, sorted(sentences)) for triple, sentences in evidence.items()]


def _cut_text(text: str, mentions: list[Extent], strings: Strings) -> list[int]:
    pieces, at = [], 0
    for start, end, entity in _outermost(mentions):
        pieces += [strings[text[at:start]], strings[text[start:end]], entity]
        at = end
    return [*pieces, strings[text[at:]]]


def _cut_words(words: Sequence[str], mentions: list[Extent], strings: Strings) -> list[int]:
    def gap(start: int, end: int) -> int:
        # Joined with the letter on each side of it, to learn whether spaces stand there.
        before, after = "".join(words[start - 1 : start])[-1:], "".join(words[end : end + 1])[:1]
        text = join_words(word for word in (before, *words[start:end], after) if word)
        return strings[_LOOSE_SPACE.sub("", text[len(before) : len(text) - len(after)])]

    pieces, at = [], 0
    for start, end, entity in _outermost(mentions):
        pieces += [gap(at, start), strings[_LOOSE_SPACE.sub("", join_words(words[start:end]))], entity]
        at = end
    return [*pieces, gap(at, len(words))]


def _outermost(mentions: list[Extent]) -> Iterator[Extent]:
    """The mentions to mark: of those that overlap, the first and longest."""
    at = 0
    for start, end, entity in sorted(mentions, key=lambda mention: (mention[0], -mention[1])):
        if start >= at:
            yield start, end, entity
            at = end
