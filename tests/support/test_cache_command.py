from relcf.cli import app


def test_clearing_the_cache_leaves_the_users_own_files(tmp_path, call):
    (folder := tmp_path / "embeddings").mkdir()
    for name in ("v1-0123456789abcdef.sqlite", "vectors.sqlite", "v1-mine.sqlite"):
        (folder / name).write_text("not a database")

    assert call(app, "cache", "--clear", "--cache-dir", tmp_path)[0] == 0
    assert sorted(path.name for path in folder.iterdir()) == ["v1-mine.sqlite", "vectors.sqlite"]


def test_the_replies_of_audits_are_listed(tmp_path, call):
    (tmp_path / "audit-0123").mkdir()
    (tmp_path / "audit-0123" / "replies.sqlite").write_bytes(bytes(200_000))
    assert "0.2 MB   audit-0123/replies.sqlite" in call(app, "cache", "--cache-dir", tmp_path)[1]
