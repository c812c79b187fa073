# /// script
# requires-python = ">=3.11"
# dependencies = ["sentencepiece", "torch==2.13.0", "transformers==5.27.1"]
# ///
"""Translate English sentences into German with T5-small, downloaded from Hugging Face."""

import csv
from pathlib import Path

import torch
from example_files import EXAMPLES, write_csv
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google-t5/t5-small"
SENTENCES = Path(__file__).with_name("translation_sentences.tsv")
BATCH = 20


def translate(sources: list[str]) -> list[tuple[str, float]]:
    """Return each greedy translation and its mean token log-probability, end token included."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval()
    results: list[tuple[str, float]] = []
    for start in range(0, len(sources), BATCH):
        prompts = [f"translate English to German: {s}" for s in sources[start : start + BATCH]]
        output = model.generate(
            **tokenizer(prompts, return_tensors="pt", padding=True),
            max_new_tokens=80,
            num_beams=1,
            do_sample=False,
            output_scores=True,
            return_dict_in_generate=True,
        )
        steps = model.compute_transition_scores(
            output.sequences, output.scores, normalize_logits=True
        )
        # The first token only starts the decoder, and padding follows a finished sentence.
        generated = output.sequences[:, 1:] != tokenizer.pad_token_id
        means = torch.where(generated, steps, 0).sum(dim=1) / generated.sum(dim=1)
        texts = tokenizer.batch_decode(output.sequences, skip_special_tokens=True)
        results.extend(zip(texts, means.tolist(), strict=True))
    return results


def main() -> None:
    """Write translation.csv."""
    with SENTENCES.open(encoding="utf-8", newline="") as file:
        pairs = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    translations = translate([pair["english"] for pair in pairs])
    rows = [
        {
            "id": f"sentence-{number:03d}",
            "source": pair["english"],
            "truth": pair["german"],
            "prediction": text,
            "confidence": round(confidence, 4),
        }
        for number, (pair, (text, confidence)) in enumerate(
            zip(pairs, translations, strict=True), 1
        )
    ]
    write_csv(EXAMPLES / "translation.csv", rows)


if __name__ == "__main__":
    main()
