"""Which words of a document's names identify someone or something, and what kind of word each must become.

A part is renamed wherever it stands. So a surname alone, a relative and "Calgary City Council" follow by themselves.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, filterfalse

from relcf.methods.covered.invented import lexicon, persons, places, things
from relcf.methods.covered.invented.coining import NameRequest, Role
from relcf.methods.covered.invented.document import NamedDocument
from relcf.methods.covered.invented.phrases import Part, capitals_of
from relcf.methods.covered.names import contains, is_acronym


def add_parts(document: NamedDocument, entities: Iterable[int]) -> None:
    """Add to `document.parts`. The first part for a phrase holds, so short names go before those that may hold them."""
    named = [(e, name) for e in entities for name in document.names[e]]
    people = [(e, name) for e, name in named if document.categories[e] == "person"]
    others = [(e, name) for e, name in named if document.categories[e] != "person"]
    translations, words = document.translations(), {word for _, name in others for word in name.split()}
    others.sort(key=lambda o: (o[1] in translations, _extends(o[1], words), len(o[1].split()), len(o[1])))
    if document.english:
        places.add_countries(document, [name for _, name in others], [name for _, name in people])
    persons.add_people(document, people)
    for e, name in others:
        if name in translations:
            things.add_translation(document, name, translations[name])
        things.add_thing(document, e, name)
    for e, name in people:
        things.add_proper_words(document, e, persons.epithet_of(name), Role.TOWN)
    for e, name in named:
        document.parts.update(_acronyms(document, e, name))
    for e, names in document.names.items():  # Once one of an entity's names changes, none may be left behind.
        changed = [name for name in names if document.is_changed(name) and document.categories[e] != "person"]
        for name in (name for name in names if changed and not any(contains(other, name) for other in changed)):
            for translation in (other for other in changed if translations.get(other) == name):
                things.add_translation(document, name, translation)
            things.add_thing(document, e, name)
            things.add_ordinary_name(document, e, name, must_change=True)
            document.parts.update(_acronyms(document, e, name))
    if document.english:
        document.parts.update(_outside_names(document))


def _extends(name: str, words: Collection[str]) -> bool:
    """Whether it has a word that is made from one of `words`, and so must wait for it: "New Whigs", "Venetian"."""
    return any(
        word.removesuffix("s") in lexicon.PLACE_OF_DEMONYM
        or any(word[:end] in words and not lexicon.is_ordinary(word[:end]) for end in range(4, len(word)))
        for word in name.split()
    )


def _acronyms(document: NamedDocument, entity: int, name: str) -> Iterator[Part]:
    """An acronym follows the name that it stands for, if that changes. One that stands alone gets new letters."""
    own = [other for other in document.names[entity] if not is_acronym(other)] if is_acronym(name) else []
    for word in (word[0] for word in document.free_words(name)):
        letters = word.replace(".", "")
        is_a_code = any(map(str.isdigit, name))  # "DD-98", "CR 31"
        if not is_acronym(word) or is_a_code or letters.lower() in lexicon.GENERIC:
            continue
        names = (other for other in chain(*document.names.values()) if not is_acronym(other))
        exact = (other for other in names if letters in (capitals_of(other), other[0] + capitals_of(other)))
        if expansion := next(chain(exact, (other for other in own if _abbreviates(letters, other))), None):
            if document.is_changed(expansion):
                yield Part(word, expansion=expansion)
        elif changed := next(filter(document.is_changed, own), None):
            yield Part(word, expansion=changed)
        elif not (own or document.is_changed(name) or _is_explained(document, word)):
            yield Part(word, NameRequest(word, Role.LETTERS))


def _abbreviates(acronym: str, name: str) -> bool:
    letters = iter(name.upper())
    return acronym[0] in (name[0], capitals_of(name)[:1]) and all(letter in letters for letter in acronym)


def _is_explained(document: NamedDocument, acronym: str) -> bool:
    """Whether it follows what it stands for, in brackets or as in "the local exchange carrier or LEC"."""
    spelt_out = " ".join(rf"\b{re.escape(letter)}\w+" for letter in acronym.lower())
    explained = re.compile(rf"\( {re.escape(acronym)} \)|{spelt_out} \S+ {re.escape(acronym)}\b")
    return any(explained.search(" ".join(words)) for words in document.original.document.sentences)


def _outside_names(document: NamedDocument) -> Iterator[Part]:
    """What else would give an old name away: its native spelling, its initials, and a word that is made from it."""
    changed = {capitals_of(name): name for name in chain(*document.names.values()) if document.is_changed(name)}
    subject_changes = any(map(document.is_changed, document.names.get(document.original.subject or 0, ())))
    for word in filterfalse(str.islower, dict.fromkeys(chain(*document.original.document.sentences))):
        if len(word) > 1 and subject_changes and lexicon.language_of(word):
            yield Part(word, NameRequest(word, Role.BRAND))
        elif word in changed and len(word) > 2 and word.lower() not in lexicon.GENERIC:
            yield Part(word, expansion=changed[word])
        elif word.istitle() and document.is_proper(word) and not document.parts.get(word):
            yield from filter(None, [document.derived(word) or document.respelt(word)])
