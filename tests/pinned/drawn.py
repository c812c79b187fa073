"""A chart as lines of text: what its Vega-Lite spec asks for, and what Vega then draws."""

import vl_convert

_CHANNELS = ("x", "x2", "y", "y2", "color", "strokeDash", "size", "text", "order")


def _layers(spec):
    if "mark" in spec:
        yield spec
    for part in spec.get("layer", [spec["spec"]] if "spec" in spec else []):
        yield from _layers(part)


def _channel(name, channel):
    scale, sort = channel.get("scale") or {}, channel.get("sort", "unset")
    words = [f"{name}={channel.get('field', channel.get('datum'))}"]
    if title := channel.get("title"):
        words.append(f"'{title}'")
    if name in ("x", "y") and "domain" in scale:
        words.append("{:.3g}..{:.3g}".format(*scale["domain"]))
    words += [scale["type"]] if scale.get("type") == "log" else []
    words += ["reversed"] if scale.get("reverse") else []
    if isinstance(sort, dict):
        words.append(f"by {sort['field']} {sort.get('order', '')}".strip())
    elif sort != "unset":
        words.append(f"by {'/'.join(sort) if isinstance(sort, list) else sort or 'row'}")
    return " ".join(words)


def layout(spec):
    """Each visible layer's mark and channels; a channel's title, scale and order are given once.

    Guide lines, whose fields are plain x and y, are left to `marks`.
    """
    lines, seen = [_channel("panels", spec["facet"])] if "facet" in spec else [], set()
    for layer in _layers(spec):
        mark, used = layer["mark"], layer["encoding"]
        if mark.get("opacity") == 0 or used.get("x", {}).get("field") == "x":
            continue
        bound = [x for x in _CHANNELS if used.get(x, {}).keys() & {"field", "datum"}]
        channels = [_channel(x, used[x]) for x in bound]
        kind = " ".join(filter(None, [mark["type"], mark.get("interpolate")]))
        lines.append(f"{kind}: {', '.join(x.split()[0] if x in seen else x for x in channels)}")
        seen.update(channels)
    return lines


def tooltips(spec):
    """Each field that a tooltip shows, with its title."""
    tips = [tip for layer in _layers(spec) for tip in layer["encoding"].get("tooltip", [])]
    return ", ".join(dict.fromkeys(f"{x['field']}={x.get('title', x['field'])}" for x in tips))


def marks(spec):
    """A line for each axis's labels, panel's title and mark, once Vega has run the spec."""

    def within(node):
        if node.get("role") == "mark":
            yield from (item["description"] for item in node["items"] if "description" in item)
        elif node.get("role") in ("axis-label", "title-text"):
            texts = [item["text"] for item in node["items"]]
            yield " / ".join((x if isinstance(x, str) else " ".join(x)).strip() for x in texts)
        else:
            for item in node.get("items", []):
                yield from within(item)

    return "\n".join(within(vl_convert.vegalite_to_scenegraph(spec)["scenegraph"]))
