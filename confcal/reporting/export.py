"""An executed notebook as one HTML file that makes no request."""

import base64
import hashlib
import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from platformdirs import user_cache_path

from confcal.core import saved_files
from confcal.core.errors import InputError

VEGA_LITE = "6.4"
STATIC_WIDTH = 440
# The key in an output's metadata that marks one of our charts of one of our tables.
AGGREGATED = "confcal-aggregated"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SCRIPT = re.compile(r"<script\b.*?</script\s*>", re.DOTALL | re.IGNORECASE)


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


def _spec(data: dict[str, Any]) -> dict[str, Any] | None:
    """The Vega-Lite spec among an output's forms, ready for a page of any colour."""
    spec = next(
        (x for kind, x in data.items() if kind.startswith("application/vnd.vegalite")), None
    )
    return None if spec is None else {**spec, "background": "transparent"}


def _svg(spec: dict[str, Any]) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(_drawable(spec), vl_version=VEGA_LITE, allowed_base_urls=[])


def _drawable(value: Any) -> Any:
    """A spec without the characters that XML forbids, on which the renderer ends the process."""
    if isinstance(value, str):
        return _NOT_XML.sub(lambda x: chr(0x2400 + ord(x[0])) if x[0] < " " else "\ufffd", value)
    if isinstance(value, dict):
        return {_drawable(key): _drawable(each) for key, each in value.items()}
    return list(map(_drawable, value)) if isinstance(value, list) else value


def _static_svg(spec: dict[str, Any]) -> str:
    # A drawing cannot reflow, so it is made narrow enough for a phone and scaled up elsewhere.
    if "facet" in spec and spec.get("columns") == 1:
        spec = spec | {"spec": spec["spec"] | {"width": STATIC_WIDTH}}
    elif "facet" in spec:
        spec = spec | {"spec": spec["spec"] | {"width": STATIC_WIDTH // 3 - 10}}
    elif "layer" in spec:
        spec = spec | {"width": STATIC_WIDTH}
    return _svg(spec)


def keep_what_is_drawn(notebook: Any) -> None:
    """Make pictures of the user's own charts, whose specs hold every row and column given them."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    for output in (x for x in outputs if "data" in x and not x.metadata.get(AGGREGATED)):
        spec = _spec(output.data)
        output.data = {x: y for x, y in output.data.items() if not x.startswith("application/")}
        if "text/html" in output.data:
            # Other libraries put their tables in scripts, which the page would not run anyway.
            output.data["text/html"] = _SCRIPT.sub("", output.data["text/html"])
        if spec is not None:
            output.data = _picture(spec)


def _picture(spec: dict[str, Any]) -> dict[str, str]:
    # Labels for screen readers would spell out each mark's fields, drawn or not.
    config = spec.get("config", {}) | {"aria": False}
    try:
        return {"image/svg+xml": _svg(spec | {"config": config, "background": "white"})}
    except ValueError:
        return {"text/plain": "This chart could not be drawn. Give it a table, not a file or URL."}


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
        filters={"spec": _spec, "svg": _static_svg},
        default_preprocessors=[],
    )
    exporter.from_notebook_node(new_notebook(), {"scripts": []})
    return exporter


def html(exporter: Any, notebook: Any, *, title: str, static: bool) -> str:
    """The page. A static one has its charts as SVG, and no script at all."""
    vega = "" if static else f"/*\n{asset('notices.txt')}*/\n{bundle().result()}"
    scripts = [] if static else [vega, asset("report.js")]
    hashes = [base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts]
    resources = {
        "title": title,
        "static": static,
        "style": asset("report.css"),
        "scripts": scripts,
        "allowed": " ".join(f"'sha256-{each}'" for each in hashes) or "'none'",
    }
    return exporter.from_notebook_node(notebook, resources)[0]
