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
from relcf.errors import RelcfError, get_logger, quoted


def audit(
    dataset: Annotated[str, Argument(help="A built dataset's folder or Hub id.")],
    output_dir: Annotated[Path, Option(help="Gets audit.json, failures.jsonl, report.html and the answers.")],
    function: Annotated[str | None, Option(metavar="MODULE:NAME", help="Your function of an example.")] = None,
    run: Annotated[Path | None, Option(metavar="FOLDER", help="A training run, or a saved model.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="A chat model: local, hosted or served.")] = None,
    base_url: Annotated[str | None, Option(help="The OpenAI-compatible server that has --model.")] = None,
    api_key_env: Annotated[
        str | None, Option(metavar="NAME", help="The environment variable that holds the key for --base-url.")
    ] = None,
    limit: Annotated[int | None, Option(help="Audit a random sample of this many pairs.")] = None,
    seed: Annotated[int, Option(help="The random seed of the sample and of the shuffled names.")] = 0,
    split: Annotated[str, Option(help="The factual split. Its counterfactuals are SPLIT_cf.")] = "test",
    revision: Annotated[str | None, Option(help="A Hub dataset's tag, branch or commit.")] = None,
    names_only: Annotated[bool, Option(help="Also ask with only the names, which is half as many calls again.")] = True,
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
    if [function, run, model].count(None) != 2:
        raise RelcfError("Give exactly one of --function, --run and --model.")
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
            dataset,
            output_dir=output_dir,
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
    if not as_json:
        typer.echo(result.summary())
    else:
        typer.echo(json.dumps(asdict(result), indent=2) if dry_run else result.model_dump_json(indent=2))
    if not dry_run:
        get_logger(__name__).info(f"Open {output_dir / 'report.html'} to see the answers to each pair.")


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
