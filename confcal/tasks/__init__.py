"""Find a task by name. Each has a folder here, or lives in the user's own code.

Nothing is imported until it is asked for, so a run pays only for its own task's libraries.
"""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from confcal.core.errors import InputError, listed, quoted, suggestion

if TYPE_CHECKING:
    from confcal.tasks.task import Task

TASKS = (
    "key",
    "tempo",
    "binary",
    "extraction",
    "classification",
    "transcription",
    "diarization",
    "translation",
    "regression",
    "judged",
)


def load(name: "str | Task | None") -> "Task":
    """The task that `--task` names; no name means calls that are already judged.

    This imports the code that is named, so a name from a stored file goes to `stored`.
    """
    from confcal.tasks.task import Task

    if isinstance(name, Task):
        return name
    place, _, variable = address(name or "judged").rpartition(":")
    module = _imported(Path(place), "--task")
    if not isinstance(task := getattr(module, variable, None), Task):
        hint = suggestion(variable, [k for k, v in vars(module).items() if isinstance(v, Task)])
        raise InputError(f"module {module.__name__} has no cc.Task named {quoted(variable)}{hint}")
    return task


def function(name: str) -> Callable[[str], str]:
    """The function that `--normalize module:NAME` names. This imports its code."""
    place, _, variable = name.rpartition(":")
    module = _imported(Path(place), "--normalize")
    if not callable(found := getattr(module, variable, None)):
        raise InputError(f"module {module.__name__} has no function named {quoted(variable)}")
    return found


def address(name: "str | Task") -> str:
    """Where a task is, as `module:NAME`. The module may have its folder in front."""
    if not isinstance(name, str):
        return _address_of(name)
    if name in TASKS:
        return f"{__name__}.{name}:TASK"
    if ":" in name:
        return name
    from importlib.metadata import entry_points

    installed = {each.name: each.value for each in entry_points(group="confcal.tasks")}
    if name not in installed:
        known = [*TASKS, *installed]
        raise InputError(
            f"there is no task {quoted(name)}{suggestion(name, known)}; "
            f"--task takes {listed(known)}, or module:NAME for your own"
        )
    return installed[name]


def _address_of(task: "Task") -> str:
    """Settings must survive JSON and a report's kernel, so they hold where a task is."""
    for name in TASKS:
        if getattr(sys.modules.get(f"{__name__}.{name}"), "TASK", None) is task:
            return name
    if found := variable_of(task, getattr(task.score, "__module__", "__main__")):
        return found
    raise InputError(f"the task {quoted(task.name)} must be a variable at the top of a module")


def variable_of(wanted: object, home: str) -> str | None:
    """The address of a variable that holds this, in the module `home` if there is one there."""
    for module in (home, *sys.modules):
        for variable, value in getattr(sys.modules.get(module), "__dict__", {}).items():
            if value is wanted:
                # A report's kernel may not search the folders that this process does.
                file = Path(getattr(sys.modules[module], "__file__", None) or "")
                depth = module.count(".") + (file.stem == "__init__")
                return f"{file.parents[depth] / module if file.name else module}:{variable}"
    return None


def _imported(place: Path, option: str) -> ModuleType:
    name, folder = place.name.removesuffix(".py"), place.parent.resolve()
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{option} needs a module before its colon, not {quoted(name)}")
    local = folder.joinpath(*name.split("."))
    files = [each for each in (local.with_suffix(".py"), local / "__init__.py") if each.is_file()]
    # This package may itself lie in the working folder, beside another copy that is installed.
    files = [] if name.startswith(f"{__name__}.") or name == "__main__" else files
    if files and str(folder) not in sys.path:
        # Last, so that nothing in the folder can take an installed library's place.
        sys.path.append(str(folder))
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        problem = f"{option} needs the module {quoted(error.name)}"
        raise InputError(
            f"{problem}, which is neither installed nor in the project's folder"
        ) from None
    if files and Path(module.__file__ or "").resolve() not in map(Path.resolve, files):
        raise InputError("has the name of another module in use; rename it", file=files[0])
    return module


def outline(name: str | None) -> dict[str, Any]:
    """What a summary keeps of an outside task, so that it can be read without the task's code."""
    return {} if name is None or name in TASKS else {"outline": load(name).outline()}


def stored(name: str | None, about: Mapping[str, Any]) -> "Task":
    """The task of a stored summary, as far as it can be had without running the user's code."""
    from confcal.tasks.task import Task

    return load(name) if name is None or name in TASKS else Task.outlined(about["outline"])
