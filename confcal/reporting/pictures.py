"""Charts and images, in forms that a shared page can hold: no table of a user's, and no request."""

import base64
import html
import logging
import mimetypes
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from confcal.charts import specs
from confcal.charts.specs import Spec

log = logging.getLogger("confcal")
STATIC_WIDTH = 380
# About what a panel's axis takes.
_AXIS = 50
# What a chart that asks to fill its container is given: the width of the page's column.
PAGE_WIDTH = 700
_SCRIPT = re.compile(r"<script\b.*?</script\s*>", re.DOTALL | re.IGNORECASE)
_IMAGE = re.compile(r"""<img\b[^>]*?\ssrc=("[^"]*"|'[^']*'|[^\s>]+)[^>]*>""", re.IGNORECASE)
_ATTACHMENT = re.compile(r"""(?<=[("'<])attachment:([^)"'>]+?)(?=[)"'>]| ")""")
_ID = re.compile(r'(?<= id=")|(?<=="url\(#)')


def keep_what_is_drawn(notebook: Any, folder: Path, *, static: bool) -> None:
    """Make pictures of the user's own charts, whose specs hold every row and column given them.

    Ours stay as they are, and gain a picture for a static page.
    """
    for cell in notebook.cells:
        # What is kept off the page must not be shared in the notebook beside it.
        if "outputs" in cell and "notebook-only" in cell.metadata.get("tags", ()):
            cell.outputs = []
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    for output in (x for x in outputs if "data" in x):
        forms = output.data
        spec = next((forms[x] for x in forms if x.startswith("application/vnd.vegalite")), None)
        if spec is None:
            output.data = {x: y for x, y in forms.items() if not x.startswith("application/")}
            if "text/html" in forms:
                # Other libraries put their tables in scripts, which the page would not run anyway.
                output.data["text/html"] = _SCRIPT.sub("", forms["text/html"])
            continue
        # The page leaves alone the colours of a chart that has chosen its background.
        painted = "background" in spec or "background" in spec.get("config", {})
        output.metadata["confcal-chart"] = "painted" if painted else "plain"
        if specs.MIME not in forms or not specs.is_ours(spec):
            output.data = _picture(spec, folder)
        elif static:
            forms["image/svg+xml"] = specs.picture(_narrow(spec))


def _narrow(spec: Spec) -> Spec:
    # A drawing cannot reflow, so it is made narrow enough for a phone and scaled up elsewhere.
    if "facet" in spec:
        columns = min(spec.get("columns", 2), 2)
        own_axes = spec.get("resolve", {}).get("scale", {}).get("y") == "independent"
        width = (STATIC_WIDTH - _AXIS * (columns if own_axes else 1)) // columns - 20
        return spec | {"columns": columns, "spec": spec["spec"] | {"width": width}}
    fitted = {"width": STATIC_WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}}
    return spec | fitted if "layer" in spec else spec


def _picture(spec: Spec, folder: Path) -> dict[str, str]:
    # Labels for screen readers would spell out each mark's fields, drawn or not.
    spec = spec | {"config": spec.get("config", {}) | {"aria": False}}
    if spec.get("width") == "container":
        spec["width"] = PAGE_WIDTH
    try:
        return {"image/svg+xml": specs.picture(spec, folder)}
    except OSError:
        problem = "its data must be a table, or a file beside the notebook"
    except ValueError:
        problem = "Vega-Lite refuses it; running its cell in Jupyter says why"
    log.warning("a chart in the notebook could not be drawn: %s", problem)
    return {"text/plain": f"This chart could not be drawn: {problem}."}


def inline(svg: str) -> str:
    """A chart's picture, with ids for its gradients and clips that no other one in a page has."""
    prefix = f"c{zlib.crc32(svg.encode()):x}-"
    return re.sub("<[^>]+>", lambda tag: _ID.sub(prefix, tag[0]), svg)


def attached(markdown: str, attachments: Mapping[str, Mapping[str, str]]) -> str:
    """A cell's Markdown, holding the pictures that were pasted into it."""

    def address(found: re.Match[str]) -> str:
        for kind, content in attachments.get(unquote(found[1]), {}).items():
            return f"data:{kind};base64,{''.join(content.split())}"
        return found[1]

    return _ATTACHMENT.sub(address, markdown)


def embedded(markup: str, folder: Path) -> str:
    """HTML that holds its local images, and has a link in place of each remote one."""

    def image(found: re.Match[str]) -> str:
        source = html.unescape(found[1].strip("\"'"))
        if source.startswith("data:"):
            return found[0]
        if re.match("(https?:)?//", source, re.IGNORECASE):
            return f'<a href="{html.escape(source)}" rel="noreferrer">A picture on the web</a>'
        file = folder / unquote(source)
        kind = mimetypes.guess_type(file)[0] or ""
        if not (kind.startswith("image/") and file.is_file()):
            log.warning("the notebook links to %s, which is no picture that can be read", file)
            return f"<em>The picture {html.escape(file.name)} is missing.</em>"
        content = base64.b64encode(file.read_bytes()).decode()
        before, after = markup[found.start() : found.start(1)], markup[found.end(1) : found.end()]
        return f'{before}"data:{kind};base64,{content}"{after}'

    return _IMAGE.sub(image, markup)
