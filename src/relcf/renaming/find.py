"""Finding the names in raw text: what a model tags, mended where such models usually go wrong."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import inf

from relcf.backends.tagging import Tag, Tagger
from relcf.renaming.cores.addresses import ADDRESS
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.entity_types import category_of
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import is_acronym
from relcf.renaming.text import Mention, Text

DEFAULT_FINDER = "dslim/distilbert-NER"

_TYPES = {"PER": "person", "ORG": "organisation", "LOC": "place", "MISC": "thing"}
_MARKUP = re.compile(r"[*_`\[\]\ud800-\udfff]|</?[a-z][a-z0-9]*>")
_SHOUTED = re.compile(r"\b[A-Z]{2,}(?:[ \n&,-]+[A-Z]{2,}\b)+")
_LABEL = re.compile(r"(?:(?P<place>[BIELSU])[-_])?(?P<type>.+)")
_DEFINED = re.compile(
    r"\((?:(?:the|an?|each an?|together,? the) |(?=.\w+(?:ee|er|or).\)))[\"“]([^\"”\n]{1,60})[\"”]"
    r"|[\"“]([^\"”\n]{1,60})[\"”] means"
)
_QUOTED_TITLE = re.compile(
    r"[\"“]((?:[A-Z][\w'’]*)(?: (?:[A-Z][\w'’]*|a|an|and|for|in|of|on|the|to|with)){1,8})[,.]?[\"”]"
)
_HYPHENATED = re.compile(r"\b[A-Z]\w{0,20}-\w+")
_BETWEEN_NAMES = frozenset(""",;:()/|#"“”""")
_PERSONAL_NAME = re.compile(r"(?<![\w-])(?:(?:[A-Z]\.|[A-Z][a-z]+) ){1,3}[A-Z][a-z]+(?![\w-]| [A-Z])")
_TITLES = ("Dr", "Madam", "Miss", "Mr", "Mrs", "Ms")
_CLAUSE_NUMBER = re.compile(r"^ *(?:Article |Clause |Section )?\d[\d.]* +\Z", re.MULTILINE)
_HEADING = re.compile(r"\w+\.|\w+( (and|of|[A-Z]\w+))+(\.|\r?\n\r?\n)")
_DOCUMENTS = lexicon.word_set("addendum agreement amendment annex appendix clauses contract exhibit lease schedule")
_GREETINGS = lexicon.word_set("cheers congrats dear hello hey hi morning thanks welcome")
_AFTER_A_NAME = lexicon.word_set("backed era led like owned run style")  # "Biden-era"
_HEADS_OF_DEPARTMENTS = ("Director", "Head", "VP")
# Chosen on the tuning texts. Below these, a model's ordinary words are mostly headings and defined terms.
_SURE_INSIDE_A_SENTENCE = 0.78
_SURE_AT_ITS_START = 0.9
_WRAPPED_LINE = 55


@lru_cache(maxsize=2)
def _tagger(model: str) -> Tagger:
    return Tagger(model)


def find_names(model: str, string: str, *, english: bool) -> tuple[list[Mention], list[str]]:
    """The mentions, and the words that the model took for names with too little confidence."""
    # A model would tag pieces of an address, has seen no Markdown or tags, and misses capitals. Every offset stays.
    plain = _MARKUP.sub(_blank, ADDRESS.sub(_blank, string))
    plain = _SHOUTED.sub(_in_title_case, plain)
    tagged = _Tagged(Text(plain, english=english))
    tagged.add_tags(_tagger(model).tag(plain))
    tagged.add_hyphenated_names()
    if english:
        tagged.add_places()
        tagged.add_titles()
        tagged.add_rare_words()
        tagged.complete_people()
    mentions = list(tagged.mentions())
    return mentions, list(dict.fromkeys(string[start:end] for start, end in tagged.unsure))


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _in_title_case(shouted: re.Match[str]) -> str:
    return shouted[0].title() if re.search("[A-Z]{5}", shouted[0]) else shouted[0]  # "BBC TV" is not shouted.


class _Tagged:
    """A type for each token that is in a name, the tokens at which the model began one, and how sure it was."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._types = [""] * len(text.tokens)
        self._confidence = [1.0] * len(text.tokens)
        self.unsure: list[tuple[int, int]] = []
        self._begins: set[int] = set()
        self._defined = {(found[1] or found[2]).casefold() for found in _DEFINED.finditer(text.string)}

    def add_tags(self, tags: Sequence[Tag]) -> None:
        """The labels may be in IO, BIO or BILOU."""
        for start, end, label, confidence in tags:
            if parts := _LABEL.fullmatch(label) if label != "O" else None:
                tokens = self._text.touched(start, end)
                for at in (at for at in tokens if not self._types[at]):
                    self._types[at] = _TYPES.get(parts["type"], parts["type"])
                    self._confidence[at] = confidence
                    if parts["place"] in ("B", "S", "U"):
                        self._begins.add(at)

    def add_hyphenated_names(self) -> None:
        """A person's name, such as "Hyun-woo", of which the model tagged a half."""
        text, types = self._text, self._types

        def is_between_names(span: range) -> bool:
            return types[span.start] == "person" and types[span.stop : span.stop + 1] == ["person"]

        found = [span for word in _HYPHENATED.finditer(text.string) if (span := text.span(*word.span()))]
        known = {
            text.spelling(span)
            for span in found
            if types[span[-1]] == "person" or (is_between_names(span) and text.tokens[span[-1]] not in _AFTER_A_NAME)
        }
        for span in (span for span in found if text.spelling(span) in known):
            self._set(span, "person", begins=False)

    def add_places(self) -> None:
        """The well-known places that the model missed or cut."""
        text = self._text
        for span, place, _ in gazetteer.find(text):
            tagged = next(filter(None, self._types[span.start : span.stop]), "")
            is_apart = not (is_given_name(text.spelling(span)) or text.token(span.start - 1).istitle())
            if place.kind != "fixed" and (tagged or is_apart):
                self._set(span, tagged or "place")

    def add_titles(self) -> None:
        """A title in quotation marks, of which the model tagged a part."""
        for found in _QUOTED_TITLE.finditer(self._text.string):
            span = self._text.span(*found.span(1))
            if any(own := self._types[span.start : span.stop]) and not all(own):
                self._set(span, "thing")

    def add_rare_words(self) -> None:
        """A capitalised word that English lacks belongs to the name beside it, or is one inside a sentence."""
        text, types = self._text, self._types
        untagged = [at for at, word in enumerate(text.tokens) if not (types[at] or word.islower()) and word.isalpha()]
        for step in (1, -1):
            for at in untagged[::step]:
                beside = at - step - step * (text.token(at - step) in ("-", "&") and text.is_glued(max(at, at - step)))
                if not types[at] and 0 <= beside < len(types) and types[beside] and self._extends(at, beside):
                    self._set(range(min(at, beside), max(at, beside) + 1), types[beside], begins=False)
        for at in untagged:
            word = text.tokens[at]
            if types[at] or word.isupper() or not _is_rare(word):
                continue
            has_its_capital_anyway = text.opens_sentence(at) or self._is_in_a_heading(at)
            if not has_its_capital_anyway or self._is_a_subject(at):
                self._set(range(at, at + 1), "person" if is_given_name(word) else "thing")

    def complete_people(self) -> None:
        """A model often cuts a person's name, or takes it for a firm's, in one place and not in another."""
        text, types = self._text, self._types
        known = {word for word, own in zip(text.tokens, types, strict=True) if own == "person" and word.istitle()}
        for found in _PERSONAL_NAME.finditer(text.string):
            span = text.span(*found.span())
            words = [word for word in text.tokens[span.start : span.stop] if len(word) > 1 and "." not in word]
            is_tagged = any(types[span.start : span.stop])
            if not (is_tagged and words) or any(map(lexicon.is_generic, words)) or gazetteer.occurs_in(found[0]):
                continue
            is_titled = words[0] in _TITLES and len(words) > 1
            opens_as_one = words[0] in known and is_given_name(words[0]) and not lexicon.is_ordinary(words[-1])
            if is_titled or opens_as_one or known.issuperset(words):
                self._set(span, "person")

    def mentions(self) -> Iterator[Mention]:
        text = self._text
        start = None
        for at in range(len(text.tokens) + 1):
            if start is not None and (not self._continues(at) or self._ends_a_list(start, at)):
                is_hyphenated = self._types[at - 1] == "person" and text.token(at - 2) == "-" and text.is_glued(at - 1)
                keeps_end = is_hyphenated and text.tokens[at - 1] not in _AFTER_A_NAME
                span = range(start, at) if keeps_end else _trimmed(text, range(start, at))
                if span and self._is_a_name(span):
                    yield Mention(text.starts[span.start], text.ends[span[-1]], self._types[span[-1]])
                start = None
            if start is None and text.token(at)[:1].isalnum() and self._types[at]:
                start = at

    def _set(self, span: range, entity_type: str, *, begins: bool = True) -> None:
        self._types[span.start : span.stop] = [entity_type] * len(span)
        self._begins -= set(span[1:])
        if begins:
            self._confidence[span.start : span.stop] = [1.0] * len(span)

    def _is_a_subject(self, at: int) -> bool:
        """ "Volkswagen makes cars." The word is well known, and only ever with a capital."""
        word, after = self._text.tokens[at], self._text.token(at + 1)
        has_a_verb = after.islower() and (after.endswith(("s", "ed")) or after in ("had", "said", "will"))
        return has_a_verb and lexicon.is_well_known(word) and word.lower() not in self._text.vocabulary

    def _extends(self, at: int, beside: int) -> bool:
        text, word = self._text, self._text.tokens[at]
        is_a_person = category_of(self._types[beside]) == "person"
        is_a_head = word.istitle() and lexicon.is_head(word) and not (is_a_person or text.opens_sentence(at))
        return is_a_head or (_is_rare(word) and not is_acronym(word)) or (abs(at - beside) > 1 and word.isupper())

    def _ends_a_list(self, start: int, at: int) -> bool:
        """The "and" of "Fiat, Opel and Ford", which a model may take for part of one name."""
        text, types = self._text, self._types
        is_listed = start > 1 and text.tokens[start - 1] == "," and types[start - 2] == types[start] == "organisation"
        return is_listed and text.tokens[at] == "and"

    def _continues(self, at: int) -> bool:
        """Whether a token is part of the name before it. A model often begins a new one inside a long name."""
        text, types = self._text, self._types
        token, before = text.token(at), text.token(at - 1)
        if not token or token in _BETWEEN_NAMES:
            return False
        if token == "\n":
            is_wrapped = text.starts[at] - text.string.rfind("\n", 0, text.starts[at]) > _WRAPPED_LINE
            return (
                is_wrapped
                and text.token(at + 1).isalpha()
                and types[at + 1] == types[at - 1]
                and at + 1 not in self._begins
            )
        if token == "&" and text.is_glued(at) and text.is_glued(at + 1):  # "AT&T"
            return text.token(at + 1).isupper()
        if not types[at]:
            is_hyphenated = (
                text.is_glued(at)
                and "-" in (token, before)
                and category_of(types[at - 1 - (before == "-")]) == "person"
            )
            return is_hyphenated and not lexicon.is_ordinary(text.token(at + (token == "-")))  # "Hyun-woo"
        if at not in self._begins or before in ("-", "&", "'", "’", "\n"):
            return True
        if category_of(types[at]) == "person" or category_of(types[at - 1]) == "person":
            return types[at] == types[at - 1]
        return text.english and all(lexicon.is_ordinary(word) and word.isalpha() for word in (before, token))

    def _is_a_name(self, span: range) -> bool:
        """Ordinary words are a name only by their capitals, which a heading or a defined term has anyway."""
        text = self._text
        words = [word for word in text.tokens[span.start : span.stop] if word.isalpha()]
        name, is_a_person = text.spelling(span), self._types[span[-1]] == "person"
        if name.casefold() in self._defined and text.token(span.start - 2) == "the" and len(words) == 1:
            return is_acronym(name)  # '(the "Guarantor")'
        if not text.english or gazetteer.entry(name) or is_acronym(name):
            return not (is_a_person and lexicon.is_generic(name))  # "Ask HR."
        may_be_a_term = not is_a_person or name.casefold() in self._defined
        if not all(lexicon.is_ordinary(word) or (may_be_a_term and lexicon.is_compound(word)) for word in words):
            return True
        if not words or self._is_a_term(span, words):
            return False
        if is_given_name(words[0]) or lexicon.is_legal_form(words[-1]):
            return True
        if sum(self._confidence[span.start : span.stop]) / len(span) >= self._confidence_needed(span):
            return True
        if not all(map(lexicon.is_generic, words)):
            self.unsure.append((text.starts[span.start], text.ends[span[-1]]))
        return False

    def _is_a_term(self, span: range, words: Sequence[str]) -> bool:
        """A defined term, a kind of document, a rank, a department or a label."""
        text, name = self._text, self._text.spelling(span)
        if name.islower() or name.casefold() in self._defined or name.lower() in lexicon.RANKS:
            return True
        is_led = text.token(span.start - 1) == "of" and text.token(span.start - 2) in _HEADS_OF_DEPARTMENTS
        is_a_department = is_led and not any(map(lexicon.is_head, words))
        return is_a_department or words[-1].lower() in _DOCUMENTS or self._is_a_label(span)

    def _is_a_label(self, span: range) -> bool:
        """It heads a clause or a field: "2. Grant.", "4. Rent and Deposit", "Venue:"."""
        text = self._text
        start = text.starts[span.start]
        if _CLAUSE_NUMBER.search(text.string, max(0, start - 20), start):
            return _HEADING.match(text.string, start) is not None
        is_a_field = len(span) == 1 and text.token(span.stop) == ":" and text.opens_sentence(span.start)
        return is_a_field and not is_given_name(text.tokens[span.start])

    def _confidence_needed(self, span: range) -> float:
        """A firm's name stands bare, as in "runs Apple", but so may a contract's terms. A heading has no verb."""
        text = self._text
        after = text.token(span.stop)
        if len(span) == 1 and not lexicon.is_ordinary(text.tokens[span.start]) and text.token(span.start - 1) == "the":
            return inf  # "The Franchisee"
        if text.opens_sentence(span.start):
            has_more = after.islower() or (len(span) > 1 and after not in ("", ".", ":", "\n"))
            return _SURE_AT_ITS_START if has_more else inf
        if self._is_in_a_heading(span.start):
            return _SURE_INSIDE_A_SENTENCE if len(span) > 1 else inf
        is_bare = len(span) == 1 and text.token(span.start - 1) not in lexicon.DETERMINERS
        return (
            0
            if is_bare and self._types[span.start] == "organisation" and not self._defined
            else _SURE_INSIDE_A_SENTENCE
        )

    def _is_in_a_heading(self, at: int) -> bool:
        line = self._text.string.rfind("\n", max(0, self._text.starts[at] - 200), self._text.starts[at])
        return self._text.string.startswith("#", line + 1)


def _is_rare(word: str) -> bool:
    is_a_word = lexicon.is_ordinary(word) or word.lower() in lexicon.RANKS or word.lower() in lexicon.PARTICLES
    return len(word) > 2 and not (is_a_word or lexicon.is_compound(word) or gazetteer.entry(word))


def _trimmed(text: Text, span: range) -> range:
    """Without the punctuation, small words and ordinary words in lower case at its ends."""

    def is_loose(at: int) -> bool:
        word = text.tokens[at]
        return not word[0].isalnum() or (
            word.islower() and text.is_cased and text.english and lexicon.is_ordinary(word)
        )

    def is_a_prefix(at: int) -> bool:
        """ "Hi Kenji", or a senator's party in "D-Minn."."""
        is_a_greeting = text.folded[at] in _GREETINGS and text.opens_sentence(at)
        return is_a_greeting or text.following(at, 2) in ("D - ", "R - ")

    while span and is_loose(span[-1]):
        span = span[:-1]
    while span and (is_loose(span[0]) or is_a_prefix(span[0])):
        span = span[1:]
    letters = sum(map(str.isalpha, text.spelling(span)))
    return span if letters > 1 or (letters and len(text.spelling(span)) > 1) else range(0)
