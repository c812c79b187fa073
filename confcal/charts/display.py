"""An Altair renderer that needs no network. Altair's default one fetches Vega from a CDN."""

from contextlib import suppress
from typing import Any

import altair as alt

from confcal.charts import specs


def render(spec: specs.Spec, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """A live chart for JupyterLab, and a picture of it for whatever cannot draw Vega-Lite."""
    forms: dict[str, Any] = {specs.MIME: spec, "text/plain": "A Vega-Lite chart."}
    # A chart of a remote table has no picture.
    with suppress(ValueError, OSError):
        forms["image/svg+xml"] = specs.picture(spec)
    # JupyterLab would draw on a canvas, whose text cannot be searched or read aloud.
    embedding = {"renderer": "svg", **(options.get("embed_options") or {})}
    return forms, {specs.MIME: {"embed_options": embedding}}


def draw_offline() -> None:
    """Make this the renderer, unless the user has chosen one."""
    alt.renderers.register("confcal", render)
    if alt.renderers.active == "default":
        alt.renderers.enable("confcal", **alt.renderers.options)
