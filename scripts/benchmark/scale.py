"""Cold builds of DocRED's annotated training set, of a corpus as large as its distant set, and of huge documents."""

import json
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from statistics import mean

from relcf.formats import to_row
from relcf.methods.covered.settings import CoveredSettings
from relcf.records import Document, Mention, Triple, join_words
from relcf.renaming.dates import YEAR
from relcf.renaming.english.gazetteer import occurs_in
from scripts.benchmark.builds import build, documents_in, measured

_DOCRED = "docred/train_annotated.json.gz"
_SMALL, _MEDIUM, _LARGE = 305, 3050, 100_000
_ENTITIES = 1000
# Further variants reuse the search, so they too would hide it.
_VARIANTS = 1


def tenfold_real_documents(data: Path, work: Path) -> Iterator[str]:
    documents = documents_in(data / _DOCRED)
    small, medium = (build(work / str(n), "--train", _saved(documents, n, work)) for n in (_SMALL, _MEDIUM))
    yield f"{_SMALL:,} documents: {small}"
    yield f"{_MEDIUM:,} documents: {medium}: {medium.seconds / small.seconds:.1f} times"


def a_hundred_thousand_documents(data: Path, work: Path) -> Iterator[str]:
    """With the encoder's first layer alone. Embedding grows in step with the corpus, and would hide what does not."""
    from sentence_transformers import SentenceTransformer

    encoder, documents = work / "one-layer", documents_in(data / _DOCRED)
    SentenceTransformer(str(CoveredSettings().encoder), config_kwargs={"num_hidden_layers": 1}).save(str(encoder))
    options = ("--encoder", encoder, "--variants", str(_VARIANTS))
    medium = ("--train", _saved(documents, _MEDIUM, work), *options)
    copies = chain(documents, chain.from_iterable(_perturbed(documents, copy) for copy in count(1)))
    shards = _saved(copies, _LARGE, work)
    # On both sides of the long build, as a shared machine's speed drifts.
    short = [build(work / "before", *medium)]
    large = build(work / "large", "--train", shards, *options)
    yield f"{_LARGE:,} perturbed documents: {large}"
    yield f"the index's best is among the exact best three for {sum(large.recall)} of {len(large.recall):,} entities"
    short.append(build(work / "after", *medium))
    yield from (f"{_MEDIUM:,} real documents: {done}" for done in short)
    clock = large.seconds / _LARGE / mean(done.seconds / _MEDIUM for done in short)
    processor = large.processor_seconds / _LARGE / mean(done.processor_seconds / _MEDIUM for done in short)
    yield f"each takes {clock:.2f} times as long, and {processor:.2f} times as much of the processor"
    built, log = work / "large/built", work / "log.txt"
    usage = measured(log, "-m", "relcf", "check", built)
    yield f"relcf check: {usage}: {log.read_text().splitlines()[-1]}"
    training = ("--dataset", built, "--paired", "--recipe", "small", "--max-steps", "3", "--output-dir", work / "run")
    yield f"three steps of paired training: {measured(log, '-m', 'relcf', 'train', *training)}"


def documents_at_the_limits(data: Path, work: Path) -> Iterator[str]:
    """Each is built among 305 ordinary documents, whose embeddings are by then in the cache."""
    documents = documents_in(data / _DOCRED)
    ordinary = documents[:_SMALL]
    build(work, "--train", _saved(ordinary, _SMALL, work))
    alone = build(work, "--train", _saved(ordinary, _SMALL, work))
    yield f"{_SMALL} documents, warm: {alone}"
    for name, large in (("joined real documents", _joined(documents[_SMALL:])), ("one sentence", _list_of_people())):
        done = build(work, "--train", _saved([*ordinary, large], _SMALL + 1, work))
        extra = done.stages["swap"] - alone.stages["swap"]
        yield f"with {len(large.entities):,} entities in {name}: {done}: {extra:.1f} s more to swap"


def _joined(documents: Iterable[Document]) -> Document:
    """As many of the documents as fit within the limit on entities, as one."""
    joined = Document("joined", (), (), ())
    for document in documents:
        e, s = len(joined.entities), len(joined.sentences)
        if e + len(document.entities) <= _ENTITIES:
            entities = tuple(tuple(replace(m, sentence=m.sentence + s) for m in ms) for ms in document.entities)
            triples = (Triple(t.head + e, t.tail + e, t.relation) for t in document.triples or ())
            sentences = joined.sentences + document.sentences
            joined = Document("joined", sentences, joined.entities + entities, (*(joined.triples or ()), *triples))
    return joined


def _list_of_people() -> Document:
    """People with five mentions and ten siblings each, in a text that was never split into sentences."""
    names = [(f"Given{e}", f"Family{e}") for e in range(_ENTITIES)]
    words = tuple(word for name in names * 5 for word in (*name, "and"))
    entities = tuple(
        tuple(Mention(" ".join(name), 0, start, start + 2, "PER") for start in range(3 * e, len(words), 3 * _ENTITIES))
        for e, name in enumerate(names)
    )
    triples = tuple(Triple(e, (e + k) % _ENTITIES, "P3373") for e in range(_ENTITIES) for k in range(1, 11))
    return Document("list", (words,), entities, triples)


def _saved(documents: Iterable[Document], size: int, work: Path) -> Path:
    """In shards."""
    rows = (json.dumps(to_row(document)) for document in islice(documents, size))
    for number, shard in enumerate(iter(lambda: list(islice(rows, 5000)), [])):
        (work / f"{size}-{number}.jsonl").write_text("\n".join(shard))
    return work / f"{size}-*.jsonl"


def _perturbed(documents: list[Document], copy: int) -> Iterator[Document]:
    """The words of names change places, years move, and a triple goes. Well-known places stay, as in real text."""
    rng = random.Random(copy)
    words = {word for d in documents for mention in chain(*d.entities) for word in d.words(mention)}
    common = {word for d in documents for sentence in d.sentences for word in sentence if word.islower()}
    rare = sorted(word for word in words if word.istitle() and word.lower() not in common and not occurs_in(word))
    changes = dict(zip(rare, rng.sample(rare, len(rare)), strict=True))
    changes |= {word: str(int(word) + copy) for word in words if word.isdecimal() and YEAR.fullmatch(word)}
    for document in documents:
        triples = list(document.triples or ())
        if len(triples) > 5:
            triples.pop(rng.randrange(len(triples)))
        yield replace(_reworded(document, changes), title=f"{document.title} {copy}", triples=tuple(triples))


def _reworded(document: Document, changes: Mapping[str, str]) -> Document:
    new = replace(document, sentences=tuple(tuple(changes.get(w, w) for w in words) for words in document.sentences))
    entities = tuple(tuple(replace(m, name=join_words(new.words(m))) for m in entity) for entity in new.entities)
    return replace(new, entities=entities)
