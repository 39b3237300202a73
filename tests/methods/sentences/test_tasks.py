from functools import partial

import pytest

from relcf import Pspc
from relcf.errors import RelcfError
from relcf.methods.sentences.method import choose_tasks
from relcf.records import Sentence

LABELS = ("Other", "Cause-Effect(e1,e2)")
ROWS = [Sentence.from_tagged(str(n), "<e1>a</e1> b <e2>c</e2>", LABELS[n % 2]) for n in range(8000)]


def ids(rows):
    return [int(row.id) for row in rows]


def test_fractions_nest_keep_their_order_and_avoid_validation():
    builds = [Pspc(fraction=f).select({"train": ROWS}) for f in (0.03, 0.05, 0.1, 1)]
    trains = [ids(build["train"]) for build in builds]
    assert list(map(len, trains)) == [216, 360, 720, 7200]
    assert set(trains[0]) < set(trains[1]) < set(trains[2]) < set(trains[3])
    assert all(train == sorted(train) for train in trains)
    assert all(build["validation"] == builds[0]["validation"] for build in builds)
    assert sorted(trains[3] + ids(builds[0]["validation"])) == ids(ROWS)
    assert ids(Pspc(fraction=0.03, seed=1).select({"train": ROWS})["train"]) != trains[0]


@pytest.mark.parametrize("splits", [{"train": ROWS[:100]}, {"train": ROWS, "validation": ROWS[:5]}])
def test_a_small_file_or_one_with_validation_is_left_whole(splits):
    assert Pspc().select(splits) == splits


def test_the_hold_out_can_be_set_but_cannot_take_everything():
    assert len(Pspc(validation_rows=10).select({"train": ROWS[:100]})["validation"]) == 10
    with pytest.raises(RelcfError, match="leaves none"):
        Pspc(validation_rows=100).select({"train": ROWS[:100]})


def test_only_train_and_the_paired_test_rows_are_edited(semeval):
    splits = {"train": ROWS[:4], "validation": ROWS[4:8], "test": ROWS[8:40]}
    tasks, rejects = choose_tasks(splits, partial(Pspc().ineligible, schema=semeval), paired_test=5, seed=0)
    assert [origin.split for origin in tasks] == ["train"] * 2 + ["test"] * 5
    assert all(sentence == splits[origin.split][origin.position] for origin, sentence in tasks.items())
    assert all(sentence.relation != "Other" for sentence in tasks.values())
    assert [(reject.origin.position, reject.reason) for reject in rejects] == [
        (0, "negative-class"),
        (2, "negative-class"),
    ]
    assert set(tasks) < set(choose_tasks(splits, partial(Pspc().ineligible, schema=semeval), paired_test=9, seed=0)[0])


def test_a_test_file_alone_is_edited_whole(semeval):
    assert (
        len(choose_tasks({"test": ROWS[:10]}, partial(Pspc().ineligible, schema=semeval), paired_test=0, seed=0)[0])
        == 5
    )
