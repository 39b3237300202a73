"""The real LLMGraphTransformer and ChatOpenAI, against a server on loopback."""

import asyncio
import json

import pytest
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_neo4j import LLMGraphTransformer
from langchain_openai import ChatOpenAI
from openai import AuthenticationError

import relcf
from tests.backends.llm.scripted_server import completion, error, last_message
from tests.blinding.toy import BORN, FIXED, OPTIONS, TEXT, facts

both_modes = pytest.mark.parametrize("options", [{}, {"ignore_tool_usage": True}], ids=["schema", "prompt"])
TEXTS = [f"{TEXT} It is day {day}." for day in range(8)]


def edge(head, relation, tail, **more):
    ends = {"source_node_id": head, "source_node_type": "thing", "target_node_id": tail, "target_node_type": "thing"}
    return ends | {"type": relation, **more}


def graph_reply(body, triples):
    if "response_format" not in body:
        return completion(json.dumps([{"head": h, "relation": r, "tail": t} for h, r, t in triples]))
    nodes = [{"id": end, "type": "thing"} for end in dict.fromkeys(end for triple in triples for end in triple[::2])]
    return completion(json.dumps({"nodes": nodes, "relationships": [edge(*triple) for triple in triples]}))


def reads(body):
    return graph_reply(body, [fact for fact in facts(last_message(body)) if fact[1] != "born in"])


@pytest.fixture
def transformer(server):
    server.script = lambda body: graph_reply(body, facts(last_message(body)))
    model = ChatOpenAI(model="toy", base_url=server.url, api_key="none", max_retries=0)
    return lambda **options: LLMGraphTransformer(model, **options)


def triples(graph):
    return [(one.source.id, one.type, one.target.id) for one in graph.relationships]


@both_modes
@pytest.mark.parametrize("votes", [1, 3])
def test_a_reader_gives_the_same_graph_blinded(server, transformer, options, votes):
    server.script = reads
    document = Document("Tom McCoy runs IBM. Mr McCoy lives in Cupertino.", metadata={"file": "IBM.txt"}, id="7")
    before = document.model_copy(deep=True)
    [plain] = transformer(**options).convert_to_graph_documents([document])
    server.asked.clear()
    reader = relcf.blind(transformer(**options), votes=votes, **OPTIONS)
    for [graph] in (
        reader.convert_to_graph_documents([document]),
        asyncio.run(reader.aconvert_to_graph_documents([document])),
    ):
        assert type(graph) is type(plain) and graph.source is document and document == before
        assert len(plain.relationships) == 2 and graph.relationships == plain.relationships
        assert sorted(map(repr, graph.nodes)) == sorted(map(repr, plain.nodes))
    assert len(server.asked) == 2 * votes
    assert not any(name in json.dumps(server.asked) for name in ("McCoy", "IBM", "Cupertino"))


def test_no_field_keeps_an_invented_name(server, transformer):
    about = [{"key": "at Norlight", "value": "Boss.\nFowley leads."}, {"key": "origin", "value": "a Kelburian"}]
    nodes = [
        {"id": "edward fowley", "type": "norlight staff", "properties": about},
        {"id": "Norlight", "type": "company"},
        {"id": "Kelbury", "type": "norlighter town"},
        {"id": "Apple", "type": "company"},
    ]
    edges = [
        edge("edward fowley", "runs from Kelbury", "Norlight", properties=about),
        edge("Norlight", "in", "Kelbury"),
        edge("Norlight", "like", "Apple"),
    ]
    server.script = lambda body: completion(json.dumps({"nodes": nodes, "relationships": edges}))
    reader = relcf.blind(transformer(node_properties=True, relationship_properties=True), **FIXED)
    graph = reader.process_response(Document(TEXT))
    assert [(node.id, node.type) for node in graph.nodes] == [("Tim Cook", "Apple staff"), ("Apple", "Company")]
    assert triples(graph) == [("Tim Cook", "RUNS_FROM_CUPERTINO", "Apple")]
    assert graph.nodes[0].properties == graph.relationships[0].properties == {"atApple": "Boss.\nCook leads."}
    assert (reader.counts.unrestorable, reader.counts.recognised) == (4, 2)


@both_modes
def test_an_audit_finds_memory_and_none_once_blinded(transformer, options):
    plain = relcf.audit(relcf.adapters.langchain(transformer(**options)), TEXTS, **OPTIONS)
    assert plain.verdict == "depends-on-names"
    assert {one.tail for one in plain.triples if one.verdict == "remembered"} == {BORN["Tim Cook"]}
    reader = relcf.blind(transformer(**options), **OPTIONS)
    blinded = relcf.audit(relcf.adapters.langchain(reader), TEXTS, concurrency=3, **OPTIONS)
    assert [one.verdict for one in blinded.triples] == ["read"] * 16


FAILURES = {
    "prose": completion("I do not know these people."),
    "empty": completion(""),
    "refusal": completion(None, refusal="No."),
    "cut off": completion('[{"head": "a", "relation": "b", "tail": "c"}, {"he', finish="length"),
    "error": error(500, "down"),
}


@both_modes
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_under_other_names_is_not_memory(server, transformer, options, failure):
    extract = relcf.adapters.langchain(transformer(**options))
    server.script = lambda body: reads(body) if "Cook" in last_message(body) else FAILURES[failure]
    with pytest.raises(relcf.RelcfError, match="No verdict"):
        relcf.audit(extract, TEXTS[:3], **OPTIONS)


@pytest.mark.parametrize(
    "ending",
    [
        {"stop_reason": "max_tokens"},
        {"finish_reason": "MAX_TOKENS"},
        {"done_reason": "length"},
        {"status": "incomplete"},
    ],
)
def test_a_reply_that_another_provider_cut_off_is_a_failure(ending):
    reply = AIMessage('[{"head": "Fowley", "relation": "in", "tail": "Kel', response_metadata=ending)
    cut = LLMGraphTransformer(GenericFakeChatModel(messages=iter([reply])), ignore_tool_usage=True)
    with pytest.raises(ValueError, match="cut off"):
        relcf.adapters.langchain(cut)(TEXT)


def test_an_unread_reply_is_not_taken_for_a_filtered_one(server, transformer):
    server.script = lambda body: completion('{"facts": [{"head": "a", "relation": "R", "tail": "b"}]}')
    with pytest.raises(ValueError, match="could not read"):
        relcf.adapters.langchain(transformer(ignore_tool_usage=True, allowed_relationships=["R"]))(TEXT)


@both_modes
def test_an_empty_or_filtered_graph_is_an_answer(server, transformer, options):
    assert relcf.adapters.langchain(transformer(**options))("Nothing happened.") == []
    assert relcf.adapters.langchain(transformer(allowed_nodes=["Gene"], **options))(TEXT) == []


def test_in_a_pipeline_an_unreadable_reply_is_counted_and_an_error_is_raised(server, transformer, caplog):
    reader = relcf.blind(transformer(ignore_tool_usage=True), votes=3, **OPTIONS)
    server.script = lambda body: FAILURES["prose"] if len(server.asked) == 2 else reads(body)
    failed, read = reader.convert_to_graph_documents([Document(TEXT)] * 2)
    assert (failed.nodes, failed.source.page_content, len(read.relationships)) == ([], TEXT, 2)
    assert reader.counts.failed == 1 and "could not be read" in caplog.text
    server.script = lambda body: error(401, "no")
    with pytest.raises(AuthenticationError):
        reader.process_response(Document(TEXT))
