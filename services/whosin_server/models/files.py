"""The pinned model files, found in a folder or on the Hugging Face Hub."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from whosin.errors import FailedPreconditionError


@dataclass(frozen=True)
class ModelFile:
    """One ONNX file. One with no repository is only ever read from a folder."""

    name: str
    sha256: str
    repository: str = ""
    revision: str = ""

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.name}"


YUNET = ModelFile(
    name="face_detection_yunet_2023mar_int8bq.onnx",
    sha256="49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    repository="opencv/face_detection_yunet",
    revision="3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
)
SFACE = ModelFile(
    name="face_recognition_sface_2021dec_int8bq.onnx",
    sha256="fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    repository="opencv/face_recognition_sface",
    revision="3d7082438a6e4551e840c9b2bb60b71e8da4b524",
)

_OTHER_WAYS = f"""\
To run without the hub, put these files in a folder DIR:
  {YUNET.url}
  {SFACE.url}
and run the same command with `--models DIR`, or set WHOSIN_MODELS=DIR.
In a checkout of Whosin, this runs on the test copies of the same files:
  make run PHOTOS=DIR MODELS=test"""


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def locate(file: ModelFile, folder: Path | None) -> Path:
    """Return the file's path, in the folder or else from the hub, having checked its content."""
    path = _download(file) if folder is None else folder / file.name
    try:
        found = sha256_of(path)
    except OSError as error:
        advice = f"\n{_OTHER_WAYS}" if file.repository else ""
        raise FailedPreconditionError(
            f"Cannot read the model {path}: {error.strerror}.{advice}", reason="MODEL_MISSING"
        ) from error
    if found != file.sha256:
        advice = f" Delete it and fetch it again: {file.url}" if file.repository else ""
        raise FailedPreconditionError(
            f"{path} is damaged or is another model: its SHA-256 is {found}, "
            f"not {file.sha256}.{advice}",
            reason="MODEL_CHECKSUM",
        )
    return path


def _download(file: ModelFile) -> Path:
    import huggingface_hub as hub  # Slow to import, and of no use with a folder.

    cached = hub.try_to_load_from_cache(file.repository, file.name, revision=file.revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # The download retries an unreachable hub for a long time; this asks once.
        hub.get_hf_file_metadata(hub.hf_hub_url(file.repository, file.name, revision=file.revision))
        return Path(hub.hf_hub_download(file.repository, file.name, revision=file.revision))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise FailedPreconditionError(
            f"Cannot download {file.name} from {file.repository} on the Hugging Face Hub: "
            f"{cause}\n{_OTHER_WAYS}",
            reason="MODEL_DOWNLOAD",
        ) from error
