# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy==2.4.6", "scikit-learn==1.9.1"]
# ///
"""Score scikit-learn's Wisconsin breast cancer samples, out of fold, with a small model."""

from example_files import EXAMPLES, write_csv
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SEED = 1
# With all 30 measurements the model would make too few mistakes to study.
MEASUREMENTS = ["mean radius", "mean texture"]


def main() -> None:
    """Write binary.csv."""
    samples = load_breast_cancer(as_frame=True)
    truths = samples.target_names[samples.target]
    model = make_pipeline(StandardScaler(), LogisticRegression())
    folds = StratifiedKFold(5, shuffle=True, random_state=SEED)
    scores = cross_val_predict(
        model, samples.data[MEASUREMENTS], truths == "malignant", cv=folds, method="predict_proba"
    )
    rows = [
        {"id": f"sample-{number:03d}", "truth": truth, "score": f"{round(score, 4):g}"}
        for number, (truth, score) in enumerate(zip(truths, scores[:, 1], strict=True), 1)
    ]
    write_csv(EXAMPLES / "binary.csv", rows)


if __name__ == "__main__":
    main()
