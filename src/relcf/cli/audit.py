"""`relcf audit`."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import relcf
from relcf.cli.gate import gate
from relcf.cli.options import Encoding, Offsets
from relcf.errors import RelcfError, get_logger, quoted

logger = get_logger(__name__)


def audit(
    texts: Annotated[str, Argument(help="A folder of .txt and .md files, a table, a corpus, or a built dataset.")],
    output_dir: Annotated[Path, Option(help="Gets audit.json, triples.csv, report.html and the answers.")],
    function: Annotated[str | None, Option(metavar="MODULE:NAME", help="Your function of an example.")] = None,
    run: Annotated[Path | None, Option(metavar="FOLDER", help="A training run, or a saved model.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="A chat model: local, hosted or served.")] = None,
    ask: Annotated[bool, Option("--ask", help="Write questions.jsonl, for a model that runs elsewhere.")] = False,
    answers: Annotated[Path | None, Option(metavar="FILE", help="That model's answers.")] = None,
    require: Annotated[
        list[str] | None, Option(metavar="RULE", help='Exit 3 unless, say, "name_dependence<=0.1". Repeatable.')
    ] = None,
    repeats: Annotated[int, Option(help="How often to ask about a text as it is.")] = 2,
    renamings: Annotated[int, Option(help="How often to ask about it under other names.")] = 2,
    relations: Annotated[
        list[str] | None, Option(metavar="LABEL", help="A label to choose from, for plain text. Repeatable.")
    ] = None,
    relation_map: Annotated[
        Path | None, Option(metavar="FILE", help="A JSON object from the extractor's labels to the gold's.")
    ] = None,
    finder: Annotated[str | None, Option(metavar="MODEL", help="The model that finds names in plain text.")] = None,
    names: Annotated[str, Option(help="invented, or a table with the columns name and type.")] = "invented",
    keep: Annotated[list[str] | None, Option(metavar="NAME", help="A name that must stay. Repeatable.")] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The texts' language, such as en.")] = None,
    format: Annotated[str | None, Option(help="The layout of a corpus, if it is not recognised.")] = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    base_url: Annotated[str | None, Option(help="The OpenAI-compatible server that has --model.")] = None,
    api_key_env: Annotated[
        str | None, Option(metavar="NAME", help="The environment variable that holds the key for --base-url.")
    ] = None,
    limit: Annotated[int | None, Option(help="Audit a random sample of this many texts or pairs.")] = None,
    seed: Annotated[int, Option(help="The random seed of the sample and of the new names.")] = 0,
    split: Annotated[str, Option(help="The factual split. Its counterfactuals are SPLIT_cf.")] = "test",
    revision: Annotated[str | None, Option(help="A Hub dataset's tag, branch or commit.")] = None,
    names_only: Annotated[bool, Option(help="With gold labels, also ask with only the names.")] = True,
    negative_label: Annotated[str | None, Option(help="The label that means no relation, if it is unusual.")] = None,
    symmetric: Annotated[
        list[str] | None, Option(metavar="RELATION", help="A relation that holds in either direction. Repeatable.")
    ] = None,
    concurrency: Annotated[int | None, Option(help="Calls at once. Default: 1 for a function, 8 for a server.")] = None,
    max_facts: Annotated[int | None, Option(help="The most facts to ask a chat model for. Default: 100.")] = None,
    max_tokens: Annotated[int | None, Option(help="The limit of a reply, with its reasoning.")] = None,
    reasoning_effort: Annotated[str | None, Option(help="How much a reasoning model thinks, such as none.")] = None,
    structured: Annotated[
        bool | None, Option(help="Ask a server for JSON under a schema, which is the default, or else for lines.")
    ] = None,
    extra_body: Annotated[str | None, Option(metavar="JSON", help="More fields for every request.")] = None,
    retry_unusable: Annotated[
        bool | None, Option("--retry-unusable", help="Ask again where a stored reply could not be read.")
    ] = None,
    timeout: Annotated[float | None, Option(help="Seconds to wait for a server's reply. Default: 600.")] = None,
    budget: Annotated[float | None, Option(help="Stop before spending more than this many dollars.")] = None,
    input_price: Annotated[float | None, Option(help="Dollars for a million input tokens.")] = None,
    output_price: Annotated[float | None, Option(help="Dollars for a million output tokens.")] = None,
    resume: Annotated[bool, Option("--resume", help="Use the answers in --output-dir, and ask for the rest.")] = False,
    version: Annotated[str | None, Option(help="The extractor's version. Its stored answers are used again.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Ask nothing, and say how much there is to ask.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print audit.json instead of the summary.")] = False,
) -> None:
    """Find out whether a function, a trained run or a chat model reads the text or remembers the entities."""
    from relcf.auditing import folder, outputs
    from relcf.auditing.gates import Requirement

    if [function, run, model, answers, ask or None].count(None) != 4:
        raise RelcfError("Give exactly one of --function, --run, --model, --ask and --answers.")
    for requirement in require or ():  # Before anything is paid for.
        Requirement.read(requirement)
        if ask or dry_run:
            raise RelcfError(
                f"--{'ask' if ask else 'dry-run'} measures nothing, so --require cannot hold. Leave one out."
            )
    chat: dict[str, Any] = {
        "base_url": base_url,
        "api_key_env": api_key_env,
        "structured": structured,
        "max_facts": max_facts,
        "max_tokens": max_tokens,
        "reasoning_effort": reasoning_effort,
        "extra_body": extra_body,
        "retry_unusable": retry_unusable,
        "timeout": timeout,
        "budget": budget,
        "input_price": input_price,
        "output_price": output_price,
    }
    with redirect_stdout(sys.stderr):  # What a function prints is not the result.
        extractor: Any = import_function(function) if function else run or model
        run_audit: Any = relcf.audit  # Its overloads need `dry_run` to be a literal.
        result = run_audit(
            extractor,
            texts,
            output_dir=output_dir,
            ask=ask,
            answers=answers,
            repeats=repeats,
            renamings=renamings,
            relations=relations or (),
            relation_map=relation_map,
            finder=finder,
            names=names,
            keep=keep or (),
            language=language,
            format=format,
            encoding=encoding,
            offsets=offsets,
            limit=limit,
            seed=seed,
            split=split,
            revision=revision,
            names_only=names_only,
            negative_label=negative_label,
            symmetric=symmetric or (),
            concurrency=concurrency,
            resume=resume,
            version=version,
            dry_run=dry_run,
            **{name: value for name, value in chat.items() if value is not None},
        )
    if ask or dry_run:
        typer.echo(json.dumps(asdict(result), indent=2) if as_json else result.summary())
        if not dry_run:
            logger.info(f"Answer each line of {output_dir / folder.QUESTIONS} apart. Then give --answers for --ask.")
        return
    for piece in outputs.as_json(result) if as_json else [result.summary() + "\n"]:
        typer.echo(piece, nl=False)
    logger.info(f"Open {output_dir / folder.REPORT} to see the triples beside their texts.")
    if require:
        gate(lambda: result.require(*require))


def import_function(name: str) -> Any:
    """The function that `module:name` or `path/to/file.py:name` names. The working directory is searched first."""
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise RelcfError(f"--function is MODULE:NAME, such as my_extractor:extract, not {quoted(name)}.")
    folder, module = (Path(module).parent, Path(module).stem) if module.endswith(".py") else (Path(), module)
    sys.path.insert(0, str(folder.resolve()))
    try:
        function = attrgetter(attribute)(import_module(module))
    except (Exception, SystemExit) as error:  # It is the user's code, which may even parse arguments of its own.
        raise RelcfError(f"Cannot import {quoted(name)}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise RelcfError(f"{quoted(name)} is a {type(function).__name__}, not a function.")
    return function
