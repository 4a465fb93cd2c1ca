"""The adaptive strategy: neighbours' evidence is summed, since it is far from independent."""

import numpy as np

from whosin_server.arrays import Doubles
from whosin_server.fusion.constants import Constants
from whosin_server.fusion.inquiry import CLOTHES, LOOK_ALIKES, RECURRENCE, Inquiry
from whosin_server.fusion.testimony import Hearing, Testimony


def weigh_testimony(
    inquiry: Inquiry, testimony: Testimony, prior: Doubles, constants: Constants
) -> Hearing:
    links = inquiry.links
    near = np.nan_to_num(np.exp(-links.seconds / 7200)) * (1 - links.redundancies)
    face = np.exp(0.6 * inquiry.weight(LOOK_ALIKES) * links.face_log_ratios)
    clothes = np.exp(inquiry.weight(CLOTHES) * links.clothes_log_ratios)
    ratios, before = {}, np.log(prior)
    for name, pull in {
        RECURRENCE: near,
        LOOK_ALIKES: near * face,
        CLOTHES: near * face * clothes,
    }.items():
        parts = pull[testimony.links] * testimony.beliefs**2
        support = prior + testimony.total(parts)
        ratios[name], before = np.log(support) - before, np.log(support)
    return Hearing(
        ratios, testimony, -np.log1p(-np.minimum(parts / support.flat[testimony.cells], 0.999999))
    )
