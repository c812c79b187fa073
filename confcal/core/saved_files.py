"""Files that users keep: written whole or not at all, and read back with their version checked."""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from confcal.core.errors import InputError, NewerFormat


def write(files: Mapping[Path, str]) -> None:
    """Replace these files only once all are written, so that a failure leaves the earlier ones."""
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in files}
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_text(text, encoding="utf-8", newline="\n")
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        problem = f"cannot be written ({error.strerror}); choose another place with --out"
        raise InputError(problem, file=path) from None
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


def read(path: str | Path, kind: str, newest: int, keys: Iterable[str]) -> dict[str, Any]:
    """A JSON object of this kind, in a format that this version knows, with these keys."""
    try:
        saved = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path", file=path) from None
    except (ValueError, RecursionError):
        saved = None
    version = saved.get("format") if isinstance(saved, dict) else None
    if isinstance(version, int) and version > newest:
        problem = f"is in format {version} and this confcal reads up to {newest}; upgrade confcal"
        raise NewerFormat(problem, file=path)
    if not isinstance(version, int) or not all(key in saved for key in keys):
        raise _damaged(path, kind)
    return saved


def _damaged(path: str | Path, kind: str) -> InputError:
    return InputError(f"is not a {kind} that confcal wrote; make it again", file=path)


@contextmanager
def whole(path: str | Path, kind: str) -> Iterator[None]:
    """Blame the file where what was read from it lacks a part, or has one of the wrong type."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError):
        raise _damaged(path, kind) from None


def is_summary(path: Path) -> bool:
    """Whether this is a JSON summary of ours, not a run saved as JSON."""
    if not (path.suffix == ".json" and path.is_file()):
        return False
    with path.open("rb") as file:
        return b"".join(file.read(64).split()).startswith(b'{"format":')
