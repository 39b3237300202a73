"""One self-contained HTML page that shows a built dataset, and whether a model reads its text or remembers."""

from relcf.reporting.answers import Answers, Unmatched
from relcf.reporting.rendering import audit_page, is_replaceable, report

__all__ = ["Answers", "Unmatched", "audit_page", "is_replaceable", "report"]
