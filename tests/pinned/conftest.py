import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """The runs here are written to the current folder."""
    monkeypatch.chdir(tmp_path)
