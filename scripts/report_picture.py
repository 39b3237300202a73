"""Take docs/report.png: an audit's page on the bundled sample. Needs the `dev` extra, and Chromium on PATH."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import relcf
from relcf.dataset.release import Release

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"


def toy(release: Release) -> Callable[[Any], list[tuple[str, str, str]]]:
    """An extractor that looks up the labels: it reads those that one sentence shows, and remembers the others."""
    originals = release.rows("factual", "test")
    by_text = {"".join(row["text"].split()): row for row in originals + release.rows("factual", "test_cf")}

    def facts(row: dict[str, Any], *, in_one_sentence: bool) -> list[tuple[str, str, str]]:
        names = [entity[0]["name"] for entity in row["vertexSet"]]
        chosen = [t for t in row["labels"] if (len(t["evidence"]) == 1) == in_one_sentence]
        return [(names[t["h"]], t["r"], names[t["t"]]) for t in chosen]

    def toy_extractor(example: Any) -> list[tuple[str, str, str]]:
        if not (row := by_text.get("".join(example.text.split()))):
            return []
        return facts(row, in_one_sentence=True) + facts(originals[row["original_doc_id"]], in_one_sentence=False)

    return toy_extractor


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, audit = Path(scratch, "sample_cf"), Path(scratch, "audit")
        relcf.build(folder, sample=True)
        relcf.audit(toy(Release.open(folder)), folder, output_dir=audit)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.25)
        page.goto((audit / "report.html").as_uri())
        page.screenshot(path=PICTURE)
    print(PICTURE)


if __name__ == "__main__":
    main()
