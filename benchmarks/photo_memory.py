"""Peak memory for the largest photo that each format's limit admits. Needs Linux.

Encoding the files takes several minutes.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import pillow_heif
from PIL import Image, ImageCms

SCRIPT = """
import re, sys, squareon
from squareon.io.images import Photo
photo = Photo(sys.argv[1])
squareon.Assessor().assess(photo)
photo.pixels()
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 // 10**6)
"""
# The name, the mode, megapixels, and options for saving.
CASES = [
    ("baseline.jpg", "RGB", 210, {}),
    ("progressive.jpg", "RGB", 210, {"progressive": True}),
    ("cmyk.jpg", "CMYK", 65, {}),
    ("rgba.png", "RGBA", 65, {"compress_level": 1}),
    ("float.tif", "F", 65, {"compression": "tiff_lzw"}),
    ("rgba.webp", "RGBA", 65, {"method": 0}),
    ("rgba.avif", "RGBA", 35, {"speed": 10}),  # the largest AV1 frame; larger files are grids
    ("rgba.jp2", "RGBA", 40, {"quality_layers": [200]}),
    ("rgb.heic", "RGB", 110, {"tile_size": 1024, "enc_params": {"preset": "ultrafast"}}),
]


def create_file(path: Path, mode: str, megapixels: int, options: dict) -> None:
    """The file needs every copy: it is rotated, and has a colour profile that is not sRGB."""
    side = math.isqrt(megapixels * 10**6) // 16 * 16
    image = Image.new(mode, (side, side), 100 if mode == "F" else (90, 120, 150, 200)[: len(mode)])
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    (exif := Image.Exif())[0x0112] = 6
    encoder = pillow_heif.from_pillow(image) if path.suffix == ".heic" else image
    encoder.save(path, exif=exif.tobytes(), icc_profile=profile, **options)


def main() -> None:
    print("| File | Megapixels | Peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for name, mode, megapixels, options in CASES:
            create_file(path := Path(directory, name), mode, megapixels, options)
            peak = subprocess.check_output([sys.executable, "-c", SCRIPT, path], text=True)
            print(f"| {name} | {megapixels} | {peak.strip()} |", flush=True)


if __name__ == "__main__":
    main()
