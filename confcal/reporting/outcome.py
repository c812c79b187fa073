"""A release's outcome in text: Markdown for a pull request, and lines for a terminal."""

import re
from typing import Any
from urllib.parse import quote


def _text(text: str) -> str:
    """Users' text that Markdown will leave as text, mentions and links included."""
    return re.sub(r"[\\`*_\[\]<>|~#!&$@\n\r]|:(?=/)|(?<=www)\.", lambda m: f"&#{ord(m[0])};", text)


def _against(record: dict[str, Any]) -> str:
    baselines = dict.fromkeys(x["baseline"] for x in record["runs"].values() if x["baseline"])
    return f" against {' and '.join(baselines)}" if baselines else ""


def markdown(name: str, record: dict[str, Any]) -> str:
    """A release's outcome, fit for a pull request or a CI job's page."""
    marks = {
        "pass": "✅ pass",
        "fail": "❌ fail",
        "inconclusive": "❔ inconclusive",
        "error": "💥 error",
    }
    lines = [f"## confcal: release {_text(name + _against(record))}: {marks[record['status']]}"]
    for run, entry in record["runs"].items():
        lines += ["", f"### {_text(run)}: {marks[entry['status']]}", ""]
        lines += [_text(entry["error"]), ""] if entry["error"] else []
        lines += [f"- **{_text(x['headline'])}** {_text(x['detail'])}" for x in entry["findings"]]
        if entry["checks"]:
            lines += ["", "| Check | Found (95% interval) | Result |", "|---|---|---|"]
            lines += [
                f"| {_text(x['check'])} | {_text(x['found'])} | {marks[x['status']]} |"
                for x in entry["checks"]
            ]
        pages = {"report": f"{run}.html", "comparison": f"{run}-compare.html"}
        links = [f"[{kind}]({quote(page)})" for kind, page in pages.items() if entry[kind]]
        lines += ["", " · ".join(links)] if links else []
    return "\n".join(lines)


def lines(name: str, record: dict[str, Any]) -> list[str]:
    """The outcome, then a line for each check and for each run that has none."""
    found = [f"Release {name}{_against(record)}: {record['status']}"]
    for run, entry in record["runs"].items():
        found += [f"  {x['status']:<12} {run}: {x['check']}: {x['found']}" for x in entry["checks"]]
        if entry["error"] or not entry["checks"]:
            found.append(f"  {entry['status'] if entry['error'] else 'no checks':<12} {run}")
    return found
