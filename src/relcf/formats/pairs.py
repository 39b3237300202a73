"""Documents cut into sentence pairs, and a sentence as a document."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from relcf.errors import quoted
from relcf.formats.corpus import WHOLE_FILE, Corpus, Problem, named
from relcf.formats.tokens import Offsets, joined_offsets, token_offsets, tokenize, trimmed
from relcf.records import Document, InvalidRecord, Mention, Sentence, Span, Triple, join_words


class _CannotCut(Exception):
    """Its arguments are the kind of problem and the message."""


def sentence_pairs(corpus: Corpus) -> Corpus:
    """One typed sentence for each triple that a single sentence holds, and a warning for each other triple.

    No negative examples are made: that a document has no label for a pair does not show that nothing holds.
    """
    sentences, problems = [], list(corpus.problems)
    documents = [record for record in corpus.records if isinstance(record, Document)]
    if bare := sum(not triple.evidence for document in documents for triple in document.triples or ()):
        message = f"{bare:,} triples name no evidence, so a sentence that has both entities is trusted to state them"
        problems.append(Problem("triples without evidence", corpus.name, WHOLE_FILE, message))
    for position, record in enumerate(corpus.records):
        cuts = [record] if isinstance(record, Sentence) else list(_cut(record, position, corpus))
        sentences += [cut for cut in cuts if isinstance(cut, Sentence)]
        problems += [cut for cut in cuts if isinstance(cut, Problem)]
    return replace(corpus, records=tuple(sentences), problems=tuple(problems), pairing=(), symmetric=frozenset())


def as_document(sentence: Sentence, *, negative: str | None) -> Document:
    """A document of one sentence and two entities, which has no triple if its label is the `negative` one."""
    words, places = tokenize(sentence)
    spans = zip((sentence.head, sentence.tail), places, strict=True)
    entities = tuple((Mention(sentence.name(span), 0, *place, span.type),) for span, place in spans)
    if sentence.relation is None:
        return Document(sentence.id, (tuple(words),), entities, None)
    triples = () if sentence.relation == negative else (Triple(0, 1, sentence.relation, (0,)),)
    return Document(sentence.id, (tuple(words),), entities, triples)


def _cut(document: Document, position: int, corpus: Corpus) -> Iterator[Sentence | Problem]:
    # Cached replies to PubTator's sentences are found by their joined tokens, so those stay as they are.
    spacing = token_offsets(document) if document.text and corpus.layout != "pubtator" else None
    file = corpus.name
    by_pair: dict[tuple[int, int], dict[str, int]] = {}
    for t, triple in enumerate(document.triples or ()):
        by_pair.setdefault((triple.head, triple.tail), {}).setdefault(triple.relation, t)
    if document.triples is None:
        yield Problem("unlabelled document", file, named(document), "it has no triples to cut")
    for t, triple in enumerate(document.triples or ()):
        relations = by_pair[triple.head, triple.tail]
        try:
            if len(relations) > 1:
                raise _CannotCut("several labels on one pair", f"a sentence has one label: {quoted(list(relations))}")
            if relations[triple.relation] != t:
                raise _CannotCut("triple already cut", f"it repeats labels[{relations[triple.relation]}]")
            yield _sentence(document, triple, f"d{position}-h{triple.head}-t{triple.tail}", spacing)
        except _CannotCut as reason:
            kind, message = reason.args
            yield Problem(kind, file, f"{named(document)}, labels[{t}]", message)


def _sentence(document: Document, triple: Triple, id: str, spacing: tuple[str, list[list[Offsets]]] | None) -> Sentence:
    """The sentence in which the two entities stand closest, among the triple's evidence if it has any."""
    pairs = [
        (head, tail)
        for head, tail in product(document.entities[triple.head], document.entities[triple.tail])
        if head.sentence == tail.sentence and (not triple.evidence or head.sentence in triple.evidence)
    ]
    if not pairs:
        among = " of its evidence" if triple.evidence else ""
        raise _CannotCut("cross-sentence triple", f"no sentence{among} mentions both entities")
    if not (pairs := [pair for pair in pairs if _gap(pair) >= 0]):
        raise _CannotCut("overlapping mentions", "the two entities share words wherever they stand together")
    if not (pairs := [pair for pair in pairs if all(document.holds(m) and m.name.strip() for m in pair)]):
        raise _CannotCut("mention is not its span", "a span holds other words than its entity's name")
    head, tail = min(pairs, key=_gap)
    if spacing:
        offsets = spacing[1][head.sentence]
        first, last = offsets[0][0], offsets[-1][1]
        text = re.sub(r"[\t\r\n]", " ", spacing[0][first:last]).rstrip()
        spans = [(offsets[m.start][0] - first, min(offsets[m.end - 1][1] - first, len(text))) for m in (head, tail)]
    else:
        text = join_words(words := document.sentences[head.sentence])
        spans = [joined_offsets(words, m.start, m.end) for m in (head, tail)]
    try:
        e1, e2 = (Span(*trimmed(text, *span, ""), m.type) for m, span in zip((head, tail), spans, strict=True))
        return Sentence(id, text, e1, e2, triple.relation)
    except InvalidRecord as error:
        raise _CannotCut("tag in the text", error.problem) from error


def _gap(pair: tuple[Mention, Mention]) -> int:
    return max(mention.start for mention in pair) - min(mention.end for mention in pair)
