"""Which of a photo's faces an export takes."""

from dataclasses import dataclass

from whosin import Face, FaceState, Photo

MOST_FOR_A_GUESS = 0.99
"""Only a label is certain."""


@dataclass(frozen=True)
class Selection:
    least_guess: float | None = None
    """Guesses at least this probable go too; with None, only labels."""

    def labels(self, photo: Photo) -> list[Face]:
        return [
            f for f in photo.faces if f.state == FaceState.FACE_STATE_LABELLED and not f.missing
        ]

    def guesses(self, photo: Photo) -> list[Face]:
        if self.least_guess is None:
            return []
        suggested = (f for f in photo.faces if f.state == FaceState.FACE_STATE_SUGGESTED)
        return [face for face in suggested if face.probability >= self.least_guess]
