"""Times as numbers of seconds since 1970."""

from datetime import datetime, timedelta

_EPOCH = datetime(1970, 1, 1)


def wall_seconds(moment: datetime) -> float:
    """Go by what the local clock showed, which is all that a phone and a camera share."""
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()


def wall_time(seconds: float) -> str:
    # Some programs write the last instant of 9999 for "unknown", and a float rounds that up.
    return (_EPOCH + min(timedelta(seconds=seconds), datetime.max - _EPOCH)).isoformat()
