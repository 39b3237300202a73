"""The paper's editor, which asks a chat model for all the steps at once, and the reading of its replies.

A reply may be JSON or labelled lines, with or without Markdown.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relcf.backends.llm.chat import ChatModel, Readable, Reply, Request
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.replies import final_answer, json_values
from relcf.methods.counterfactuals import Origin
from relcf.methods.sentences.edit import Failure, Proposal, Proposals
from relcf.methods.sentences.pspc.prompt import NO_RELATION, Prompts
from relcf.methods.sentences.pspc.rounds import Briefs, Edits
from relcf.methods.sentences.pspc.verifier import Reading, find_disagreements
from relcf.methods.sentences.schema import Label, Schema
from relcf.records import Sentence

_QUOTES = {'"': '"', "'": "'", "“": "”", "`": "`", "*": "*"}
_YES, _NO = ("yes", "true"), ("no", "false")


@dataclass(frozen=True)
class PromptedEditor:
    schema: Schema
    prompts: Prompts
    model: ChatModel

    def propose(self, briefs: Briefs) -> Proposals:
        replies = self.model.ask(list(map(self.prompts.editing, briefs.values())), "Editing", readable=self.is_edit)
        return {
            origin: read_edit(reply, self.prompts.fields, self.schema, original=brief.sentence.tagged)
            for (origin, brief), reply in zip(briefs.items(), replies, strict=True)
        }

    def verify(self, edits: Edits) -> dict[Origin, Failure]:
        return find_disagreements(self._read, edits, self.schema)

    def is_edit(self, text: str) -> bool:
        edit = read_edit(Reply(text), self.prompts.fields, self.schema, original=text)
        return isinstance(edit, Proposal) or edit.reason != "unreadable-reply"

    def is_verdict(self, text: str) -> bool:
        return isinstance(self._reading(text), Reading)

    def _read(self, sentences: Sequence[Sentence]) -> list[Reading | Failure]:
        replies = self.model.ask(list(map(self.prompts.verifying, sentences)), "Verifying", readable=self.is_verdict)
        return [why_unusable(reply) or self._reading(reply.text) for reply in replies]

    def _reading(self, text: str) -> Reading | Failure:
        answer = read_fields(text, self.prompts.verdict_fields)
        named, sense = answer.get("relation", final_answer(text) or ""), _plain(answer.get("makes_sense", ""))
        label = find_label(named, self.schema)
        if "makes_sense" in self.prompts.verdict_fields and sense not in _YES + _NO:
            return Failure("unreadable-reply", reply=text)
        if _plain(named) == NO_RELATION or (label and label.negative):
            return Reading(None, text, sense not in _NO)
        if label or answer.get("relation"):
            return Reading(label.name if label else repr(named), text, sense not in _NO)
        return Failure("unreadable-reply", reply=text)


class DryRun:
    """Stands in for `editor`. It answers from the cache, and counts the requests that the cache lacks."""

    def __init__(self, editor: PromptedEditor, *, verifying: bool) -> None:
        self.editor, self.verifying = editor, verifying
        self._lacking: dict[tuple[int, str], Request] = {}

    @property
    def usage(self) -> Usage:
        return sum((request.usage() for request in self._lacking.values()), Usage())

    def propose(self, briefs: Briefs) -> Proposals:
        prompts, unwritten = self.editor.prompts, Proposals()
        for origin, brief in briefs.items():
            if self._lacks(origin, prompts.editing(brief), self.editor.is_edit):
                # The sentence stands in for its edit, and any label for the one that the next variant must avoid.
                unwritten[origin] = Failure("no-reply", relation=brief.labels[0])
                if self.verifying:
                    self._lacks(origin, prompts.verifying(brief.sentence), self.editor.is_verdict)
        return unwritten | self.editor.propose({o: brief for o, brief in briefs.items() if o not in unwritten})

    def verify(self, edits: Edits) -> dict[Origin, Failure]:
        requests = {o: self.editor.prompts.verifying(edit.sentence) for o, edit in edits.items() if self.verifying}
        known = [origin for origin in requests if not self._lacks(origin, requests[origin], self.editor.is_verdict)]
        return self.editor.verify({origin: edits[origin] for origin in known})

    def _lacks(self, origin: Origin, request: Request, readable: Readable) -> bool:
        if lacking := bool(self.editor.model.unanswered([request], readable=readable)):
            self._lacking[origin.variant, request.messages[-1]["content"]] = request
        return lacking


def read_edit(reply: Reply, fields: Sequence[str], schema: Schema, *, original: str) -> Proposal | Failure:
    """Read the reply to a request to edit the tagged sentence `original`."""
    if failure := why_unusable(reply):
        return failure
    answer = read_fields(reply.text, fields)
    named = answer.get("new_relation", "")
    if _plain(named) == NO_RELATION:
        return Failure("no-other-relation", reply=reply.text)
    if missing := [field for field in ("causal_term", "new_relation", "new_sentence") if field not in answer]:
        return Failure("unreadable-reply", f"it has no {missing[0]}", reply=reply.text)
    tagged = _tidy_sentence(answer["new_sentence"], original)
    if not (label := find_label(named, schema)):
        return Failure("unknown-relation", named, tagged, reply=reply.text)
    steps = [f"{field.replace('_', ' ').capitalize()}: {answer[field]}" for field in fields[:-1] if field in answer]
    return Proposal(tagged, label.name, _unwrapped(answer["causal_term"]), "\n".join(steps), reply.text)


def why_unusable(reply: Reply) -> Failure | None:
    if reply.outcome == "complete":
        return None
    if reply.outcome == "error":
        return Failure("no-reply", reply.text)
    # Rejects are published, and a stored refusal may be a server's own message, which can name the account.
    return Failure("refusal") if reply.outcome == "refused" else Failure("truncated-reply", reply=reply.text)


def read_fields(text: str, fields: Sequence[str]) -> dict[str, str]:
    """Return the value of each field that the text holds. A text that gives two different answers holds none."""
    answer = final_answer(text) or ""
    values = json_values(answer)
    if values is None and answer.count("{") > answer.count("}"):
        return {}  # It was cut off. JSON that is broken in another way may still have a field to a line.
    tables = list(_tables(values, {_plain(field): field for field in fields}))
    found = [*tables, *_from_lines(re.sub(r"(?s)\{.*\}", "", answer) if tables else answer, fields)]
    decisive = (fields[-1], "new_relation") if tables else fields[-1:]
    if any(len({_unwrapped(one[field]) for one in found if one.get(field)}) > 1 for field in decisive):
        return {}
    return max(tables, key=len) if tables else {field: value for one in found for field, value in one.items()}


def find_label(text: str, schema: Schema) -> Label | None:
    """Return the one label that `text` names. A name followed by a remark, which may deny it, does not count."""
    for simplified in (_unwrapped, _plain):
        named = [
            label
            for label in schema.classes.values()
            if simplified(text) in (simplified(label.name), simplified(label.shown))
        ]
        if len(named) == 1:
            return named[0]
    return None


def _tables(value: Any, wanted: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield each JSON object that has any of the fields, however deep it lies."""
    members = value.items() if isinstance(value, dict) else ()
    if found := {wanted[_plain(key)]: _text(inner) for key, inner in members if _plain(key) in wanted}:
        yield found
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _tables(inner, wanted)


def _from_lines(text: str, fields: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield each field that is headed as in `New relation: x`, `2. **New Relation:** x` or `### New relation`."""
    names = "|".join(f"(?P<{field}>{field.replace('_', '[ _-]')})" for field in fields)
    headings = list(
        re.finditer(rf'^[ \t#>*"\d.)-]*(?:step \d\W*)?(?:{names})[*" ]*(?::(?:\*\*)?|$)', text, re.I | re.M)
    )
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, end in zip(headings, ends, strict=False):
        lines = [line.strip() for line in text[heading.end() : end].splitlines() if line.strip()]
        # A closing remark may follow the answer itself, while the reasoning may run over several lines.
        single = heading.lastgroup in ("causal_term", "new_relation", "new_sentence", "relation", "makes_sense")
        yield {str(heading.lastgroup): " ".join(lines[:1] if single else lines).removesuffix(",").removeprefix("> ")}


def _tidy_sentence(text: str, original: str) -> str:
    """Remove the quotes, emphasis and padded tags that a model adds and the original does not have."""
    if "**" not in original:
        text = text.replace("**", "")
    while (inner := _unwrapped(text, once=True)) != text and (text[0], text[-1]) != (original[0], original[-1]):
        text = inner
    text = re.sub(r"</?E[12]>", lambda tag: tag[0].lower(), text)
    if not re.search(r"<e[12]> | </e[12]>", original):
        text = re.sub(r"(<e[12]>) +| +(</e[12]>)", r"\1\2", text)
    return text


def _unwrapped(text: str, *, once: bool = False) -> str:
    while len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        text = text[1:-1].strip()
        if once:
            break
    return text


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return text.strip()


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
