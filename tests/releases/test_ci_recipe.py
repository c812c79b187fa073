"""The workflow in the docs, its steps run as GitHub would run them, against a local repository."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

DOCS = Path(__file__).parents[2] / "docs" / "releases.md"
WORKFLOW = yaml.safe_load(re.search(r"^```yaml\n(.*?)^```", DOCS.read_text(), re.M | re.S)[1])
[JOB] = WORKFLOW["jobs"].values()
CONFIG = '[runs.det]\nrun = "runs/{release}/det.csv"\nchecks.accuracy.min = 0.4\n'
DETECT = '#!/bin/sh\nmkdir -p "$2" && cp "$OUTPUT" "$2/det.csv"\n'


def git(*arguments, cwd):
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    done = subprocess.run(["git", *who, *arguments], cwd=cwd, check=True, capture_output=True)
    return done.stdout.decode()


def run_job(folder, origin, ref, output):
    """The status of each step that ran, and the job's page. The tools are installed already."""
    folder.mkdir()
    kind, name = ref.split("/", 2)[1:]
    github = {"ENV": folder / "env", "STEP_SUMMARY": folder / "page", "REF": ref, "REF_NAME": name}
    github["EVENT_NAME"] = "pull_request" if kind == "pull" else "push"
    env = os.environ | {f"GITHUB_{key}": str(value) for key, value in github.items()}
    env |= {"OUTPUT": str(output), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull}
    github["ENV"].touch()
    statuses = []
    for step in JOB["steps"]:
        if step.get("uses", "").startswith("actions/checkout@"):
            git("clone", "--depth=1", "--branch=main", origin.as_uri(), "work", cwd=folder)
        elif "run" in step and not step["run"].startswith("pip install"):
            if any(statuses) and "cancelled()" not in step.get("if", ""):
                continue
            env |= dict(line.split("=", 1) for line in github["ENV"].read_text().splitlines())
            place = folder / "work" / step.get("working-directory", "")
            script = ["bash", "-e", "-c", step["run"]]
            statuses.append(subprocess.run(script, cwd=place, env=env).returncode)
    return statuses, github["STEP_SUMMARY"].read_text()


def test_the_workflow_keeps_a_history_of_tags_and_judges_pull_requests(tmp_path, judged_run):
    assert WORKFLOW["permissions"] == {"contents": "write"}
    origin, source = tmp_path / "origin.git", tmp_path / "source"
    git("init", "--bare", origin, cwd=tmp_path)
    git("init", "--initial-branch=main", source, cwd=tmp_path)
    (source / "confcal.toml").write_text(CONFIG)
    (source / ".gitignore").write_text("reports/\nruns/\n")
    (source / "detect").write_text(DETECT)
    (source / "detect").chmod(0o755)
    git("add", ".", cwd=source), git("commit", "-m", "Start", cwd=source)
    git("push", origin, "main", cwd=source)
    judged_run().to_csv(good := tmp_path / "good.csv", index=False)
    judged_run(spoilt=0.5).to_csv(bad := tmp_path / "bad.csv", index=False)

    for job, (ref, output, failures, headline) in enumerate(
        [
            ("refs/tags/v1.0", good, [], "release v1.0: ✅"),
            ("refs/tags/v1.1", bad, [1], "release v1.1 against v1.0: ❌"),
            ("refs/pull/12/merge", good, [], "release pr-12-merge against v1.0: ✅"),
        ]
    ):
        statuses, page = run_job(tmp_path / f"job{job}", origin, ref, output)
        assert list(filter(None, statuses)) == failures and headline in page
    kept = git("ls-tree", "-r", "--name-only", "reports", cwd=origin).split()
    assert {"reports/v1.0/release.json", "reports/v1.1/release.json"} <= set(kept)
    assert not [name for name in kept if "pr-12" in name or name == "detect"]
