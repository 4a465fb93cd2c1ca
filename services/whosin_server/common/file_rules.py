"""Which files of a folder are added. `whosin import` follows these rules, and so does the page.

The page is sent them as JSON, so each pattern must mean the same to Python and to JavaScript.
"""

from whosin.limits import MAX_PHOTO_BYTES, MAX_VIDEO_BYTES
from whosin.videos import SIGNATURE as VIDEO_SIGNATURE

PHOTO, VIDEO, OTHER_VIDEO = "photo", "video", "unsupported video"
RAW, JPEG_XL, OTHER = "RAW", "JPEG XL", "other"

KIND_BY_SUFFIX = {
    f".{suffix}": kind
    for kind, suffixes in {
        PHOTO: "avif bmp gif heic heif hif jfif jpe jpeg jpg mpo png tif tiff webp",
        VIDEO: "3g2 3gp m4v mkv mov mp mp4 mv webm",
        OTHER_VIDEO: "avi flv insv lrv m2ts mpeg mpg mts vob wmv",
        RAW: "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw "
        "rw2 rwl sr2 srf srw x3f",
        JPEG_XL: "jxl",
    }.items()
    for suffix in suffixes.split()
}
KIND_BY_REFUSAL = {
    "UNSUPPORTED_VIDEO": OTHER_VIDEO,
    "UNSUPPORTED_RAW": RAW,
    "UNSUPPORTED_JPEG_XL": JPEG_XL,
}

_BRANDS = rb".{4}ftyp(?:.{4}){0,12}?"
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{4}\0{4}",
    JPEG_XL: rb"\xff\x0a|\0\0\0\x0cJXL ",
    RAW: rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|II\x1a\0.{2}HEAP|FUJIFILM|FOVb|\0MRM|.{4}ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": _BRANDS + rb"avi[fs]",
    "HEIF": _BRANDS + rb"(?:he[iv][cxms]|m[is]f1)",
    OTHER_VIDEO: rb"RIFF.{4}AVI |\0\0\x01[\xb3\xba]|FLV\x01|0&\xb2u"
    rb"|(?:G@.{186}|.{4}G@.{186}.{4})G",
}
"""How a file starts, by Pillow's name for its format or by a kind that is not read. The first
that fits holds."""
SIGNATURE_BYTES = 2**10
BARE_SIGNATURE_BYTES = 12
"""A HEIC cut this short starts just as a video does."""

# What operating systems, storage servers and photo managers keep for themselves.
HOUSEKEEPING_NAMES = (
    *("@eadir", "@__thumb", "thumbnails", "thumbs", "thumbs.db", "desktop.ini", "__macosx"),
    *("#recycle", "#snapshot", "@recycle", "$recycle.bin"),
    *("lost+found", "system volume information", "picasa.ini"),
)
HOUSEKEEPING_SUFFIXES = (".lrdata", ".thm", ".xmp", ".json", ".aae")
NO_MEDIA = ".nomedia"
"""Android's mark for a folder of stickers, caches and the like."""

APPLE_LIBRARY_SUFFIXES = (".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary")
APPLE_ORIGINALS = ("originals", "masters")

LARGEST_CLIP_BYTES = 64 * 2**20
LONGEST_CLIP_SECONDS = 6
"""A longer namesake is a video of its own, with a poster or a photo of the same number."""
CLIP_ENDING = r"(?:_hevc|_3|\(\d+\))$"
"""iCloud's downloads, Apple's library and Takeout add these to the still's name."""
CONTENT_ID = rb"[\dA-F]{8}(?:-[\dA-F]{4}){3}-[\dA-F]{12}"
"""An iPhone's still has its clip's id, as plain text, in the maker's note."""
STILL_METADATA_BYTES = 2**18


def for_page() -> dict[str, object]:
    return {
        "kindBySuffix": KIND_BY_SUFFIX,
        "kindByRefusal": KIND_BY_REFUSAL,
        "signatures": [(name, pattern.decode()) for name, pattern in SIGNATURES.items()],
        "videoSignature": VIDEO_SIGNATURE.decode(),
        "signatureBytes": SIGNATURE_BYTES,
        "bareSignatureBytes": BARE_SIGNATURE_BYTES,
        "housekeepingNames": HOUSEKEEPING_NAMES,
        "housekeepingSuffixes": HOUSEKEEPING_SUFFIXES,
        "noMedia": NO_MEDIA,
        "appleLibrarySuffixes": APPLE_LIBRARY_SUFFIXES,
        "appleOriginals": APPLE_ORIGINALS,
        "largestClipBytes": LARGEST_CLIP_BYTES,
        "longestClipSeconds": LONGEST_CLIP_SECONDS,
        "clipEnding": CLIP_ENDING,
        "contentId": CONTENT_ID.decode(),
        "stillMetadataBytes": STILL_METADATA_BYTES,
        "maxBytes": {PHOTO: MAX_PHOTO_BYTES, VIDEO: MAX_VIDEO_BYTES},
    }
