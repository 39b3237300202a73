"""New names for every form of an English name, built from a donor's: short forms, initials and derived words."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from relcf.methods.covered.english import grammar, kinds, people
from relcf.methods.covered.english.people import Words
from relcf.methods.covered.families import Family, core_of, substitute
from relcf.methods.covered.names import is_acronym, is_person, key, tokens
from relcf.methods.covered.nodes import Donor
from relcf.methods.covered.target import TargetEntity

Names = dict[str, Words]

_SPARES_TRIED = 20


def rename(target: TargetEntity, donor: Donor, spares: Iterable[Donor]) -> Names | None:
    """New words for each of the target's names, or None if the donor's do not fit.

    A name that the text introduces as another one, such as a pen name or a translation, is taken from `spares`.
    """
    others = (spare for spare in spares if spare.names.keys().isdisjoint(donor.names))
    names: Names = {}
    for family in target.families:
        lenders = islice(others, _SPARES_TRIED) if names and target.introduces(family) else iter([donor])
        if is_person(target.node.types):
            found = (_rename_person(target, family, lender, others) for lender in lenders)
        else:
            found = (_rename_thing(target, family, lender) for lender in lenders)
        if new := next(filter(None, found), None):
            names = new | names
        elif names and target.carries_subject and (spare := next(others, None)) and target.introduces(family):
            names = dict.fromkeys(target.forms_of(family), target.original.knowledge.families(spare)[0].words) | names
        elif names and not target.introduces(family):
            names = dict.fromkeys(target.forms_of(family), names[target.families[0].main]) | names
        else:
            return None
    return names


def _rename_person(target: TargetEntity, family: Family, donor: Donor, others: Iterator[Donor]) -> Names | None:
    """The given name stays if the text may tell a gender that we do not know.

    In text about crime it comes from a second donor, so that the whole name is nobody's.
    """
    knowledge, forms, old = target.original.knowledge, target.forms_of(family), people.parse(family.words)
    gender, new = knowledge.kind(target.node), _parsed(target, donor)
    if not new.is_plain or (old.given and not new.given):
        return None
    needs_given = any(people.is_given_name(people.parse(words), old) for words in forms.values())
    is_free = not kinds.may_tell_gender(target.node.document, target.entity)
    given: Words = ()
    if needs_given or (old.given and (gender != "person" or is_free)):
        lenders = islice(others, _SPARES_TRIED) if target.original.is_grave else iter([donor])
        fitting = (_parsed(target, lender) for lender in lenders if gender in ("person", _sure_gender(target, lender)))
        given = next((name.given for name in fitting if name.is_plain and name.given), ())
        if not given or given[0].endswith(".") or given[0] in family.words:
            return None
    if new.surname[-1] in family.words:
        return None
    rebuilt = people.rebuild(forms.values(), old, given, new.surname)
    return {name: rebuilt[words] for name, words in forms.items()}


def _sure_gender(target: TargetEntity, donor: Donor) -> str | None:
    """A pronoun near a passing mention is enough to refuse a swap, but not to put a name beside "she"."""
    listed = people.GENDER_OF.get("".join(_parsed(target, donor).given[:1]))
    return listed or (donor.kind if donor.is_subject else None)


def _parsed(target: TargetEntity, donor: Donor) -> people.PersonName:
    return people.parse(target.original.knowledge.families(donor)[0].words)


def _rename_thing(target: TargetEntity, family: Family, donor: Donor) -> Names | None:
    knowledge = target.original.knowledge
    lent = knowledge.families(donor)[0]
    if old_core := target.core_to_replace(family):
        fits = 0 < len(lent.core) <= 2 and lent.core[0].isupper() == old_core[0].isupper()
        main = substitute(family.words, old_core, lent.core) if fits and set(lent.core).isdisjoint(old_core) else None
    else:
        main = next((words for name, words in lent.names.items() if _fits_whole(target, family, donor, name)), None)
    if not main:
        return None
    core = lent.core if old_core else core_of(main, knowledge.is_generic) or kinds.without_kind_noun(main)
    names = {}
    for name, words in target.forms_of(family).items():
        if key(name) == key(family.main):
            names[name] = main if name == family.main else _in_case_of(words, main)
        elif is_acronym(name) and name not in family.words:
            own = (words for name, words in lent.names.items() if is_acronym(name) and not old_core)
            names[name] = next(own, (initials(main),))
        else:
            form = short_form(words, family.words, main, old_core or family.core, core)
            names[name] = (
                form or substitute(words, core_of(words, knowledge.is_generic), core) or _in_case_of(words, main)
            )
    return names


def short_form(words: Words, old: Words, new: Words, old_core: Words, core: Words) -> Words | None:
    """What a part of the name `old` becomes, when that becomes `new`. None if `words` are no part of it."""
    if replaced := substitute(words, old_core, core):
        return replaced
    if len(words) == 1 and old_core and (derived := grammar.derive_alike(old_core[-1], words[0], core[-1])):
        return (*core[:-1], derived)
    if set(words) <= set(new):  # "the School"
        return words
    if set(words) < set(old):
        return core if not kinds.is_kind_noun(words[-1]) else new
    return None


def _fits_whole(target: TargetEntity, family: Family, donor: Donor, new: str) -> bool:
    """Whether a donor's name can stand, as it is, where the family's main name stood."""
    knowledge, old = target.original.knowledge, family.main
    if is_acronym(old) != is_acronym(new) or _is_lower(old) != _is_lower(new) or _has_digit(new) > _has_digit(old):
        return False
    if knowledge.strict_form(old, target.node.types) != knowledge.strict_form(new, donor.types):
        return False
    if grammar.looks_like_an_adjective(old) != grammar.looks_like_an_adjective(new) and not target.carries_subject:
        return False
    lent = knowledge.families(donor)[0]
    if len(tokens(new)) > 2 * len(tokens(old)) + 1 or (new != lent.main and not is_acronym(new) and not lent.core):
        return False
    if knowledge.kind(target.node) in kinds.TITLES:
        return new == lent.main and (donor.kind in kinds.TITLES or not kinds.noun_in_name(new))
    if family.core or (len(family.words) == 1 and knowledge.is_obscure(donor)):
        # The name does not say what it is, so neither may the new one: no "the river Yangtze River".
        return not any(map(knowledge.is_generic, lent.names[new]))
    if grammar.is_proper(old) != grammar.is_proper(new):
        return False
    is_alike = kinds.noun_in_name(old) == kinds.noun_in_name(new) and grammar.is_plural(old) == grammar.is_plural(new)
    return is_alike or (target.carries_subject and len(family.words) == 1 and not lent.has_frame)


def initials(words: Words) -> str:
    capitals = [word[0] for word in words if word[0].isupper() and word != "The"]
    letters = capitals or [token[0] for token in chain.from_iterable(map(tokens, words))]
    return "".join(letters if len(letters) > 1 else words[-1][:3]).upper()


def _in_case_of(old: Words, new: Words) -> Words:
    if old[0].isupper() and len(old[0]) > 1 and not new[0].isupper() and len(old) == 1:  # stylised as "SURREAL"
        return tuple(map(str.upper, new))
    return (new[0].capitalize(), *new[1:]) if old[0].istitle() and new[0].islower() else new


def _is_lower(name: str) -> bool:
    return name.removeprefix("the ")[:1].islower()


def _has_digit(name: str) -> bool:
    return any(character.isdigit() for character in name)
