"""confcal.toml: a project's runs, and the checks that each release must pass."""

import math
import re
import tomllib
from collections.abc import Mapping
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
    # Whether it was written as "15%", which leaves no doubt about its units.
    in_percent: bool = False


class Standard(NamedTuple):
    """What a run is held to."""

    checks: tuple[Check, ...] = ()
    # The share of its items that may drop out of a check's figure. Test sets get small repairs.
    max_missing: float = 0.01
    # A new baseline is held to nothing that rests on an earlier release.
    new_baseline: bool = False

    def plain(self) -> dict[str, Any]:
        """The standard as confcal.toml has it, which is how a notebook is given it."""
        checks: dict[str, dict[str, Any]] = {}
        for metric, rule, bar, in_percent in self.checks:
            checks.setdefault(metric, {})[rule] = f"{100 * bar:.10g}%" if in_percent else bar
        most = "100%" if self.max_missing == 1 else self.max_missing
        return {"checks": checks, "max_missing": most, "new_baseline": self.new_baseline}

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> "Standard":
        """The standard in these tables. A later check replaces one of the same metric and rule."""
        given = {key: value for layer in layers for key, value in layer.items()}
        known(given, cls._fields, "key")
        most, in_percent = _amount(given.get("max_missing", cls().max_missing), "max_missing")
        if not 0 <= most <= 1 or (most == 1 and not in_percent):
            raise InputError('max_missing takes a share under 1 such as 0.05, or "5%" up to "100%"')
        checks = {each[:2]: each for layer in layers for each in _checks(_table(layer, "checks"))}
        return cls(tuple(checks.values()), most, bool(given.get("new_baseline")))


@dataclass(frozen=True)
class Entry:
    """One run of the project, with `{release}` still in its paths."""

    settings: RunSettings
    standard: Standard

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


def _table(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise InputError(
            f"{quoted(key)} must be a table, such as [{key}] or {key} = {{ min = 0.9 }}"
        )
    return table


def _entry(name: str, layers: list[dict[str, Any]], folder: Path) -> Entry:
    layers = [{key.replace("-", "_"): value for key, value in each.items()} for each in layers]
    own = ("checks", "max_missing")
    standard = Standard.of(*({key: each[key] for key in own if key in each} for each in layers))
    options = {key: value for each in layers for key, value in each.items() if key not in own}
    known(options, [*RunSettings.__dataclass_fields__, *own], "option")
    if "name" in options:
        raise InputError("takes its name from the table's; remove `name`")
    settings = RunSettings.of(options, {"name": name})
    return Entry(settings.with_paths(lambda path: str(folder / path)), standard)


def _checks(tables: dict[str, Any]) -> list[Check]:
    checks = []
    for metric in tables:
        rules = {rule.replace("-", "_"): bar for rule, bar in _table(tables, metric).items()}
        known(rules, RULES, "rule")
        if not rules:
            raise InputError(f"the check on {metric} needs a rule, such as {{ min = 0.9 }}")
        what = f"the check on {metric}"
        checks += [Check(metric, rule, *_amount(bar, what)) for rule, bar in rules.items()]
    return checks


def _amount(given: Any, what: str) -> tuple[float, bool]:
    """A number or a percentage as a number, and whether it was a percentage."""
    if isinstance(given, str) and (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", given)):
        return float(f"{found[1]}e-2"), True
    if type(given) not in (int, float) or not math.isfinite(given):
        raise InputError(f'{what} needs a number, such as 0.9 or "90%"')
    return float(given), False
