"""A release's outcome in text: Markdown for a pull request, and lines for a terminal."""

import re
from typing import Any
from urllib.parse import quote

_MARKS = {
    "pass": "✅ pass",
    "fail": "❌ fail",
    "inconclusive": "❔ inconclusive",
    "error": "💥 error",
    "unchecked": "➖ unchecked",
    "out of date": "❔ out of date",
}
# What would help, by the reason that a run's evidence is partial.
_REMEDIES = {
    "gaps": "Raise max_missing if such gaps are usual; --new-baseline accepts a new test set.",
    "sample": "Label every item, or a random sample of them.",
    "settings": "Use the baseline's settings, or accept the new ones with --new-baseline.",
    "labels": "Label the run.",
}


def _text(text: str) -> str:
    """Users' text that Markdown will leave as text, mentions and links included."""
    return re.sub(r"[\\`*_\[\]<>|~#!&$@\n\r]|:(?=/)|(?<=www)\.", lambda m: f"&#{ord(m[0])};", text)


def _against(record: dict[str, Any]) -> str:
    baselines = dict.fromkeys(x["baseline"] for x in record["runs"].values() if x["baseline"])
    return f" against {' and '.join(baselines)}" if baselines else ""


def _shown(status: str, entry: dict[str, Any]) -> str:
    return "out of date" if entry["out_of_date"] and status == "pass" else status


def standing(entry: dict[str, Any]) -> str:
    """Which baseline a run was judged against and why, and whether it will be one itself."""
    baseline = entry["baseline"]
    if entry["new_baseline"]:
        said = ["This release is the new baseline, so only min and max are judged."]
    else:
        said = [f"The baseline is {baseline}." if baseline else "There is no baseline."]
    if passed_over := [f"{name} {why}" for name, why in entry["passed_over"].items()]:
        more = f" and {len(passed_over) - 3} more" if len(passed_over) > 3 else ""
        said.append(f"Passed over: {', '.join(passed_over[:3])}{more}.")
    if entry["out_of_date"]:
        said.append(f"This is out of date, as {baseline} has changed since; run the release again.")
    if entry["partial"] and not entry["new_baseline"]:
        said.append("The evidence is partial, so this release will be no baseline.")
        said += filter(None, [_REMEDIES.get(entry["partial_because"])])
    if entry.get("later_error"):
        said.append("A later attempt at this release erred; these results are the earlier ones.")
    return " ".join(said)


def markdown(name: str, record: dict[str, Any]) -> str:
    """A release's outcome, fit for a pull request or a CI job's page."""
    lines = [f"## confcal: release {_text(name + _against(record))}: {_MARKS[record['status']]}"]
    for run, entry in record["runs"].items():
        lines += ["", f"### {_text(run)}: {_MARKS[_shown(entry['status'], entry)]}", ""]
        lines += [_text(entry["error"] or standing(entry))]
        if entry["checks"]:
            lines += ["", "| Check | Found (95% interval) | Result |", "|---|---|---|"]
        for check in entry["checks"]:
            found = ". ".join(filter(None, [check["found"], check["reason"]]))
            mark = _MARKS[_shown(check["status"], entry)]
            lines.append(f"| {_text(check['check'])} | {_text(found)} | {mark} |")
        lines += [""] if entry["findings"] else []
        lines += [f"- **{_text(x['headline'])}** {_text(x['detail'])}" for x in entry["findings"]]
        pages = {"report": f"{run}.html", "comparison": f"{run}-compare.html"}
        links = [f"[{kind}]({quote(page)})" for kind, page in pages.items() if entry[kind]]
        lines += ["", " · ".join(links)] if links else []
    return "\n".join(lines)


def lines(name: str, record: dict[str, Any]) -> list[str]:
    """The outcome, then for each run its checks with their reasons, and its baseline."""
    found, indent = [f"Release {name}{_against(record)}: {record['status']}"], " " * 15
    for run, entry in record["runs"].items():
        for check in entry["checks"]:
            status = _shown(check["status"], entry)
            result = ". ".join(filter(None, [check["found"], check["reason"]]))
            found.append(f"  {status:<12} {run}: {check['check']}: {result}")
        if entry["error"]:
            found.append(f"  {'error':<12} {run}")
            continue
        if not entry["checks"]:
            found.append(f"  {'unchecked':<12} {run}: no checks are set")
        found.append(f"{indent}{run}: {' '.join([standing(entry), *entry['cautions']])}")
    if carried := record["carried_over"]:
        found.append(
            f"Kept from an earlier command: {', '.join(carried)}. "
            "To drop a run, delete the release's folder and run the release again."
        )
    return found
