"""Counterfactual data for relation extraction: does a model read the text, or remember the entities?

```python
import relcf

result = relcf.Covered().generate(train=rows, test=test_rows)
result.dataset("mixed")
```

The names in `__all__` are the public API. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from relcf.errors import RelcfError, RequestsWritten

if TYPE_CHECKING:
    from relcf import adapters, models
    from relcf.auditing.comparison import compare
    from relcf.auditing.workflow import audit
    from relcf.blinding import blind
    from relcf.dataset.build import build, estimate
    from relcf.dataset.check import check
    from relcf.exporting import export
    from relcf.generators import Covered, Method, Pspc
    from relcf.hub import publish
    from relcf.renaming.renamer import Renamer, rename
    from relcf.renaming.sources import NameSource
    from relcf.reporting import report
    from relcf.scoring import references, score
    from relcf.training import new_model, predict, train

__all__ = [
    "Covered",
    "Method",
    "NameSource",
    "Pspc",
    "RelcfError",
    "Renamer",
    "RequestsWritten",
    "adapters",
    "audit",
    "blind",
    "build",
    "check",
    "compare",
    "estimate",
    "export",
    "models",
    "new_model",
    "predict",
    "publish",
    "references",
    "rename",
    "report",
    "score",
    "train",
]

# Imported on first use, so that `import relcf` and `relcf --help` do not wait for torch.
_MODULES = {
    "Covered": "generators",
    "Method": "generators",
    "NameSource": "renaming.sources",
    "Pspc": "generators",
    "Renamer": "renaming.renamer",
    "audit": "auditing.workflow",
    "blind": "blinding",
    "build": "dataset.build",
    "check": "dataset.check",
    "compare": "auditing.comparison",
    "estimate": "dataset.build",
    "export": "exporting",
    "new_model": "training",
    "predict": "training",
    "publish": "hub",
    "references": "scoring",
    "rename": "renaming.renamer",
    "report": "reporting",
    "score": "scoring",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name in ("adapters", "models"):
        return import_module(f"relcf.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'relcf' has no attribute {name!r}")
    return getattr(import_module(f"relcf.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
