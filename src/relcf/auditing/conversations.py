"""Labelled rows as conversations to fine-tune on: the audit's own prompt, and the right reply to it."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping

from relcf.auditing.chat import MAX_FACTS, request
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Question
from relcf.auditing.replies import Fact, read_reply
from relcf.backends.llm.chat import Reply
from relcf.dataset.loading import Split
from relcf.dataset.pairing import Rules
from relcf.errors import RelcfError
from relcf.labels import negative_label
from relcf.records import Document, key


def conversations(
    split: Split, relation_names: Mapping[str, str], lost: Counter[str], *, as_json: bool
) -> Iterator[list[dict[str, str]]]:
    """Each row's messages. What they cannot hold is added to `lost`."""
    rules = Rules(negative_label(split.labels or split.relations), split.symmetric)
    relations = Relations.of([split], relation_names, rules)
    for row, record in enumerate(split.records):
        question = Question.of(split, row)
        answer: list[Fact] | str
        if isinstance(record, Document):
            answer = _facts(record, question, relations, lost)
            listed = [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in answer]
            lines = "\n".join(map(" | ".join, answer)) or "none"
            reply = json.dumps({"facts": listed}, ensure_ascii=False) if as_json else lines
        else:
            answer = relations.shown[record.relation or ""]
            reply = json.dumps({"label": answer}, ensure_ascii=False) if as_json else answer
        if not _reads_as(reply, answer, question, relations):
            raise RelcfError(
                f"An audit would misread the answer for {key(record)!r}, so nothing was written. A name or a label may "
                f"hold a mark of the layout. {'Rename it.' if as_json else 'Give --structured for JSON.'}"
            )
        prompt = request(question, relations, MAX_FACTS, as_json=as_json)
        yield [*map(dict, prompt.messages), {"role": "assistant", "content": reply}]


def _facts(document: Document, question: Question, relations: Relations, lost: Counter[str]) -> list[Fact]:
    """Each once and in the order of the text, as the prompt asks."""
    place = {entity: at for at, entity in enumerate(question.order)}
    names = [" ".join(name.split()) for name in question.names]
    keys = sorted((place[h], place[t], r) for h, t, r in relations.rules.keys(document.triples))
    facts = list(dict.fromkeys((names[h], relations.shown[r], names[t]) for h, t, r in keys))
    lost[f"a fact past the {MAX_FACTS} that the prompt allows"] += len(facts[MAX_FACTS:])
    return facts[:MAX_FACTS]


def _reads_as(reply: str, answer: list[Fact] | str, question: Question, relations: Relations) -> bool:
    read = read_reply(Reply(reply), question, relations, MAX_FACTS).answer
    if isinstance(answer, str):
        return isinstance(read, str) and relations.find(read) == relations.find(answer)
    return read == answer
