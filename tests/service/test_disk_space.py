"""A deletion gives SQLite's space back."""

import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from doubleloop.cli.main import main
from support.data import blobs
from support.servers import Server

pytestmark = pytest.mark.slow


def test_the_files_shrink_with_a_deletion_and_an_older_database_after_compacting(tmp_path):
    def megabytes():
        return sum(file.stat().st_size for file in tmp_path.iterdir()) / 1e6

    def left_after_deleting(api):
        dataset = api.upload(blobs(rows=20_000, columns=20))
        assert megabytes() > 3
        api.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
        return megabytes()

    with Server(data_dir=tmp_path, workers=0) as server:
        assert left_after_deleting(server.api) < 1
        with closing(sqlite3.connect(tmp_path / "doubleloop.db")) as as_earlier_releases_made_it:
            as_earlier_releases_made_it.executescript("PRAGMA auto_vacuum=NONE; VACUUM")
        assert left_after_deleting(server.api) > 3
        assert CliRunner().invoke(main, ["compact", "--data-dir", str(tmp_path)]).exit_code == 0
        assert megabytes() < 1
        assert left_after_deleting(server.api) < 1
