import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import relcf
from relcf import formats
from relcf.backends.embedding.vectors import TextRows, Vectors, text_hash
from relcf.methods.covered import shortlist
from relcf.methods.covered.nodes import Node, nodes_of
from relcf.methods.covered.paper import get_alternatives
from relcf.methods.covered.pool import thresholds_for
from relcf.methods.covered.search import Index, Thresholds, on_one_thread
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.covered.shortlist import ShortlistIndex
from relcf.records import Document
from tests.methods.covered.markup import document


def random_pool(seed):
    """Few names, contexts and roles, so that ties, equal name sets and subsets are common."""
    rng, texts = random.Random(seed), [f"text {i}" for i in range(30)]
    # In sixteenths, so that every cosine is exact and some fall right on a threshold.
    matrix = np.random.default_rng(seed).integers(-6, 9, (len(texts), 6)).astype(np.float32) / 16
    pool = [
        Node(
            "train",
            Document(f"title {rng.randrange(25)}", (), (), ()),
            0,
            names=dict.fromkeys(rng.sample(texts[:20], rng.randint(1, 3)), ()),
            types=frozenset(rng.sample("ABC", rng.randint(1, 2))),
            roles=frozenset((r, "head") for r in rng.sample("wxyz", rng.randint(1, 3))),
            contexts=tuple(rng.sample(texts[20:], rng.randint(1, 2))),
        )
        for _ in range(150)
    ]
    return pool, Vectors(TextRows(list(map(text_hash, texts))), matrix)


def assert_search_equals_oracle(pool, vectors, thresholds, queries):
    index, total = Index.of(pool, vectors), 0
    for node in queries:
        expected = get_alternatives(node, pool, vectors, thresholds)
        assert [pool[match.place] for match in index.alternatives(node, thresholds)] == expected
        total += len(expected)
    assert total > len(queries)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_gives_algorithm_2s_whole_ranking(seed):
    pool, vectors = random_pool(seed)
    assert_search_equals_oracle(pool, vectors, Thresholds(0, 0.375, 0.0625), pool[:25])


@pytest.fixture(scope="module")
def sample_pool(encoder):
    records = formats.read(Path(relcf.__file__).parent / "sample/documents/train.jsonl").records
    pool = [node for record in records for node in nodes_of(record, "train", 16)]
    return pool, encoder.embed(text for node in pool for text in (*node.names, *node.contexts))


def test_the_search_gives_algorithm_2s_answers_with_a_real_encoder(sample_pool):
    pool, vectors = sample_pool
    assert_search_equals_oracle(pool, vectors, Thresholds(0.2, 0.8, 0.2), pool[::5])


def test_derived_thresholds_follow_the_encoder_and_yield_to_the_recipe(sample_pool):
    pool, vectors = sample_pool
    # An encoder whose cosines all lie between 0.5 and 1, as some do.
    shifted = np.hstack([vectors.matrix * 0.5, np.full((len(vectors.matrix), 1), 0.75**0.5, np.float32)])
    plain = thresholds_for(Index.of(pool, vectors), CoveredSettings())
    crowded = thresholds_for(Index.of(pool, Vectors(vectors.rows, shifted)), CoveredSettings(min_name_similarity=0.1))
    assert crowded.min_context_similarity == pytest.approx(0.75 + plain.min_context_similarity / 4, abs=0.015)
    assert crowded.min_name_similarity == 0.1


def clustered_pool(size):
    """People in a few tiers, whose names lie in clusters, and a country with a great many bearers."""
    rng, random_ = np.random.default_rng(0), random.Random(0)
    matrix = rng.normal(size=(40, 24))[rng.integers(40, size=size)] + 0.7 * rng.normal(size=(size, 24))
    matrix = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)
    pool = [
        Node(
            "train",
            Document(f"title {i}", (), (), ()),
            0,
            names={f"text {i if i % 4 else 0}": ()},
            types=frozenset("A"),
            roles=frozenset((r, "head") for r in random_.sample("xyz", random_.randint(1, 2))),
            contexts=(f"text {random_.randrange(size)}",),
        )
        for i in range(size)
    ]
    return pool, Vectors(TextRows([text_hash(f"text {row}") for row in range(size)]), matrix)


def test_the_index_compares_few_names_and_nearly_always_finds_one_of_the_best(monkeypatch):
    monkeypatch.setattr(shortlist, "SCANNED", 200)
    pool, vectors = clustered_pool(6000)
    exact, thresholds = Index.of(pool, vectors), Thresholds(0, 0.7, -0.2)
    with on_one_thread():
        index, again = ShortlistIndex(exact), ShortlistIndex(exact)
    hits = []
    for node in pool[1:200:2]:
        found, every = (list(one.alternatives(node, thresholds)) for one in (index, exact))
        assert found == list(again.alternatives(node, thresholds))
        assert found == sorted(found, key=lambda match: match[1:], reverse=True)
        assert len(found) < len(every) / 2
        # The figures are exact, though the bearer of a name may be another.
        assert {(*pool[m.place].names, m.name_similarity) for m in found} <= {
            (*pool[m.place].names, m.name_similarity) for m in every
        }
        hits.append(pool[found[0].place].names in [pool[match.place].names for match in every[:3]])
    assert sum(hits) >= 0.95 * len(hits)


def test_a_snippet_has_16_words_on_each_side_across_sentences():
    before, after = (" ".join(f"{side}{i}" for i in range(20)) for side in "ba")
    seed = document("t", f"{before} | [Ann:0:PER] | {after} [Oslo:1:LOC] [Bergen:2:LOC]", (0, "P19", 1))
    ann, oslo = nodes_of(seed, "train", 16)
    assert ann.contexts == (" ".join([*before.split()[4:], "Ann", *after.split()[:16]]),)
    assert (ann.roles, oslo.roles) == ({("P19", "head")}, {("P19", "tail")})


@pytest.mark.parametrize(("platform", "expected"), [("darwin", "torch faiss"), ("linux", "faiss")])
def test_faiss_loads_on_first_use_and_on_macos_after_torch(platform, expected, tmp_path):
    (tmp_path / "torch.py").write_text("print('torch')")
    (tmp_path / "faiss.py").write_text("print('faiss'); omp_get_max_threads = omp_set_num_threads = int")
    program = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
from relcf.methods.covered.generate import on_one_thread
assert not {{"faiss", "torch"}} & sys.modules.keys()
sys.platform = {platform!r}
with on_one_thread():
    pass
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.split() == expected.split()


def test_only_the_default_preset_shortens_the_papers_snippets():
    assert [CoveredSettings(preset=preset).context_words for preset in ("default", "paper", "published")] == [4, 16, 16]


def test_text_rows_are_a_dicts():
    texts = [f"text {i}" for i in range(500)]
    rows = TextRows(list(map(text_hash, texts[:300])))
    assert [rows[text] for text in texts if text in rows] == list(range(300))
    for text in texts[300:]:
        with pytest.raises(KeyError):
            rows[text]
