"""What a small encoder learns slowly of a pair of entities, given to the head as embeddings. Neither paper has them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from relcf.models.marking import MarkedDocument

# Upper bounds of the buckets.
_SENTENCE_GAPS = (0, 1, 2, 4)
_TOKEN_GAPS = (-128, -64, -32, -16, -10, -6, 0, 5, 9, 15, 31, 63, 127)
_WORD_GAPS = (-65, -33, -17, -9, -5, -3, -2, -1, 0, 1, 2, 4, 8, 16, 32, 64)
_MENTION_GAPS = (-6, -4, -3, -2, 0, 1, 2, 3, 5)
_ORDERS = (0, 1, 2, 4, 8)
_MENTIONS = (1, 2, 4)
_OVERLAPS = 5
# Adam moves each weight at one pace, and one table row stands against a sum over the encoder's whole width.
_TABLE_SCALE = 10


class PairEmbeddings(nn.Module):
    """Embeddings of a pair's types, and of its distance in sentences and in tokens.

    A longer name makes more tokens. With `layout`, that distance gives way to what a renaming leaves as it is: the
    words and the mentions between the two, each one's place in the text and number of mentions, and whether one name
    holds the other.
    """

    def __init__(self, width: int, n_types: int, *, layout: bool) -> None:
        super().__init__()
        self.layout = layout
        bounds = (_WORD_GAPS, _MENTION_GAPS, _ORDERS, _ORDERS, _MENTIONS, _MENTIONS) if layout else (_TOKEN_GAPS,)
        sizes = [n_types + 1] * 2 + [len(own) + 1 for own in (_SENTENCE_GAPS, *bounds)] + [_OVERLAPS] * layout
        self.tables = nn.ParameterList(nn.Parameter(torch.zeros(size, width)) for size in sizes)

    def buckets(self, document: MarkedDocument) -> Tensor:
        """(entities, entities, tables): each pair's row in each table. A distance is that of the nearest mentions."""
        counts, markers = document.mention_counts, document.markers
        sentences = _least(document.marker_sentences, counts, torch.abs)
        columns = [document.types[:, None], document.types, _bucket(sentences, _SENTENCE_GAPS)]
        if self.layout:
            ranks = markers.unique(return_inverse=True)[1]
            firsts = torch.stack([own.min() for own in ranks.split(counts)])
            order = _bucket(firsts.unique(return_inverse=True)[1], _ORDERS)
            mentions = _bucket(torch.tensor(counts), _MENTIONS)
            columns += [
                _bucket(_nearest(document.marker_words, counts), _WORD_GAPS),
                _bucket(_nearest(ranks, counts), _MENTION_GAPS),
                *(order[:, None], order, mentions[:, None], mentions),
                _overlaps(document.stems),
            ]
        else:
            columns.append(_bucket(_nearest(markers, counts), _TOKEN_GAPS))
        return torch.stack(torch.broadcast_tensors(*(column.int() for column in columns)), -1)

    def forward(self, buckets: Tensor) -> Tensor:
        # One matrix product is several times faster than the look-ups and their gradients.
        chosen = [one_hot(ids, len(table)) for ids, table in zip(buckets.long().unbind(-1), self.tables, strict=True)]
        tables = _TABLE_SCALE * torch.cat(list(self.tables))
        return torch.cat(chosen, -1).to(tables) @ tables


def _bucket(values: Tensor, bounds: Sequence[int]) -> Tensor:
    return torch.bucketize(values, torch.tensor(bounds))


def _least(places: Tensor, counts: Sequence[int], distance: Callable[[Tensor], Tensor]) -> Tensor:
    gaps = torch.stack([distance(places - own[:, None]).amin(0) for own in places.split(counts)])
    return torch.stack([own.amin(1) for own in gaps.split(counts, 1)], 1)


def _nearest(places: Tensor, counts: Sequence[int]) -> Tensor:
    """How far the tail is after the head, or before it."""
    # The lowest bit carries the direction through the minimum.
    nearest = _least(places, counts, lambda gaps: 2 * gaps.abs() + (gaps < 0))
    return nearest // 2 * (1 - 2 * (nearest % 2))


def _overlaps(stems: Sequence[frozenset[str]]) -> Tensor:
    """0 if the names share nothing, 1 if a part, 2 if the head's holds the tail's, 3 if the reverse, 4 if both."""
    return torch.tensor([[0 if a.isdisjoint(b) else 1 + (b <= a) + 2 * (a <= b) for b in stems] for a in stems])
