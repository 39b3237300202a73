"""From one document's encoded tokens to logits for each ordered pair of its entities."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, layer_norm, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from relcf.models.attention import is_slow_fused
from relcf.models.config import PairHead
from relcf.models.encoder import Stretch
from relcf.models.hints import PairEmbeddings
from relcf.models.marking import MarkedDocument

# In training, smaller blocks take more memory in the end, because hundreds of them fragment the heap.
_PAIRS_AT_ONCE = 16_384
# Without gradients no block is kept, and a small one stays in the processor's cache.
_PAIRS_AT_ONCE_IN_CACHE = 4096
_MENTIONS_AT_ONCE = 256
# More strips take less memory, but each works out every key and value again.
_STRIPS = 4
# At KD-DocRE's size one pair's outer products take 256 KB, so this allows 2,048 pairs.
_PRODUCTS_AT_ONCE = 2**27
_AXIAL_HEADS = 8
# Most pairs have no relation, so the threshold starts this far above the other classes.
_THRESHOLD_START = 8.0


class PairClassifier(nn.Module):
    """Entity pooling, localized context and a grouped bilinear map (Zhou et al., 2021, arXiv:2010.11304).

    With axial layers, the bilinear map fills a grid of pairs that they refine, as in KD-DocRE.
    """

    def __init__(self, head: PairHead, *, encoder_width: int, n_classes: int, n_types: int) -> None:
        super().__init__()
        self.n_classes = n_classes
        grid_width = (head.axial_width or encoder_width) if head.axial_layers else n_classes
        self.block_width = head.block_width
        # One map of [entity; context] for each role, split so that the entity's half runs once for each entity.
        self.entity = nn.Linear(encoder_width, 2 * head.width)
        self.context = nn.Linear(encoder_width, 2 * head.width, bias=False)
        self.bilinear = nn.Linear(head.width * head.block_width, grid_width, bias=not head.axial_layers)
        self.hints = PairEmbeddings(2 * head.width, n_types, layout=head.layout_hints) if head.hints else None
        self.linear = nn.Linear(2 * head.width, grid_width, bias=False) if head.hints else None
        self.chain = ChainLayer(grid_width, head.chain_width) if head.chain_width else None
        self.axial = nn.Sequential(*(AxialLayer(grid_width) for _ in range(head.axial_layers)))
        self.output = nn.Linear(grid_width, n_classes) if head.axial_layers else None
        if head.hints:
            nn.init.constant_((self.output or self.bilinear).bias[0], _THRESHOLD_START)

    def forward(self, document: MarkedDocument, states: Tensor, attention: Sequence[Stretch]) -> Tensor:
        """(length, width) states and the mentions' attention to (entities, entities, classes)."""
        if not document.mention_counts:
            return states.new_zeros(0, 0, self.n_classes)
        grid = self._grid(document, states, attention)
        if self.chain:
            grid = self.chain(grid)
        return self.output(self._refined(grid)) if self.output else grid

    def _grid(self, document: MarkedDocument, states: Tensor, attention: Sequence[Stretch]) -> Tensor:
        counts, n = document.mention_counts, len(document.mention_counts)
        states, mentions = _centred(document, states) if self.hints else (states, states[document.markers])
        entities = torch.stack([own.logsumexp(0) for own in mentions.split(counts)])
        subjects, objects = self.entity(entities).chunk(2, -1)
        attention = [_by_entity(stretch, counts) for stretch in attention if len(stretch.rows)]
        buckets = self.hints.buckets(document).to(states.device) if self.hints else states.new_empty(n, n, 0)

        def block(own_subjects: Tensor, own_rows: Tensor, own_buckets: Tensor) -> Tensor:
            roles = torch.cat(torch.broadcast_tensors(own_subjects[:, None], objects[None]), -1)
            roles = roles + self.context(_localized_context(states, attention, own_rows, n))
            roles = (roles + self.hints(own_buckets) if self.hints else roles).tanh()
            # With the pairs innermost in memory, the outer products vectorise however narrow a block is.
            left, right = roles.flatten(0, 1).T.contiguous().unflatten(0, (2, -1, self.block_width))
            pairs = self.bilinear((left[:, :, None] * right[:, None]).flatten(0, 2).T).unflatten(0, roles.shape[:2])
            return pairs + self.linear(roles) if self.linear else pairs

        most = _PRODUCTS_AT_ONCE / self.bilinear.in_features
        return _in_blocks(block, subjects, torch.arange(n), buckets, pairs_in_a_row=n, most=most)

    def _refined(self, grid: Tensor) -> Tensor:
        """The grid plus what the axial layers make of it. A large prediction adds in place, to spare a third grid."""
        if torch.is_grad_enabled() or len(self.axial) < 2 or len(grid) ** 2 <= _PAIRS_AT_ONCE:
            return self.axial(grid) + grid
        below, size = self.axial[:-1](grid), -(-len(grid) // _STRIPS)
        for start in range(0, len(grid), size):
            grid[start : start + size] += self.axial[-1](below, slice(start, start + size))
        return grid


def _in_blocks(
    function: Callable[..., Tensor],
    *inputs: Tensor,
    pairs_in_a_row: int | None = None,
    most: float = torch.inf,
    spare: Tensor | None = None,
) -> Tensor:
    """`function(*inputs)`, in blocks of rows that hold at `most` that many pairs.

    Only a block's result is kept. Training works out the rest again in the backward pass. Prediction writes each
    block straight to its place, in `spare` if there is a tensor of the result's shape that is no longer needed.
    """
    n, width = len(inputs[0]), pairs_in_a_row or inputs[0].shape[1]
    pairs = int(min(most, _PAIRS_AT_ONCE))
    if n * width <= pairs:
        return function(*inputs)
    if torch.is_grad_enabled():
        blocks = zip(*(rows.split(max(1, pairs // width)) for rows in inputs), strict=True)
        return torch.cat([checkpoint(function, *block, use_reentrant=False) for block in blocks])
    size = max(1, (min(pairs, _PAIRS_AT_ONCE_IN_CACHE) if inputs[0].is_cpu else pairs) // width)
    for start in range(0, n, size):
        part = function(*(rows[start : start + size] for rows in inputs))
        if spare is None or spare.dtype != part.dtype:
            spare = part.new_empty(n, *part.shape[1:])
        spare[start : start + size] = part
    assert spare is not None
    return spare


def _by_entity(stretch: Stretch, counts: Sequence[int]) -> Stretch:
    """The mean attention of each entity's mentions. Its `rows` are on the CPU, where each block looks them up."""
    owners = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))[stretch.rows.cpu()]
    entities, present = owners.unique_consecutive(return_counts=True)
    mentions = zip(entities.tolist(), stretch.attention.split(present.tolist()), strict=True)
    means = torch.stack([own.sum(0) / counts[entity] for entity, own in mentions])
    # With the tokens outermost in memory, so that no block has to copy it.
    return Stretch(stretch.tokens, entities, means.permute(2, 0, 1).contiguous().permute(1, 2, 0))


def _localized_context(states: Tensor, attention: Sequence[Stretch], subjects: Tensor, n: int) -> Tensor:
    """(subjects, n, width): the states, weighted by both entities' attention. `subjects` are consecutive entities."""
    total = states.new_zeros(len(subjects), n, states.shape[1])
    weight = states.new_zeros(len(subjects), n, 1)
    bounds = torch.stack([subjects[0], subjects[-1] + 1])
    # Products of small probabilities underflow in half precision.
    with torch.autocast(states.device.type, enabled=False):
        for tokens, entities, paid in attention:
            first, last = torch.searchsorted(entities, bounds).tolist()
            if first < last:
                by_token, shape = paid.permute(2, 0, 1), (last - first, len(entities), -1)
                shared = (by_token[:, first:last] @ by_token.mT).flatten(1)
                pairs = entities[first:last, None] - subjects[0], entities
                total[pairs] += (shared.T @ states[tokens]).view(shape)
                weight[pairs] += shared.sum(0).view(shape)
    return total / (weight + 1e-10)


class _RowAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width)

    def forward(self, grid: Tensor, cells: slice = slice(None)) -> Tensor:
        """What those `cells` of each row gather from the whole row."""
        mapped = self.qkv(grid).float() if is_slow_fused(grid) else self.qkv(grid)
        query, key, value = mapped.unflatten(-1, (3, _AXIAL_HEADS, -1)).permute(2, 0, 3, 1, 4)
        with torch.autocast("cpu", enabled=False):
            gathered = scaled_dot_product_attention(query[:, :, cells], key, value)
        return self.output(gathered.transpose(1, 2).flatten(2))


class AxialLayer(nn.Module):
    """Axial attention (Tan et al., 2022, arXiv:2203.10900): G <- LayerNorm(W (G + Row(G) + Col(G)) + b).

    G is one document's (entities, entities, width). With no padding there is nothing to mask, and no limit on entities.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows, self.columns = _RowAttention(width), _RowAttention(width)
        self.mix = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, grid: Tensor, strip: slice = slice(None)) -> Tensor:
        """The new grid, or that `strip` of its rows."""

        def block(rows: Tensor, from_columns: Tensor) -> Tensor:
            return self.norm(self.mix(rows + self.rows(rows) + from_columns))

        from_columns = _in_blocks(partial(self.columns, cells=strip), grid.transpose(0, 1)).transpose(0, 1)
        return _in_blocks(block, grid[strip], from_columns, spare=from_columns)


class ChainLayer(nn.Module):
    """Lets the pair (h, t) read its reverse, and each path from h through a third entity to t.

    Axial attention sees the pairs (h, k) and (k, t), but cannot match them by k. This sums a(h, k) b(k, t) over k, as
    AlphaFold's triangular update does (Jumper et al., 2021).
    """

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.steps = nn.Linear(2 * width, 4 * channels)
        self.paths = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, width))
        self.reverse = nn.Linear(width, width, bias=False)

    def forward(self, grid: Tensor) -> Tensor:
        def block(pairs: Tensor, reverses: Tensor, paths: Tensor) -> Tensor:
            return pairs + self.paths(paths) + self.reverse(self.norm(reverses))

        return _in_blocks(block, grid, grid.transpose(0, 1), self._summed_paths(grid))

    def _summed_paths(self, grid: Tensor) -> Tensor:
        def block(pairs: Tensor, reverses: Tensor) -> Tensor:
            return glu(self.steps(torch.cat([self.norm(pairs), self.norm(reverses)], -1)))

        steps = _in_blocks(block, grid, grid.transpose(0, 1)).permute(2, 0, 1).contiguous()
        # A sum over many entities could overflow in half precision.
        with torch.autocast(grid.device.type, enabled=False):
            first, second = steps.float().chunk(2)
            return (first @ second).permute(1, 2, 0)


# In bfloat16 a CPU compiles a kernel for each new shape, and no two documents have the same.
@torch.autocast("cpu", enabled=False)
def _centred(document: MarkedDocument, states: Tensor) -> tuple[Tensor, Tensor]:
    """The tokens' states and each mention's mean state, normalised and without the document's mean.

    A sentence encoder writes the topic into every state, and little else into a `*`. A head that sees the topic
    learns the training documents by heart.
    """
    states = states - states.mean(0)
    positions = torch.arange(len(states))

    def means(starts: Tensor, ends: Tensor) -> Tensor:
        inside = ((positions >= starts[:, None]) & (positions < ends[:, None])).to(states)
        return inside / inside.sum(1, keepdim=True) @ states

    mentions = torch.cat(list(map(means, *(at.split(_MENTIONS_AT_ONCE) for at in (document.markers, document.ends)))))
    return layer_norm(states, states.shape[1:]), layer_norm(mentions, states.shape[1:])
