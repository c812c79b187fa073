# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy==2.4.6", "pillow==13.0.0"]
# ///
"""Read degraded lines of text with Tesseract.

Needs `tesseract` with its English data, and the DejaVu fonts (on Debian, tesseract-ocr and
fonts-dejavu).
"""

import csv
import io
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from example_files import EXAMPLES, write_csv
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SEED = 1
LINES = 250
FONTS = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "DejaVuSansMono.ttf", "DejaVuSerif-Italic.ttf")

# Names, codes and amounts are there because Tesseract's dictionary cannot repair them.
TEMPLATES = (
    "{name} sent {count} {goods} to {place} on {day}.",
    "Invoice {code} for {amount} is due by {day}.",
    "Please ask {name} whether the {goods} have left {place}.",
    "The driver found {count} {state} {goods} behind the gate.",
    "Order {code} was held in {place} because the {goods} were {state}.",
    "We paid {amount} for the {goods}, which arrived {state}.",
    "On {day}, {name} will count the {goods} again.",
    "Why has nobody in {place} signed for parcel {code}?",
    "A refund of {amount} went to {name} last {day}.",
    "Keep the {state} {goods} apart until {name} returns from {place}.",
    "Only {count} {goods} remain, so the price rises on {day}.",
    "{name} says the ferry to {place} leaves before dawn.",
)
WORDS = {
    "name": ("Ms Okafor", "Dr Lindqvist", "Mr Iyer", "Noor", "Mateo", "Wilhelmina", "Mrs Quill"),
    "goods": ("lamps", "barrels", "violins", "blankets", "hinges", "melons", "filters", "clocks"),
    "place": ("Lille", "Porto", "Tallinn", "Mombasa", "Cork", "Osaka", "Halifax", "Quito"),
    "day": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "state": ("damp", "unlabelled", "broken", "dusty", "faulty", "burnt", "incomplete"),
}


def sentence(rng: np.random.Generator) -> str:
    """Fill in one template."""
    return str(rng.choice(TEMPLATES)).format(
        count=rng.integers(2, 400),
        amount=f"${rng.uniform(5, 2000):,.2f}",
        code=f"{''.join(rng.choice(list('BDGIKOSZ'), 2))}-{rng.integers(1000, 10_000)}",
        **{slot: rng.choice(words) for slot, words in WORDS.items()},
    )


def render(text: str, font_name: str) -> Image.Image:
    """Draw one line, black on white."""
    font = ImageFont.truetype(font_name, 28)
    image = Image.new("L", (int(font.getlength(text)) + 40, 64), 255)
    ImageDraw.Draw(image).text((20, 14), text, font=font, fill=0)
    return image


def blurred(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Put the line out of focus."""
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(2.3, 3.1)))


def grainy(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Add the grain of a dim photograph."""
    pixels = rng.normal(np.asarray(image), rng.uniform(70, 110))
    noisy = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return noisy.filter(ImageFilter.GaussianBlur(1))


def faxed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Reduce the line to coarse black and white dots."""
    scale = rng.uniform(0.34, 0.52)
    small = image.resize((int(image.width * scale), int(image.height * scale)))
    return small.point(lambda grey: 255 * (grey > 165)).resize(image.size)


def scratched(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Draw stray pen marks over the line."""
    marked = image.copy()
    pen = ImageDraw.Draw(marked)
    for _ in range(rng.integers(2, 8)):
        x, y = rng.uniform(0, image.width), rng.uniform(15, 45)
        pen.line((x, y, x + rng.uniform(-40, 40), y + rng.uniform(-16, 16)), fill=0, width=2)
    return marked


CONDITIONS: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "clean": lambda image, _: image,
    "blurred": blurred,
    "grainy": grainy,
    "faxed": faxed,
    "scratched": scratched,
}


def recognise(images: list[Image.Image]) -> list[list[tuple[str, float]]]:
    """Return each image's words, with Tesseract's confidences moved from 0-100 to 0-1."""
    with tempfile.TemporaryDirectory() as folder:
        # One file of many pages loads the model once.
        pages = Path(folder) / "lines.tiff"
        images[0].save(pages, save_all=True, append_images=images[1:])
        output = subprocess.check_output(
            ["tesseract", pages, "stdout", "-l", "eng", "--psm", "7", "tsv", "quiet"],
            encoding="utf-8",
            # Threads cost more than they save on images this small.
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
        )
    words: list[list[tuple[str, float]]] = [[] for _ in images]
    for row in csv.DictReader(io.StringIO(output), delimiter="\t", quoting=csv.QUOTE_NONE):
        # Layout rows have no text, so they add nothing.
        for word in row["text"].split():
            words[int(row["page_num"]) - 1].append((word, float(row["conf"]) / 100))
    return words


def main() -> None:
    """Write transcription.csv."""
    rng = np.random.default_rng(SEED)
    truths: list[str] = []
    while len(truths) < LINES:
        if (text := sentence(rng)) not in truths:
            truths.append(text)
    conditions = list(CONDITIONS) * (LINES // len(CONDITIONS))
    images = [
        CONDITIONS[condition](render(truth, str(rng.choice(FONTS))), rng)
        for truth, condition in zip(truths, conditions, strict=True)
    ]
    lines = zip(conditions, truths, recognise(images), strict=True)
    rows = [
        {
            "id": f"line-{number:03d}",
            "condition": condition,
            "truth": truth,
            "prediction": " ".join(word for word, _ in words),
            "confidence": " ".join(f"{confidence:.4f}" for _, confidence in words),
        }
        for number, (condition, truth, words) in enumerate(lines, 1)
    ]
    write_csv(EXAMPLES / "transcription.csv", rows)


if __name__ == "__main__":
    main()
