# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy==2.4.6", "scikit-learn==1.9.1"]
# ///
"""Classify scikit-learn's handwritten digits, out of fold, with a deliberately small model."""

from example_files import EXAMPLES, write_csv
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

SEED = 1


def four_decimals(score: float) -> str:
    """Drop trailing zeros: most scores are 0, and the file ships in the package."""
    return f"{round(score, 4):g}"


def main() -> None:
    """Write classification.csv."""
    pixels, digits = load_digits(return_X_y=True)
    # With all 64 pixels the model would make too few mistakes to study.
    model = make_pipeline(PCA(8, svd_solver="full"), LogisticRegression(max_iter=5000))
    folds = StratifiedKFold(5, shuffle=True, random_state=SEED)
    probabilities = cross_val_predict(model, pixels, digits, cv=folds, method="predict_proba")
    rows = [
        {
            "id": f"digit-{number:04d}",
            "truth": truth,
            "prediction": scores.argmax(),
            "confidence": four_decimals(scores.max()),
            **{f"p_{digit}": four_decimals(score) for digit, score in enumerate(scores)},
        }
        for number, (truth, scores) in enumerate(zip(digits, probabilities, strict=True), 1)
    ]
    write_csv(EXAMPLES / "classification.csv", rows)


if __name__ == "__main__":
    main()
