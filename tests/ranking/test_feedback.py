"""Learning from a library's labels what clothes are worth in it."""

import numpy as np

GUESTS = ["ann", "bob", "cat", "dan", "eve"]


def party(world, photos, *, swaps):
    """If there are `swaps`, everyone passes their costume on after each photo."""
    rng = np.random.default_rng(1)
    world.enrol(*GUESTS)
    truth = {f"f{number}": str(rng.choice(GUESTS)) for number in range(photos)}
    for minute, (face, who) in enumerate(truth.items()):
        world.snap(
            face, who, rng.uniform(0.1, 0.5), str(rng.choice(GUESTS)) if swaps else who, minute
        )
    return list(truth.items())


def log_loss(rankings, truth):
    chances = [
        sum(c.probability for c in rankings[face].candidates if c.person_id == who)
        for face, who in truth
    ]
    return -np.log(np.add(chances, 1e-3)).mean()


def test_misleading_clothes_are_trusted_less_on_later_photos(world):
    truth = party(world, 300, swaps=True)
    album, later = world.album(labels=truth[:200]), truth[200:]
    assert world.ranker.settle(album).clothes_weight <= 0.5
    unlearned = world.rank(album, without=frozenset({"feedback"}))
    assert log_loss(world.rank(album), later) < 0.97 * log_loss(unlearned, later)


def test_telling_clothes_keep_their_weight(world):
    truth = party(world, 120, swaps=False)
    assert world.ranker.settle(world.album(labels=truth[:80])).clothes_weight >= 1


def test_a_few_wrong_labels_move_little(world):
    wrong = [(face, GUESTS[GUESTS.index(who) - 1]) for face, who in party(world, 60, swaps=False)]
    assert world.ranker.settle(world.album(labels=wrong[:6])).clothes_weight >= 0.75
