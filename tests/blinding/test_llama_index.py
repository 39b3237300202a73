"""The real path extractors and OpenAILike, against a server on loopback."""

import asyncio
import json
import subprocess
import sys

import pytest
from llama_index.core import PropertyGraphIndex
from llama_index.core.indices.property_graph import (
    DynamicLLMPathExtractor,
    ImplicitPathExtractor,
    SchemaLLMPathExtractor,
    SimpleLLMPathExtractor,
)
from llama_index.core.ingestion.pipeline import get_transformation_hash
from llama_index.core.schema import TextNode
from llama_index.llms.openai_like import OpenAILike

import relcf
from tests.backends.llm.scripted_server import completion, error, last_message
from tests.blinding.toy import FIXED, OPTIONS, TEXT, facts

TEXTS = [f"{TEXT} It is day {day}." for day in range(8)]


def text_of(body):
    """The prompts have examples of their own."""
    return last_message(body).rpartition("Text: ")[2]


def thing(name):
    return {"type": "THING", "name": name}


REPLIES = {
    SimpleLLMPathExtractor: lambda triples: "\n".join(f"({', '.join(triple)})" for triple in triples) or "None",
    DynamicLLMPathExtractor: lambda triples: json.dumps(
        [{"head": h, "head_type": "THING", "relation": r, "tail": t, "tail_type": "THING"} for h, r, t in triples]
    ),
    SchemaLLMPathExtractor: lambda triples: json.dumps(
        {"triplets": [{"subject": thing(h), "relation": {"type": r}, "object": thing(t)} for h, r, t in triples]}
    ),
}


@pytest.fixture
def model(server):
    return OpenAILike(model="toy", api_base=server.url, api_key="none", is_chat_model=True, max_retries=0)


@pytest.fixture(params=REPLIES, ids=lambda kind: kind.__name__)
def extractor(request, server, model):
    server.script = lambda body: completion(REPLIES[request.param](facts(text_of(body))))
    return request.param(llm=model, **({"strict": False} if request.param is SchemaLLMPathExtractor else {}))


@pytest.mark.parametrize("votes", [1, 3])
def test_a_reader_gives_the_same_graph_blinded(server, extractor, votes):
    def node():
        return TextNode(id_="7", text="Tom McCoy runs IBM. Mr McCoy lives in Cupertino.", metadata={"by": "Tom McCoy"})

    [plain] = extractor([node()])
    server.asked.clear()
    reader = relcf.blind(extractor, votes=votes, **OPTIONS)
    given = node()
    assert reader([given])[0] is given
    assert given == asyncio.run(reader.acall([node()]))[0] == plain and len(plain.metadata["relations"]) == 2
    assert len(server.asked) == 2 * votes
    assert not any(name in json.dumps(server.asked) for name in ("McCoy", "IBM", "Cupertino"))


def test_an_index_gets_real_names_beside_other_extractors(server, model):
    triples = [("Fowley", "runs", "NORLIGHT"), ("Fowley", "is", "Kelburian")]
    server.script = lambda body: completion(REPLIES[SimpleLLMPathExtractor](triples))
    reader = relcf.blind(SimpleLLMPathExtractor(llm=model), **FIXED)
    steps = [ImplicitPathExtractor(), reader, reader]
    index = PropertyGraphIndex([TextNode(text=TEXT)], llm=model, kg_extractors=steps, embed_kg_nodes=False)
    graph = index.property_graph_store.graph
    assert graph.triplets == {("Cook", "Runs", "Apple")}
    stored = graph.model_dump_json().lower()
    assert TEXT.lower() in stored and not any(name in stored for name in ("fowley", "norlight", "kelbur"))
    assert server.asked[0] == server.asked[1]


def test_a_pipelines_cache_tells_blinded_steps_apart(model):
    plain = SimpleLLMPathExtractor(llm=model)
    other = SimpleLLMPathExtractor(llm=model, max_paths_per_chunk=3)
    steps = [plain, relcf.blind(plain), relcf.blind(plain, votes=3), relcf.blind(other), relcf.blind(plain)]
    assert len({get_transformation_hash([], step) for step in steps}) == 4


def test_an_audit_finds_memory_and_none_once_blinded(extractor):
    plain = relcf.audit(relcf.adapters.llama_index(extractor), TEXTS, **OPTIONS)
    assert plain.verdict == "depends-on-names"
    assert {one.tail for one in plain.triples if one.verdict == "remembered"} == {"Alabama"}
    blinded = relcf.audit(relcf.adapters.llama_index(relcf.blind(extractor, **OPTIONS)), TEXTS, **OPTIONS)
    assert [one.verdict for one in blinded.triples] == ["read"] * 16


@pytest.mark.parametrize("failure", [completion("I do not know these people."), completion(""), error(400, "no")])
def test_a_failure_under_other_names_is_not_memory(server, extractor, failure):
    script = server.script
    server.script = lambda body: script(body) if "Cook" in text_of(body) else failure
    with pytest.raises(relcf.RelcfError, match="No verdict"):
        relcf.audit(relcf.adapters.llama_index(extractor), TEXTS[:3], **OPTIONS)
    assert not extractor.raise_on_error


def test_a_pipeline_runs_before_and_after_an_audit_on_connections_that_stay_open(server, extractor, monkeypatch):
    monkeypatch.setattr(server.RequestHandlerClass, "protocol_version", "HTTP/1.1")
    reader = relcf.blind(extractor, **OPTIONS)
    assert not relcf.audit(relcf.adapters.llama_index(extractor), TEXTS[:2], **OPTIONS).counts.failed
    assert len(reader([TextNode(text=TEXT)])[0].metadata["relations"]) == 2
    assert not relcf.audit(relcf.adapters.llama_index(reader), TEXTS[:2], **OPTIONS).counts.failed


def test_no_facts_are_an_answer(extractor):
    assert asyncio.run(relcf.adapters.llama_index(extractor)("Nothing happened.")) == []


def test_in_a_pipeline_an_unreadable_reply_is_counted_or_raised_as_the_extractor_says(server, extractor):
    server.script = lambda body: completion("I do not know these people.")
    reader = relcf.blind(extractor, **OPTIONS)
    assert reader([TextNode(text=TEXT)])[0].metadata == {"nodes": [], "relations": []}
    assert reader.counts.failed == 1
    extractor.raise_on_error = True
    with pytest.raises(ValueError):
        reader([TextNode(text=TEXT)])


def test_a_finders_error_is_no_unreadable_reply(model):
    with pytest.raises(ValueError, match="invalid literal"):
        relcf.blind(SimpleLLMPathExtractor(llm=model), finder=int)([TextNode(text=TEXT)])


def test_the_wrong_object_is_refused(model):
    blinded = relcf.blind(SimpleLLMPathExtractor(llm=model))
    for act, given in (
        (relcf.blind, ImplicitPathExtractor()),
        (relcf.blind, blinded),
        (relcf.adapters.langchain, blinded),
        (relcf.adapters.llama_index, model),
    ):
        with pytest.raises(relcf.RelcfError, match=r"is not|blinded already"):
            act(given)
    with pytest.raises(relcf.RelcfError, match=r"relcf\.adapters\.llama_index"):
        relcf.audit(blinded, TEXTS)


def test_neither_library_is_needed_until_it_is_used():
    script = "import sys, relcf.adapters; relcf.blind(print); print({'langchain_core', 'llama_index'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
