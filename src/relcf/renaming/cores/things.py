"""The cores of the names of places, organisations and works. The words that tell a name's kind stay."""

import re
from collections.abc import Iterator, Sequence

from relcf.renaming.cores.table import CoreTable, joined
from relcf.renaming.english import gazetteer, grammar, kinds, lexicon
from relcf.renaming.english.derivation import respells
from relcf.renaming.english.gazetteer import Toponym
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Core, Form, Slot
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import contains, is_acronym, is_caseless, key
from relcf.renaming.text import Text

# The heads of Chinese, Japanese and Korean names: company, university, bank, city, river and so on.
_HEAD_CHARACTERS = re.compile(
    "(?<=..)(有限公司|株式会社|公司|集团|大学|学院|学校|银行|銀行|医院|주식회사|대학교|그룹|은행"
    "|[市省县県区镇町村州国山河湖岛島党队시도군구])$"
)
_ADJECTIVE = re.compile(r"\w{3,}(ian|ean|ese|ish|ic)(?P<plural>s?)")
_CREED = re.compile(r"(?<=\w{3})is(m|ts?)$")
_NUMERAL = re.compile(r"[IVX]+|\d+(st|nd|rd|th)?")
_LETTERS_AND_SIGNS = re.compile(r"[A-Z]{1,3}(&[A-Z]{1,3}|\d{1,3})|\d[A-Z]")  # "AT&T", "3M"
_SEQUEL = re.compile(r"\d{1,2}")
_PROCESSES = ("ification", "isation", "ization")
_JOINTS = ("-", "–", "'", "’", ".", "\n")
_NAMED_FOR_A_PLACE = lexicon.word_set("bank battle bay diocese gulf house isle port siege treaty university")


def add_places(table: CoreTable, entity: Entity, span: range) -> None:
    """The well-known places in a name. Each changes in all its forms: "France", "French" and "Frenchmen"."""
    text = table.text
    for found, place, spelling in gazetteer.find(text, span):
        is_someones = (
            entity.place is not place
            and len(found) == 1
            and place.forms[spelling] == "name"
            and table.people.get(spelling)
        )
        if place.kind != "fixed" and not is_someones and not table.things.get(spelling):
            kind = entity.kind if entity.place is place else None if place.kind == "ambiguous" else place.kind
            _add_place(table, Core(place.names[0], "name", entity, kind, place), place, spelling)


def _add_place(table: CoreTable, core: Core, place: Toponym, spelling: str) -> None:
    namesake = gazetteer.look_up(spelling.removesuffix(" City"))
    if namesake is not place and namesake in table.places:  # "New York City", beside "New York".
        core = table.places[namesake]
    table.places.setdefault(place, core)
    forms = place.forms if "demonyms" in table.guards else {spelling: place.forms[spelling]}
    plain = [
        name for name in place.names if name not in place.with_the and table.text.vocabulary.issuperset(name.split())
    ]
    for form, inflection in forms.items():
        is_a_second_name = place.kind != "country" or len(place.with_the) < 2
        if is_a_second_name and form in plain[1:] and not (contains(form, plain[0]) or contains(plain[0], form)):
            inflection = "variant"  # "Myanmar, formerly Burma" stays two names.
        table.add(form, _framed(form, core, place) or (Slot(core, inflection),))
        if inflection == "name":
            table.bases.add(form, core)


def _framed(name: str, core: Core, place: Toponym) -> Form | None:
    """A formal name keeps its frame: "the Republic of Ireland", "the Roman Empire", "Mexico City"."""
    if formal := re.fullmatch(r"(.*(?:Republic|Kingdom) of )(?:the )?[^ ]+", name):
        return formal[1], Slot(core)
    if state := re.fullmatch(r"(.+)( (?:Empire|Federation|Republic|Union))", name):
        return Slot(core, "adjective"), state[2]
    return (Slot(core), " City") if name.endswith(" City") else None


def add_name(table: CoreTable, entity: Entity, span: range, *, must_change: bool = False) -> None:
    """Give a name its cores. Shorter names go first, so that "Calgary City Council" follows "Calgary"."""
    text = table.text
    span = trimmed(text, span)
    if not span or _is_a_short_form(table, entity, span):
        return
    if entity.category == "thing" and len(span) > 1 and _SEQUEL.fullmatch(text.tokens[span[-1]]):
        span = trimmed(text, span[:-1])
    name = text.spelling(span)
    if entity.category == "organisation" and _LETTERS_AND_SIGNS.fullmatch(name):
        table.add(name, (Slot(Core(name, "name", entity, entity.kind)),))
    elif is_caseless(name):
        core = without_head_characters(name)
        if not table.cores(span):
            table.add(core, (Slot(Core(core, "name", entity, entity.kind)),))
    elif _is_a_title(table, entity, span) and not table.cores(span):
        _add_title(table, entity, span)
    else:
        add_places(table, entity, span)
        add_proper_words(table, entity, span)
        if not table.cores(span):
            _add_ordinary_name(table, entity, span, must_change)


def without_head_characters(name: str) -> str:
    return _HEAD_CHARACTERS.sub("", name)


def add_proper_words(table: CoreTable, entity: Entity, span: range) -> None:
    """Each run of words that are not the language's own is one core."""
    text = table.text
    for run in _runs(table, span):
        if entity.category == "organisation" and text.english and not table.cores(span):
            run = _with_words_before(table, run, span)
        old = text.spelling(run)
        if old.isupper() and old.title() in text.vocabulary:  # "VIRU", among the parties of a contract.
            old = old.title()
        if _follows_a_person(table, old) or table.add_derived(old):
            continue
        if base := table.base_in_text(old):  # "Silesia" is the core, even if only "Silesian" is a mention.
            core = Core(base, "name", entity, None if entity.category == "person" else entity.kind)
            table.add(base, (Slot(core),))
            table.bases.add(base, core)
            if table.add_derived(old):
                continue
        is_alone = run == trimmed(text, span)
        core = Core(old, "name", entity, entity.kind if entity.category != "person" else None)
        form = (
            _inflected(core, is_alone=is_alone, ends_the_name=run.stop == span.stop) if text.english else (Slot(core),)
        )
        is_clipped = entity.category == "place" and len(old) < 6 and text.following(run.stop, 2) == ". , "  # "Minn.,"
        table.add(old, (Slot(core, "clipped"),) if is_clipped else form)
        for word in text.tokens[run.start : run.stop]:
            if _is_proper(table, word) and word[0].isupper() and not is_given_name(word) and len(word) > 2:
                table.add(word, (Slot(core),))  # "Penh", should it stand without "Phnom".
                table.bases.add(word, core)


def _follows_a_person(table: CoreTable, word: str) -> bool:
    """Give a word the form of the person who goes by it, if there is one: "Trump", in "Trump Tower"."""
    entry = table.people.get(word)
    if not entry or gazetteer.entry(word) or (entry.role == "given name" and is_given_name(word)):
        return False
    table.things.add(word, entry._replace(role="name"))
    return True


def _with_words_before(table: CoreTable, run: range, name: range) -> range:
    """A firm's first words identify it, even if they are ordinary or letters: "Wells Fargo", "BNP Paribas"."""
    words = table.text.tokens[name.start : run.start]
    is_telling = all(
        word.isalpha()
        and not (word.islower() or word in table.names or lexicon.is_generic(word) or word.lower() in lexicon.RANKS)
        for word in words
    )
    return (
        range(name.start, run.stop)
        if is_telling and table.text.edges.isdisjoint(range(name.start + 1, run.stop))
        else run
    )


def _inflected(core: Core, *, is_alone: bool, ends_the_name: bool) -> Form:
    """ "Anatolian" becomes another adjective, "Zionism" another creed, and "the Lakers" another plural."""
    if is_alone and (adjective := _ADJECTIVE.fullmatch(core.old)) and core.entity.category != "organisation":
        core.kind = "people"
        return (Slot(core, "citizens" if adjective["plural"] else "adjective"),)
    if creed := _CREED.search(core.old):
        return Slot(core, "stem"), creed[0]
    is_plural = ends_the_name and grammar.is_plural(core.old) and core.entity.category != "person"
    is_several = (
        core.kind in ("band", "team", "islands", "range") or not is_alone or lexicon.is_well_known(core.old[:-1])
    )
    return (Slot(core, "plural" if is_plural and is_several and core.entity.category != "place" else "name"),)


def _runs(table: CoreTable, span: range) -> Iterator[range]:
    """Particles and hyphens join a run, as in "Rio de Janeiro". So does any word after a given name: "Harry Potter"."""
    text = table.text
    free = table.free(span)
    is_shouted = (
        sum(word.isupper() and len(word) > 1 for word in text.tokens[span.start : span.stop]) > 1
        and text.spelling(span).isupper()
    )
    run: list[int] = []
    for at in free:
        word = text.tokens[at]
        follows_a_given_name = (
            run == [at - 1] and is_given_name(text.tokens[at - 1]) and word.istitle() and not lexicon.is_generic(word)
        )
        is_a_given_name = word.istitle() and is_given_name(word) and not lexicon.is_ordinary(word)
        if not (_is_proper(table, word.title() if is_shouted else word) or follows_a_given_name or is_a_given_name):
            continue
        gap = range(run[-1] + 1, at) if run else ()
        if run and not all(i in free and (text.tokens[i] in _JOINTS or _is_a_particle(text.tokens[i])) for i in gap):
            yield joined(run)
            run = []
        if run and (not text.edges.isdisjoint(range(run[-1] + 1, at + 1)) or table.stand_apart(run[-1], at)):
            yield joined(run)
            run = []
        run.append(at)
    if run:
        yield joined(run)


def _is_a_particle(word: str) -> bool:
    return word.lower() in lexicon.PARTICLES or (
        word.islower() and len(word) < 3 and word not in lexicon.FUNCTION_WORDS
    )


def _is_proper(table: CoreTable, word: str) -> bool:
    if (
        (len(word) < 3 and word.isascii())
        or is_acronym(word)
        or _NUMERAL.fullmatch(word)
        or _is_a_particle(word)
        or lexicon.is_legal_form(word)
        or not any(map(str.isalpha, word[:3]))
    ):
        return False
    return not (table.is_ordinary(word) or word.lower() in lexicon.RANKS or gazetteer.entry(word) or word[0].isdigit())


def _is_a_title(table: CoreTable, entity: Entity, span: range) -> bool:
    """Whether the text calls it a work, or it is a clause, such as "Leave It to Me"."""
    if entity.category != "thing" or not table.text.english or entity.place:
        return False
    words = table.text.folded[span.start : span.stop]
    if entity.kind in kinds.TITLES:
        return not is_acronym(table.text.spelling(span)) or len(entity.names) == 1
    is_a_clause = any(word in lexicon.FUNCTION_WORDS for word in words) and not any(map(lexicon.is_head, words))
    return is_a_clause and len(words) > 2 and all(map(lexicon.is_ordinary, filter(str.isalpha, words)))


def _add_title(table: CoreTable, entity: Entity, span: range) -> None:
    text = table.text
    others = (core for other in entity.names.values() for core in table.cores(other))
    if same := next((core for core in others if respells(text.spelling(span), core.old)), None):
        table.add(text.spelling(span), (Slot(same, "variant"),))
        return
    if len(text.tokens[span[-1]]) == 1 and any(span.stop in mention for mention in entity.mentions):
        span = range(span.start, span.stop + (text.token(span.stop) == "."))  # "Friends of Peter G."
    core = Core(text.spelling(span), "title", entity, entity.kind if entity.kind in kinds.TITLES else "title")
    words = [word for word in text.tokens[span.start : span.stop] if word.isalpha() and len(word) > 2]
    if text.token(span.stop + (text.token(span.stop) in '"”')) == "(" and 2 * sum(map(table.is_ordinary, words)) < len(
        words
    ):
        core.make_foreign()  # Its translation may follow, and must still fit.
    table.add(core.old, (Slot(core),))
    for word in words:
        if _is_proper(table, word) and word[0].isupper() and not is_given_name(word):
            table.bases.add(word, core)
            table.add(word, (Slot(core),))


def _add_ordinary_name(table: CoreTable, entity: Entity, span: range, must_change: bool) -> None:
    """A name of ordinary words alone keeps only its kind: "Museum of Army Flying" becomes "Kercombe Museum"."""
    text = table.text
    words = [at for at in span if text.tokens[at][0].isalpha() and text.folded[at] not in lexicon.FUNCTION_WORDS]
    capitals = [at for at in words if not text.tokens[at].islower() or not text.is_cased]
    telling = [at for at in capitals if not lexicon.is_generic(text.tokens[at])]
    if (
        not capitals
        or any(is_acronym(text.tokens[at]) for at in telling)
        or not (must_change or _identifies(text, entity, capitals, telling))
    ):
        return
    if any(place.kind == "fixed" or place.names_a_language for _, place, _ in gazetteer.find(text, span)):
        return
    if telling[:1] == [span.start] and _follows_a_person(table, text.tokens[span.start]):
        return
    if telling[:1] == [span.start] and entity.category == "thing" and table.opens_several_names(span.start):
        span = span[:1]  # "Galaxy", in "Galaxy Note" and "Galaxy Tab".
    if text.tokens[span.start].isdigit() and len(span) > 1 and entity.category == "thing":  # "2004 Open Cup"
        span = range(capitals[0], span.stop)
    before, old, after = _frame(text, span, capitals, telling)
    core = Core(text.spelling(old), "name", entity, entity.kind)
    after = re.sub(r"^['’](?!s)", "", after)  # "Maple Hollow Residents' Association"
    is_plural = not after and entity.category == "organisation" and grammar.is_plural(core.old) and len(span) > 1
    slot = Slot(core, "plural" if is_plural else "name")
    table.add(text.spelling(span), (before, slot, after))
    if any(at in old for at in telling):  # "The Great Belt", beside "Great Belt Bridge".
        table.add(core.old, (slot,))
    if is_plural and core.old.endswith("s"):  # "A Christian Democrat"
        table.add(core.old[:-1], (Slot(core),))
    head = next((at for at in span[2:-1] if text.tokens[at] == after.strip()), None)
    if head and not before:  # "Redeemed Christian Church", without its "of God".
        table.add(text.spelling(range(span.start, head + 1)), (slot, after))


def _identifies(text: Text, entity: Entity, capitals: Sequence[int], telling: Sequence[int]) -> bool:
    """ "Apple" and "General Motors" do. Any country could have a "Supreme Court" or a "Ministry of Fisheries"."""
    words = [text.folded[at] for at in capitals]
    is_a_firm = words[0] == "general" and entity.category == "organisation"  # "General Electric"
    is_a_post = words[0] in lexicon.RANKS and len(words) > 1 and not (is_a_firm or any(map(lexicon.is_head, words)))
    is_of_the_calendar = entity.category == "thing" and words[-1] in ("day", "friday", "monday", "sunday")
    is_a_field = text.token(capitals[0] - 1) == "of" and text.token(capitals[0] - 2).lower() in lexicon.OFFICES
    is_a_noun = words[-1].removesuffix("s") in lexicon.ROLES if len(words) > 1 else words[0].endswith(_PROCESSES)
    if words[0] in lexicon.OFFICES or is_a_post or is_of_the_calendar or is_a_field or is_a_noun:
        return False
    if telling or len(words) == 1:
        return bool(telling)
    if entity.category == "thing":
        return entity.kind in ("award", "contest")
    if "party" in words:  # "Democrats" and "Labour" could not follow.
        stem = words[0][:6]
        return sum(word.startswith(stem) for word in text.folded) <= len(entity.mentions) and len(entity.names) == 1
    is_a_role = all(word in lexicon.ROLES or lexicon.is_head(word) for word in words)
    is_shared = any(word in lexicon.SHARED for word in words[:1])
    is_one_of_a_kind = words[0] in ("international", "royal", "united", "world")
    return not (is_a_role or is_shared) and (is_one_of_a_kind or lexicon.INSTITUTIONS.isdisjoint(words))


def _frame(text: Text, span: range, capitals: Sequence[int], telling: Sequence[int]) -> tuple[str, range, str]:
    """The words that stay before the core, the core, and those that stay after it."""

    def outside(core: range) -> tuple[str, range, str]:
        start, end = text.starts[core.start], text.ends[core.stop - 1]
        return text.string[text.starts[span.start] : start], core, text.string[end : text.ends[span.stop - 1]]

    preposition = next((at for at in span[1:] if text.tokens[at] in lexicon.PREPOSITIONS), span.stop)
    heads = [
        at
        for at in span
        if at < preposition and (lexicon.is_head(text.tokens[at]) or lexicon.is_legal_form(text.tokens[at]))
    ]
    if len(span) == 1 or not heads:
        is_a_ship = text.folded[span.start] in ("hms", "uss", "ss", "fc") and len(span) > 1
        return outside(span[1:] if is_a_ship else span)
    if preposition + 2 == span.stop and telling == [span.stop - 1] and text.folded[span.start] in _NAMED_FOR_A_PLACE:
        return outside(span[-1:])  # "University of Reading"
    if preposition < span.stop:
        return "", span, f" {text.tokens[heads[-1]]}"
    if heads == [span.start]:  # "Lake Superior"
        return outside(span[1:])
    last = telling[-1] if telling else capitals[0]
    return outside(range(span.start, max(last, span.start) + 1) if last < heads[-1] else span)


def _is_a_short_form(table: CoreTable, entity: Entity, span: range) -> bool:
    """Whether ordinary words of a longer name stand for it, and can stay as they are: "the Palace", "the Spurs"."""
    name = table.text.spelling(span)
    if (
        not all(table.is_ordinary(word) for word in table.text.tokens[span.start : span.stop] if word.isalpha())
        or entity.place
    ):
        return False
    longer = [other for other in entity.names if contains(other, name) and key(other) != key(name)]
    is_general = all(map(lexicon.is_generic, name.split())) or any(
        kinds.takes_the(table.text, m) for m in entity.mentions if table.text.spelling(m) == name
    )
    is_telling = sum(not lexicon.is_generic(word) for word in name.split()) > 1
    return bool(longer) and not is_telling and (is_general or any(map(gazetteer.occurs_in, longer)))


def trimmed(text: Text, span: range) -> range:
    """A name without its article, its possessive and the punctuation around it."""
    words = [at for at in span if text.tokens[at][0].isalnum()]
    if len(words) > 1 and text.folded[words[0]] == "the":
        words = words[1:]
    return joined(words) if words else range(0)
