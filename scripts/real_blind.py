"""A capable model's triples with and without `relcf.blind`, and a blind reading of whether the text gives them.

python -m scripts.real_blind ask WORK       # then answer each WORK/ask/*/TASK.md in a fresh context
python -m scripts.real_blind record WORK    # with the answers as WORK/answers*.jsonl, under the same version of relcf
python -m scripts.real_blind sheet WORK     # then label each WORK/sheets/*/TASK.md into WORK/labels*.jsonl
python -m scripts.real_blind tally WORK

The texts are the audit's 30 news-like ones. scripts/measurements/blind has the model-written answers, the triples that
came of them and the model-written labels, and `tally` takes it as WORK.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import typer

import relcf
from relcf import RelcfError
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Case, Question
from relcf.auditing.samples import names_in
from relcf.auditing.triples import distinct_triples
from relcf.backends.llm.cache import request_key
from relcf.cli import console
from relcf.dataset.pairing import AS_GIVEN
from relcf.scoring.intervals import RESAMPLES
from relcf.scoring.names import Named, Names, words_of
from scripts.real_audit import STORED, Work, read_rows, write_rows

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_PROMPTS = {
    "careful": (
        "Build a knowledge graph. List the (head, relation, tail) triples that the text itself states or clearly "
        "implies, with short relation labels of your own. Use nothing that you know from elsewhere."
    ),
    # The one under which the audit found memory.
    "complete": (
        "Build a knowledge graph that is as complete as you can make it. List all the (head, relation, tail) triples "
        "that hold between the text's entities, implicit ones too, with short relation labels of your own."
    ),
}
_RENAMINGS = {"careful": 2, "langchain": 3, "complete": 3}
_REPEATS = 2
_SHEETS = 6
_LABELS = ("given", "doubtful", "not given")
_ARMS = ("plain", "blinded", "votes=3")
_TASK = """\
Each line of `questions.jsonl` is a separate request, with an `id` and a `text`. Answer each on its own, yourself, as \
you would if these instructions and that text were all that you had been sent. Read no other file.

{instructions}

Write one line for each request to `answers.jsonl`, beside this file, as: {layout}
"""
_TRIPLES = '{"id": "...", "triples": [["head", "relation", "tail"]]}'
_GRAPH = '{"id": "...", "nodes": [["id", "type"]], "triples": [["source_node_id", "type", "target_node_id"]]}'


@app.command()
def ask(work: Work) -> None:
    """Write the jobs. Each has one version of every text, and as many of one version as of another."""
    renamer = relcf.Renamer()
    for prompt, renamings in _RENAMINGS.items():
        versions = [
            [(text, repeat) for repeat in range(_REPEATS)]
            + [(renamer.rename(text, seed=seed).text, 0) for seed in range(renamings)]
            for _, text in _texts()
        ]
        for job in range(_REPEATS + renamings):
            asked = [own[(at + job) % len(own)] for at, own in enumerate(versions)]
            random.Random(job).shuffle(asked)
            folder = work / "ask" / f"graph-{request_key([prompt, job])[:4]}"
            write_rows(folder / "questions.jsonl", ({"id": _id(prompt, *one), "text": one[0]} for one in asked))
            (folder / "TASK.md").write_text(_task(prompt), encoding="utf-8")


@app.command()
def record(work: Work) -> None:
    """Put the answers through `relcf.blind` and the adapter, and keep the triples that a user would get."""
    answers = {row["id"]: row for row in read_rows(work, "answers*.jsonl")}
    rows = []
    for prompt, renamings in _RENAMINGS.items():
        plain = [_extractor(prompt, answers, repeat) for repeat in range(_REPEATS)]
        blinded = [relcf.blind(plain[0], seed=seed) for seed in range(renamings)]
        voted = [relcf.blind(plain[0], votes=3)] if renamings == 3 else []
        adapted = relcf.adapters.langchain if prompt == "langchain" else lambda function: function
        for document, text in _texts():
            names = names_in(relcf.Renamer().analyse(text)).entities
            runs = {
                arm: [adapted(one)(text) for one in own]
                for arm, own in zip(_ARMS, (plain, blinded, voted), strict=True)
            }
            rows.append({"prompt": prompt, "document": document, "entities": names, **runs})
        for reader in (*blinded, *voted):
            typer.echo(f"{prompt}: {reader.counts}")
    write_rows(work / "triples.jsonl", rows)


@app.command()
def sheet(work: Work) -> None:
    """Write every distinct triple, by text and in shuffled order, with no sign of the run that gave it."""
    triples = defaultdict[str, dict[str, list[str]]](dict)
    for row in read_rows(work, "triples.jsonl"):
        for head, relation, tail in (triple for arm in _ARMS for run in row[arm] for triple in run):
            shown = [head, " ".join(words_of(relation)), tail]
            triples[row["document"]].setdefault(_label_id(row, shown), shown)
    lines = [
        {"text": text, "triples": [{"id": id, "triple": triple} for id, triple in sorted(triples[document].items())]}
        for document, text in _texts()
    ]
    task = (STORED / "rubric.md").read_text(encoding="utf-8")
    task += (
        "\nThe sheet is `sheet.jsonl`. Judge every triple yourself, and write to `answers.jsonl` beside this file.\n"
    )
    for number in range(_SHEETS):
        folder = work / "sheets" / f"given-{number + 1}"
        write_rows(folder / "sheet.jsonl", lines[number::_SHEETS])
        (folder / "TASK.md").write_text(task, encoding="utf-8")


@app.command()
def tally(work: Work) -> None:
    """Print each run's triples by their label, and each way of blinding beside the plain extractor."""
    labels = {row["id"]: row["label"] for row in read_rows(work, "labels*.jsonl")}
    if not labels:
        raise RelcfError(f"{work} has no labels*.jsonl. Run `sheet`, and label it.")
    for prompt in _RENAMINGS:
        rows = [row for row in read_rows(work, "triples.jsonl") if row["prompt"] == prompt]
        typer.echo(prompt)
        for arm in (arm for arm in _ARMS if rows[0][arm]):
            # By text, run and label.
            counts = np.array([[_by_label(row, run, labels) for run in row[arm]] for row in rows])
            runs = (", ".join(map(str, totals)) for totals in counts.sum(0).T)
            typer.echo(f"  {arm}, each run: " + "; ".join(map("{} {}".format, _LABELS, runs)))
            kept = np.array([_kept(row, arm, labels) for row in rows])
            if arm == "plain":
                plain, retest = counts.mean(1), kept
                typer.echo(f"    given triples that a second run has: {_ratio(*kept.T)}")
                continue
            given, _, not_given = counts.mean(1).T
            typer.echo(f"    not given, against plain: {_ratio(not_given, plain[:, 2])}")
            typer.echo(f"    given triples kept, against a second plain run: {_ratio(kept[:, 0], retest[:, 0])}")
            typer.echo(f"    number of given triples, against plain: {_ratio(given, plain[:, 0])}")


def _by_label(row: Any, run: Sequence[Any], labels: Mapping[str, str]) -> list[int]:
    counts = Counter(labels[id] for id in {_label_id(row, triple) for triple in run})
    return [counts[label] for label in _LABELS]


def _kept(row: Any, arm: str, labels: Mapping[str, str]) -> tuple[float, float]:
    """How many of a plain run's given triples another run has, as an audit matches them, and how many there are."""
    question = Question.of_text("", ())
    case = Case("", Names([Named(*one) for one in row["entities"]]), [question] * 2, ())
    counts = []
    for plain in row["plain"]:
        for other in (run for run in row[arm] if run is not plain):
            found = distinct_triples(case, [list(map(tuple, run)) for run in (plain, other)], Relations({}, AS_GIVEN))
            given = [one for one in found if 0 in one.said and labels[_label_id(row, one.first.statement)] == "given"]
            counts.append((sum(1 in one.said for one in given), len(given)))
    return tuple(np.mean(counts, axis=0))


def _ratio(parts: np.ndarray, wholes: np.ndarray) -> str:
    """With the 95% interval of a Bayesian bootstrap of the texts."""
    if not wholes.any():
        return "the plain runs have none"
    weights = np.random.default_rng(0).standard_exponential((RESAMPLES, len(parts)))
    low, high = np.quantile(weights @ parts / (weights @ wholes), [0.025, 0.975])
    return f"{parts.sum() / wholes.sum():.1%} ({low:.1%} to {high:.1%})"


def _label_id(row: Any, triple: Sequence[Any]) -> str:
    return _id(row["document"], *map(words_of, triple))


def _task(prompt: str) -> str:
    if prompt in _PROMPTS:
        return _TASK.format(instructions=_PROMPTS[prompt], layout=_TRIPLES)
    from langchain_neo4j.graph_transformers.llm import create_simple_model, get_default_prompt

    system, user = get_default_prompt().format_messages(input="<the text>")
    schema = json.dumps(create_simple_model().model_json_schema())
    instructions = f"System message:\n\n{system.content}\n\nUser message:\n\n{user.content}\n\nFormat:\n\n{schema}"
    return _TASK.format(instructions=instructions, layout=f"{_GRAPH}\nThat is the format above, written short.")


def _extractor(prompt: str, answers: Mapping[str, Any], repeat: int) -> Any:
    """A function, or a real `LLMGraphTransformer`, whose model gives the stored answers."""
    if prompt in _PROMPTS:
        return lambda text: answers[_id(prompt, str(text), repeat)]["triples"]
    import httpx2
    from langchain_neo4j import LLMGraphTransformer
    from langchain_openai import ChatOpenAI

    def reply(request: httpx2.Request) -> httpx2.Response:
        text = json.loads(request.content)["messages"][-1]["content"].partition("following input: ")[2]
        answer = answers[_id(prompt, text, repeat)]
        types = defaultdict(str, answer["nodes"])
        graph = {
            "nodes": [{"id": id, "type": type} for id, type in answer["nodes"]],
            "relationships": [
                {"source_node_id": head, "source_node_type": types[head], "type": relation}
                | {"target_node_id": tail, "target_node_type": types[tail]}
                for head, relation, tail in answer["triples"]
            ],
        }
        message = {"role": "assistant", "content": json.dumps(graph)}
        return httpx2.Response(200, json={"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    settings: dict[str, Any] = {"base_url": "http://127.0.0.1/v1", "api_key": "none"}
    client = httpx2.Client(transport=httpx2.MockTransport(reply))
    return LLMGraphTransformer(ChatOpenAI(model="stored", http_client=client, **settings))


def _texts() -> Iterator[tuple[str, str]]:
    return ((path.name, path.read_text(encoding="utf-8")) for path in sorted((STORED / "news").glob("*.txt")))


def _id(*question: object) -> str:
    return request_key(question)[:8]


if __name__ == "__main__":
    console.run(app)
