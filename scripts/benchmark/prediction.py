"""`relcf predict` on one document with hundreds of entities. Linux only."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relcf.backends.pretrained import ModelId
from relcf.formats import to_row
from relcf.models import assemble
from relcf.models.config import ModelConfig, ModelName
from relcf.models.encoder import load_encoder
from relcf.records import Document, Entity
from relcf.training.recipes import RecipeName, resolve
from scripts.benchmark.builds import command_usage, documents_in, redocred

# The papers' heads do 10 to 200 times the arithmetic for each pair, which on a CPU allows only fewer entities.
_CASES: tuple[tuple[RecipeName, ModelName, int], ...] = (
    ("small", "kd-docre", 1000),
    ("small", "atlop", 1000),
    ("paper", "atlop", 300),
    ("paper", "kd-docre", 100),
)
# An untrained head with this margin predicts nothing, as a trained one does for nearly every pair.
_MARGIN = 100


def documents_with_many_entities(data: Path, work: Path) -> Iterator[str]:
    """Each recipe's head, untrained, on the small recipe's encoder."""
    documents = documents_in(redocred(data)[0])
    encoder = resolve("small", "kd-docre", mixed=False, overrides={}).encoder
    for recipe, model, n_entities in _CASES:
        config = ModelConfig(
            model=model,
            encoder=ModelId(encoder),
            labels=tuple(sorted({triple.relation for document in documents for triple in document.triples or ()})),
            entity_types=tuple(sorted({m.type for d in documents for entity in d.entities for m in entity})),
            head=resolve(recipe, model, mixed=False, overrides={}).head,
            margin=_MARGIN,
        )
        assemble(config, *load_encoder(encoder)).save_pretrained(work / "model")
        document = joined(documents, n_entities)
        (work / "input.json").write_text(json.dumps([to_row(document)]))
        usage = command_usage("predict", work / "model", "--input", work / "input.json", "--output", os.devnull)
        words = sum(map(len, document.sentences))
        yield f"{recipe} {model}, {n_entities:,} entities in {words:,} words: {usage}"


def joined(documents: Sequence[Document], n_entities: int) -> Document:
    """The first documents as one, with exactly this many entities."""
    sentences: list[tuple[str, ...]] = []
    entities: list[Entity] = []
    for document in documents:
        entities += [tuple(replace(m, sentence=m.sentence + len(sentences)) for m in e) for e in document.entities]
        sentences += document.sentences
        if len(entities) >= n_entities:
            break
    return Document("Joined", tuple(sentences), tuple(entities[:n_entities]), None)
