"""The numbers that `training.people` fits. docs/mathematics.md places each in the model."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

CONSTANTS_FILE = Path(__file__).with_name("constants.json")


@dataclass(frozen=True)
class Constants:
    top: float
    scatter: float
    murk: float
    base: float
    age_noise: float
    dates: float
    ageing: float
    variation: float
    unusual: float
    averaging: float
    relatives: float
    look_alike_share: float
    group_look_alike_share: float
    face_power: float
    birth_power: float
    gender_power: float
    newcomers: float
    named_sightings: float
    window_newcomers: float
    other_ages: float
    unmet: float
    clear_quality: float
    size_power: float
    murky_quality: float
    own_look: float
    look_bar: float
    sureness_slope: float
    sureness_offset: float


FITTED = msgspec.json.decode(CONSTANTS_FILE.read_bytes(), type=Constants)
