"""Labels attributes with SigLIP."""

import tomllib
import zlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from squareon.core.geometry import Square
from squareon.models.crops import crop_square
from training.face.portraits import Portrait

TEACHER = "google/siglip-base-patch16-224"
TEACHER_PIXELS = 160
# The teacher labels one portrait in this many. The other sets are labelled whole.
SAMPLING_INTERVALS = {"brazil": 6, "parliament": 7, "congress": 6}
# For each attribute: the prompts for it and against it.
PROMPTS = {
    "sunglasses": (
        "wearing sunglasses, wearing dark tinted sunglasses",
        "wearing clear eyeglasses, with bare eyes",
    ),
    "glasses": (
        "wearing glasses, wearing eyeglasses, wearing rimless spectacles, wearing sunglasses",
        ", with bare eyes, with bushy eyebrows",
    ),
    "head_covering": (
        "wearing a hat, wearing a cap, wearing a headscarf, wearing a turban, wearing a hood,"
        " wearing a headdress",
        "with short hair, with long hair, with a bald head, with curly hair, with an afro,"
        " with braided hair",
    ),
    "expression": (
        "smiling, laughing, grinning, screaming, with a surprised face, sticking out the tongue",
        "with a neutral expression, with a serious face, with a blank expression",
    ),
}
# A logit under the first bound is a negative, over the second a positive, and else unknown.
LOGIT_BOUNDS = {"sunglasses": (1.75, 1.75), "glasses": (-1, 0.1), "head_covering": (0.9, 1.9)}
NEUTRAL_LOGIT = -1.1


def select_portraits(portraits: list[Portrait]) -> list[Portrait]:
    def is_selected(name: str) -> bool:
        source = name.split("/")[0]
        interval = SAMPLING_INTERVALS.get(source, 1)
        return zlib.crc32(name.encode()) // 12 % interval == 0

    return [portrait for portrait in portraits if is_selected(portrait.name)]


@torch.no_grad()
def embed_portraits(portraits: list[Portrait]) -> dict[str, np.ndarray]:
    """SigLIP's unit-length image embeddings, by portrait name."""
    from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic
    from transformers import SiglipVisionModel

    model = SiglipVisionModel.from_pretrained(TEACHER).eval()
    model = quantize_dynamic(model, {torch.nn.Linear: per_channel_dynamic_qconfig})
    embeddings = {}
    for portrait in portraits:
        x, y, side = portrait.face
        region = Square(x, y - 0.2 * side, 1.8 * side)
        crop = crop_square(Image.fromarray(portrait.pixels), region, TEACHER_PIXELS)
        batch = torch.tensor(np.asarray(crop)).permute(2, 0, 1)[None] / 127.5 - 1
        embedding = model(batch, interpolate_pos_encoding=True).pooler_output[0]
        embeddings[portrait.name] = (embedding / embedding.norm()).numpy()
    return embeddings


@torch.no_grad()
def embed_texts(texts: list[str]) -> np.ndarray:
    from transformers import AutoTokenizer, SiglipTextModel

    tokens = AutoTokenizer.from_pretrained(TEACHER)(texts, padding="max_length", max_length=64)
    embeddings = SiglipTextModel.from_pretrained(TEACHER)(torch.tensor(tokens.input_ids))
    return torch.nn.functional.normalize(embeddings.pooler_output).numpy()


def label_portraits(portraits: list[Portrait], embeddings: dict[str, np.ndarray]) -> list[Portrait]:
    """Set each portrait's `attributes`, NaN where unknown, and drop the ambiguous portraits."""
    corrections = tomllib.loads(Path(__file__).with_name("corrections.toml").read_text())
    labelled = [portrait for portrait in portraits if portrait.name in embeddings]
    logits = _compute_logits(np.array([embeddings[portrait.name] for portrait in labelled]))
    for portrait in portraits:  # the sampled sets are official portraits, without these defects
        portrait.attributes = dict.fromkeys(corrections["positive"], 0.0)
        portrait.attributes |= {"glasses": np.nan, "head_covering": np.nan}
    for name, (low, high) in LOGIT_BOUNDS.items():
        for portrait, logit in zip(labelled, logits[name], strict=True):
            portrait.attributes[name] = 1.0 if logit > high else 0.0 if logit <= low else np.nan
    _label_expressions(portraits, labelled, logits["expression"])
    by_stem = {portrait.name.rsplit(".", 1)[0]: portrait for portrait in portraits}
    for name, stems in corrections["positive"].items():
        for stem in by_stem.keys() & stems:
            by_stem[stem].attributes[name] = 1.0
    return [portrait for stem, portrait in by_stem.items() if stem not in corrections["ambiguous"]]


def _compute_logits(image_embeddings: np.ndarray) -> dict[str, np.ndarray]:
    groups = [group.split(",") for pair in PROMPTS.values() for group in pair]
    texts = [f"a photo of a person {text.strip()}".strip() for group in groups for text in group]
    similarities = torch.tensor(100 * image_embeddings @ embed_texts(texts).T)
    evidence = [part.logsumexp(1).numpy() for part in similarities.split([*map(len, groups)], 1)]
    return {name: evidence[2 * i] - evidence[2 * i + 1] for i, name in enumerate(PROMPTS)}


def _label_expressions(
    portraits: list[Portrait], labelled: list[Portrait], logits: np.ndarray
) -> None:
    """The mean of SigLIP's logit and of its ridge regression on the face mesh."""

    def compute_shape(portrait: Portrait) -> np.ndarray:
        right, left = portrait.eye_centers @ (1, 1j)
        aligned = (portrait.mesh @ (1, 1j) - (left + right) / 2) / (left - right)
        return np.r_[aligned.real, aligned.imag, 1]

    shapes, logits = np.array([*map(compute_shape, labelled)]), logits.clip(-3.5, 2)
    weights = np.linalg.solve(shapes.T @ shapes + 0.1 * np.eye(shapes.shape[1]), shapes.T @ logits)
    by_name = dict(zip((portrait.name for portrait in labelled), logits, strict=True))
    for portrait in portraits:
        estimate = compute_shape(portrait) @ weights
        logit = (estimate + by_name.get(portrait.name, estimate)) / 2 - NEUTRAL_LOGIT
        logit += 40 * max(0, portrait.lip_gap - 0.05)
        portrait.attributes["expression"] = float(1 / (1 + np.exp(-2 * logit)))
