"""A chat model as an extractor: the built-in prompt, and where its replies are kept."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

from relcf._support.files import default_cache_dir
from relcf.auditing.extractors import Extractor, NoAnswer, Workload
from relcf.auditing.folder import AuditFolder, ExtractorId
from relcf.auditing.matching import Answer, Relations
from relcf.auditing.questions import Question
from relcf.auditing.replies import ParsedReply, read_reply
from relcf.backends.llm import chat_model
from relcf.backends.llm.cache import ReplyCache, request_key
from relcf.backends.llm.chat import MOST_ERRORS_IN_A_ROW, Fields, Readable, Reply, Request
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError

MAX_FACTS = 100
_TOKENS_A_LINE, _TOKENS_AN_OBJECT, _TOKENS_A_LABEL, _SPARE_TOKENS = 20, 40, 10, 48
_LONGEST_LABEL_REPLY = 512
_ROUND = 100

# What every request shares comes first, so that servers read it once. There is no system message, which some refuse.
_RELATIONS = "Relations:\n{relations}\n\n"
_DOCUMENT_OPENING = """\
You will get a text and a list of its entities. List the facts that the text states or clearly implies about them.
"""
_TEXT_OPENING = """\
You will get a text. List the facts that it states or clearly implies about the people, places and things that it names.
"""
_AS_JSON = """\
- Reply with JSON, as: {{"facts": [{{"head": "...", "relation": "...", "tail": "..."}}]}}
- A fact reads "the head's <relation> is the tail", or "the head is <relation> the tail". For example, the head \
"Mira Oake", the relation "employer" and the tail "Tessaly Works" say that Mira Oake's employer is Tessaly Works.
- Copy the head and the tail from the {ends}, and {labels}.
- Give each fact once, in the order of the text, and at most {max_facts} facts.
- Write nothing else. If there are no facts, write: {{"facts": []}}"""
_AS_LINES = """\
- Write one fact a line, as: head | relation | tail
- It reads "the head's <relation> is the tail", or "the head is <relation> the tail". For example, \
"Mira Oake | employer | Tessaly Works" says that Mira Oake's employer is Tessaly Works.
- Copy the head and the tail from the {ends}, and {labels}.
- Give each fact once, in the order of the text, in at most {max_facts} lines.
- Write nothing else. If there are no facts, write: none"""
# A small model has forgotten the layout by the end of a long text.
_DOCUMENT_QUESTION = "Text:\n{text}\n\nEntities:\n{entities}\n\nFacts, as {layout}:"
_TEXT_QUESTION = "Text:\n{text}\n\nFacts, as {layout}:"
_SENTENCE_PROMPT = """\
Labels:
{relations}

You will get a sentence in which <e1> and <e2> mark two entities. Choose the label above for the relation between them \
that the sentence expresses.{notes} Reply with {layout}."""
_DIRECTIONS = " In a label such as A-B(e1,e2), e1 is the A and e2 is the B. In A-B(e2,e1), e2 is the A and e1 is the B."


class ChatExtractor(Extractor):
    """Its replies are kept in the audit's folder, or under a version in the cache, where other audits find them."""

    def __init__(self, settings: ModelSettings, relations: Relations, *, max_facts: int, version: str | None) -> None:
        self._address = settings.remote and (settings.base_url or os.environ.get("OPENAI_BASE_URL"))
        place = request_key([self._address, settings.model])
        self.id = ExtractorId(kind="chat", name=settings.model_name, version=version, sha256=place)
        self.max_facts = max_facts
        self.defers = settings.batch
        self.ended = Counter()
        self._settings = settings
        self._request = partial(request, relations=relations, max_facts=max_facts)
        self._read = partial(read_reply, relations=relations, max_facts=max_facts)

    @contextmanager
    def using(self, folder: AuditFolder) -> Iterator[None]:
        settings = self._settings
        kept_in = folder.path
        if format_1 := folder.header.relcf_answers == 1:  # Its replies answer the prompt that asks for lines.
            settings = settings.model_copy(update={"structured": False})
        if format_1 or self.id.version is not None:
            place = [self._address, self.id.version]
            kept_in = default_cache_dir() / (f"audit-{request_key(place)[:16]}" if any(place) else "")
        # Nothing holds a model in this process to a schema, and lines are half as long.
        self._request = partial(self._request, as_json=settings.structured and settings.remote)
        with ReplyCache(kept_in) as cache:
            self._model = chat_model(settings, cache)
            yield

    def workload(self, questions: Sequence[Question]) -> Workload:
        requests = list(map(self._request, questions))
        new = self._model.unanswered(requests, readable=list(map(self._reader, questions)))
        usage = sum((one.usage() for one in new), Usage())
        tokens = usage.input_tokens, usage.output_tokens
        return Workload(0, len(set(map(_last, requests))), len(new), *tokens, self._model.meter.dollars(usage))

    def answer(self, questions: Sequence[Question]) -> list[Answer | NoAnswer]:
        requests = list(map(self._request, questions))
        question_of = dict(zip(map(_last, requests), questions, strict=True))
        readings: dict[tuple[str, int], ParsedReply] = {}

        def ask(some: Sequence[Request], description: str) -> list[Answer | NoAnswer]:
            """Return what came of the replies. The backend itself stops when requests get none."""
            readers = [self._reader(question_of[_last(one)]) for one in some]
            replies = dict(zip(map(_last, some), self._model.ask(some, description, readable=readers), strict=True))
            readings.update({at: self._read(reply, question_of[at]) for at, reply in replies.items()})
            return [readings[at].answer for at, reply in replies.items() if reply.outcome != "error"]

        new = self._model.unanswered(requests, readable=list(map(self._reader, questions)))
        stored = question_of.keys() - set(map(_last, new))
        ask([one for one in requests if _last(one) in stored], "")
        # In rounds, the first a small one, so that a model whose replies are of no use is not paid for the rest.
        starts = [0] if self.defers else [0, *range(MOST_ERRORS_IN_A_ROW, len(new), _ROUND)]
        for start, end in pairwise([*starts, len(new)]):
            found = ask(new[start:end], f"Asking {self.id.name} ({start + 1:,} to {end:,} of {len(new):,})")
            useless = [one for one in found if isinstance(one, NoAnswer)]
            if len(useless) == len(found) >= MOST_ERRORS_IN_A_ROW and end < len(new):
                raise RelcfError(
                    f"{len(found)} replies in a row were of no use, and in the last, {useless[-1].reason}."
                )
        self.ended = Counter(self.ended) + Counter(reading.ended for reading in readings.values() if reading.ended)
        return [readings[_last(one)].answer for one in requests]

    def _reader(self, question: Question) -> Readable:
        return lambda text: not isinstance(self._read(Reply(text), question).answer, NoAnswer)


def request(question: Question, relations: Relations, max_facts: int, *, as_json: bool = True) -> Request:
    """The schema leaves heads and tails free, so that a model that remembers can still give the old names."""
    names = tuple(relations.shown.values())
    fields: Fields
    if not question.wants_label:
        listed = _RELATIONS if names else ""
        prompt = (
            listed + (_DOCUMENT_OPENING if question.record else _TEXT_OPENING) + (_AS_JSON if as_json else _AS_LINES)
        )
        instructions = prompt.format(
            relations="\n".join(names),
            max_facts=max_facts,
            ends="entities" if question.record else "text",
            labels="the relation from the relations above" if names else "name the relation in a few words",
        )
        entities = "\n".join(" ".join(name.split()) for name in dict.fromkeys(question.names))
        layout = "JSON" if as_json else "head | relation | tail"
        template = _DOCUMENT_QUESTION if question.record else _TEXT_QUESTION
        asked = template.format(text=question.text, entities=entities, layout=layout)
        fields = {"facts": [{"head": (), "relation": names, "tail": ()}]}
        tokens_a_fact = _TOKENS_AN_OBJECT if as_json else _TOKENS_A_LINE
        expected = tokens_a_fact * min(max(1, len(question.names)), max_facts)
        most = tokens_a_fact * max_facts + _SPARE_TOKENS
    else:
        notes = _DIRECTIONS if any(name.endswith("(e2,e1)") for name in names) else ""
        if relations.rules.negative in relations.shown:
            notes += f" If no other label fits, choose {relations.shown[relations.rules.negative]}."
        layout = 'JSON alone, as: {"label": "..."}' if as_json else "that label alone"
        instructions = _SENTENCE_PROMPT.format(relations="\n".join(names), notes=notes, layout=layout)
        asked = f"Sentence:\n{question.text}\n\nLabel:"
        fields = {"label": names}
        expected = _TOKENS_A_LABEL
        most = _LONGEST_LABEL_REPLY
    turns = (("user", instructions), ("assistant", "Understood."), ("user", asked))
    messages = tuple({"role": role, "content": content} for role, content in turns)
    return Request(messages, fields if as_json else {}, expected, most, question.repeat)


def _last(request: Request) -> tuple[str, int]:
    return request.messages[-1]["content"], request.repeat
