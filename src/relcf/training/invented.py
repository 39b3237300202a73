"""A training document under names that are invented when it is drawn."""

import random
from dataclasses import replace

from relcf.methods.running_text import RunningText
from relcf.records import Document
from relcf.renaming.analyse import Analysis
from relcf.renaming.choose import Choice
from relcf.renaming.english.grammar import is_english
from relcf.renaming.rewrite import rewrite
from relcf.renaming.sources.invented import InventedNames


def with_invented_names(document: Document, seed: int) -> Document | None:
    """The same entities and triples under other names, or None if no name can be invented, as for genes."""
    text = RunningText(document)
    words = (word for sentence in document.sentences for word in sentence)
    analysis = Analysis(text.string, text.mentions, english=is_english(None, words))
    choice = Choice(analysis, [InventedNames()], random.Random(f"{seed} {text.string}".encode(errors="replace")))
    for entity in analysis.entities:
        # Another name for a language or a war may change what the text says.
        if analysis.cores[entity] and not entity.is_numeric and not analysis.is_doubtful(entity):
            choice.rename(entity)
    if not choice.renamed:
        return None
    spliced = rewrite(analysis, choice.names)
    sentences, entities = text.after(spliced)
    return replace(document, sentences=sentences, entities=entities, text=spliced.text)
