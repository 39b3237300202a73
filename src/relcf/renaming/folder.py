"""Renaming files: each text goes to the same path under another folder, beside the mapping."""

import codecs
import json
from pathlib import Path
from typing import Any

from relcf._support.files import write_output
from relcf._support.progress import track
from relcf._support.text import encoding_of
from relcf.errors import RelcfError
from relcf.formats.texts import TextFiles, text_files
from relcf.renaming.renamer import Renamer, require_short

MAPPING = "mapping.json"
FORMAT_VERSION = 1
_OPTION = "--output-dir"


def rename_files(renamer: Renamer, source: Path, output: Path, *, seed: int, encoding: str | None) -> dict[str, Any]:
    """Write the renamed texts and the mapping, and return that."""
    if source.is_dir() and output.resolve().is_relative_to(source.resolve()):
        raise RelcfError(f"{output} lies in {source}, so it would be read as input. Give {_OPTION} a folder outside.")
    files = text_files(source)
    for path in files.paths:  # Before anything is written, or a model is loaded.
        require_short(files.read(path, encoding), str(files.folder / path))
        if path == Path(MAPPING) or ((output / path).exists() and (output / path).samefile(files.folder / path)):
            raise RelcfError(
                f"{output / path} is needed for something else, so it is kept. Give {_OPTION} another folder."
            )
    texts = {}
    for path in track(files.paths, "Renaming"):
        renamed = renamer.rename(files.read(path, encoding), seed=seed)
        write_output(output / path, _encoded(renamed.text, files, path, encoding), _OPTION)
        texts[path.as_posix()] = {
            "replacements": [replacement._asdict() for replacement in renamed.replacements],
            "kept": [kept._asdict() for kept in renamed.kept],
        }
    mapping = {
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "texts": texts,
        "left_out": [path.as_posix() for path in files.others],
    }
    write_output(
        output / MAPPING, json.dumps(mapping, indent=1, ensure_ascii=False).encode(errors="backslashreplace"), _OPTION
    )
    return mapping


def _encoded(text: str, files: TextFiles, path: Path, encoding: str | None) -> bytes:
    """In the original's encoding, so that all else stays byte for byte."""
    original = (files.folder / path).read_bytes()
    codec = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else encoding_of(original, encoding)
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise RelcfError(
            f"{files.folder / path}: a new name has {error.object[error.start]!r}, which {codec} lacks. "
            "Save the texts as UTF-8."
        ) from error
