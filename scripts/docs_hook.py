"""A MkDocs hook that adds the pages from outside docs/, so that links work in the repository and on the site."""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
OUTSIDE = {
    "index.md": ROOT / "README.md",
    "changelog.md": ROOT / "CHANGELOG.md",
    "contributing.md": ROOT / "CONTRIBUTING.md",
    "metric.md": ROOT / "metrics/pairwise_consistency/README.md",
    "licence.txt": ROOT / "LICENSE",
}
_LOCAL_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, path in OUTSIDE.items():
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    docs, source = ROOT / "docs", Path(page.file.abs_src_path or "")
    moved = {path: docs / name for name, path in OUTSIDE.items()}

    def on_the_site(link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        return Path(os.path.relpath(moved.get(target, target), (docs / page.file.src_uri).parent)).as_posix()

    return _LOCAL_LINK.sub(on_the_site, markdown)
