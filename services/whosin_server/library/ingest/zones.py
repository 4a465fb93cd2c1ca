"""The local time of a video that was dated only in UTC, as most Android phones do.

Events go by the clock on the wall, so such a video would lie hours from the photos around it.
"""

from datetime import datetime, timedelta

from whosin_server.common import clocks
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.db.schema import photos
from whosin_server.library.db.scope import Scope

_UTC = "+00:00"
_NEAR = timedelta(hours=24)
_WIDEST_OFFSET = timedelta(hours=14)


def local_time(scope: Scope, analysis: Analysis) -> str:
    """Return the file's time; for such a video, in the zone of the nearest photo that has one."""
    if not (analysis.duration and analysis.taken_at.endswith(_UTC)):
        return analysis.taken_at
    time = datetime.fromisoformat(analysis.taken_at)
    start, end = (clocks.wall_seconds(time + way * (_NEAR + _WIDEST_OFFSET)) for way in (-1, 1))
    around = scope.query(photos, photos.c.given_taken_at, photos.c.file_taken_at).where(
        photos.c.wall_clock.between(start, end), photos.c.duration == 0
    )
    # A time that was given in UTC, as Takeout's are, says nothing of the zone.
    texts = (
        own if not given or given.endswith(_UTC) else given for given, own in scope.run(around)
    )
    starts = (period.start for text in texts if (period := clocks.parse_period(text)))
    near = [other for other in starts if other.tzinfo and abs(other - time) <= _NEAR]
    nearest = min(near, key=lambda other: abs(other - time), default=time)
    return time.astimezone(nearest.tzinfo).isoformat()
