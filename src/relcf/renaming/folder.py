"""Renaming files: each text goes to the same path under another folder, beside the mapping."""

import codecs
import json
from pathlib import Path
from typing import Any

from relcf._support.files import require_replaceable, stored_json, write_output
from relcf._support.progress import track
from relcf._support.text import encoding_of
from relcf.errors import RelcfError
from relcf.formats.texts import TextFiles, text_files
from relcf.renaming.renamer import Renamer, require_short

MAPPING = "mapping.json"
FORMAT_VERSION = 1
_CODEC_OF_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_BE: "utf-16-be"}  # Python would write them otherwise.
_OPTION = "--output-dir"


def rename_files(renamer: Renamer, source: Path, output: Path, *, seed: int, encoding: str | None) -> dict[str, Any]:
    """Write the renamed texts, and add them to the folder's mapping. Returns this run's part of it."""
    if source.is_dir() and output.resolve().is_relative_to(source.resolve()):
        raise RelcfError(f"{output} lies in {source}, so it would be read as input. Give {_OPTION} a folder outside.")
    files = text_files(source)
    for path in files.paths:  # Before anything is written, or a model is loaded.
        require_short(files.read(path, encoding), str(files.folder / path))
        if path == Path(MAPPING) or ((output / path).exists() and (output / path).samefile(files.folder / path)):
            raise RelcfError(
                f"{output / path} is needed for something else, so it is kept. Give {_OPTION} another folder."
            )
        require_replaceable(output / path, _OPTION)
    earlier = _earlier_texts(output / MAPPING)
    texts: dict[str, Any] = {}
    mapping = {"format_version": FORMAT_VERSION, "texts": texts, "left_out": [path.as_posix() for path in files.others]}
    try:
        for path in track(files.paths, "Renaming"):
            renamed = renamer.rename(files.read(path, encoding), seed=seed)
            write_output(output / path, _encoded(renamed.text, files, path, encoding), _OPTION)
            texts[path.as_posix()] = {
                "seed": seed,
                "replacements": [replacement._asdict() for replacement in renamed.replacements],
                "kept": [kept._asdict() for kept in renamed.kept],
            }
    finally:  # A run that stops leaves no text without its entry.
        if texts:
            content = json.dumps(mapping | {"texts": earlier | texts}, indent=1, ensure_ascii=False)
            write_output(output / MAPPING, content.encode(errors="backslashreplace"), _OPTION)
    return mapping


def _earlier_texts(path: Path) -> dict[str, Any]:
    require_replaceable(path, _OPTION)
    if not path.is_file():
        return {}
    with stored_json(path, FORMAT_VERSION, f"Give {_OPTION} another folder.") as mapping:
        return dict(mapping["texts"])


def _encoded(text: str, files: TextFiles, path: Path, encoding: str | None) -> bytes:
    """In the original's encoding, so that all else stays byte for byte."""
    original = (files.folder / path).read_bytes()
    mark = next((mark for mark in _CODEC_OF_MARK if original.startswith(mark)), b"")
    codec = _CODEC_OF_MARK.get(mark) or encoding_of(original, encoding)
    try:
        return mark + text.encode(codec)
    except UnicodeEncodeError as error:
        raise RelcfError(
            f"{files.folder / path}: a new name has {error.object[error.start]!r}, which {codec} lacks. "
            "Save the texts as UTF-8."
        ) from error
