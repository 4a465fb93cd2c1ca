import numpy as np
from sklearn.metrics import roc_auc_score

from training.clothing.network import Views, calibrate, train
from training.clothing.outfits import read_outfits, synthesise_outfit
from training.clothing.rendering import Renderer
from whosin_server.clothing import network
from whosin_server.clothing.cells import describe_cells


def render(renderer, outfits):
    described = [[describe_cells(view) for view in renderer.render(outfit)] for outfit in outfits]
    return Views(
        *(np.float16([[view[part] for view in views] for views in described]) for part in (0, 1))
    )


def separation(weights, views):
    cells, visible = (np.float32(np.concatenate(part)) for part in (views.cells, views.visible))
    descriptors = network.read_pools(weights, network.pool_cells(weights, cells, visible))
    first, second = np.triu_indices(len(descriptors), 1)
    log_ratios = network.Outfits(weights, descriptors).compare(first, second)
    return roc_auc_score(first // 4 == second // 4, log_ratios)


def test_a_short_training_tells_new_outfits_apart():
    rng = np.random.default_rng(0)
    plain = [
        [np.full((96, 128, 3), colour, np.float32)] * 4 for colour in rng.uniform(20, 240, (30, 3))
    ]
    renderer = Renderer([outfit[0] for outfit in plain], np.float32([(200, 150, 120)]), rng)
    seen, new = (
        render(renderer, [synthesise_outfit(plain, rng) for _ in range(n)]) for n in (100, 30)
    )
    weights = train(seen, 40, rng)
    weights["calibration"] = calibrate(weights, new)
    assert separation(weights, new) > 0.8


def test_the_shipped_weights_know_real_outfits_that_they_never_saw(shared):
    outfits = [shots[:4] for shots in read_outfits(shared, "report")]
    renderer = Renderer.load(shared, "report", outfits, np.random.default_rng(0))
    assert separation(network.load_weights(), render(renderer, outfits)) > 0.93
