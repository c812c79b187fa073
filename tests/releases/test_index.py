import re
from pathlib import Path

import numpy as np
import pytest

from confcal.releases.index import advice

CONFIG = """
[runs.det]
run = "runs/{release}.csv"
checks = { accuracy = { min = 0.4 } }
"""


def run(*statuses, reason="", **entry):
    check = {"run": "det", "check": "Accuracy must be at least 50%", "found": "51% (45–57%)"}
    checks = [check | {"status": status, "reason": reason} for status in statuses]
    blank = dict.fromkeys(["error", "later_error", "out_of_date", "warnings"])
    return blank | {"run": "det", "status": (*statuses, "unchecked")[0], "checks": checks} | entry


@pytest.mark.parametrize(
    ("runs", "verdict", "said"),
    [
        ([run("pass", "pass")], "pass", "Ship 2. It passes its 2 checks."),
        ([run("pass", warnings=["Odd."])], "pass", "Read its warnings"),
        ([run(error="Broken."), run("fail")], "fail", "Do not ship 2. det: Accuracy must"),
        ([run("inconclusive")], "inconclusive", "may lie on either side; label more items."),
        ([run("inconclusive", reason="Half is lost.")], "inconclusive", "57%). Half is lost."),
        ([run("pass"), run()], "inconclusive", "No check was judged"),
        ([run("pass", out_of_date=True)], "inconclusive", "run the release again"),
        ([run("pass", later_error=True)], "inconclusive", "The last attempt erred"),
    ],
)
def test_the_index_says_ship_only_when_every_run_passes(runs, verdict, said):
    found = advice("2", runs)
    assert found.verdict == verdict and said in f"{found.headline} {found.detail}"


def test_pages_name_their_release_and_link_to_an_index_that_keeps_dates_and_warnings(
    release, judged_run
):
    Path("confcal.toml").write_text(CONFIG)
    Path("reports").mkdir()
    Path("reports/index.html").write_text("A site's own page.")
    chosen = judged_run().astype({"correct": object})
    chosen.loc[chosen.confidence < 0.5, "correct"] = np.nan
    _, said, first = release("1", chosen, "--static")
    assert "Label every item" in said and "max_missing" not in said
    release("2", judged_run(), "--static")

    page = Path("reports/2/det.html").read_text()
    assert "<title>det, release 2" in page and "<h1>det, release <bdi>2</bdi></h1>" in page
    assert 'href="../confcal-index.html"' in page
    index = Path("reports/confcal-index.html").read_text()
    assert index.index("Ship 2.") < index.index("<details")
    [folded] = re.findall(r"<summary><b>1</b>.*?</summary>", index, re.DOTALL)
    assert first["created"][:10] in folded
    assert first["runs"]["det"]["findings"][0]["headline"] in folded.replace("&#39;", "'")
