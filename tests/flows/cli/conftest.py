import pytest
from typer.testing import CliRunner

from flows.cli.commands import app


@pytest.fixture
def fashion(tmp_path, monkeypatch):
    """Runs a command in an empty working folder, and returns what it printed."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout
