"""Folders as users have them, and the commands that read them."""

import io
import json
import os
import re
import shutil
import subprocess
import zipfile
from xml.sax.saxutils import escape, quoteattr

import pytest
from PIL import Image
from PIL.ExifTags import Base
from PIL.PngImagePlugin import PngInfo
from typer import Typer
from typer.testing import CliRunner

from tests.detection.files import exif_of, saved, xmp_of
from tests.detection.test_formats import STORED_AS
from tests.scenes import ANN, BETH
from whosin import FaceState
from whosin_server.cli.export import export
from whosin_server.cli.identify import identify as identify_command
from whosin_server.cli.import_ import import_
from whosin_server.cli.manage.backfill import backfill

COMMANDS = {"identify": identify_command, "import": import_, "export": export, "backfill": backfill}
LABELLED = FaceState.FACE_STATE_LABELLED

PAIR = Image.new("RGB", (480, 320), (120, 130, 140))
PAIR.paste(ANN, (0, 0))
PAIR.paste(BETH, (200, 40))
ANN_AT, BETH_AT = (0.21, 0.26, 0.14, 0.25), (0.63, 0.44, 0.17, 0.3)
"""The centre, width and height of each face in PAIR. No turn or flip maps one on to a face."""


def turned(picture, orientation):
    return picture.transpose(STORED_AS[orientation]) if orientation > 1 else picture


def file_of(picture, kind="JPEG", orientation=1, xmp=None, clock=None):
    """Return a file that shows the picture once its orientation is applied."""
    tags = {Base.Orientation: orientation}
    options = {"xmp": xmp} if xmp else {}
    if xmp and kind == "TIFF":
        tags[700] = xmp
    elif xmp and kind == "PNG":
        options["pnginfo"] = PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    exif = exif_of(tags, clock and {Base.DateTimeOriginal: clock})
    return saved(turned(picture, orientation), kind, exif=exif, **options)


SMALL = PAIR.resize((96, 64))
JPEG = file_of(SMALL)


def faces_of(metadata):
    return {face.name: pytest.approx(face.rectangle, abs=0.002) for face in metadata.faces}


def stored(area, orientation):
    """Find where an upright area lies in the stored pixels, by turning a picture of it."""
    x, y, width, height = (round(1000 * side) for side in area)
    mask = Image.new("L", (1000, 1000))
    mask.paste(255, (x - width // 2, y - height // 2, x + width // 2, y + height // 2))
    left, top, right, bottom = (side / 1000 for side in turned(mask, orientation).getbbox())
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def mwg(*faces, size=None, kind="Face", beside=""):
    """Return a packet with a region for each (name, area)."""
    items = "".join(
        f'<rdf:li><rdf:Description r:Name={quoteattr(name)} r:Type="{kind}">'
        f'<r:Area a:x="{x}" a:y="{y}" a:w="{w}" a:h="{h}" a:unit="normalized"/>'
        "</rdf:Description></rdf:li>"
        for name, (x, y, w, h) in faces
    )
    applied = f'<r:AppliedToDimensions d:w="{size[0]}" d:h="{size[1]}"/>' if size else ""
    return xmp_of(
        'xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/" '
        'xmlns:a="http://ns.adobe.com/xmp/sType/Area#" '
        'xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#"',
        f'<r:Regions rdf:parseType="Resource">{applied}<r:RegionList><rdf:Bag>{items}</rdf:Bag>'
        f"</r:RegionList></r:Regions>{beside}",
    )


def microsoft(*faces):
    """As `mwg`; an area may be None."""

    def rectangle(x, y, w, h):
        return f'p:Rectangle="{x - w / 2}, {y - h / 2}, {w}, {h}"'

    items = "".join(
        f"<rdf:li p:PersonDisplayName={quoteattr(name)} {rectangle(*area) if area else ''}/>"
        for name, area in faces
    )
    return xmp_of(
        'xmlns:m="http://ns.microsoft.com/photo/1.2/" '
        'xmlns:i="http://ns.microsoft.com/photo/1.2/t/RegionInfo#" '
        'xmlns:p="http://ns.microsoft.com/photo/1.2/t/Region#"',
        f'<m:RegionInfo rdf:parseType="Resource"><i:Regions><rdf:Bag>{items}</rdf:Bag>'
        "</i:Regions></m:RegionInfo>",
    )


def digikam(*faces):
    """As `mwg`, with each face given again in Microsoft's form."""
    description = re.search(rb"<rdf:Description.*</rdf:Description>", microsoft(*faces), re.DOTALL)
    return mwg(*faces).replace(b"</rdf:RDF>", description[0] + b"</rdf:RDF>")


def takeout(timestamp="", *names, place=(0, 0), **fields):
    return json.dumps(
        {
            "photoTakenTime": {"timestamp": str(timestamp)},
            "geoData": {"latitude": place[0], "longitude": place[1]},
            "people": [{"name": name} for name in names],
            **fields,
        }
    ).encode()


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def whosin(command, *arguments, status=0):
    """Run a command in this process, which is much quicker than starting another."""
    app = Typer()
    app.command()(COMMANDS[command])
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def identify(folder, models, *options, status=0):
    """Return each file's line by its path within the folder, and what went to standard error."""
    result = whosin("identify", folder, "--json", "--models", models, *options, status=status)
    lines = map(json.loads, result.stdout.splitlines())
    return {os.path.relpath(line["file"], folder): line for line in lines}, result.stderr


def labels_of(library):
    """Return the labelled names in each photo, from left to right, by its file's name."""
    return {
        photo.title.rpartition("/")[2]: [
            face.name for face in photo.faces if face.state == LABELLED
        ]
        for photo in library.list_photos()
        if not photo.is_reference
    }


def exiftool(*arguments):
    """Return what ExifTool reads, with structures kept and numbers unformatted."""
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")
    command = ["exiftool", "-json", "-struct", "-n", "-q", *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout or "[]")


def zip_of(files, method=zipfile.ZIP_DEFLATED, folder="Takeout/Google Photos/Trip/"):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(folder + name, content)
    return packed.getvalue()


_NAMESPACES = (
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/" '
    'xmlns:digiKam="http://www.digikam.org/ns/1.0/"'
)


def listed(array, *items, kind="Bag"):
    """Return an XMP property that holds a list of texts."""
    entries = "".join(f"<rdf:li>{escape(item)}</rdf:li>" for item in items)
    return f"<{array} {_NAMESPACES}><rdf:{kind}>{entries}</rdf:{kind}></{array}>"


def keywords(*paths):
    """Return the properties in which Lightroom keeps keywords such as "People|Ann"."""
    ends = (path.rpartition("|")[2] for path in paths)
    return listed("lr:hierarchicalSubject", *paths) + listed("dc:subject", *ends)


def described(caption):
    return xmp_of("", listed("dc:description", caption, kind="Alt"))


def rect64(area):
    x, y, width, height = area
    corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return f"rect64({''.join(f'{round(side * 65535):04x}' for side in corners).lstrip('0')})"


def picasa(file_name, *faces, more=""):
    """Return a `.picasa.ini` with a face for each (name, area)."""
    contacts = "".join(f"{i:016x}={name};;\r\n" for i, (name, _) in enumerate(faces, 10))
    marked = ";".join(f"{rect64(area)},{i:x}" for i, (_, area) in enumerate(faces, 10))
    return f"[Contacts2]\r\n{contacts}[{file_name}]\r\nfaces={marked}\r\n{more}".encode()
