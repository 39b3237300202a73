"""The label sets of public corpora."""

from collections.abc import Iterable

_SEMEVAL_RELATIONS = (
    "Cause-Effect",
    "Component-Whole",
    "Content-Container",
    "Entity-Destination",
    "Entity-Origin",
    "Instrument-Agency",
    "Member-Collection",
    "Message-Topic",
    "Product-Producer",
)
# In the order of the Hub dataset's class ids.
SEMEVAL_LABELS = (*(name + way for name in _SEMEVAL_RELATIONS for way in ("(e1,e2)", "(e2,e1)")), "Other")

_NEGATIVE_NAMES = ("no_relation", "no relation", "no-relation", "no-rel", "no_rel", "na", "n/a", "none", "other")

# A corpus's layouts, the relations that its guidelines define as having no direction, and its other relations.
_GUIDELINES = {
    "BioRED": (
        "pubtator bioc",
        "association positive_correlation negative_correlation bind conversion cotreatment comparison drug_interaction",
        "",
    ),
    "SciERC": ("dygie spert", "compare conjunction", "used-for feature-of hyponym-of part-of evaluate-for"),
}


def undirected(labels: Iterable[str], layout: str) -> set[str]:
    """The labels without a direction, if the layout and every label are those of a corpus that has such."""
    labels = set(labels)
    for layouts, symmetric, directed in _GUIDELINES.values():
        if layout in layouts.split() and set(map(str.casefold, labels)) <= {*symmetric.split(), *directed.split()}:
            return {label for label in labels if label.casefold() in symmetric.split()}
    return set()


def ordered_labels(seen: Iterable[str]) -> tuple[str, ...]:
    """Class names in id order: all of SemEval's when these are among them, and otherwise these, sorted."""
    names = set(seen)
    return SEMEVAL_LABELS if names <= set(SEMEVAL_LABELS) else tuple(sorted(names))


def negative_label(labels: Iterable[str]) -> str | None:
    """The class that means "no relation", found by name because its id differs from corpus to corpus."""
    by_name = {label.casefold(): label for label in labels}
    return next((by_name[name] for name in _NEGATIVE_NAMES if name in by_name), None)
