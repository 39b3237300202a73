"""COVERED as a `Method`."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from relcf import formats
from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats import Problem, Rows
from relcf.methods.counterfactuals import Counterfactual, DocumentCounterfactual, Generated, Reject, Sink, Splits
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.rows import Row, RowMaker
from relcf.records import Document, Record, Sentence

if TYPE_CHECKING:
    from relcf.methods.covered.generate import Swapper

logger = get_logger(__name__)

_CITATION = r"""@misc{modarressi2024covered,
  title = {Consistent Document-Level Relation Extraction via Counterfactuals},
  author = {Modarressi, Ali and K{\"o}ksal, Abdullatif and Sch{\"u}tze, Hinrich},
  year = {2024},
  eprint = {2407.06699},
  archivePrefix = {arXiv}
}"""


class CoveredMethod(CoveredSettings):
    """What `relcf.Covered` does in a build, and for one document."""

    name = "covered"
    title = "COVERED"
    summary = "A counterfactual is its original with other names for the entities. Its relations stay as they were."
    limits = (
        "The counterfactuals are false on purpose. Where the source names real people, places and organisations, they "
        "make false statements about them, and some may offend. Do not take facts from them, or train a model on them "
        "to learn facts.",
        "Their labels are carried over from the source by position, with its mistakes and gaps. Nobody labelled the "
        "new text.",
        "Little changes but names and years. Pronouns, descriptions and the rest of the text can disagree with them.",
    )
    citation = _CITATION
    credit = (
        "That paper gives the method. These rows were made with relcf, an independent implementation, and are not its "
        "authors' release."
    )

    _swapper: "Swapper | None" = None

    def fit(self, rows: str | os.PathLike[str] | Rows) -> Self:
        """Embed and index the rows, or file, that `swap` borrows names from. It replaces an earlier fit."""
        from relcf.methods.covered.generate import Swapper

        settings = CoveredSettings.model_validate(dict(self))  # A copy, which does not refer back to the swapper.
        self._swapper = Swapper(_read(rows, "the rows to fit"), settings)
        return self

    def swap(self, document: Mapping[str, Any], *, seed: int | None = None) -> Row | None:
        """One counterfactual of a row in any layout, in a built dataset's columns. It needs entities, but no labels.

        The same document and seed give the same row. The result is None if too few entities have a replacement, or if
        a filter objects; the logger `relcf` then gives the reason at the level INFO. A document that was not among the
        fitted rows has no position, so its `original_doc_id` is None.
        """
        from relcf.methods.covered.generate import Swapper

        if self._swapper is None and self.names in ("auto", "corpus"):
            raise RelcfError(
                'swap borrows names from a corpus, and has none yet. Call fit(rows) first, or set names="invented".'
            )
        if not isinstance(document, Mapping):
            raise RelcfError(f"swap takes one row, as a dict, not {quoted(document)}. For many rows, use generate.")
        (record,) = _read([document], "the document to swap")
        supported = self.judge_support({"train": [record]}).supported if isinstance(record, Document) else None
        rows = RowMaker({"train": [record]}, supported)
        swapper = self._swapper or Swapper([record], self, alone=True)
        position = swapper.positions.get(record)
        outcome = swapper.swap(record, self.seed if seed is None else seed)
        if not isinstance(outcome, Reject):
            outcome = self.filter_out(outcome, rows) or outcome
        if isinstance(outcome, Reject):
            logger.info(f"No counterfactual: {outcome.reason}: {outcome.detail}")
            return None
        row = rows.counterfactual(outcome)
        if isinstance(outcome, DocumentCounterfactual):
            name = outcome.document.title if position is None else f"train-{position}"
            row |= {"id": f"{name}-cf1", "original_doc_id": position}
        return row

    @classmethod
    def table_of(cls, setting: str) -> str:
        return "covered"

    def make(self, splits: Splits[Any], sink: Sink | None) -> Generated:
        from relcf.methods.covered.generate import generate

        return generate(splits, self, sink)

    @classmethod
    def find_faults(
        cls,
        recipe: dict[str, Any],
        details: dict[str, Any],
        splits: Splits[Record],
        counterfactuals: Sequence[Counterfactual],
    ) -> tuple[list[Problem], dict[str, int]]:
        from relcf.methods.covered.faults import count_faults

        needed = recipe["covered"]["min_affected"]
        return count_faults(splits, counterfactuals, english=details["english_rules"], needed=needed)


def _read(rows: str | os.PathLike[str] | Rows, name: str) -> Sequence[Record]:
    corpus = formats.read(rows, name=None if isinstance(rows, str | os.PathLike) else name)
    corpus.require_valid("Fix it")
    if any(isinstance(record, Sentence) and record.relation is None for record in corpus.records):
        raise RelcfError(f"{corpus.name}: a sentence has no relation. Add it, or give the text to relcf.rename.")
    for problem in {problem.kind: problem for problem in reversed(corpus.problems)}.values():
        logger.warning(str(problem))
    return tuple(corpus.records)
