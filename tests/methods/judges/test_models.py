"""The judges that ask a model."""

import json
import logging

import pytest

import relcf
from relcf import RelcfError
from relcf.backends.entailment import Entailment
from relcf.dataset.release import Release
from relcf.methods.judges.disguise import Disguise
from relcf.methods.judges.facts import Facts
from tests.backends.llm.scripted_server import ScriptedServer, completion, last_message
from tests.methods.judges.documents import document

TEXT = (
    "[Ann Lee:0] was born on [4 May 1962:1] . | [Lyon:2] is a large and very old city that lies in [France:3] . | "
    "[Bo Ray:4] saw [Paris:5] . | [Vaise:6] , [Lyon:2] , is quiet ."
)
LABELS = [
    (0, "P569", 1),
    (2, "P17", 3),
    (3, "P150", 2),
    (5, "P17", 3, 1, 2),
    (6, "P131", 2),
    (6, "P17", 3),
    (4, "P9000", 5),
]
SPLITS = {"test": [document(TEXT, *LABELS)]}
BY_RULES = (True, False, False, False, True, False, True)
NO = json.dumps(dict.fromkeys("12345", "no"))


def asked(messages):
    return json.loads(messages[-1]["content"][messages[-1]["content"].index("{") :])


def says(answer):
    def chat(messages):
        return json.dumps(dict.fromkeys(asked(messages)["statements"], answer))

    return chat


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("place of birth", "Belvick was born in Cormora."),
        ("founder_of", "Belvick is founder of Cormora."),
        ("works at", "Belvick works at Cormora."),
        ("founded", "Belvick founded Cormora."),
        ("Rival", "The rival of Belvick is Cormora."),
        ("CPR:4", None),
    ],
)
def test_a_fact_is_stated_by_its_relations_name(name, statement):
    facts = Facts(document("[Ann Lee:0] met [Bo:1] .", (0, "R", 1)))
    assert Disguise(facts, {"R": name}).statement(facts.of_labels[0]) == statement


def test_entailment_reads_the_text_and_not_its_memory_and_then_chains(tmp_path, monkeypatch):
    covered = relcf.Covered(judge="entailment", cache_dir=tmp_path)
    judgement = covered.judge_support(SPLITS)
    assert covered.model_copy(update={"judge": "rules"}).judge_support(SPLITS).supported == {"test": [BY_RULES]}
    assert judgement.supported == {"test": [(True, True, True, False, True, True, True)]}
    assert judgement.details["judge"]["statements"] == 4  # Inverses share one, and chains need none.
    assert "such as P9000" in judgement.notes[-1]

    monkeypatch.delattr(Entailment, "_probabilities")
    assert covered.judge_support(SPLITS) == judgement


def test_entailment_overrules_the_rules_only_where_there_is_no_evidence(tmp_path):
    text = "[Ann:0] wrote . | [Bo:1] has a son , [Cy:2] ."
    documents = [document(text, label) for label in ((2, "P22", 1), (1, "P22", 2), (1, "P22", 2, 1))]
    judgement = relcf.Covered(judge="entailment", cache_dir=tmp_path).judge_support({"test": documents})
    assert judgement.supported == {"test": [(True,), (False,), (True,)]}


def test_a_passage_that_is_too_long_for_the_model_is_counted(tmp_path):
    long = document(f"[Ann:0] wrote . | [Lyon:1] is {'very ' * 600} much in [France:2] .", (1, "P17", 2))
    judgement = relcf.Covered(judge="entailment", cache_dir=tmp_path).judge_support({"test": [long]})
    assert judgement.supported == {"test": [(False,)]} and "1 passages were too long" in judgement.notes[-1]


def test_the_llm_sees_no_real_name_and_decides_each_statement(tmp_path):
    questions = []

    def chat(messages):
        questions.append(question := asked(messages))
        answers = {n: "Yes" if "Dardane is" in said else False for n, said in question["statements"].items()}
        return f"Here you are:\n```json\n{json.dumps(answers)}\n```"

    judgement = relcf.Covered(judge="llm", model=chat, cache_dir=tmp_path).judge_support(SPLITS)
    assert judgement.supported == {"test": [(False, True, True, False, False, False, True)]}
    (question,) = questions
    assert len(question["statements"]) == 5 and "4 May 1962" in question["text"]
    assert not [name for name in ("Ann", "Lee", "Lyon", "France", "Paris", "title") if name in json.dumps(question)]


@pytest.mark.parametrize(
    "reply",
    ["no", "{}", '{"1": "no"}', NO.replace("no", "maybe"), f"<think>{NO}", NO + NO.replace("no", "yes"), NO[:-1], None],
)
def test_an_unreadable_reply_is_counted_and_is_no_verdict(tmp_path, caplog, reply):
    def chat(messages):
        return reply if len(asked(messages)["statements"]) > 1 else '{"1": "no"}'

    covered = relcf.Covered(judge="llm", model=chat, cache_dir=tmp_path)
    judgement = covered.judge_support({"train": [document(TEXT, LABELS[0])], **SPLITS})
    assert judgement.supported == {"train": [(False,)], "test": [BY_RULES]}
    unanswered = {"unanswered_requests": 1} if reply is None else {}
    assert judgement.details["judge"] == {"requests": 2, "unreadable_replies": 1} | unanswered
    assert "1 of the judge's 2 replies could not be read" in caplog.text
    with pytest.raises(RelcfError, match=r"None of the judge's replies|in a row failed"):
        covered.judge_support(SPLITS)


def test_retrying_asks_again_for_the_judges_unreadable_replies_alone(tmp_path):
    splits = {"train": [document(TEXT, LABELS[0])], **SPLITS}
    with ScriptedServer() as server:
        options = {"judge": "llm", "model": "scripted", "base_url": server.url, "cache_dir": tmp_path}
        server.script = lambda body: completion('{"1": "no"}')  # One document has five statements.
        relcf.Covered(**options).judge_support(splits)
        server.script = lambda body: completion(f"analysisAll are yes.assistantfinal{NO}")
        again = relcf.Covered(retry_unusable=True, **options)
        assert again.estimate(splits).usage.requests == 1
        assert again.judge_support(splits).supported["test"] == [(False,) * 6 + (True,)]
    assert len(server.asked) == 3


def test_swap_and_filters_have_the_judges_verdicts(built_sample):
    rows, seen = Release.open(built_sample).rows("factual", "train"), []
    covered = relcf.Covered(judge="llm", model=says("no"), filters=[lambda *pair: seen.extend(pair)]).fit(rows)
    swapped = next(filter(None, map(covered.swap, rows)))
    assert swapped["text"] and {verdict for row in (swapped, *seen) for verdict in row["supported"]} == {False}


def test_a_served_judge_is_estimated_budgeted_announced_and_cached(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    caplog.set_level(logging.INFO, "relcf")
    with ScriptedServer() as server:
        server.script = lambda body: completion(says("yes")([{"content": last_message(body)}]))
        options = {"sample": True, "limit": 20, "judge": "llm", "model": "gpt-4o-mini", "base_url": server.url}
        estimate = relcf.estimate(tmp_path / "cf", **options)
        assert (estimate.documents, estimate.usage.requests) == (60, 60) and estimate.dollars and not server.asked
        with pytest.raises(RelcfError, match="Stopped within the budget"):
            relcf.build(tmp_path / "cf", budget=0.001, max_tokens=200, **options)
        result = relcf.build(tmp_path / "cf", **options)
        assert len(server.asked) == 60 and not relcf.estimate(tmp_path / "cf", **options).usage.requests
    assert result.judge == "llm" and result.supported_changed_triples == result.changed_triples
    assert "Sending your text to http://127.0.0.1" in caplog.text
    manifest = Release.open(tmp_path / "cf").manifest
    assert manifest.models["judge"].name == "gpt-4o-mini" and "127.0.0.1" not in manifest.to_json()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"model": "gpt-4o"}, "`model` has no effect on the rules judge"),
        ({"judge": "entailment", "budget": 1}, "`budget` has no effect on the entailment judge"),
        ({"judge": "entailment", "model": says("yes")}, "`model` has no effect"),
        ({"judge": "llm"}, "needs `model`"),
        ({"judge": "entail"}, "Did you mean 'entailment'"),
    ],
)
def test_settings_that_do_not_suit_the_judge_are_refused(settings, problem):
    with pytest.raises(RelcfError, match=problem):
        relcf.Covered(**settings)
