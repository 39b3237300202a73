"""Coverage-guided fuzzing of the corpus and recipe readers. It needs `pip install atheris`.

    python scripts/fuzz_formats.py -max_total_time=300

Any input may be refused with a `RelcfError`. Another exception, or five seconds on one input, ends the run and
saves that input in the working directory. Arguments go to libFuzzer.
"""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["relcf"]):
    from relcf import RelcfError, formats
    from relcf._support.limits import Limits
    from relcf._support.settings import read_table, validate
    from relcf.dataset.duplicates import shared_records
    from relcf.dataset.recipe import recipe_file
    from relcf.formats.corpus import Context
    from relcf.formats.layouts import LAYOUTS
    from relcf.formats.reading import read_brat, read_parts

FIXTURES = Path(__file__).parents[1] / "tests" / "formats" / "fixtures"
WORDS = ["<e1>", "</e1>", "<e2>", "</e2>", "[E1]", "|t|", "|a|", "Comment:", "null", "NaN", "-1", "1e999", "[]", "{}"]
WORDS += ["text", "entities", "start", "end", "head", "tail", "predicted_ner"]
WORDS += ["#Text=", "#T_RL=", "<passage>", "<annotation>", "<relation>", "start_offset", "was_cancelled", "SELF"]
WORDS += ["true", "untokenized", "-LRB-", "format_version", "[pspc]", "guards", "aspects", "sep=;", "```"]


def read_everything(content: bytes, scratch: Path) -> None:
    # The length chooses a forced layout for some inputs, so that the fixtures serve as seeds unchanged.
    layout = dict(enumerate(LAYOUTS)).get(len(content) % 64)
    with suppress(RelcfError):
        corpus = read_parts([("fuzz", content)], layout, Context("fuzz", Limits()))
        pairs = formats.sentence_pairs(corpus)
        problems = [*pairs.problems, *shared_records({"train": corpus, "test": corpus})]
        "".join(map(str, problems)).encode()
    with suppress(RelcfError):
        text = (FIXTURES / "layouts" / "brat.txt").read_bytes()
        formats.sentence_pairs(read_brat({"a.ann": content, "a.txt": text}, Context("fuzz", Limits())))
    if b"source" in content:
        (path := scratch / "recipe.toml").write_bytes(content)
        with suppress(RelcfError):
            validate(recipe_file(), read_table(path, recipe_file()), where="fuzz")


def main() -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "found").mkdir()
        (scratch / "words").write_text("".join(f'"{word}"\n' for word in WORDS), encoding="utf-8")
        options = ["-timeout=5", "-max_len=4096", f"-dict={scratch / 'words'}", *sys.argv[1:]]
        arguments = [sys.argv[0], *options, str(scratch / "found"), str(FIXTURES)]
        atheris.Setup(arguments, lambda content: read_everything(content, scratch))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
