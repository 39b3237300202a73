"""The entities whose invented names may read badly. They are renamed only to save a document."""

import re
from functools import lru_cache

from relcf.methods.covered.english import gazetteer, grammar, kinds
from relcf.methods.covered.families import families_of
from relcf.methods.covered.invented import lexicon
from relcf.methods.covered.invented.document import WORD, NamedDocument
from relcf.methods.covered.names import is_acronym
from relcf.methods.covered.target import IndexedDocument
from relcf.records import Mention

_EXPLAINS_A_NAME = re.compile(
    r"\b(acronym|conflation|derive[sd]|etymolog|literally|lit \.|lit\.|meaning|means [\"“']|portmanteau|translat(es|ed)"
    r"|word for|\w+(an|ch|ese|ic|ish) for (the|[\"“'])|(its?|the) name (indicates|suggests)|giving it its"
    r"|takes its name)"
)
_OF_THE_NAME = re.compile(r"\b(the|its) (\w+ 's )?name\b", re.IGNORECASE)


def is_doubtful(document: NamedDocument, entity: int) -> bool:
    """A name whose meaning the text explains, or one that may be no proper name at all, such as "GPS" or "Reggae"."""
    original, category, names = document.original, document.categories[entity], document.names[entity]
    is_minor = entity != original.subject and not original.places[entity]
    if document.english and is_minor and _is_tangled(document, entity):
        return True
    is_a_full_name = category == "person" and any(" " in name for name in names)
    if not document.english or is_a_full_name or any(gazetteer.look_up([name]) for name in names):
        return False
    return is_explained(original, entity) or (category != "person" and _may_be_no_name(document, entity))


def _is_tangled(document: NamedDocument, entity: int) -> bool:
    """Whether it has unrelated names, which may translate each other, or one that is a phrase."""
    original, is_person = document.original, document.categories[entity] == "person"
    spellings = {mention.name: original.document.words(mention) for mention in original.document.entities[entity]}
    families = families_of(spellings, original.knowledge.is_generic, person=is_person)
    return len(families) > 1 or any(map(_is_a_phrase, original.names[entity]))


def _may_be_no_name(document: NamedDocument, entity: int) -> bool:
    original, category, names = document.original, document.categories[entity], document.names[entity]
    is_a_prize = any(name.endswith("of the Year") for name in names)  # Though it is quoted like a title.
    if is_a_prize or (any(map(is_foreign_phrase, names)) and not is_a_work(document, entity)):
        return True
    words = [word for name in names for word in WORD.findall(name)]
    is_proper, has_a_head = any(map(document.is_proper, words)), any(map(lexicon.is_head, words))
    if entity == original.subject:
        is_a_term = all(word.lower() in original.vocabulary for word in words)  # "Lunula", in a text on the lunula.
        return is_a_term and not has_a_head
    if not original.triples_of[entity]:
        return not (is_proper and (category == "place" or (category == "organisation" and has_a_head)))
    if is_a_work(document, entity):
        return False
    if category == "place":
        return not (is_proper or has_a_head or len(words) == 1)
    if category == "organisation":
        is_a_creed = not has_a_head and any(map(grammar.looks_like_an_adjective, names))
        return is_a_creed or not (is_proper or all(map(is_acronym, names)))
    return not (is_proper and has_a_head)


def _is_a_phrase(name: str) -> bool:
    """Whether it has a possessive or foreign words in lower case, which renaming its proper words would garble."""
    foreign = (word for word in name.split() if word.islower() and word not in lexicon.PARTICLES)
    return any(word == "'s" or not lexicon.is_ordinary(word) for word in foreign)


def is_foreign_phrase(name: str) -> bool:
    """Whether it has foreign words in lower case, which would stay: "Milice française"."""
    lower = (word for word in name.split() if word.isalpha() and word.islower() and word not in lexicon.PARTICLES)
    return not all(map(lexicon.is_ordinary, lower))


def is_explained(original: IndexedDocument, entity: int) -> bool:
    """Whether the text gives the meaning of the entity's name. A remark on "the name" is about the subject's."""
    document = original.document
    if any(_is_glossed(document.sentences[m.sentence], m) for m in document.entities[entity]):
        return True
    sentences = map(" ".join, document.sentences if entity == original.subject else ())
    return any(_OF_THE_NAME.search(text) and _EXPLAINS_A_NAME.search(text) for text in sentences)


@lru_cache(maxsize=256)  # Each of its mentions asks.
def _explains_a_name(sentence: tuple[str, ...]) -> bool:
    return _EXPLAINS_A_NAME.search(" ".join(sentence)) is not None


def _is_glossed(words: tuple[str, ...], mention: Mention) -> bool:
    """Whether the text explains or translates the name, or it is the language of a translation."""
    after = " ".join(words[mention.end :][:12]).lstrip('"” ')
    if _explains_a_name(words) or re.match(r'\( (["“]|English)|: ', after):
        return True
    bracket = re.match(r"\( (, )?[A-Z][^\d)]* [^\d)]+ \)", after)  # "Todas as ruas (All the streets)"
    is_foreign = any(word.islower() and word.isalpha() and not grammar.is_common(word) for word in mention.name.split())
    return bool(bracket) and is_foreign


def is_a_work(document: NamedDocument, entity: int) -> bool:
    """Whether the text quotes the name, calls it a film or the like, or gives its year in brackets."""
    source = document.original.document
    if not document.english or document.categories[entity] == "place":
        return False
    after = (" ".join(source.sentences[m.sentence][m.end : m.end + 3]) for m in source.entities[entity])
    is_a_prize = any(lexicon.is_head(word) for name in document.names[entity] for word in name.split())
    is_dated = (
        document.categories[entity] == "thing"
        and not is_a_prize
        and any(re.fullmatch(r"\( \d{4} \)", text) for text in after)
    )
    return is_dated or kinds.is_quoted(source, entity) or kinds.described_as(source, entity) in kinds.TITLES
