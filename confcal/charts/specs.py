"""Charts as Vega-Lite specs: whose tables they hold, and their pictures."""

import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Spec = dict[str, Any]
VEGA_LITE = "6.4"
# JupyterLab bundles a renderer for this type, so charts keep to what Vega-Lite 5 and 6 share.
MIME = "application/vnd.vegalite.v5+json"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def outline(rows: int, columns: Iterable[str]) -> str:
    """A name for a table's size and columns, which our charts list as their first mark's styles."""
    names = "\n".join(sorted(columns)) if rows else ""
    return f"confcal-{rows}-{zlib.crc32(names.encode()):x}"


def outline_of(values: object) -> str:
    """The outline of a table as a spec holds it."""
    if isinstance(values, list) and all(isinstance(row, dict) for row in values):
        return outline(len(values), values[0] if values else ())
    return "no table"


def is_ours(spec: Spec) -> bool:
    """Whether every table in a chart is one that `cc.charts` made for it.

    Ours hold only what they draw. Any other may hold every row and column of a run.
    """
    made = {name for x in _within(spec, "style") if isinstance(x, list) for name in x}
    sources = [x for x in _within(spec, "data") if isinstance(x, dict)]
    held = set(map(outline_of, spec.get("datasets", {}).values()))
    return bool(held) and held <= made and all(x.keys() == {"name"} for x in sources)


def _within(value: object, key: str) -> Iterator[object]:
    """Whatever a spec holds under this key, at any depth outside its tables."""
    if isinstance(value, dict):
        for name, each in value.items():
            if name == key:
                yield each
            elif name != "datasets":
                yield from _within(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _within(each, key)


def picture(spec: Spec, folder: Path = Path()) -> str:
    """A chart as SVG. It may read files in or from `folder`, and makes no request.

    Raises ValueError or OSError where it cannot be drawn.
    """
    import vl_convert

    drawable = _drawable(spec, folder)
    return vl_convert.vegalite_to_svg(drawable, vl_version=VEGA_LITE, allowed_base_urls=[])


def visible(text: str) -> str:
    """Text with a symbol in place of each character that XML forbids."""
    return _NOT_XML.sub(lambda x: chr(0x2400 + ord(x[0])) if x[0] < " " else "\ufffd", text)


def _drawable(value: Any, folder: Path) -> Any:
    """A spec that holds its files' contents, and no character that XML forbids.

    On such a character the renderer ends the process.
    """
    if isinstance(value, str):
        return visible(value)
    if isinstance(value, list):
        return [_drawable(each, folder) for each in value]
    if not isinstance(value, dict):
        return value
    if isinstance(source := value.get("data"), dict) and "url" in source:
        file = folder / source["url"]
        form = {"type": file.suffix[1:].lower(), **source.get("format", {})}
        value = value | {"data": {"values": file.read_text(encoding="utf-8-sig"), "format": form}}
    return {_drawable(key, folder): _drawable(each, folder) for key, each in value.items()}
