import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.utils import are_progress_bars_disabled
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from threadpoolctl import threadpool_info, threadpool_limits
from transformers.utils import logging as transformers_logging

from relcf import Covered, RelcfError
from relcf.backends.embedding.cache import VectorCache, stored
from relcf.backends.embedding.encoder import Encoder
from relcf.backends.embedding.int8 import Int8Runtime
from relcf.backends.pretrained import ModelId
from relcf.formats import to_row
from relcf.methods.covered.settings import CoveredSettings
from tests.methods.covered.markup import document

MODEL = CoveredSettings().encoder
TEXTS = ["Oslo", "Paris", "New York", "She was born in Oslo in 1944 .", "He died in Paris in 1999 .", " 東京 [SEP] É "]
VECTOR = np.arange(4, dtype=np.float32) + 0.5


@pytest.fixture(scope="module")
def reference():
    return SentenceTransformer(MODEL, device="cpu")


def cache_in(folder):
    return closing(VectorCache(folder, ModelId("model"), "int8", "cpu"))


@pytest.mark.parametrize(("precision", "least_cosine"), [("float32", 0.99999), ("float16", 0.999), ("int8", 0.985)])
def test_vectors_are_the_models_own_whatever_their_batch(reference, tmp_path, precision, least_cosine):
    together = Encoder(MODEL, tmp_path / "together", precision).embed(TEXTS).of(TEXTS)
    assert (together * reference.encode(TEXTS, normalize_embeddings=True)).sum(1).min() > least_cosine
    apart = Encoder(MODEL, tmp_path / "apart", precision)
    assert np.array_equal(together, np.vstack([apart.embed([text]).matrix for text in TEXTS]))


def test_a_long_snippet_is_cut_as_the_model_cuts_it_and_counted(reference, tmp_path, caplog):
    texts = ["river " * 250 + "piano " * 300]
    assert Encoder(MODEL, tmp_path, "int8").embed(texts).matrix[0] @ reference.encode(texts)[0] > 0.98
    assert "1 snippets exceed the encoder's 256 tokens" in caplog.text


def test_int8_follows_the_models_pooling_or_leaves_the_model_alone(reference, tmp_path):
    folder = tmp_path / "model"
    reference.save(str(folder))
    pooling = folder / "1_Pooling/config.json"
    shutil.copy(hf_hub_download(MODEL, "1_Pooling/config.json"), pooling)
    switches = json.loads(pooling.read_bytes()) | {"pooling_mode_mean_tokens": False}

    pooling.write_text(json.dumps(switches | {"pooling_mode_cls_token": True}))
    expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS)
    assert (Encoder(str(folder), tmp_path, "int8").embed(TEXTS).of(TEXTS) * expected).sum(1).min() > 0.985

    pooling.write_text(json.dumps(switches | {"pooling_mode_max_tokens": True}))
    assert Encoder(str(folder), tmp_path).precision != "int8"
    with pytest.raises(RelcfError, match=r"Use `precision=.float32.`"):
        Encoder(str(folder), tmp_path, "int8")


def test_unusual_weights_run_in_floats_and_bad_ones_are_named(reference, tmp_path):
    folder, file = tmp_path / "model", tmp_path / "model/model.safetensors"
    reference.save(str(folder))
    weights = {name: value.clone() for name, value in load_file(file).items()}
    save_file({name: value.bfloat16() for name, value in weights.items()}, file)
    assert Encoder(str(folder), tmp_path).precision != "int8"

    weights["embeddings.LayerNorm.bias"][0] = float("nan")
    save_file(weights, file)
    with pytest.raises(RelcfError, match="not numbers"):
        Encoder(str(folder), tmp_path, "float32").embed(TEXTS)
    file.write_bytes(file.read_bytes()[:100_000])
    with pytest.raises(RelcfError, match="Cannot load the model"):
        Encoder(str(folder), tmp_path)


def test_what_is_cached_is_not_embedded_again_in_that_precision(tmp_path, monkeypatch):
    first = Encoder(MODEL, tmp_path, "int8").embed(TEXTS)
    monkeypatch.setattr(Int8Runtime, "__init__", None)
    assert np.array_equal(Encoder(MODEL, tmp_path, "int8").embed(TEXTS).matrix, first.matrix)
    assert not np.array_equal(Encoder(MODEL, tmp_path, "float32").embed(TEXTS).matrix, first.matrix)
    assert sorted((file.precision, file.texts) for file in stored(tmp_path)) == [("float32", 6), ("int8", 6)]


def test_onnx_runtime_is_told_to_report_nothing_before_it_loads(tmp_path):
    program = f"""
import os, pathlib, sys
told = []
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        told.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
from relcf.backends.embedding.encoder import Encoder
Encoder({MODEL!r}, pathlib.Path(sys.argv[1]), "int8").embed(["Oslo"])
assert told == ["1"], told
assert "ORT_DISABLE_TELEMETRY" not in os.environ
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", program, tmp_path], env=environment, check=True)


def test_builds_can_share_a_cache(tmp_path):
    def fill(start):
        with cache_in(tmp_path) as cache:
            for n in range(start, start + 100):
                cache.put({str(n): VECTOR + n})
                assert np.array_equal(cache.get([str(n)])[str(n)], VECTOR + n)

    with ThreadPoolExecutor() as threads:
        list(threads.map(fill, (0, 50, 100)))
    assert stored(tmp_path)[0].texts == 200


def test_a_damaged_cache_is_made_again(tmp_path, caplog):
    with cache_in(tmp_path) as cache:
        cache.put({"a": VECTOR})
    (file,) = tmp_path.rglob("*.sqlite")
    file.write_bytes(file.read_bytes().replace(VECTOR.tobytes(), VECTOR[::-1].tobytes()))
    with cache_in(tmp_path) as cache:
        assert cache.get(["a"]) == {}
    file.write_bytes(b"not a database" * 100)
    with cache_in(tmp_path) as cache:
        cache.put({"a": VECTOR})
        assert np.array_equal(cache.get(["a"])["a"], VECTOR)
    assert "damaged" in caplog.text


def test_an_encoder_that_does_not_load_is_named(tmp_path):
    with pytest.raises(RelcfError, match=r"Cannot load the model(.|\n)*`encoder`"):
        Encoder(str(tmp_path), tmp_path / "cache").embed(TEXTS)


def custom(encode, folder):
    return Encoder(SimpleNamespace(encode=encode), folder)


@pytest.mark.parametrize(
    "convert", [list, np.array, lambda rows: torch.tensor(rows, dtype=torch.bfloat16, requires_grad=True)]
)
def test_an_objects_vectors_are_normalised_whatever_holds_them(convert, tmp_path):
    table = {"a": [3, 4], "unknown": [0, 0]}
    vectors = custom(lambda texts: convert([table[text] for text in texts]), tmp_path / "new").embed(table)
    assert np.allclose(vectors.of(table), [[0.6, 0.8], [0, 0]])


def test_a_sentence_transformer_is_an_encoder(reference, tmp_path):
    encoder = Encoder(reference, tmp_path)
    assert np.allclose(encoder.embed(TEXTS).of(TEXTS), reference.encode(TEXTS), atol=1e-5)
    assert encoder.id == ModelId("SentenceTransformer")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ([[1.0]], r"shape \(1, 1\)"),
        ([1.0, 2.0], r"shape \(2,\)"),
        (np.ones((2, 3, 4)), r"shape \(2, 3, 4\)"),
        ([[], []], r"shape \(2, 0\)"),
        ([[1.0], [1.0, 2.0]], "list that is no such table"),
        ({"dense": 1}, "dict that is no such table"),
        (None, "NoneType that is no such table"),
        ([[1.0], [float("nan")]], "NaN or infinity for 'b'"),
    ],
)
def test_an_objects_bad_output_is_refused(output, message, tmp_path):
    with pytest.raises(RelcfError, match=message):
        custom(lambda texts: output, tmp_path).embed("ab")


def test_an_object_must_keep_its_vectors_size(tmp_path):
    encoder = custom(lambda texts: np.ones((len(texts), len(texts[0]))), tmp_path)
    encoder.encode(["ab"])
    with pytest.raises(RelcfError, match="all of one size"):
        encoder.encode(["abc"])


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_the_process_is_left_as_it_was_found(precision, tmp_path):
    import faiss

    def state():
        pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        threads = torch.get_num_threads(), faiss.omp_get_max_threads(), pools
        seeds = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        output = transformers_logging.is_progress_bar_enabled(), transformers_logging.get_verbosity()
        return dict(os.environ), threads, seeds, output, are_progress_bars_disabled()

    texts = ("[Ann:0:PER] left [Oslo:1:LOC] .", "[Eve:0:PER] left [Lima:1:LOC] .")
    rows = [to_row(document(text, text, (0, "r", 1))) for text in texts]
    state()  # torch sets its threads when it is first asked for them.
    with threadpool_limits(3):
        assert faiss.omp_get_max_threads() == 3
        transformers_logging.enable_progress_bar()
        before = state()
        assert Covered(precision=precision, cache_dir=tmp_path, min_name_similarity=-1).fit(rows[:1]).swap(rows[1])
        assert state() == before


def test_texts_that_python_hashes_alike_get_their_own_vectors(tmp_path):
    texts = ["Ng", "李", "US", "单"]
    vectors = custom(lambda batch: np.eye(4)[list(map(texts.index, batch))], tmp_path).embed(texts)
    assert np.array_equal(vectors.of(texts), np.eye(4))
