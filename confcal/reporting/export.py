"""An executed notebook as one HTML file that makes no request."""

import base64
import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from functools import cache
from html import escape
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from platformdirs import user_cache_path

from confcal.charts.specs import MIME, VEGA_LITE
from confcal.core import saved_files
from confcal.core.errors import InputError
from confcal.reporting import pictures

# Packing tables longer than this saves a long run's page 0.15 MB.
PACKED_FROM = 150


def asset(name: str) -> str:
    """A file of the templates folder."""
    return files("confcal.templates").joinpath(name).read_text(encoding="utf-8")


def _bundle() -> str:
    """Vega's script, which takes a second or more to build and so is kept between runs."""
    kept = user_cache_path("confcal") / f"vega-{version('vl-convert-python')}-{VEGA_LITE}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]
    # A read-only home folder costs time, not the report.
    with suppress(InputError):
        saved_files.write({kept: script})
    return script


@cache
def bundle() -> Future[str]:
    """Vega's script, fetched in the background from the first call on."""
    return ThreadPoolExecutor(1).submit(_bundle)


def prepare(*, static: bool) -> Any:
    """An exporter with its template compiled, made while the kernel is still starting."""
    from jinja2 import DictLoader
    from nbconvert import TemplateExporter
    from nbformat.v4 import new_notebook

    if not static:
        bundle()
    # HTMLExporter would reparse the page and lowercase the attributes of its SVG.
    exporter = TemplateExporter(
        extra_loaders=[DictLoader({"report.html.j2": asset("report.html.j2")})],
        template_file="report.html.j2",
        filters={x.__name__: x for x in (pictures.inline, pictures.attached, pictures.embedded)},
        default_preprocessors=[],
    )
    exporter.environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    exporter.from_notebook_node(new_notebook(), {"scripts": []})
    return exporter


def _packed(notebook: Any) -> Any:
    """A copy whose charts' long tables name their fields once. `tables.js` unpacks them."""
    notebook = deepcopy(notebook)
    for output in (each for cell in notebook.cells for each in cell.get("outputs", ())):
        datasets = output.get("data", {}).get(MIME, {}).get("datasets", {})
        for name, rows in datasets.items():
            if len(rows) > PACKED_FROM and all(_alike(row, rows[0]) for row in rows):
                fields = list(rows[0])
                datasets[name] = {"fields": fields, "rows": [[x[k] for k in fields] for x in rows]}
    return notebook


def _alike(row: object, other: Any) -> bool:
    return isinstance(row, dict) and row.keys() == other.keys()


def html(
    exporter: Any,
    notebook: Any,
    *,
    title: str,
    folder: Path,
    static: bool,
    release: str | None = None,
    index: str | None = None,
) -> str:
    """The page, with the pictures that it links to from `folder`. A static one has no script.

    A release's page names the `release` in its heading, and links back to the `index`.
    """
    vega = "" if static else f"/*\n{asset('notices.txt')}*/\n{bundle().result()}"
    scripts = [] if static else [vega, asset("tables.js"), asset("report.js")]
    hashes = [base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts]
    resources = {
        "title": title,
        "folder": folder,
        "live": None if static else MIME,
        "style": asset("report.css") + asset("tables.css"),
        "scripts": scripts,
        "allowed": " ".join(f"'sha256-{each}'" for each in hashes) or "'none'",
    }
    page = exporter.from_notebook_node(_packed(notebook), resources)[0]
    # These are added here, so that a user's own notebook gets them too.
    if release:
        page = page.replace("</h1>", f", release <bdi>{escape(release)}</bdi></h1>", 1)
    if index:
        page = page.replace("<main>", f'<main><a href="{quote(index)}">← All releases</a>', 1)
    return page
