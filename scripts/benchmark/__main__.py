import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from scripts import benchmark
from scripts.benchmark import builds, prediction, renaming, scale, search, start, training

PARTS: dict[str, Callable[[Path, Path], Iterator[str]]] = {
    "help": builds.help_against_imports,
    "build": builds.build_against_plain_embedding,
    "release": builds.build_against_an_earlier_release,
    "rename": renaming.rename_against_the_plain_pipeline,
    "long": renaming.longer_and_longer_texts,
    "search": search.search_against_the_literal_algorithm,
    "precision": search.int8_against_float32,
    "contexts": search.short_contexts_against_the_papers,
    "step": training.step_against_a_transcription,
    "train": training.run_against_an_earlier_release,
    "start": start.three_steps_on_a_large_dataset,
    "predict": prediction.documents_with_many_entities,
    "scale": scale.tenfold_real_documents,
    "entities": scale.documents_at_the_limits,
    "large": scale.a_hundred_thousand_documents,
}
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(help=benchmark.__doc__)
def main(
    data: Annotated[Path, typer.Argument(help="A folder with redocred/ and docred/, as for the tests.")],
    parts: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}. Default: all.")] = None,
) -> None:
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(PARTS)}")
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as work:
            for line in PARTS[part](data.resolve(), Path(work)):
                print(f"{part}: {line}", flush=True)


if __name__ == "__main__":
    app()
