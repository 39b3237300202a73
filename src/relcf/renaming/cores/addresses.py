"""Names inside e-mail addresses, URLs and handles, where they lose their capitals, accents and spaces."""

import re
from collections.abc import Iterator, Sequence

from relcf.renaming.cores.table import CoreTable, form_of
from relcf.renaming.english import lexicon
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Acronym, Form, Site, Slot, cores_in
from relcf.renaming.text import Text, phrase_key

ADDRESS = re.compile(
    r"(?:https?://|www\.)[^\s<>\"')\]]+"
    r"|(?<![\w.+-])[\w.+-]{0,64}@[\w-]+(?:\.[\w-]+)*"
    r"|(?<![\w.-])(?:[a-z0-9-]{1,63}\.){1,8}(?:com|org|net|edu|gov|io|ai|co|de|uk|example)\b(?:/[^\s<>\"')\]]*)?"
)
_PROTOCOL = frozenset({"http", "https", "www", "com", "org", "net", "edu", "gov", "io", "co", "example", "mailto"})
_LONGEST_WORD = 64


def address_spans(text: Text) -> list[range]:
    if not any(mark in text.string for mark in "@/") and not re.search(r"[a-z]\.[a-z]", text.string):
        return []
    return [text.span(*found.span()) for found in ADDRESS.finditer(text.string)]


def add_addresses(table: CoreTable, entities: Sequence[Entity]) -> None:
    """ "tcook@apple.com" follows "Tim Cook" and "Apple". The rest of an address stays."""
    text = table.text
    words = [at for span in address_spans(text) for at in span if text.folded[at].isalnum()]
    forms = dict(_squashed_names(table, entities)) if words else {}
    for at in words:
        is_a_mention = bool(table.cores(range(at, at + 1))) and bool(table.occurrences.hosts(range(at, at + 1)))
        form = _spelt_with(text.tokens[at], forms)
        if len(text.tokens[at]) == 1 and text.token(at + 1) == ".":  # The initial in "t.cook"
            form = forms.get(text.folded[at] + _squash(text.token(at + 2)), ())[:1]
        elif len(text.tokens[at]) == 1 and text.token(at - 1) == ".":  # And in "tim.c"
            form = forms.get(_squash(text.token(at - 2)) + text.folded[at], ())[-1:]
        if form and text.folded[at] not in _PROTOCOL and not is_a_mention:
            table.fix(Site(range(at, at + 1), form, "lower" if text.tokens[at].islower() else "as proposed"))


def _squashed_names(table: CoreTable, entities: Sequence[Entity]) -> Iterator[tuple[str, Form]]:
    """The names and their cores, each as one lower-case word."""
    text = table.text
    for span in (span for entity in entities if entity.category for span in entity.names.values()):
        sites = [site for site, _ in table.sites(span)]
        if not sites:
            continue
        for part, form in [(span, form_of(text, span, sites)), *((site.span, site.form) for site in sites)]:
            yield _squash(text.spelling(part)), tuple(map(_squashed, form))
        for core in (core for site in sites for core in cores_in(site.form) if not core.place):
            if not any(isinstance(piece, Acronym) for site in sites for piece in site.form):
                yield _squash(core.old), (Slot(core, "address"),)
        for core in (core for site in sites for core in cores_in(site.form)):
            demonyms = core.place.demonyms if core.place else ()
            yield from ((_squash(demonym), (Slot(core, "adjective"),)) for demonym in demonyms if " " not in demonym)
            if len(words := core.old.split()) > 2:  # "maplehollow", for the Maple Hollow Residents.
                yield _squash(" ".join(words[:2])), (Slot(core, "address"),)
        given, surname = (
            next((c for s in sites for c in cores_in(s.form) if c.role == role), None)
            for role in ("given name", "surname")
        )
        if given and surname:
            first, last = (_squash(core.old) for core in (given, surname))
            yield first[0] + last, (Slot(given, "initial"), Slot(surname, "address"))
            yield first + last[0], (Slot(given, "address"), Slot(surname, "initial"))


def _squash(name: str) -> str:
    return "".join(filter(str.isalnum, "".join(phrase_key(name))))


def _squashed(piece: object) -> str | Slot | Acronym:
    if isinstance(piece, Slot):
        return piece._replace(inflection="address") if piece.inflection == "name" else piece
    return piece if isinstance(piece, Acronym) else re.sub(r"\W", "", str(piece))


def _spelt_with(word: str, forms: dict[str, Form]) -> Form | None:
    """A word's form, if it is a name or holds one. A short or ordinary name counts only as the whole word."""
    folded = _squash(word)
    if len(folded) > 1 and (bare := folded.rstrip("0123456789")) in forms:
        return *forms[bare], word[len(bare) :]
    if len(folded) != len(word) or len(word) > _LONGEST_WORD or lexicon.is_ordinary(word):
        return None
    for length in range(len(word) - 1, 3, -1):
        for start in range(len(word) - length + 1):
            name = folded[start : start + length]
            if name in forms and not lexicon.is_ordinary(name):
                before, after = word[:start], word[start + length :]
                return *(_spelt_with(before, forms) or [before]), *forms[name], *(_spelt_with(after, forms) or [after])
    return None
