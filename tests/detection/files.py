"""Pictures, and the files that they are saved as."""

import io

import numpy as np
import pillow_heif
from PIL import Image
from PIL.ExifTags import IFD
from skimage import data

PORTRAIT = Image.fromarray(data.astronaut()).crop((112, 20, 432, 260))
PORTRAIT_BOX = (0.217, 0.196, 0.271, 0.454)

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF")


def saved(picture, kind="JPEG", **options):
    file = io.BytesIO()
    if kind == "HEIF":
        # Not as a Pillow plugin, which would also replace the decoder under test.
        heif = pillow_heif.from_bytes(picture.mode, picture.size, picture.tobytes())
        heif.save(file, enc_params={"preset": "ultrafast"}, **options)
    else:
        picture.save(file, kind, **({"speed": 10} if kind == "AVIF" else {}), **options)
    return file.getvalue()


def exif_of(main=None, exif=None, gps=None):
    tags = Image.Exif()
    tags.update(main or {})
    for directory, values in ((IFD.Exif, exif), (IFD.GPSInfo, gps)):
        if values:
            tags[directory] = values
    return tags.tobytes()


def xmp_of(attributes="", elements=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
      <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/"
            xmlns:xmp="http://ns.adobe.com/xap/1.0/"
            xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" {attributes}>{elements}
        </rdf:Description>
      </rdf:RDF>
    </x:xmpmeta>""".encode()


def box_of(face):
    return np.array([face.box.x, face.box.y, face.box.width, face.box.height])


def probability_of(face):
    """That it is a real face."""
    return face.evidence.focal_sets[0].mass
