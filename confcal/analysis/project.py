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
        """The standard in JSON's types, as a notebook's parameter must be."""
        return self._asdict() | {"checks": [list(check) for check in self.checks]}

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> "Standard":
        """The standard that `plain` gave."""
        return cls(**{**plain, "checks": tuple(Check(*check) for check in plain["checks"])})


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


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise InputError(
            f"{quoted(key)} must be a table, such as [{key}] or {key} = {{ min = 0.9 }}"
        )
    return table


def _entry(name: str, layers: list[dict[str, Any]], folder: Path) -> Entry:
    options = {key.replace("-", "_"): value for layer in layers for key, value in layer.items()}
    known(options, [*RunSettings.__dataclass_fields__, "checks", "max_missing"], "option")
    options.pop("checks", None)
    most, in_percent = _amount(options.pop("max_missing", Standard().max_missing), "max_missing")
    if not 0 <= most <= 1 or (most == 1 and not in_percent):
        raise InputError('max_missing takes a share under 1 such as 0.05, or "5%" up to "100%"')
    if "name" in options:
        raise InputError("takes its name from the table's; remove `name`")
    settings = RunSettings.of(options, {"name": name})
    # A run's check replaces a default one only where the metric and the rule are the same.
    checks = {check[:2]: check for layer in layers for check in _checks(_table(layer, "checks"))}
    standard = Standard(tuple(checks.values()), most)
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
