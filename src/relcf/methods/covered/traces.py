"""Traces of an old name in a draft's text. They are likely faults, where those of `faults.py` are certain."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from relcf.methods.covered.draft import Draft
from relcf.methods.covered.edit import WordSpan, sentences_after
from relcf.methods.covered.english import grammar
from relcf.methods.covered.invented import lexicon
from relcf.methods.covered.names import CACHED_WORDS, is_acronym, tokens, unaccented
from relcf.methods.covered.swap import INVENTED

_SHORTEST_STEM, _LONGEST_ENDING = 5, 2


def traced(draft: Draft) -> set[int]:
    """The renamed entities whose old names the text still gives away."""
    sentences = sentences_after(draft.original.document, draft.edits)
    return {*_by_a_word(draft, sentences), *_by_initials(draft, sentences)}


def _by_a_word(draft: Draft, sentences: Sequence[Sequence[str]]) -> Iterator[int]:
    """A rare word of the name stays, perhaps with another ending: "haleakalensis" after "Haleakalā"."""
    original = draft.original
    staying = _rare_words(original.vocabulary.intersection(chain.from_iterable(sentences)))
    # A borrowed name is also cut off from its relatives if those were invented: "Piłsudski" and "Piłsudska".
    coined = (e for e, cause in draft.causes.items() if cause.source is INVENTED)
    invented = _rare_words(name for e in coined for name in original.names[e])
    for e in draft.causes.keys() - original.numeric:
        old, new = ({*chain.from_iterable(map(tokens, names[e]))} for names in (original.names, draft.names))
        # Given names recur by chance.
        rare = (word for word in old - new if not (original.knowledge.is_generic(word) or lexicon.gender_of(word)))
        for word in map(_folded, rare):
            stem = " " + f"{word} "[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)]
            if stem in staying or (stem in invented and draft.causes[e].source is not INVENTED):
                yield e


def _rare_words(texts: Iterable[str]) -> str:
    """Each stands between spaces, so that a stem is found at a word's start, and a short name matches only itself."""
    return "".join(map(_rare_words_of, texts))


@lru_cache(CACHED_WORDS)
def _rare_words_of(text: str) -> str:
    return "".join(f" {_folded(token)} " for token in tokens(text) if not grammar.is_common(token))


def _folded(word: str) -> str:
    return unaccented(word).lower()


def _by_initials(draft: Draft, sentences: Sequence[Sequence[str]]) -> Iterator[int]:
    """An acronym in brackets no longer abbreviates the words before it."""
    original = draft.original
    for s, (old, new) in enumerate(zip(original.document.sentences, sentences, strict=True)):
        if old == new or "(" not in old:
            continue
        for (start, end, fitted), (*_, fits) in zip(_acronyms(old), _acronyms(new), strict=False):
            if fitted and not fits:
                yield from (e for e, _ in original.mentions.overlapping(WordSpan(s, start, end)) if e in draft.causes)


def _acronyms(words: Sequence[str]) -> Iterator[tuple[int, int, bool]]:
    """For each bracket, the span of its first word and those before, and whether that word is their initials."""
    for at in (at for at in range(1, len(words)) if words[at - 1] == "("):
        start = max(0, at - 1 - 2 * len(words[at]))
        letters = iter("".join(words[start : at - 1]).upper())
        has_the_start = any(word[:1].upper() == words[at][:1] for word in words[start : at - 1])
        yield start, at + 1, is_acronym(words[at]) and has_the_start and all(letter in letters for letter in words[at])
