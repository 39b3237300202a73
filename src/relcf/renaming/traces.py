"""What may be left of a new name once an answer is restored: a part of it, its initials, or a word made from it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from relcf.renaming.english import lexicon
from relcf.renaming.english.derivation import respells
from relcf.renaming.names import initials
from relcf.renaming.text import fold, phrase_key

_SHORTEST_PART = 4
_MISSPELT = 0.8


class Traces:
    """`pairs` are new spellings with their old ones. No word of those, or of the `original` text, is a trace."""

    def __init__(self, original: str, pairs: Iterable[tuple[str, str]]) -> None:
        self._old = set(phrase_key.__wrapped__(original))
        self._new = set[str]()
        self._initials = set[str]()
        for new, old in pairs:
            self._old.update(phrase_key(old))
            words = [word for word in phrase_key(new) if len(word) > 1 and word not in lexicon.FUNCTION_WORDS]
            # "Chronicle" does not give "The Kelbury Chronicle" away, but "Mark" alone is a name.
            self._new.update([word for word in words if not lexicon.is_common(word)] or words)
            if len(words) > 1:
                self._initials.add(initials(new).casefold())
        self._new -= self._old

    def are_among(self, tokens: Sequence[str]) -> bool:
        """A name may have been written as two words."""
        words = list(map(fold, tokens))
        joined = (one + other for one, other in pairwise(words) if not self._old.issuperset((one, other)))
        return any(map(self._is_a_trace, tokens)) or not self._new.isdisjoint(joined)

    def _is_a_trace(self, token: str) -> bool:
        word = fold(token)
        if word in self._old or word in self._new:
            return word in self._new
        if len(word) < 2 or word in lexicon.FUNCTION_WORDS or lexicon.is_common(word):
            return False
        if len(word) == 2 and not token.istitle():  # Too many such words begin a name.
            return word in self._initials and not lexicon.is_well_known(word)
        if lexicon.is_well_known(word):  # But "Ed" is short for "Edward".
            return any(new.startswith(word) for new in self._new)
        return word in self._initials or any(_is_made_from(word, new) for new in self._new)


def _is_made_from(word: str, new: str) -> bool:
    root = max(new.rstrip("aeiouy"), new[:_SHORTEST_PART], key=len)
    if len(root) < _SHORTEST_PART:
        return word in (f"{new}s", f"{new}es")
    is_a_part = new.startswith(word) or (len(word) >= _SHORTEST_PART and word in new)
    return root in word or is_a_part or respells(word, new, _MISSPELT)
