"""The numbers that `training.people` fits. docs/mathematics.md places each in the model."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

CONSTANTS_FILE = Path(__file__).with_name("constants.json")


@dataclass(frozen=True)
class Constants:
    top: float
    """The mean cosine of one person's faces, over their qualities. Like the next two, it is a
    multiple of the recogniser's own figure."""
    scatter: float
    murk: float
    base: float
    """The mean cosine of two strangers' faces."""
    ageing: float
    """How fast one person's cosine falls with the gap in log age."""
    age_noise: float
    """How much an apparent gap in age is shrunk for its error."""
    dates: float
    """The share of that gap which is read from dates, where there are some."""
    sharpness: float
    """How fast the noise of a cosine falls as its mean rises."""
    variation: float
    """The spread that pose and light add to one person's cosine, as a share of its mean."""
    averaging: float
    """The power of the number of faces with which that averages out."""
    drift: float
    """The spread that does not."""
    unusual: float
    """The chance that two faces of one person are far less alike than that."""
    familiarity: float
    """The number of faces at which a look's own tightness is half believed."""
    relatives: float
    """The chance that two people are as alike as relatives."""
    children: float
    """What is added to it for two small children."""
    other_ages: float
    """In faces, the weight of a look's being seen at some quite other age."""
    look_alike_share: float
    """The weight of single look-alikes beside the pooled look: for a face, and for two clusters."""
    group_look_alike_share: float
    face_power: float
    gender_power: float
    newcomers: float
    """The share of somebody new, over that of the faces that are alone in their look."""
    window_newcomers: float
    """How much of the neighbours' pull somebody new gets too."""
    named_sightings: float
    """What a name adds to a person's sightings."""
    unmet: float
    """How much likelier it makes an unnamed look to be someone who is not yet found."""
    size_power: float
    """A join's odds are divided by this power of the smaller cluster's size."""
    clear_quality: float
    """From this quality on, a lone face is a sign of one more person."""
    murky_quality: float
    """Below this quality, a cluster may be anybody."""
    look_bar: float
    """The log odds that a join needs within a look."""
    sureness_slope: float
    """With the next, from the log odds of a join to those of its being right."""
    sureness_offset: float


FITTED = msgspec.json.decode(CONSTANTS_FILE.read_bytes(), type=Constants)
