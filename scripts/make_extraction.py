# /// script
# requires-python = ">=3.11"
# dependencies = ["sentencepiece", "torch==2.13.0", "transformers==5.27.1"]
# ///
"""Ask Flan-T5-base, downloaded from Hugging Face, for the fields of simulated invoices."""

import json
import random

import torch
from example_files import EXAMPLES, write_csv
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-base"
INVOICES = 100
ASK = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".'
QUESTIONS = {
    "seller": "Which company sent the invoice?",
    "number": "What is the invoice number?",
    "total": "What is the total amount?",
    "due_date": "When is the payment due?",
    "order": "What is the purchase order number?",
}
PLACES = ("Alder", "Birchwood", "Coldwater", "Dunmore", "Eastgate", "Fenwick", "Harbor", "Juniper")
TRADES = ("Supplies", "Printing", "Logistics", "Electric", "Catering", "Software", "Timber")
MONTHS = ("January", "February", "March", "April", "May", "June", "July", "August", "September")
# Each invoice takes one wording of each line. A line whose field is empty is left out.
LINES = {
    "seller": ("This invoice is from {seller}.", "Issued by {seller} to {buyer}.", "{seller}."),
    "number": ("Invoice number: {number}.", "Invoice {number}.", "Our ref. {number}."),
    "issued": ("Dated {issued}.", "Date of issue: {issued}."),
    "order": ("Purchase order: {order}.", "Your order {order}.", "PO number {order}."),
    "total": ("The total is {total}.", "Net {net}, tax {tax}, total {total}.", "To pay: {total}."),
    "due_date": ("Payment is due on {due_date}.", "Please pay by {due_date}."),
}


def invoice(rng: random.Random) -> tuple[str, dict[str, str]]:
    """The text of an invoice, and its fields."""
    seller, buyer = (f"{place} {rng.choice(TRADES)}" for place in rng.sample(PLACES, 2))
    net, month = rng.randrange(20, 9000), rng.randrange(len(MONTHS) - 1)
    fields = {
        "seller": seller,
        "buyer": buyer,
        "number": rng.choice(("INV-{}", "{}", "A{}")).format(rng.randrange(1000, 99999)),
        "issued": f"{MONTHS[month]} {rng.randint(1, 28)}",
        "order": str(rng.randrange(100000, 999999)) if rng.random() < 0.6 else "",
        "net": f"{net:,.2f}",
        "tax": f"{net * 0.2:,.2f}",
        "total": f"{net * 1.2:,.2f}",
        "due_date": f"{MONTHS[month + 1]} {rng.randint(1, 28)}" if rng.random() < 0.7 else "",
    }
    lines = [rng.choice(each).format(**fields) for name, each in LINES.items() if fields[name]]
    # The books hold an amount as a plain number, however the invoice printed it.
    return " ".join(lines), fields | {"total": str(round(net * 1.2, 2))}


def main() -> None:
    """Write extraction.csv, with each greedy answer's token log-probabilities, end included."""
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval()
    rng, rows = random.Random(0), []
    for number in range(1, INVOICES + 1):
        text, fields = invoice(rng)
        prompts = [f"{ASK}\n\n{text}\n\n{question}" for question in QUESTIONS.values()]
        output = model.generate(
            **tokenizer(prompts, return_tensors="pt", padding=True),
            max_new_tokens=12,
            do_sample=False,
            output_scores=True,
            return_dict_in_generate=True,
        )
        steps = model.compute_transition_scores(
            output.sequences, output.scores, normalize_logits=True
        )
        for field, tokens, logprobs in zip(QUESTIONS, output.sequences, steps, strict=True):
            # The first token only starts the decoder, and padding follows a finished answer.
            generated = logprobs[tokens[1:] != tokenizer.pad_token_id].tolist()
            rows.append(
                {
                    "id": f"field-{len(rows) + 1:03d}",
                    "invoice": f"invoice-{number:03d}",
                    "field": field,
                    "truth": fields[field],
                    "prediction": tokenizer.decode(tokens, skip_special_tokens=True),
                    "logprobs": json.dumps([round(each, 4) + 0.0 for each in generated]),
                }
            )
    write_csv(EXAMPLES / "extraction.csv", rows)


if __name__ == "__main__":
    main()
