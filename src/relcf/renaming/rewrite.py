"""Putting the new names into the text, with the articles, possessives and full stops that they need."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from relcf.renaming.analyse import Analysis
from relcf.renaming.english import gazetteer, grammar, lexicon
from relcf.renaming.forms import Core, NewNames, Site, Slot, cores_in, render
from relcf.renaming.names import is_symbol
from relcf.renaming.text import Mention

_PARTS = ("ern", "central", "continental", "contiguous")
_JOINED = (". - ", ". – ")
_QUOTES = ("'", "‘", "`")


class Edit(NamedTuple):
    """New text for the characters `start` to `end`."""

    start: int
    end: int
    new: str


class Spliced:
    """A text after some edits, which are in order and apart. `undo` are the edits that give the old text back."""

    def __init__(self, old: str, edits: Sequence[Edit]) -> None:
        self.edits = edits
        self._shifts = [0, *accumulate(len(edit.new) - (edit.end - edit.start) for edit in edits)]
        self._starts = [edit.start for edit in edits]
        self._ends = [edit.end for edit in edits]
        between = zip([0, *self._ends], [*self._starts, len(old)], [*(edit.new for edit in edits), ""], strict=True)
        self.text = "".join([old[start:end] + new for start, end, new in between])
        self._old = old

    @property
    def undo(self) -> list[Edit]:
        return [
            Edit(edit.start + shift, edit.start + shift + len(edit.new), self._old[edit.start : edit.end])
            for edit, shift in zip(self.edits, self._shifts, strict=False)
        ]

    def moved(self, mention: Mention) -> Mention:
        """Where a mention now stands. What is inserted at its edges stays outside it."""
        first, last = bisect_right(self._ends, mention.start), bisect_left(self._starts, mention.end)
        return Mention(mention.start + self._shifts[first], mention.end + self._shifts[last], mention.type)


def rewrite(analysis: Analysis, names: NewNames) -> Spliced:
    edits: list[Edit] = []
    for site in analysis.sites:
        if core := next((core for core in cores_in(site.form) if core in names), None):
            for edit in _edits(analysis, site, core, names):
                if not edits or edit.start >= edits[-1].end:  # An article may have been part of the name before.
                    edits.append(edit)
    return Spliced(analysis.text.string, edits)


def new_spelling(site: Site, names: NewNames) -> str:
    new = render(site.form, names)
    return new.upper() if site.case == "upper" else new.lower() if site.case == "lower" else new


def _edits(analysis: Analysis, site: Site, core: Core, names: NewNames) -> Iterator[Edit]:
    text = analysis.text
    span, new = site.span, new_spelling(site, names)
    if site.whole and names[core].whole:
        span, new = site.whole, names[core].whole
    start, end = text.starts[span.start], text.ends[span.stop - 1]
    if new[0].islower() and text.string[start].isupper() and text.opens_sentence(span.start) and not is_symbol(new):
        new = new[0].upper() + new[1:]
    if new.endswith(".") and text.token(span.stop) == "." and text.is_glued(span.stop):
        new = new[:-1]
    if not (text.english and "articles" in analysis.guards):
        yield Edit(start, end, new)
        return
    yield from _article(analysis, site._replace(span=span), core, new)
    yield Edit(start, end, new)
    if "." in text.spelling(span) and "." not in new and text.following(span.stop, 2) in _JOINED:
        yield Edit(text.starts[span.stop], text.ends[span.stop], "")  # The mention was "U.S", in "U.S.-Japan".
    elif grammar.ends_sentence(text, span) and not new.endswith("."):
        yield Edit(end, end, ".")
    elif text.token(span.stop) in ("'", "’") and text.string[end - 1] in "sS" and new[-1] not in "sS":
        sentence = text.sentence(span.start)
        if (
            not any(word in _QUOTES for word in text.tokens[sentence.start : span.start])
            and text.token(span.stop + 1) != "s"
        ):
            yield Edit(text.starts[span.stop], text.ends[span.stop], f"{text.tokens[span.stop]}s")


def _article(analysis: Analysis, site: Site, core: Core, new: str) -> Iterator[Edit]:
    """ "A" and "an" go by the new name's sound. A well-known place brings its "the", or takes it away."""
    text, span = analysis.text, site.span
    at = span.start - 1 - (text.token(span.start - 1) in ('"', "“"))
    if text.word_before(at + 1) in ("a", "an"):
        if (article := grammar.indefinite_article(new)) != text.folded[at] and _is_free(analysis, at, span):
            yield Edit(text.starts[at], text.ends[at], text.tokens[at][0] + article[1:])
        return
    if not (core.place or gazetteer.entry(new)) or site.form != (Slot(core),):
        return
    had_the, needs_the = _takes_the(text.spelling(span)), _takes_the(new)
    if had_the == needs_the or _describes_what_follows(analysis, span):
        return
    first = span.start  # Of the whole phrase, as in "the southern and central United States".
    while text.token(first - 1).endswith(_PARTS) or text.following(first - 2, 2).endswith(("ern and ", "ern , ")):
        first -= 1
    before = text.token(first - 1)
    if had_the and before.lower() == "the" and _is_free(analysis, first - 1, span):
        end = text.ends[first - 1] + (text.string[text.ends[first - 1]] == " ")
        if before == "The" and first < span.start:
            yield Edit(text.starts[first - 1], text.ends[first], text.tokens[first].capitalize())
        else:
            yield Edit(text.starts[first - 1], end, "")
    elif (
        needs_the
        and (not before.isalnum() or before.lower() in lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS or before.islower())
        and before.lower() not in lexicon.DETERMINERS
        and before not in ("-", "/", "'s", "’s")
    ):
        article = "The " if text.opens_sentence(first) and first == span.start else "the "
        yield Edit(text.starts[first], text.starts[first], article)


def _takes_the(name: str) -> bool:
    found = gazetteer.entry(name)
    return bool(found and found[1] in found[0].with_the)


def _describes_what_follows(analysis: Analysis, span: range) -> bool:
    """Whether an article would belong to a longer phrase: "the Peru border", "the U.S./Mexico talks"."""
    text = analysis.text
    after = range(span.stop, span.stop + 1)
    if any(
        h.span.start == span.stop and analysis.entities[h.entity].category == "person"
        for h in analysis.occurrences.hosts(after)
    ):
        return False
    is_a_domain = text.token(span.stop) == "." and text.is_glued(span.stop + 1) and text.token(span.stop + 1).islower()
    is_one_of_two = text.token(span.stop) in ("–", "/") and text.token(span.stop + 1).istitle()
    return grammar.is_modifier(text, span) or is_one_of_two or text.following(span.stop, 2) in _JOINED or is_a_domain


def _is_free(analysis: Analysis, at: int, span: range) -> bool:
    """Whether a word beside a name belongs to no other name."""
    return all(host.span.stop >= span.stop for host in analysis.occurrences.hosts(range(at, at + 1)))
