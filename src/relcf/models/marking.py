"""Records as tokens with entity markers. This runs before training, or for a corpus on disk as a row is used."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any

import torch
from torch import Tensor

from relcf.records import Document, Sentence
from relcf.renaming.entity_types import category_of

# So many letters are the same in "Peru" and "Peruvian". Shorter words in lower case are mostly particles.
_STEM = 4


@dataclass(frozen=True)
class MarkedDocument:
    """`ids` is (length,). A mention runs from its opening `*`, in `markers`, to before its `ends`.

    `mention_counts` says how many of the mentions belong to each entity in turn. `types` is (entities,), with 0 for a
    type that the model does not know. `triples` is (triples, 3): head, tail and class. `marker_words`
    counts the words before each mention that are in none, and `stems` has the beginnings of each entity's words.
    """

    ids: Tensor
    markers: Tensor
    ends: Tensor
    marker_sentences: Tensor
    marker_words: Tensor
    mention_counts: list[int]
    types: Tensor
    triples: Tensor
    stems: list[frozenset[str]]


@dataclass(frozen=True)
class MarkedSentence:
    """`head` and `tail` are the entities' tokens with their markers. `cut` tokens of context did not fit."""

    ids: list[int]
    head: range
    tail: range
    label: int | None
    cut: int


def _tokenize(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    # A "[SEP]" in someone's text is text.
    return tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]


def type_id(entity_type: str, known: Sequence[str]) -> int:
    """The type's place among the known ones, from 1, or 0. `person` is `PER`, unless several types are of people."""
    category = category_of(entity_type)
    for matches in (
        [name == entity_type for name in known],
        [name.casefold() == entity_type.casefold() for name in known],
        [category not in (None, "thing") and category_of(name) == category for name in known],
    ):
        if sum(matches) == 1:
            return matches.index(True) + 1
    return 0


def mark_documents(
    documents: Sequence[Document], tokenizer: Any, *, labels: Sequence[str], entity_types: Sequence[str]
) -> Sequence[MarkedDocument]:
    """Put `*` before each word that starts a mention and after each that ends one.

    Triples of relations outside `labels` are left out: they cannot be learnt, and scoring counts them as missed.
    """
    vocabulary = list({"*", *(word for document in documents for word in chain(*document.sentences))})
    # The space gives RoBERTa the word-initial tokens that it was pretrained on.
    tokens = dict(zip(vocabulary, _tokenize(tokenizer, [f" {word}" for word in vocabulary]), strict=True))
    ends = tokenizer.cls_token_id, tokenizer.sep_token_id
    return [_mark_document(document, tokens, *ends, labels, entity_types) for document in documents]


def _mark_document(
    document: Document,
    tokens: dict[str, list[int]],
    cls: int,
    sep: int,
    labels: Sequence[str],
    entity_types: Sequence[str],
) -> MarkedDocument:
    offsets = [0, *accumulate(map(len, document.sentences))]
    mentions = [mention for entity in document.entities for mention in entity]
    spans = [(offsets[m.sentence] + m.start, offsets[m.sentence] + m.end - 1) for m in mentions]
    firsts, lasts = {first for first, _ in spans}, {last for _, last in spans}

    ids, starts, star = [cls], [], tokens["*"]
    for w, word in enumerate(chain(*document.sentences)):
        starts.append(len(ids))
        ids += star * (w in firsts) + tokens[word] + star * (w in lasts)
    starts.append(len(ids))
    ids.append(sep)

    named = {w for first, last in spans for w in range(first, last + 1)}
    other_words = [0, *accumulate(w not in named for w in range(offsets[-1]))]
    classes = {name: i for i, name in enumerate(labels, 1)}
    triples = [(t.head, t.tail, classes[t.relation]) for t in document.triples or () if t.relation in classes]
    return MarkedDocument(
        ids=torch.tensor(ids),
        markers=torch.tensor([starts[first] for first, _ in spans], dtype=torch.long),
        ends=torch.tensor([starts[last + 1] for _, last in spans], dtype=torch.long),
        marker_sentences=torch.tensor([mention.sentence for mention in mentions], dtype=torch.long),
        marker_words=torch.tensor([other_words[first] for first, _ in spans], dtype=torch.long),
        mention_counts=[len(entity) for entity in document.entities],
        types=torch.tensor([type_id(entity[0].type, entity_types) for entity in document.entities], dtype=torch.long),
        triples=torch.tensor(triples, dtype=torch.long).view(-1, 3),
        stems=[_stems(chain(*map(document.words, entity))) for entity in document.entities],
    )


def _stems(words: Iterable[str]) -> frozenset[str]:
    telling = (word for word in words if word[:1].isalnum() and not (word.islower() and len(word) < _STEM))
    return frozenset(word[:_STEM].casefold() for word in telling)


def mark_sentence(sentence: Sentence, tokenizer: Any, *, labels: Sequence[str], window: int) -> MarkedSentence:
    """Put `$` around the head and `#` around the tail. What does not fit is cut farthest from the markers."""
    head, tail = sentence.head, sentence.tail
    # At one position, closing markers come first, and the longer span's markers go outside.
    edges = sorted(
        edge
        for n, span in enumerate((head, tail), 1)
        for edge in ((span.start, 1, -span.end, n), (span.end, 0, -span.start, -n))
    )
    bounds = [0, *(edge[0] for edge in edges), len(sentence.text)]
    texts = [sentence.text[start:end].strip() for start, end in pairwise(bounds)]
    dollar, hash_, ids, *runs = _tokenize(tokenizer, [" $", " #", *(text and f" {text}" for text in texts)])

    at = {}
    for (*_, marker), run in zip(edges, runs, strict=True):
        ids += dollar if abs(marker) == 1 else hash_
        at[marker] = len(ids) - 1
        ids += run
    kept = sorted(sorted(range(len(ids)), key=lambda i: min(abs(i - p) for p in at.values()))[: window - 2])
    at = {marker: kept.index(position) + 1 for marker, position in at.items()}
    return MarkedSentence(
        ids=[tokenizer.cls_token_id, *(ids[i] for i in kept), tokenizer.sep_token_id],
        head=range(at[1], at[-1] + 1),
        tail=range(at[2], at[-2] + 1),
        label=labels.index(sentence.relation) if sentence.relation in labels else None,
        cut=len(ids) - len(kept),
    )
