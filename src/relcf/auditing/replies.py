"""Reading facts or a label out of a chat model's reply.

A reply whose meaning is in doubt is a failure as a whole. A guess, or the half that can be read, would be scored.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import Any, Literal, NamedTuple

from relcf.auditing.extractors import NoAnswer, Unreadable
from relcf.auditing.matching import Answer, Relations
from relcf.auditing.questions import Question
from relcf.backends.llm.chat import Reply
from relcf.backends.llm.replies import final_answer, json_values
from relcf.errors import quoted
from relcf.labels import negative_label

Fact = tuple[str, str, str]

_REPEATS_IN_A_LOOP = 3
# What JSON keys and table headings call a fact's head, relation and tail. An earlier word wins over a later one.
_ROLES = (
    ("head", "headentity", "subject", "source", "sourceentity", "from", "entity1", "e1", "h"),
    (
        "relation",
        "relationship",
        "predicate",
        "relationtype",
        "relationshiptype",
        "property",
        "rel",
        "r",
        "type",
        "label",
    ),
    ("tail", "tailentity", "object", "target", "targetentity", "destination", "to", "entity2", "e2", "t"),
)
_LISTS = (
    "facts",
    "triples",
    "triplets",
    "relationships",
    "relations",
    "edges",
    "arguments",
    "answer",
    "result",
    "data",
)
_BULLET = re.compile(r"\s*([-*•]|\d{1,3}[.)])\s+")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_TUPLE = re.compile(r"[\[\s]*\((.*,.*,.*)\)[\],;.\s]*")
_REFERENCE = re.compile(r"(e|n|node|entity)?[_ ]?\d{1,3}", re.I)
_NOTHING = re.compile(r"\W*(none\W*$|none[.:]|(there are )?no (other |more |further )?(facts?|relations?)\b)", re.I)
_DOUBT = re.compile(
    r"\b(no|not|never|cannot|but|except|however|maybe|perhaps|might|wait|actually|wrong|incorrect|false)\b|n['’]t\b",
    re.I,
)


class ParsedReply(NamedTuple):
    """A reply's answer, and what ended it if the model did not."""

    answer: Answer | NoAnswer
    ended: Literal["full", "looped"] | None = None


def read_reply(reply: Reply, question: Question, relations: Relations, max_facts: int) -> ParsedReply:
    """A document's answer is the first `max_facts` facts, so that the length of its names does not decide how many fit.

    A reply that was cut off has all of its answer if it has that many, or if it had begun to repeat itself.
    """
    if reply.outcome in ("refused", "error"):
        return ParsedReply(NoAnswer("the model refused" if reply.outcome == "refused" else reply.text))
    cut = reply.outcome == "truncated"
    failure = NoAnswer(
        "the reply was cut off at its limit of tokens" if cut else f"the reply could not be read: {quoted(reply.text)}"
    )
    text = final_answer(reply.text)
    try:
        if not text:
            raise Unreadable
        if question.wants_label:
            return ParsedReply(failure if cut else _label(text, relations))
        facts = _FactReader(question, relations).read(_finished_part(text) if cut else text)[:max_facts]
    except (Unreadable, RecursionError):
        return ParsedReply(failure)
    if cut and len(set(facts)) == len(set(facts[:-_REPEATS_IN_A_LOOP])) > 0:
        return ParsedReply(list(facts), "looped")
    if len(facts) == max_facts:
        return ParsedReply(list(facts), "full")
    return ParsedReply(failure if cut else list(facts))


def _finished_part(text: str) -> str:
    """A reply that was cut off, without the fact that it was cut in."""
    if re.match(r"\{|\[\s*[\[{]", text):
        whole = text[: max(text.rfind("}"), text.rfind("]")) + 1]
        return whole + ("]}" if text[0] == "{" else "]")
    return text.rpartition("\n")[0]


class _FactReader:
    """Reads JSON, a table, or lines of `head | relation | tail` or `(head, relation, tail)`, or raises `Unreadable`."""

    def __init__(self, question: Question, relations: Relations) -> None:
        self._names = {*question.names, *(" ".join(name.split()) for name in question.names)}  # As the prompt has them.
        self._text = _squeezed(question.text)
        self._relations = relations

    def read(self, text: str) -> list[Fact]:
        values = json_values(text)
        if values is None:
            raise Unreadable
        if not values:
            facts = self._from_lines(text)
        elif any("|" in line and not re.search(r"[\"'].*\|.*[\"']", line) for line in text.split("\n")):
            raise Unreadable  # It has lines of facts as well.
        else:
            facts = self._from_values(values)
        for head, relation, tail in facts:
            # The columns are in another order, or the ends point into a list of the model's own.
            misplaced = not self._relations.find(relation) and relation in self._names
            if misplaced or all(_REFERENCE.fullmatch(end) and end not in self._names for end in (head, tail)):
                raise Unreadable
        return facts

    def _from_values(self, values: list[Any]) -> list[Fact]:
        found = [self._from_json(value) for value in values]
        if all(len(facts) == 1 and _is_one_fact(value) for facts, value in zip(found, values, strict=True)):
            return [facts[0] for facts in found]
        if any(facts != found[0] for facts in found):
            raise Unreadable  # A draft and its correction, or the two halves of an answer.
        return found[0]

    def _from_json(self, value: Any) -> list[Fact]:
        if isinstance(value, list) and not _is_one_fact(value):
            return [fact for item in value for fact in self._from_json(item)]
        if isinstance(value, dict):
            values = list(value.values())
            if not (places := places_of(value)):
                lists = [inner for key, inner in value.items() if _word(key) in _LISTS]
                if len(lists) != 1:
                    raise Unreadable
                return self._from_json(lists[0])
            if any(inner is False for inner in values) or any(value[key] for key in value if "negat" in key.lower()):
                raise Unreadable
            value = [_name(values[at]) for at in places]
        match value:
            case [str(head), str(relation), str(tail)] if head.strip() and relation.strip() and tail.strip():
                return [(head, relation, tail)]
        raise Unreadable

    def _from_lines(self, text: str) -> list[Fact]:
        """Remarks may stand before and after the facts. Among them, or with a doubt, they may take one back."""
        text = text if "|" in text else re.sub(r"(?<=\w)\t+", "|", text)
        lines = [line.strip() for line in re.sub(r"(?<=\))\s*,\s*(?=\()", "\n", text).splitlines()]
        facts: list[Fact] = []
        heading: list[str] = []
        ended = False
        for line, following in pairwise([*lines, ""]):
            if not re.search(r"\w", line):
                continue
            cells = [cell.strip() for cell in line.strip("`").strip("|").split("|")]
            in_brackets = _TUPLE.fullmatch(_bare(_unlisted(line)))
            if len(cells) == 1 and not in_brackets:
                if not self._is_remark(line):
                    raise Unreadable
                ended = bool(facts)
            elif ended:
                raise Unreadable
            elif len(cells) == 1 and in_brackets:
                parts = in_brackets[1].split(",")
                facts += [] if places_of(parts) else [self._from_cells(parts, ",")]
            elif self._is_heading(cells, following):
                heading = cells
            else:
                facts.append(self._from_row(cells, heading))
        if not (facts or heading or _NOTHING.match(text.partition("\n")[0])):
            raise Unreadable
        return facts

    def _is_remark(self, line: str) -> bool:
        """Whether a line can be left out: it is no fact in another layout, and takes none back."""
        if _BULLET.match(line) or _DOUBT.search(_NOTHING.sub("", line)):
            return False
        relations = "|".join(map(re.escape, self._relations.shown.values()))
        return not (re.search(rf"\b({relations})\b", line, re.I) and any(name in line for name in self._names))

    def _from_row(self, cells: Sequence[str], heading: Sequence[str]) -> Fact:
        if heading and len(cells) != len(heading):
            raise Unreadable
        if places := places_of(heading):
            # A column such as "Stated?" may say no.
            if any(_DOUBT.search(cell) and len(cell.split()) < 4 for at, cell in enumerate(cells) if at not in places):
                raise Unreadable
            return self._fact(*(cells[at] for at in places))
        numbered = len(cells) == 4 and re.fullmatch(r"\d{1,3}\.?", cells[0])
        return self._from_cells(cells[1:] if numbered else cells, "|")

    def _is_heading(self, cells: Sequence[str], following: str) -> bool:
        if any(self._entity(cell) in self._names for cell in cells):
            return False
        titled = any(_word(cell) in _ROLES[1] and not self._relations.find(_bare(cell)) for cell in cells)
        ruled = _RULE.fullmatch(following) and not any(self._relations.find(_bare(cell)) for cell in cells)
        return bool(titled or ruled or places_of(cells))

    def _from_cells(self, cells: Sequence[str], separator: str) -> Fact:
        """With more than three cells, the separator is part of a name, and only one reading may fit the text."""
        if len(cells) == 3:
            return self._fact(*cells)
        splits = (
            (separator.join(cells[:start]), separator.join(cells[start:end]), separator.join(cells[end:]))
            for start, end in combinations(range(1, min(len(cells), 12)), 2)
        )
        readings = [
            (head, relation, tail)
            for head, relation, tail in splits
            if self._relations.find(_bare(relation))
            and all(separator not in end or self._is_in_text(self._entity(end)) for end in (head, tail))
        ]
        if len(readings) != 1:
            raise Unreadable
        return self._fact(*readings[0])

    def _fact(self, head: str, relation: str, tail: str) -> Fact:
        fact = self._entity(head), _bare(relation), self._entity(tail)
        if not all(fact) or self._has_remark(fact[0]) or self._has_remark(fact[2]):
            raise Unreadable
        return fact

    def _entity(self, cell: str) -> str:
        """A name may begin like a list item ("1. FC Köln") or end in a mark ("Ltd."), so it is tried as it is."""
        unlisted = _unlisted(cell.strip())
        tries = (cell.strip(), unlisted, _bare(unlisted), _bare(unlisted.strip("()[],;.")))
        return next((one for one in tries if one in self._names), tries[2])

    def _has_remark(self, end: str) -> bool:
        """Whether a name has words of the model's own beside it, as in "York (not stated)" or "So we get Ada"."""
        if self._is_in_text(end):
            return False
        rests = (end.removeprefix(f"{name} ").removesuffix(f" {name}") for name in self._names)
        return any(
            _DOUBT.search(rest) or re.search(r"[(:#]|//|^[-–—] |\b[a-z]+ [a-z]+ [a-z]+\b|\b(I|we|so)\b", rest)
            for rest in rests
            if rest != end
        )

    def _is_in_text(self, end: str) -> bool:
        return end in self._names or _squeezed(end) in self._text


def places_of(words: Iterable[str]) -> list[int] | None:
    """Where the head, the relation and the tail are among an object's keys or a table's headings."""
    plain = list(map(_word, words))
    places = [next((plain.index(word) for word in role if word in plain), -1) for role in _ROLES]
    return None if -1 in places else places


def _is_one_fact(value: Any) -> bool:
    return bool(places_of(value)) if isinstance(value, dict) else any(isinstance(item, str) for item in value)


def _name(end: Any) -> Any:
    return next((end[key] for key in ("name", "text", "id") if key in end), None) if isinstance(end, dict) else end


def _label(text: str, relations: Relations) -> str:
    """The one label that the reply gives. One that the model made up is an answer, and so a wrong one."""
    values = json_values(text)
    if values is None:
        raise Unreadable
    if values:
        keys = (*_ROLES[1], "answer")
        given = [value[key] for value in values if isinstance(value, dict) for key in value if _word(key) in keys]
        if not given or not isinstance(given[0], str) or not given[0].strip() or given.count(given[0]) < len(given):
            raise Unreadable
        return relations.find(given[0]) or given[0]
    lines = [_bare(line.strip().removesuffix(".")).removesuffix(".") for line in text.split("\n") if line.strip()]
    lines = [_bare(re.sub(r"(?i)^(final )?(label|answer|relation)\W*:", "", line)) for line in lines]
    named = set(filter(None, map(relations.find, lines)))
    if not named:
        # Longer names first, so that one is not also found as its own part. Case tells "Other" from "the other".
        longest = sorted(relations.shown.values(), key=len, reverse=True)
        names = "|".join(re.escape(name).replace(",", ", ?") for name in longest)
        pattern = re.compile(rf"(?<![\w-])(?:{names})(?![\w-])")
        named = set(filter(None, map(relations.find, pattern.findall(text))))
        if named and _DOUBT.search(pattern.sub("", text)):
            raise Unreadable
    if len(named) == 1:
        return named.pop()
    if not named and len(lines) == 1 and _is_like_a_label(lines[0], relations):
        return lines[0]
    raise Unreadable


def _is_like_a_label(line: str, relations: Relations) -> bool:
    """Unlike "Understood" or "I cannot say", it has a word of some label, or says that no relation holds."""
    words = set(re.findall(r"[^\W_]{4,}", line.casefold()))
    known = set(re.findall(r"[^\W_]{4,}", " ".join(relations.shown.values()).casefold()))
    return bool(negative_label([line]) or (len(line.split()) <= 4 and words & known and not _DOUBT.search(line)))


def _unlisted(line: str) -> str:
    return line[bullet.end() :] if (bullet := _BULLET.match(line)) else line


def _bare(cell: str) -> str:
    return re.sub(r"^'(.*)'$", r"\1", cell.strip().strip('*`"“”').strip())


def _word(key: str) -> str:
    return re.sub(r"[\W_]", "", key).casefold()


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())
