"""The methods as users import them. A build runs a method, so `generate`, which starts one, is added above both."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relcf.dataset.build import generate
from relcf.dataset.result import Result
from relcf.formats import Rows
from relcf.methods.base import BaseMethod
from relcf.methods.registry import CoveredMethod, PspcMethod


class Method(BaseMethod):
    """A way to make counterfactuals. To add one, subclass this, give it a `name` and write `edit`.

    ```python
    class Hedge(relcf.Method):
        name = "hedge"
        unit = "sentences"
        summary = "A counterfactual is the same sentence, reported as hearsay."
        opening: str = "They say:"  # An annotated attribute is a setting: Hedge(opening="Word has it:").

        def edit(self, row, rng):
            return row | {"sentence": f"{self.opening} {row['sentence']}"}

    Hedge().generate(train=rows).save("hedged")
    ```

    The class attributes, the settings below, `generate` and `edit` are public. The other methods are what relcf's
    own subclasses override, and they may change.

    Attributes:
        name: What `method=` and recipes call it. A subclass that sets it is registered.
        unit: What it edits. For "sentences", a corpus of documents is first cut into sentence pairs.
        keeps_label: Whether a counterfactual has its original's relations.
        title: Its name in prose, on the card. `summary`, `limits`, `citation` (BibTeX) and `credit` go there too.
        seed: The random seed.
        language: The corpus's language code. Without one, a method that needs to know looks at the text.
        filters: Functions of an original row and its counterfactual row. Each returns None to keep the
            counterfactual, or the reason to reject it.
        cache_dir: Where embeddings and replies are kept.
    """

    def generate(
        self,
        train: str | Path | Rows | Mapping[str, Rows] | None = None,
        validation: str | Path | Rows | None = None,
        test: str | Path | Rows | None = None,
        **options: Any,
    ) -> Result:
        """Make a dataset in memory. Each split is a path or rows, and `train` may be a whole `DatasetDict`.

        `options` are those of `relcf.build`, such as `limit`, `skip_invalid`, `from_hub` and `license`.

        ```python
        result = relcf.Covered(variants=2).generate(train=rows, test=test_rows)
        result.dataset("mixed")
        ```
        """
        return generate(train=train, validation=validation, test=test, method=self, **options)


class Covered(CoveredMethod, Method):
    """COVERED (Modarressi et al., 2024): swap a document's entities for plausible others, and keep its relations.

    ```python
    covered = relcf.Covered(variants=2, guards={"chronology": False})
    covered.generate(train=rows, test=test_rows).save("my_cf")  # A whole dataset.
    covered.fit(rows).swap(document)  # One counterfactual row, or None.
    relcf.Covered(names="invented").swap(document)  # Invented names need no other rows.
    ```

    It takes `seed`, `language`, `filters` and `cache_dir` like any `Method`, and every key of a recipe's `[covered]`.

    Attributes:
        preset: "default", "paper" for the algorithm as printed, or "published" for the authors' own script.
        names: Where new names come from: "corpus", "invented", a `NameSource`, or a table with the columns
            `name` and `type`, as a file or as rows. The default, "auto", borrows from the corpus, and invents a name
            where none surely fits.
        encoder: A sentence-transformers model's name or folder, or any object with `.encode(texts)`.
        variants: How many counterfactuals `generate` makes of each training row.
        guards: Switches for single guards, by name.
    """


class Pspc(PspcMethod, Method):
    """PSPC (Miao et al., 2024): a language model rewrites the words that carry a sentence's relation.

    ```python
    def my_chat(messages):  # A list of {"role": ..., "content": ...}, as chat APIs take.
        return client.chat.completions.create(model="my-model", messages=messages).choices[0].message.content

    relcf.Pspc(model=my_chat).generate(train=sentences).dataset("mixed")
    ```

    `model` is a Hub id or folder, the name of a hosted or served model, or a function. A function is called to edit
    each sentence and to verify the edit, and its replies are not cached. Every key of a recipe's `[pspc]` is a keyword.
    """
