"""What is replaced whole, or moved: terms such as genes and diseases, numbers, and the years of dates."""

from collections.abc import Sequence

from relcf.renaming import dates
from relcf.renaming.cores.table import CoreTable
from relcf.renaming.english import grammar, harm
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Acronym, Core, Form, Site, Slot, Year
from relcf.renaming.names import is_acronym, is_symbol, key
from relcf.renaming.text import Text

_ADJECTIVE_ENDINGS = ("al", "ic", "ive", "ous")


def add_term(table: CoreTable, entity: Entity) -> None:
    """All of a term's names take one new name, or its initials. Shorter terms go first."""
    if _changes_with_a_part(table, entity):
        return
    main = max(
        entity.names, key=lambda name: (not is_acronym(name), name.islower(), not name.endswith(_ADJECTIVE_ENDINGS))
    )
    core = Core(main, "term", entity, entity.kind)
    if "form" in table.guards and (reason := _why_names_cannot_merge(table, entity, main)):
        table.blocked[core] = reason
    if entity.is_numeric:  # The same number elsewhere may count something else.
        for span in entity.mentions:
            table.fix(Site(span, (Slot(core),)))
        return
    for name in entity.names:
        form: Form = (Slot(core),)
        if is_acronym(name) and not is_symbol(main):
            form = (Acronym(name, form),)
        elif table.text.english and grammar.is_plural(name) and not grammar.is_plural(main) and not is_symbol(name):
            form = (Slot(core, "plural"),)
        table.add(name, form)


def _changes_with_a_part(table: CoreTable, entity: Entity) -> bool:
    """Whether it holds another's core that can change. "Cancer" cannot, in a text that also has "breast cancer"."""
    inner = [core for span in entity.names.values() for core in table.cores(span) if core.entity is not entity]
    is_a_list = any(word in ("and", "or") for word in entity.name.split())
    for core in (core for core in inner if core.role == "term" and key(core.old) not in map(key, entity.names)):
        if is_a_list or not is_symbol(core.old):
            table.blocked[core] = f"it is part of {entity.name!r}"
    return not all(core in table.blocked for core in inner)


def _why_names_cannot_merge(table: CoreTable, entity: Entity, main: str) -> str | None:
    text = table.text
    if text.english and any(
        name.endswith(_ADJECTIVE_ENDINGS) != main.endswith(_ADJECTIVE_ENDINGS) for name in entity.names
    ):
        return "one of its names is an adjective"
    names = [
        (text.sentence(span.start), name) for span in entity.mentions if (name := text.spelling(span)) in entity.names
    ]
    merged = {
        (sentence, key(name).removesuffix("s")) for sentence, name in names if is_symbol(main) or not is_acronym(name)
    }
    return "one sentence has two of its names" if len(merged) > len(dict(merged)) else None


def add_years(table: CoreTable, entities: Sequence[Entity]) -> list[int]:
    """All years are one core, so that they keep their order and every gap. Returns the shifts that the text allows."""
    text = table.text
    spans = [text.touched(*found.span()) for found in dates.YEAR.finditer(text.string)]
    spans = [span for span in spans if not _is_a_decade(text, span.start)]
    hosts = [entities[host.entity] for span in spans for host in table.occurrences.hosts(span)]
    if not hosts or any(entity.kind != "date" for entity in hosts):  # "Euro 2008" cannot move.
        return []
    sentences = {text.sentence(span.start) for span in spans}
    if text.english and any(harm.mentions_crime(text.following(one.start, len(one))) for one in sentences):
        return []  # A reader knows when the Nazis came to power.
    years = {int(year) for span in spans for year in dates.YEAR.findall(text.spelling(span))}
    shifts = dates.safe_shifts(text.string, years) if years else []
    core = Core(str(max(years, default=0)), "year", hosts[0], "year")
    for span in spans if shifts else ():
        table.fix(Site(span, (Year(core, text.spelling(span)),)))
    return shifts


def _is_a_decade(text: Text, at: int) -> bool:
    return bool(dates.DECADE.search(text.tokens[at])) or (
        text.tokens[at].endswith("0") and text.token(at + 1) in ("s", "'s", "’s")
    )
