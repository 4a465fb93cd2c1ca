"""Telling what an erasure removed."""

from whosin import ErasureReceipt
from whosin_server.cli.terminal import counted, say


def what_goes(receipt: ErasureReceipt) -> str:
    faces = counted(len(receipt.face_ids), "face")
    return f"{faces} and {counted(len(receipt.photo_ids), 'reference photo')}"


def tell_the_rest(receipt: ErasureReceipt, *, dry_run: bool) -> None:
    if dry_run and receipt.face_ids:
        say(f"The faces: {' '.join(receipt.face_ids)}")
    if receipt.doubtful_face_ids:
        say(f"Doubtful, and kept unless given as --also: {' '.join(receipt.doubtful_face_ids)}")
    if receipt.pending:
        say("This is not yet all: the rest is erased in the background.")
