"""Assigns each photo and avatar to training, calibration or evaluation."""

import zlib
from enum import Enum, auto
from pathlib import Path

PORTRAIT_SETS = "brazil", "congress", "faker", "parliament", "sfhq", "stock"
CALIBRATION_AVATARS = "Hispanic_F_3", "MENA_M_2", "X_NHPI_F_1"
EVALUATION_AVATARS = "Asian_F_3", "Black_M_3", "White_M_3"
EVALUATION_NONPERSONS = "dog5", "monster_toy", "wolf_plushie", "poop_emoji", "vase"


class Split(Enum):
    TRAINING = auto()
    CALIBRATION = auto()  # also the validation set during training
    EVALUATION = auto()


def get_split(path: Path) -> Split:
    """The split of a file in the data directory. All files of one subject share a split."""
    subject = path.stem.rsplit("_", 1)[0]
    match path.parent.name:
        case "avatars":
            calibration, evaluation = subject in CALIBRATION_AVATARS, subject in EVALUATION_AVATARS
        case "nonperson":
            calibration, evaluation = False, subject in EVALUATION_NONPERSONS
        case "pointing":
            number = int(path.stem.removeprefix("person")[:2])
            calibration, evaluation = number == 7, number > 7
        case "london":
            calibration = int(path.stem[:3]) % 2 == 1
            evaluation = not calibration
        case _:
            checksum = zlib.crc32(path.stem.encode())
            calibration, evaluation = checksum % 24 == 1, checksum % 12 == 0
    return Split.EVALUATION if evaluation else Split.CALIBRATION if calibration else Split.TRAINING


def list_files(data_directory: Path, set_names: tuple[str, ...], split: Split) -> list[Path]:
    """The images or avatars of these sets that belong to `split`, in name order."""
    return [
        path
        for name in set_names
        for path in sorted((data_directory / name).rglob("*"))
        if path.suffix in (".jpg", ".webp", ".npz") and get_split(path) is split
    ]
