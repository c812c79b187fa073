"""confcal.toml: a project's runs, and the checks that each release must pass."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from confcal.analysis.settings import RunSettings, check_name
from confcal.core.errors import InputError, in_file, listed, quoted, suggestion

FORMAT = 1
RULES = ("min", "max", "max_drop")


class Check(NamedTuple):
    """A bar for one metric: a floor, a ceiling, or the most it may worsen from the baseline."""

    metric: str
    rule: str
    bar: float


@dataclass(frozen=True)
class Entry:
    """One run of the project, with `{release}` still in its paths."""

    settings: RunSettings
    checks: tuple[Check, ...]

    def of(self, release: str) -> RunSettings:
        """The settings for one release."""
        return self.settings.with_paths(lambda path: path.replace("{release}", release))


def read(path: Path) -> dict[str, Entry]:
    """The runs by name, their paths taken from the file's own folder."""
    with in_file(path):
        try:
            project = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(
                f"cannot be read ({error.strerror}); `confcal init` writes one"
            ) from None
        except UnicodeDecodeError:
            raise InputError("is not UTF-8; save it as that") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"is not valid TOML: {error}") from None
        version = project.get("format", FORMAT)
        if version != FORMAT:
            raise InputError(f"is in format {version} and this confcal reads {FORMAT}; upgrade it")
        known(project, ("format", "defaults", "runs"), "key")
        runs, defaults = _table(project, "runs"), _table(project, "defaults")
        if not runs:
            raise InputError("lists no runs; add a [runs.NAME] table")
        taken: set[str] = set()
        entries = {}
        for name in runs:
            check_name(name, "the run's name")
            files = {name.casefold(), f"{name.casefold()}-compare"}
            if files & (taken | {"release"}):
                raise InputError(f"[runs.{name}] would overwrite another's files; rename it")
            taken |= files
            try:
                entries[name] = _entry(name, [defaults, _table(runs, name)], path.parent)
            except InputError as error:
                raise InputError(f"[runs.{name}] {error.problem}") from None
        return entries


def known(given: Any, allowed: Any, what: str) -> None:
    """Refuse a misspelled name, and suggest the right one."""
    for name in given:
        if name not in allowed:
            hint = suggestion(name, allowed) or f"; use one of {listed(allowed)}"
            raise InputError(f"there is no {what} {quoted(name)}{hint}")


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise InputError(
            f"{quoted(key)} must be a table, such as [{key}] or {key} = {{ min = 0.9 }}"
        )
    return table


def _entry(name: str, layers: list[dict[str, Any]], folder: Path) -> Entry:
    options = {key.replace("-", "_"): value for layer in layers for key, value in layer.items()}
    options.pop("checks", None)
    known(options, [*RunSettings.__dataclass_fields__, "checks"], "option")
    if "name" in options:
        raise InputError("takes its name from the table's; remove `name`")
    settings = RunSettings.of(options, {"name": name})
    if "{release}" not in settings.run:
        raise InputError("reads the same file for every release; put {release} in its `run` path")
    checks = []
    tables = {key: value for layer in layers for key, value in _table(layer, "checks").items()}
    for metric in tables:
        rules = {rule.replace("-", "_"): bar for rule, bar in _table(tables, metric).items()}
        known(rules, RULES, "rule")
        if not rules or not all(type(bar) in (int, float) for bar in rules.values()):
            raise InputError(f"the check on {metric} needs a number, such as {{ min = 0.9 }}")
        checks += [Check(metric, rule, float(bar)) for rule, bar in rules.items()]
    return Entry(settings.with_paths(lambda path: str(folder / path)), tuple(checks))
