"""Choosing new names, in one pass: each core takes the first proposal to which no guard objects."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from relcf.errors import RelcfError, quoted
from relcf.renaming import fit
from relcf.renaming.analyse import Analysis
from relcf.renaming.cores.people import parse
from relcf.renaming.cores.things import without_head_characters
from relcf.renaming.english import gazetteer, kinds, lexicon
from relcf.renaming.entities import Entity
from relcf.renaming.forms import Core, NewName, render
from relcf.renaming.guards import GuardName
from relcf.renaming.names import is_caseless, key
from relcf.renaming.sources import NameRequest, NameSource, Proposal, proposals
from relcf.renaming.text import Text, phrase_key

# The caller's own rules. They get the names that some entities would have, and yield the guards that object.
Veto = Callable[[Mapping[Entity, tuple[str, ...]], "Choice"], Iterable[GuardName]]


class Choice:
    """The new names of one renaming. `rename` adds to them, and no name is taken back once it has returned.

    Attributes:
        names: The new name of each core that has one.
        renamed: The names that each renamed entity now has.
        refusals: How many proposals each guard turned down.
    """

    def __init__(
        self, analysis: Analysis, sources: Sequence[NameSource], rng: random.Random, veto: Veto | None = None
    ) -> None:
        self.analysis = analysis
        self.names: dict[Core, NewName] = {}
        self.renamed: dict[Entity, tuple[str, ...]] = {}
        self.refusals = Counter[GuardName]()
        self._sources = sources
        self._rng = rng
        self._veto = veto
        self._tried: set[Entity] = set()
        self._used: set[tuple[str, ...]] = set()

    def rename(self, entity: Entity) -> None:
        """Rename an entity, and with it all that share a core with it, so that no name is left half changed."""
        waiting = [entity]
        for entity in waiting:
            if entity in self._tried:
                continue
            self._tried.add(entity)
            cores = [core for core in self.analysis.cores[entity] if core not in self.names]
            for core in self._choose(entity, cores):
                waiting += core.bearers
            if entity in self.renamed:
                waiting += self.analysis.relatives(entity)

    def retry(self, entity: Entity) -> None:
        """Try again to rename an entity. A veto may have rested on names that have changed since."""
        self._tried.discard(entity)
        self.rename(entity)

    def _choose(self, entity: Entity, cores: Sequence[Core]) -> list[Core]:
        """Name all of the entity's own cores or none, and those of the others that it can. Returns the named ones."""
        personal = [core for core in cores if core.role in ("given name", "surname")]
        new: dict[Core, NewName] = {}
        if personal and not self._choose_person(entity, personal, new):
            return []
        for core in (core for core in cores if core not in personal):
            if not self._choose_name(core, new) and core.entity is entity:
                for named in new:
                    del self.names[named]
                return []
        self.renamed |= self._names_of(new)
        return list(new)

    def _choose_person(self, entity: Entity, cores: Sequence[Core], new: dict[Core, NewName]) -> bool:
        """One proposal gives a given name and a surname. A middle name or a pen name takes another."""
        person = entity if entity.category == "person" else cores[0].entity
        bearers = (entity for core in cores if core.role == "given name" for entity in core.bearers)
        genders = {entity.gender for entity in bearers} - {None} or {person.gender}
        gender = genders.pop() if len(genders) == 1 else None
        kind = next(filter(None, (core.kind for core in cores)), None)
        request = NameRequest(
            person.name,
            "person",
            person.type,
            kind,
            gender,
            self.analysis.mentions_crime,
            self.analysis.text.english,
            (person.index,),
        )
        waiting = list(cores)
        for proposal in self._proposals(request):
            parts = _parts(proposal.name)
            wanted = {core.role: core for core in reversed(waiting)}
            if "surname" in wanted:  # The last surname is the one that the person goes by.
                wanted["surname"] = [core for core in waiting if core.role == "surname"][-1]
            trial = {core: NewName(parts[role], proposal) for role, core in wanted.items() if role in parts}
            if trial and self._accept(trial, gender):
                new |= trial
                waiting = [core for core in waiting if core not in trial]
            if not waiting:
                return True
        for core in new:
            del self.names[core]
        return False

    def _choose_name(self, core: Core, new: dict[Core, NewName]) -> bool:
        analysis, entity = self.analysis, core.entity
        is_a_place = core.place or (entity.category == "person" and core.role == "name")  # As in "of Aragon".
        category = "place" if is_a_place else entity.category
        request = NameRequest(
            core.old,
            category,
            entity.type if category == entity.category else "place",
            core.kind,
            fictional=analysis.mentions_crime
            or core.is_foreign
            or bool(core.place and fit.against_any_real_place(analysis, core)),
            english=analysis.text.english,
            entities=tuple(e.index for e in core.bearers if e.place is core.place and (core.place or e is entity)),
        )
        for proposal in self._proposals(request):
            if self._accept(trial := {core: _new_name(core, proposal)}, None):
                new |= trial
                return True
        return False

    def _proposals(self, request: NameRequest) -> Iterator[Proposal]:
        for proposal in proposals(self._sources, request, self._rng):
            name = proposal.name
            if not (isinstance(name, str) and any(map(str.isalnum, name)) and name == " ".join(name.split())):
                raise RelcfError(
                    f"A name source proposed {quoted(name)} for {quoted(request.old)}. Propose names as text on one "
                    "line, with no spaces around them."
                )
            yield proposal

    def _accept(self, trial: Mapping[Core, NewName], gender: str | None) -> bool:
        """Add these names, unless a guard that is switched on objects."""
        self.names |= trial
        spellings = [spelling for core in trial for spelling in self._spellings(core)]
        objections = chain(
            chain.from_iterable(fit.objections(self.analysis, core, new, gender) for core, new in trial.items()),
            self._clashes(trial, spellings),
            self._vetoes(trial),
        )
        for guard in objections:
            if guard in self.analysis.guards or guard == "chronology":  # Years are cores only with that guard.
                self.refusals[guard] += 1
                for core in trial:
                    del self.names[core]
                return False
        self._used.update(map(phrase_key, spellings))
        return True

    def _spellings(self, core: Core) -> set[str]:
        """The words that a core's new name puts into the text, but for initials, numbers and years."""
        if core.role == "year" or core.entity.is_numeric:
            return set()
        return {self.names[core].name, *(render((piece,), self.names) for piece in core.pieces)}

    def _clashes(self, trial: Mapping[Core, NewName], spellings: Sequence[str]) -> Iterator[GuardName]:
        """A new name is not in the text, holds no word of an old one, and is not another's new name."""
        analysis = self.analysis
        if len(set(names := [one for one in spellings if not one.isupper()])) < len(names):
            yield "shared_names"
        for spelling in spellings:
            words = phrase_key(spelling)
            if words in self._used or (analysis.words.issuperset(words) and analysis.has_phrase(words)):
                yield "shared_names"
            if spelling.isupper() and spelling not in (new.name for new in trial.values()) and _is_taken(spelling):
                yield "shared_names"
            if analysis.gives_away(spelling):
                yield "leftovers"
        for core, new in trial.items():
            if key(new.name) == key(core.old):
                yield "aliases"
            if new.whole and analysis.gives_away(new.whole):
                yield "leftovers"

    def _vetoes(self, trial: Mapping[Core, NewName]) -> Iterator[GuardName]:
        if self._veto:
            yield from self._veto(self._names_of(trial), self)

    def _names_of(self, cores: Iterable[Core]) -> dict[Entity, tuple[str, ...]]:
        forms = self.analysis.forms
        bearers = dict.fromkeys(entity for core in cores for entity in core.bearers)
        return {entity: tuple([render(form, self.names) for form in forms[entity].values()]) for entity in bearers}


def _is_taken(acronym: str) -> bool:
    """Most short acronyms stand for something. These would be misread."""
    return (
        lexicon.is_generic(acronym.replace(".", ""))
        or bool(gazetteer.entry(acronym))
        or acronym in ("SS", "KKK", "WTF")
    )


def _parts(name: str) -> dict[str, str]:
    """A proposed person's given name and surname. A name of one word serves as either."""
    words = name.split()
    if len(words) != 2 or not name.replace(" ", "").isalpha() or any(w.lower() in lexicon.RANKS for w in words):
        text = Text(name)
        words = [text.spelling(word) for word in parse(text, range(len(text.tokens))).words] or [name]
    return {"given name": words[0], "surname": words[-1]}


def _new_name(core: Core, proposal: Proposal) -> NewName:
    """A bare name goes into the old one's frame. One with a frame of its own, such as "Kano Mills", replaces it."""
    name = proposal.name
    if core.role == "name" and is_caseless(name) and core.old not in core.entity.names:
        return NewName(without_head_characters(name), proposal)  # The old name's "市" stays.
    if core.role != "name" or " " not in name or gazetteer.entry(name) or is_caseless(name):
        return NewName(name, proposal)
    words = [word.strip(",") for word in name.split()]
    telling = [word for word in words if not (lexicon.is_generic(word.rstrip(".")) or lexicon.is_ordinary(word))]
    telling = telling or [word for word in words if not lexicon.is_generic(word.rstrip("."))]
    if not telling or (len(telling) == len(words) and not kinds.noun_in_name(name)):
        return NewName(name, proposal)
    return NewName(" ".join(words[words.index(telling[0]) : words.index(telling[-1]) + 1]), proposal, name)
