"""`predict`: a trained model's answers, in the official submission formats."""

from os import PathLike
from pathlib import Path

from accelerate import PartialState

from relcf._support.files import require_replaceable, require_unread, write_output
from relcf.errors import RelcfError, get_logger
from relcf.formats import Rows, is_brat, read
from relcf.models import from_pretrained
from relcf.models.base import CONFIG_FILE
from relcf.records import Document, Triple
from relcf.scoring.predictions import as_submission, rows_by_key
from relcf.training.distributed import isolated, predict_marked
from relcf.training.hardware import explaining_memory
from relcf.training.runs import METRICS, Run

logger = get_logger(__name__)


@isolated()
@explaining_memory("Split the longest documents, or those with the most entities.")
def predict(
    model: str | Path | Run,
    *,
    input: str | Path | Rows,
    output: str | Path | None = None,
    revision: str | None = None,
    format: str | None = None,
    skip_invalid: bool = False,
    raise_limits: float = 1,
    encoding: str | None = None,
    offsets: str | None = None,
) -> list[list[Triple] | str]:
    """Predict each document's triples, or each sentence's label, for a file or rows, labelled or not.

    `model` is a training run's folder, a saved model's folder, or a Hub id at `revision`. `output` is written as
    DocRED's submission list or SemEval's `id<TAB>label` lines. `skip_invalid` leaves out the rows that cannot be read,
    and the other options are as in `check`. For names and scores, use `from_pretrained(model).predict`.

        labels = relcf.predict("run", input=[{"sentence": "<e1>Rain</e1> caused the <e2>flood</e2>."}])
    """
    if not isinstance(model, str | PathLike):
        raise RelcfError("`predict` takes a model's folder or Hub id. For a loaded one, call `model.predict(rows)`.")
    model = model if isinstance(model, str) else Path(model)
    corpus = read(input, layout=format, raise_limits=raise_limits, encoding=encoding, offsets=offsets)
    corpus.warn_of_dropped_records()
    if not skip_invalid:
        corpus.require_valid("Fix it, or leave such records out with --skip-invalid")
    elif invalid := [problem for problem in corpus.problems if problem.invalid]:
        logger.warning(f"{len(invalid):,} invalid records get no prediction. The first is in {invalid[0]}")
    if not corpus.records:
        raise RelcfError(f"{corpus.name} has no valid records, so there is nothing to predict.")
    if output:
        rows_by_key(corpus.records, corpus.name)
        _require_free(Path(output), model, input)
    loaded = from_pretrained(model, revision=revision)
    found = "documents" if isinstance(corpus.records[0], Document) else "sentences"
    if found != loaded.task:
        raise RelcfError(
            f"{model} was trained on {loaded.task}, but {corpus.name} holds {found}. Give it {loaded.task}, or use "
            "`relcf.models.from_pretrained(...).predict`, which takes either."
        )
    if loaded.config.sample:
        logger.warning(f"{model} was trained on the model-written sample, so its predictions mean little.")

    state = PartialState()
    examples = loaded.mark(corpus.records, name=corpus.name)
    (predictions,) = predict_marked(loaded.to(state.device), examples, description="Predicting")
    if output and state.is_main_process:
        write_output(Path(output), as_submission(corpus.records, predictions).encode())
    return predictions


def _require_free(output: Path, model: str | Path, input: object) -> None:
    """Refuse an output that is not a file, that the model or the input needs, or that is the user's own."""
    if output.is_dir():
        raise RelcfError(f"--output {output} is a folder. Give a file's name.")
    if is_brat(output):
        raise RelcfError(f"{output} is part of a brat corpus, so it is kept. Give --output another name.")
    parts = ("",) if Path(model, CONFIG_FILE).exists() else ("model", "predictions", "checkpoint", METRICS)
    require_unread(output, [input, *(Path(model, part) for part in parts)])
    require_replaceable(output)
