import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest


def command(*arguments, cwd, stdout=subprocess.PIPE, **env):
    program = [sys.executable, "-m", "confcal", *arguments]
    return subprocess.run(
        program, cwd=cwd, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | env
    )


def test_a_passing_release_passes_when_piped_in_cp1252(tmp_path):
    (tmp_path / "run.csv").write_text("id,correct\n" + "".join(f"{n},yes\n" for n in range(100)))
    config = '[runs."検出"]\nrun = "run.csv"\nchecks.accuracy.max_drop = 0.5'
    (tmp_path / "confcal.toml").write_text(config, encoding="utf-8")
    assert command("release", "1", cwd=tmp_path).returncode == 3
    done = command("release", "2", cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (0, b"") and b"(-" in done.stdout


def test_control_characters_in_labels_are_drawn_as_their_pictures(tmp_path):
    rows = "truth,prediction,confidence\ncat,cat,0.9\ndog,\x1b[31mcat,0.4\ndog,a\x0bb\uffff,0.7\n"
    (tmp_path / "run.csv").write_text(rows, encoding="utf-8")
    done = command("report", "run.csv", "--task", "classification", "--static", cwd=tmp_path)
    assert done.returncode == 0
    page = (tmp_path / "reports" / "run.html").read_text(encoding="utf-8")
    drawing = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6])
    assert "␛[31mcat" in drawing.itertext()


def test_copying_the_examples_onto_a_file_is_one_line(confcal):
    Path("file").write_text("mine")
    for target in ("file", "file/inside"):
        status, _, err = confcal("demo", "--copy", target)
        assert (status, err.count("\n")) == (2, 1) and Path("file").read_text() == "mine"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device here")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_full_output_device_is_one_line(options, tmp_path):
    (tmp_path / "run.csv").write_text("correct\nyes\n")
    with Path("/dev/full").open("w") as full:
        done = command("score", "run.csv", *options, cwd=tmp_path, stdout=full)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1) and b"No space" in done.stderr
