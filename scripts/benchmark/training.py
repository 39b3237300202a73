"""KD-DocRE's training, against an earlier release's and against the model as its description reads."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AutoModel

from relcf.backends.pretrained import ModelId
from relcf.models import assemble
from relcf.models.config import ModelConfig, PairHead
from relcf.models.encoder import encode, load_encoder
from relcf.models.marking import MarkedDocument
from relcf.models.pair_classifier import AxialLayer
from relcf.training import Run
from relcf.training.recipes import resolve
from scripts.benchmark.builds import ROOT, documents_in, redocred, run_from, tree_of

_EARLIER_RELEASE = "ec84d5a"  # It trained in float32, with padding.
Batch = Sequence[MarkedDocument]

_GRID, _BATCH = 42, 4
_DOCUMENTS = 25
# A first run of one step pays for the imports, which would weigh on a short run as they do not on a real one.
_TIMED_RUN = """
import sys, time, pathlib, relcf
data, folder = map(pathlib.Path, sys.argv[1:])
relcf.train(data, output_dir=folder / "first", recipe="small", max_steps=1)
start = time.perf_counter()
relcf.train(data, output_dir=folder / "run", recipe="small")
(folder / "seconds").write_text(str(time.perf_counter() - start))
"""


class Transcription(nn.Module):
    """It builds every attention map, and a padded grid."""

    def __init__(self, encoder: str, head: PairHead, n_classes: int) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(encoder, attn_implementation="eager")
        width = self.encoder.config.hidden_size
        self.block, grid_width = head.block_width, head.axial_width or width
        self.subject, self.object = nn.Linear(2 * width, head.width), nn.Linear(2 * width, head.width)
        self.projection = nn.Linear(head.width * head.block_width, grid_width, bias=False)
        self.axial = nn.Sequential(*(AxialLayer(grid_width) for _ in range(head.axial_layers)))
        self.output = nn.Linear(grid_width, n_classes)

    def forward(self, batch: Batch) -> list[Tensor]:
        output = encode(self.encoder, [document.ids for document in batch], output_attentions=True)
        return list(map(self._logits, batch, output.last_hidden_state, output.attentions[-1]))

    def _logits(self, document: MarkedDocument, states: Tensor, attention: Tensor) -> Tensor:
        mentions = document.markers.split(document.mention_counts)
        n, entities = len(mentions), torch.stack([states[own].logsumexp(0) for own in mentions])
        by_entity = torch.stack([attention[:, own].mean(1) for own in mentions])
        shared = (by_entity[:, None] * by_entity[None]).sum(2)
        context = shared / (shared.sum(-1, keepdim=True) + 1e-10) @ states

        def role(linear: nn.Module, entity: Tensor) -> Tensor:
            padded = pad(torch.cat([entity.expand_as(context), context], -1), (0, 0, 0, _GRID - n, 0, _GRID - n))
            return linear(padded).tanh().unflatten(-1, (-1, self.block))

        subjects, objects = role(self.subject, entities[:, None]), role(self.object, entities[None])
        grid = self.projection((subjects[..., :, None] * objects[..., None, :]).flatten(-3))
        return self.output(self.axial(grid) + grid)[:n, :n]


def run_against_an_earlier_release(data: Path, work: Path) -> Iterator[str]:
    """The small recipe's six epochs on the first documents of Re-DocRED dev, with a checkpoint after each."""
    (few := work / "few").mkdir()
    (few / "train.json").write_text(json.dumps(json.loads(redocred(data)[0].read_bytes())[:_DOCUMENTS]))
    sides = {"release": tree_of(_EARLIER_RELEASE, work), "today": ROOT}
    for side, root in sides.items():
        run_from(root, "-c", _TIMED_RUN, few, work / side)
    then, now = (float((work / side / "seconds").read_text()) for side in sides)
    was, training = (Run.read(work / side / "run").training for side in sides)
    yield f"{training.steps} steps: {now:.1f} s, against {then:.1f} s at {_EARLIER_RELEASE}: {now / then:.2f}"
    losses = f"{training.history[-1].loss:.4f}, against {was.history[-1].loss:.4f}"
    yield f"mixed precision: {training.mixed_precision}; the last epoch's loss: {losses}"


def step_against_a_transcription(data: Path, work: Path) -> Iterator[str]:
    """Both train the whole of the small recipe's encoder, with dropout, on documents that fit one window."""
    documents = documents_in(redocred(data)[0])
    labels = tuple(sorted({triple.relation for document in documents for triple in document.triples or ()}))
    small, paper = (resolve(recipe, "kd-docre", mixed=False, overrides={}) for recipe in ("small", "paper"))
    heads = {"small": (small.head.model_copy(update={"hints": False, "chain_width": 0}), 10), "paper": (paper.head, 3)}
    for name, (head, steps) in heads.items():
        config = ModelConfig(model="kd-docre", encoder=ModelId(small.encoder), labels=labels, head=head)
        ours = assemble(config, *load_encoder(small.encoder))
        marked = [d for d in ours.mark(documents, name="dev") if len(d.ids) <= ours.window and len(d.types) <= _GRID]
        batches = [marked[start : start + _BATCH] for start in range(0, (1 + steps) * _BATCH, _BATCH)]
        fast, slow = (
            _seconds(model, ours.loss, batches) for model in (ours, Transcription(small.encoder, head, 1 + len(labels)))
        )
        yield f"the {name} head: {fast:.2f} s a step, the transcription {slow:.2f} s: {slow / fast:.2f} times"


def _seconds(model: nn.Module, loss: Callable[[MarkedDocument, Tensor], Tensor], batches: Sequence[Batch]) -> float:
    """For each step but the first, which warms up."""
    optimizer, ends = torch.optim.AdamW(model.train().parameters(), lr=1e-5, fused=True), []
    for batch in batches:
        torch.stack(list(map(loss, batch, model(batch)))).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        ends.append(time.perf_counter())
    return (ends[-1] - ends[0]) / (len(ends) - 1)
