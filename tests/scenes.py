"""Small photos of two people, made from the public-domain portraits that two libraries ship."""

import io

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageEnhance
from skimage import data

SLOT = (200, 280)

ANN = Image.fromarray(data.astronaut()).crop((85, 0, 365, 392)).resize(SLOT)
BETH = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).crop((50, 0, 478, 600))
BETH = BETH.resize(SLOT)


def photo_of(*heads, shot=0, taken_at=None, slots=None):
    """Return a JPEG of people side by side. Each `shot` has its own tilt and light."""
    random = np.random.default_rng(shot)
    canvas = Image.new("RGB", (SLOT[0] * (slots or max(len(heads), 1)), SLOT[1]), (120, 130, 140))
    for slot, head in enumerate(heads):
        if head is not None:
            tilted = head.rotate(random.uniform(-6, 6), Image.Resampling.BICUBIC)
            canvas.paste(tilted, (SLOT[0] * slot, 0))
    exif = Image.Exif()
    if taken_at:
        exif.get_ifd(0x8769)[0x9003] = taken_at.replace("-", ":").replace("T", " ")
    file = io.BytesIO()
    lit = ImageEnhance.Brightness(canvas).enhance(random.uniform(0.85, 1.1))
    lit.save(file, "JPEG", quality=90, exif=exif)
    return file.getvalue()


def first_names(photo):
    """Return each face's first candidate's name, from left to right."""
    return [face.ranking.candidates[0].name for face in photo.faces]
