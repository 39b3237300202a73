"""What must hold of any COVERED build, checked from its rows without relcf's own auditor."""

from itertools import combinations

from relcf.dataset.release import Release
from relcf.renaming.english.gazetteer import look_up


def squeezed(words):
    return "".join("".join(words).split())


def names(entity):
    return {mention["name"] for mention in entity}


def pairs(folder):
    release = Release.open(folder)
    for split in release.manifest.counts:
        source = split.partition("_")[0]
        seeds = release.rows("factual", source)
        yield from ((source, seeds[row["original_doc_id"]], row) for row in release.rows("cf-only", split))


def assert_sound(folder):
    checked = 0
    for split, seed, row in pairs(folder):
        for mention in (mention for entity in row["vertexSet"] for mention in entity):
            assert squeezed(row["sents"][mention["sent_id"]][slice(*mention["pos"])]) == squeezed(mention["name"])
        to = row["entity_map"]
        carried = {
            (to[t["h"]], to[t["t"]], t["r"]) for t in seed["labels"] if to[t["h"]] != to[t["t"]] or t["h"] == t["t"]
        }
        assert {(t["h"], t["t"], t["r"]) for t in row["labels"]} == {t for t in carried if -1 not in t}
        replaced = {change["entity"] for change in row["replacements"]}
        affected = sum(t["h"] in replaced or t["t"] in replaced for t in row["labels"])
        assert affected > 0.7 * len(row["labels"]) if row["labels"] else replaced
        for change in row["replacements"]:
            assert names(row["vertexSet"][change["entity"]]) == set(change["replacement"])
            assert change["original"] and not set(change["original"]) & set(change["replacement"])
            assert change["source_title"] != seed["title"]
            assert split != "train" or change["source_split"] in ("train", "")  # An invented name has no source.
        checked += 1
    assert checked


def assert_clean(folder):
    """The default preset's promises."""
    rows = list(pairs(folder))
    facts = {
        (split, head, t["r"], tail)
        for split, seed, _ in rows
        for t in seed["labels"]
        for head in names(seed["vertexSet"][t["h"]])
        for tail in names(seed["vertexSet"][t["t"]])
    }
    for split, seed, row in rows:
        old, new = ([names(entity) for entity in side["vertexSet"]] for side in (seed, row))
        assert row["labels"] == seed["labels"]
        # "A United States senator" and "an American" may both become "Russian".
        namesakes = [{look_up(name) or name.casefold().replace(" ", "") for name in entity} for entity in old]
        assert all(namesakes[a] & namesakes[b] for a, b in combinations(range(len(new)), 2) if new[a] & new[b])
        text = " ".join(f" {' '.join(words)} |" for words in row["sents"])
        assert not [name for change in row["replacements"] for name in change["original"] if f" {name} " in text]
        replaced = {change["entity"] for change in row["replacements"]}
        for e in replaced:  # Only a short form stays, as "the Palace" does, and it now means the new name.
            stayed, new[e] = old[e] & new[e], new[e] - old[e]
            assert all(name.islower() or any(name.removeprefix("The ") in one for one in new[e]) for name in stayed)
        for t in (t for t in row["labels"] if replaced & {t["h"], t["t"]}):
            assert not any((split, head, t["r"], tail) in facts for head in new[t["h"]] for tail in new[t["t"]])
        assert split == "train" or all(change["source_split"] != "train" for change in row["replacements"])
