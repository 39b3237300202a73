"""A 95% interval holds the truth, above all on few documents and where good models are."""

from functools import partial

import numpy as np
import pytest

from relcf.scoring.intervals import Share, difference_interval
from scripts.interval_coverage import difference_trial, measure, share_trial


@pytest.mark.parametrize("truth", [0.5, 0.94, 0.99])
@pytest.mark.parametrize(
    "trial",
    [
        partial(share_trial, losses="clustered"),
        partial(share_trial, losses="both kinds"),
        partial(difference_trial, pairing="nested"),
    ],
    ids=["clustered", "both kinds", "difference"],
)
def test_twenty_documents_hold_the_truth(trial, truth):
    coverage, width = measure(partial(trial, documents=20, truth=truth), samples=100)
    assert coverage >= 0.92 and width < 0.6


def test_a_few_seeds_hold_the_truth():
    assert measure(partial(difference_trial, documents=100, truth=0.5, pairing="2 seeds"), samples=60)[0] >= 0.92


@pytest.mark.parametrize(("right", "exact"), [(20, [0.832, 1]), (15, [0.509, 0.913]), (0, [0, 0.168])])
def test_one_answer_a_document_gives_clopper_and_pearsons_interval(right, exact):
    assert Share.of([(1, 1)] * right + [(0, 1)] * (20 - right)).interval == pytest.approx(exact, abs=0.01)


def test_many_documents_give_the_normal_interval():
    assert Share.of([(10, 10), (0, 10)] * 5000).interval == pytest.approx([0.4902, 0.5098], abs=0.001)


def test_equal_answers_on_a_sample_do_not_prove_equal_systems():
    counts = np.array([[(5, 5)] * 20])
    assert difference_interval(counts, counts) == pytest.approx([-0.168, 0.168], abs=0.01)
