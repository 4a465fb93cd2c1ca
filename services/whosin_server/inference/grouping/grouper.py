"""From an album to clusters of faces that seem to be one person each."""

from collections.abc import Set

import numpy as np

from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album
from whosin_server.inference.grouping.claims import bonds, claims_by_face
from whosin_server.inference.grouping.clusters import Clusters, Crowd
from whosin_server.inference.grouping.looks import Looks
from whosin_server.inference.grouping.sorting import sort_out
from whosin_server.inference.grouping.ties import measure_ties
from whosin_server.inference.ranking import Ranker


class Grouper:
    """Thread-safe. Results depend on neither the order of arrival nor earlier groups."""

    def __init__(self, workers: Workers, ranker: Ranker) -> None:
        self._workers, self._ranker = workers, ranker

    def group(self, album: Album, doubtful: Set[str] = frozenset()) -> list[list[str]]:
        """Return clusters of face ids, each in order of time. Faces said not to be faces are left
        out, and so are the `doubtful` ones, unless a person has named or pinned them."""
        said, indexes = album.statements, self._ranker.indexes_of(album.photos)
        gallery, claims = indexes.gallery, claims_by_face(said)
        bond_of = bonds(said, claims)
        left_out = {*said.non_faces, *(face_id for face_id in doubtful if face_id not in bond_of)}
        rows = np.flatnonzero([face.id not in left_out for face in gallery.faces])
        if not len(rows):
            return []
        faces = [gallery.faces[row] for row in rows.tolist()]
        number_of = np.full(len(gallery), -1)
        number_of[rows] = np.arange(len(rows))
        ties, resemblances = measure_ties(self._workers, indexes)
        crowd = Crowd(
            recognition=self._workers.recognition,
            looks=Looks.of(faces),
            ties=ties.renumbered(number_of, number_of),
            resemblances=resemblances.renumbered(number_of, number_of),
            photo_of=gallery.photo_of[rows],
            claims={at: claims[face.id] for at, face in enumerate(faces) if face.id in claims},
            is_bound=np.array([face.id in bond_of for face in faces]),
        )
        firsts: dict[object, int] = {}
        keys = [firsts.setdefault(bond_of.get(face.id, at), at) for at, face in enumerate(faces)]
        final = sort_out(Clusters(crowd, np.array(keys)))

        clusters: dict[int, list[str]] = {}
        for face, cluster in zip(faces, final.of_face.tolist(), strict=True):
            clusters.setdefault(cluster, []).append(face.id)
        return list(clusters.values())
