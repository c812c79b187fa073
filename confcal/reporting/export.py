"""An executed notebook as one HTML file that makes no request."""

import base64
import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from platformdirs import user_cache_path

from confcal.core import stored
from confcal.core.errors import InputError

VEGA_LITE = "6.4"
STATIC_WIDTH = 440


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
        stored.write({kept: script})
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

    # A drawing cannot reflow, so it is made narrow enough for a phone and scaled up elsewhere.
    if "facet" in spec and spec.get("columns") == 1:
        spec = spec | {"spec": spec["spec"] | {"width": STATIC_WIDTH}}
    elif "facet" in spec:
        spec = spec | {"spec": spec["spec"] | {"width": STATIC_WIDTH // 3 - 10}}
    elif "layer" in spec:
        spec = spec | {"width": STATIC_WIDTH}
    return vl_convert.vegalite_to_svg(spec, vl_version=VEGA_LITE, allowed_base_urls=[])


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
        filters={"spec": _spec, "svg": _svg},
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
