"""Learning a library's own weights from what its users said."""

import numpy as np

from whosin_server.inference.ranking import Options

GUESTS = ["ann", "bob", "cat", "dan", "eve"]


def fancy_dress(world, photos):
    """Everyone passes their costume on after each photo."""
    rng = np.random.default_rng(1)
    world.enrol(*GUESTS)
    truth = {f"f{number}": str(rng.choice(GUESTS)) for number in range(photos)}
    for minute, (face, who) in enumerate(truth.items()):
        world.snap(face, who, rng.uniform(0.1, 0.5), str(rng.choice(GUESTS)), minute)
    return truth


def log_loss(rankings, truth):
    chances = [
        sum(c.probability for c in rankings[face].candidates if c.person_id == who)
        for face, who in truth.items()
    ]
    return -np.log(np.add(chances, 1e-3)).mean()


def test_misleading_clothes_are_trusted_less_on_later_photos(world):
    truth = list(fancy_dress(world, 300).items())
    album, later = world.album(labels=truth[:200]), dict(truth[200:])
    assert world.ranker.settle(album).weights["clothes"] < 0.85
    unlearned = world.rank(album, without=frozenset({"feedback"}))
    assert log_loss(world.rank(album), later) < 0.97 * log_loss(unlearned, later)


def test_a_large_library_learns_from_some_of_its_blocks(world):
    album = world.album(labels=list(fancy_dress(world, 8200).items())[::2])
    priors = world.ranker.settle(album)
    assert priors.weights["clothes"] < 0.9
    assert len(priors.beliefs) == 8200


def test_a_few_wrong_labels_move_little(world):
    truth = fancy_dress(world, 60)
    wrong = {face: GUESTS[GUESTS.index(truth[face]) - 1] for face in list(truth)[:16]}
    priors = world.ranker.settle(world.album(labels=wrong))
    assert len(priors.weights) == 4
    assert all(0.7 < weight < 1.25 for weight in priors.weights.values())
    assert priors.threshold == 0


def test_rejected_look_alikes_raise_the_threshold(world):
    world.enrol("ann", "bob")
    for number in range(60):
        world.snap(f"cousin{number}", f"ann+x{number}", 0.6, minutes=number * 10_000)
    album = world.album(rejections={f"cousin{n}": frozenset({"ann"}) for n in range(60)})
    assert world.ranker.settle(album).threshold > 0.05
    assert world.ranker.settle(album, Options(without=frozenset({"feedback"}))).threshold == 0
