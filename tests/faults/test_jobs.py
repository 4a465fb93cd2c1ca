"""Servers that only take jobs, killed while they settle a library of several segments."""

import signal
from contextlib import ExitStack

import numpy as np

from tests.faults.replicas import Replica
from tests.faults.traffic import PATIENCE_SECONDS
from tests.library.conftest import new_database, postgres  # noqa: F401
from tests.library.test_segments import NAMED, UNNAMED, Home
from tests.ranking.conftest import World
from tests.servers import eventually
from whosin_server.app.assembly import Setup, build_core
from whosin_server.library.db.leases import held_names
from whosin_server.transport.services import Service

EVERYONE = NAMED + UNNAMED


def test_others_finish_the_segments_of_killed_workers(tmp_path, models, new_database):  # noqa: F811
    url = new_database()
    with ExitStack() as stack:
        core = build_core(Setup(models, database_url=url), tmp_path / "data", stack)
        home = Home(core, world := World(core.workers))
        world.enrol(*NAMED)
        for number in range(1100):
            cast = (EVERYONE[(number + step) % len(EVERYONE)] for step in (0, 1 + number % 3))
            faces = (world.face(f"{number}-{who}", who) for who in cast)
            world.photo(str(number), *faces, minutes=number // 20 * 1440 + number)
        home.store(world.photos, NAMED)

        fusion = stack.enter_context(Replica(Service.FUSION, tmp_path, models))
        variables = {"WHOSIN_DATABASE": url, "WHOSIN_WORKERS": f"fusion={fusion.address}"}
        fusion.wait_until_ready()
        # With fusion stopped, each worker waits in the middle of a segment.
        fusion.process.send_signal(signal.SIGSTOP)
        workers = [
            stack.enter_context(Replica(Service.LIBRARY, tmp_path, models, **variables))
            for _ in range(2)
        ]

        def segments_held():
            with core.database.read("home") as scope:
                return [name for name in held_names(scope) if int(name.split()[1]) > 0]

        eventually(lambda: len(segments_held()) == 2, PATIENCE_SECONDS)
        for worker in workers:
            worker.kill()
        fusion.process.send_signal(signal.SIGCONT)
        assert not home.library.describe().settled
        workers[0].start()
        eventually(lambda: home.library.describe().settled, PATIENCE_SECONDS)

        for who in EVERYONE:
            theirs = home.faces(f"-{who}")
            assert (
                np.mean([face.person_id == (who if who in NAMED else "") for face in theirs]) > 0.99
            )
            assert len({face.group_id for face in theirs}) <= 3
