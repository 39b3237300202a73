"""`relcf build`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import relcf
from relcf.cli.options import Encoding, Offsets

if TYPE_CHECKING:
    from relcf.dataset.result import BuildResult

_NOT_RECIPE_KEYS = ("folder", "cache_dir", "dry_run", "push", "version", "private")
_METHODS = (
    "covered (documents' default), pspc (sentences'), pspc-editor, or a baseline for sentences: cf-cot, mice, autocad, "
    "coco, synonym, mlm, back-translation, random-phrase."
)
_JUDGES = "COVERED: what marks the labels that the text supports: rules (the default), entailment or llm."


def build(
    folder: Annotated[Path, Argument(help="Where the dataset goes. Its recipe.toml is read, if it has one.")],
    train: Annotated[Path | None, Option(help="The training file, or a quoted pattern for its shards.")] = None,
    validation: Annotated[Path | None, Option(help="The validation file.")] = None,
    test: Annotated[Path | None, Option(help="The test file.")] = None,
    from_hub: Annotated[str | None, Option(metavar="ID", help="Take the source corpus from this Hub dataset.")] = None,
    revision: Annotated[str | None, Option(help="The Hub corpus's commit, tag or branch.")] = None,
    sample: Annotated[bool | None, Option("--sample", help="Use the bundled, model-written sample.")] = None,
    format: Annotated[str | None, Option(help="The files' layout, if it is not recognised.")] = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    symmetric: Annotated[
        list[str] | None, Option(metavar="RELATION", help="A relation that has no direction. Repeat it for more.")
    ] = None,
    skip_invalid: Annotated[bool | None, Option("--skip-invalid", help="List and leave out invalid records.")] = None,
    raise_limits: Annotated[float | None, Option(metavar="N", help="Multiply the limits on input by N.")] = None,
    license: Annotated[str | None, Option(metavar="ID", help="The corpus's licence, such as mit.")] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The corpus's language, such as en.")] = None,
    method: Annotated[str | None, Option(help=_METHODS)] = None,
    seed: Annotated[int | None, Option(help="The random seed.")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Take the first N rows of each split.")] = None,
    cache_dir: Annotated[Path | None, Option(help="Where embeddings and replies are kept.")] = None,
    preset: Annotated[
        str | None, Option(help="default, or paper (as printed). COVERED also has published (the authors' script).")
    ] = None,
    variants: Annotated[int | None, Option(help="Counterfactuals for each training row.")] = None,
    encoder: Annotated[str | None, Option(help="COVERED: a sentence-transformers model.")] = None,
    search: Annotated[str | None, Option(help="COVERED: auto, exact, or index for a FAISS shortlist.")] = None,
    precision: Annotated[str | None, Option(help="COVERED: auto, float32, float16 or int8.")] = None,
    names: Annotated[
        str | None, Option(help="COVERED: auto, corpus, invented, or a table with the columns name and type.")
    ] = None,
    min_affected: Annotated[
        float | None, Option(metavar="SHARE", help="COVERED: the share of a document's triples that must change.")
    ] = None,
    holdout: Annotated[float | None, Option(metavar="SHARE", help="Hold this share of train out, as test.")] = None,
    judge: Annotated[str | None, Option(help=_JUDGES)] = None,
    relation_names: Annotated[
        Path | None, Option(metavar="FILE", help="COVERED: the relations' names, as rel_info.json or in two columns.")
    ] = None,
    model: Annotated[str | None, Option(help="PSPC, or a judge: the model.")] = None,
    base_url: Annotated[str | None, Option(help="PSPC, or the llm judge: an OpenAI-compatible server.")] = None,
    api_key_env: Annotated[
        str | None, Option(metavar="NAME", help="LLM: the environment variable that holds that server's key.")
    ] = None,
    relations: Annotated[str | None, Option(help="PSPC: a relation schema's name or file.")] = None,
    fraction: Annotated[float | None, Option(help="PSPC: the share of train to use.")] = None,
    paired_test: Annotated[int | None, Option(metavar="N", help="PSPC: add test_cf, from N test rows.")] = None,
    to_negative: Annotated[float | None, Option(metavar="SHARE", help="PSPC: take this share's relation away.")] = None,
    from_negative: Annotated[float | None, Option(metavar="SHARE", help="PSPC: give negative rows a relation.")] = None,
    revised_prompt: Annotated[bool | None, Option(help="PSPC: off gives the paper's prompt.")] = None,
    review: Annotated[Path | None, Option(metavar="FILE", help="PSPC: a CSV sheet to write, then to honour.")] = None,
    ask: Annotated[
        Path | None, Option(metavar="FILE", help="LLM: send nothing, and write the unanswered requests as a batch.")
    ] = None,
    answers: Annotated[
        Path | None, Option(metavar="FILE", help="LLM: the replies to those requests, or a quoted pattern for several.")
    ] = None,
    batch: Annotated[bool | None, Option("--batch", help="LLM: use the Batch API.")] = None,
    batch_tokens: Annotated[int | None, Option(metavar="N", help="LLM: the most input tokens in one batch.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="LLM: the longest reply, with its reasoning.")] = None,
    reasoning_effort: Annotated[str | None, Option(help="LLM: how much it reasons, such as none or low.")] = None,
    extra_body: Annotated[str | None, Option(metavar="JSON", help="LLM: more fields for every request.")] = None,
    system_role: Annotated[bool | None, Option(help="LLM: whether the server takes a system message.")] = None,
    retry_unusable: Annotated[
        bool | None, Option("--retry-unusable", help="LLM: ask again for refused, cut or unreadable replies.")
    ] = None,
    budget: Annotated[float | None, Option(metavar="USD", help="LLM: the most that this run may spend.")] = None,
    input_price: Annotated[float | None, Option(metavar="USD", help="LLM: for a million input tokens.")] = None,
    output_price: Annotated[float | None, Option(metavar="USD", help="LLM: for a million output tokens.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="LLM: print the cost, and call nothing.")] = False,
    push: Annotated[str | None, Option(metavar="NS/NAME", help="Publish to this Hub repository afterwards.")] = None,
    version: Annotated[str | None, Option(metavar="X.Y.Z", help="The version that --push releases.")] = None,
    private: Annotated[bool, Option("--private", help="Make the repository of --push private.")] = False,
) -> None:
    """Build a counterfactual dataset from a source corpus. The LLM options are for PSPC and the llm judge."""
    arguments = dict(locals())
    from relcf._support.parallel import is_main

    options: dict[str, Any] = {
        name: value for name, value in arguments.items() if name not in _NOT_RECIPE_KEYS and value is not None
    }
    if bool(push) != bool(version) or (private and not push):
        raise relcf.RelcfError("To publish, give both --push NS/NAME and --version X.Y.Z.")
    if dry_run:
        typer.echo(relcf.estimate(folder, cache_dir=cache_dir, **options))
        return
    if push and version:
        from relcf.hub import check_target

        check_target(push, version)
    try:
        result = relcf.build(folder, cache_dir=cache_dir, **options)
    except relcf.RequestsWritten as written:
        typer.echo(written)
        return
    if not is_main():
        return
    typer.echo(_summary(result))
    if push and version:
        typer.echo(relcf.publish(folder, repo=push, version=version, private=private, license=license))


def _summary(result: "BuildResult") -> str:
    from relcf._support.terminal import text_table

    lines = [f"Built {result.folder}" + (" from the model-written sample" if result.sample else ""), ""]
    rows = [("counterfactuals", "kept", "yield", "rejected")]
    for split, kept in result.kept.items():
        rejected = result.rejected[split]
        reasons = ", ".join(f"{count} {reason}" for reason, count in rejected.items())
        rows.append((split, str(kept), f"{kept / (kept + sum(rejected.values())):.1%}", reasons))
    lines.append(text_table(rows, words=(0, 3), indent=2))
    if "train_v2" in result.kept:
        lines += ["", "train_v2 and those after it are further counterfactuals of the same training rows."]
    if result.advice:
        lines += ["", result.advice]
    if changed := sum(result.changed_triples.values()):
        supported = sum(result.supported_changed_triples.values())
        lines += [
            "",
            f"The text supports {supported:,} of the {changed:,} changed triples ({supported / changed:.1%}), by the "
            f"{result.judge} judge.",
            "The column `supported` marks them, and the headline score, consistency_supported, counts only them.",
        ]
    folder = shlex.quote(str(result.folder))
    lines += [
        "",
        f"Rows and rejects are in {result.folder / 'data'}; README.md and manifest.json describe them. Next:",
        f'  datasets.load_dataset("{result.folder.as_posix()}", "mixed")',
        f"  relcf report {folder} --output report.html",
    ]
    if result.kept.get("train") and (result.judge is None or changed):
        lines.append(f"  relcf train --dataset {folder} --output-dir run --paired  # or --config mixed")
    return "\n".join(lines)
