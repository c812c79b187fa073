from pathlib import Path

import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, exactly as given, and return the path."""

    def saved(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.fixture
def samples():
    """Unedited output of openai-whisper 20250625 (tiny, on espeak-ng) and Tesseract 5.3.0."""
    return Path(__file__).parent / "samples"


@pytest.fixture
def cells():
    """A frame's rows as lists, with None for every kind of null."""
    return lambda frame: frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
