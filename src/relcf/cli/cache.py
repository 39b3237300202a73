"""`relcf cache`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from relcf._support.files import BLOCKS, default_cache_dir
from relcf.errors import RelcfError, suggest


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete embeddings and blocks, but no LLM's replies.")] = False,
    encoder: Annotated[str | None, Option(help="Only this encoder's embeddings.")] = None,
    cache_dir: Annotated[Path | None, Option(help="Where embeddings and replies are kept.")] = None,
) -> None:
    """List the cached embeddings and replies, or clear the embeddings."""
    from relcf._support.terminal import text_table
    from relcf.backends.embedding.cache import stored

    folder = cache_dir or default_cache_dir()
    files = stored(folder)
    if encoder and encoder not in (models := {file.model for file in files}):
        raise RelcfError(f"{folder} has no embeddings by {encoder!r}. {suggest(encoder, models) if models else ''}")
    files = [file for file in files if encoder in (None, file.model)]
    typer.echo(f"{'Cleared from' if clear else 'In'} {folder}:" + ("" if files else " no embeddings"))
    rows = []
    for file in files:
        if clear:
            file.path.unlink(missing_ok=True)
        about = " ".join(filter(None, (file.model, (file.revision or "")[-8:], file.precision, file.device)))
        rows.append((_megabytes(file.size), f"{file.texts:,} texts, {about}"))
    if blocks := [] if encoder else list((folder / BLOCKS).glob(f"*v[0-9]-{'[0-9a-f]' * 24}-*")):
        size = _megabytes(sum(block.stat().st_size for block in blocks))
        rows.append((size, f"{len(blocks):,} finished blocks of stopped builds"))
        for block in blocks if clear else ():
            block.unlink(missing_ok=True)
    caches = [*folder.glob("replies*.sqlite"), *folder.glob("audit-*/replies*.sqlite")]
    for replies in () if clear or encoder else sorted(caches):
        name = replies.relative_to(folder)
        rows.append((_megabytes(replies.stat().st_size), f"{name}: an LLM's replies, which --clear keeps"))
    if rows:
        typer.echo(text_table(rows, words=(1,), indent=2))


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
