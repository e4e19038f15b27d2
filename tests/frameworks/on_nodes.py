"""replayring.ray on three nodes. test_hosts.py runs this file in a network of its own.

The tests share one cluster, which takes long to start.
"""

import contextlib
import os
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from local_cluster import local_cluster, on, ray

import replayring as rr
import replayring.ray

# An observation is a writer's mark and a count, so a step that joins two episodes shows.
FIELDS = rr.episodes(("int64", (2,)), "int64")
OURS = ("Hub", "Relay", "Receiver", "Sender")


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def nodes(cluster):
    """Each test must leave no actor of ours, and no table on any node."""
    yield list(cluster.directories)
    for actor in actors("Actor"):
        os.kill(actor["Pid"], signal.SIGKILL)
    until(lambda: not any(actors(kind) for kind in OURS))
    assert local_tables(cluster) == []


def local_tables(cluster):
    return [path for directory in cluster.directories.values() for path in directory.iterdir()]


def actors(kind):
    listed = ray._private.state.actors().values()
    return [each for each in listed if each["ActorClassName"] == kind and each["State"] == "ALIVE"]


def kill(kind, number=signal.SIGKILL):
    """Signals the one actor of a kind, as soon as there is one, and returns its process."""

    def send():
        for actor in actors(kind):
            with contextlib.suppress(ProcessLookupError):
                if "State:\tZ" not in Path(f"/proc/{actor['Pid']}/status").read_text():
                    os.kill(actor["Pid"], number)
                    return actor["Pid"]
        return None

    return until(send)


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(FileNotFoundError):
            if result := condition():
                return result
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Actor:
    """Counts in episodes of 50 steps. The reward is the count too."""

    def __init__(self):
        self.count, self.going, self.error = 0, False, None

    def open(self, shared, mark, **options):
        self.shared, self.mark, self.writer = shared, mark, shared.writer(**options)
        self.count = 0
        return self.writer.index

    def write(self, steps, timeout=None):
        for _ in range(steps):
            obs, next_obs = (self.mark, self.count), (self.mark, self.count + 1)
            result = self.writer.transition(
                obs, 0, self.count, next_obs, self.count % 50 == 49, False, timeout=timeout
            )
            self.count += 1
        return result

    def start(self, pause):
        def run():
            try:
                while self.going:
                    self.write(10)
                    time.sleep(pause)
            except rr.Error as error:
                self.error = error

        self.going, self.thread = True, threading.Thread(target=run, daemon=True)
        self.thread.start()

    def stop(self):
        self.going = False
        self.thread.join()
        return self.count

    def run(self, function, *arguments):
        return function(self, *arguments)


class Remote:
    """An Actor on a node, whose methods are called as if it were here."""

    def __init__(self, node):
        self.actor = ray.remote(Actor).options(**on(node)).remote()

    def __getattr__(self, name):
        method = getattr(self.actor, name)
        return lambda *args, **options: ray.get(method.remote(*args, **options), timeout=120)

    def flush(self, timeout=None):
        self.run(lambda actor: actor.shared.flush(timeout))

    def get(self, name):
        return self.run(getattr, name)

    def die(self):
        os.kill(self.run(lambda _: os.getpid()), signal.SIGKILL)


def counts(table):
    """By mark, the counts of the steps that the table holds. It checks that each is whole."""
    batch = table.sampler(paced=False).get(table.ids())
    np.testing.assert_array_equal(batch["next_obs"] - batch["obs"], [[0, 1]] * len(batch.ids))
    np.testing.assert_array_equal(batch["reward"], batch["obs"][:, 1])
    marks, steps = batch["obs"].T
    return {mark: steps[marks == mark].tolist() for mark in set(marks.tolist())}


def sources(table):
    return [writer["source"] for writer in table.stats()["writers"]]


def test_writers_on_every_node_take_seats_and_hand_them_on(nodes):
    first, second, other = Remote(nodes[0]), Remote(nodes[0]), Remote(nodes[1])
    with rr.create(FIELDS, 4000, writers=3, remote=True) as table:
        with replayring.ray.share(table) as shared:
            here = shared.writer()
            assert here.transition((9, 0), 0, 0, (9, 1), False, False) in table.ids()
            assert {here.index, first.open(shared, 1), second.open(shared, 2)} == {0, 1, 2}
            assert first.write(120) is second.write(70) is None
            first.flush()
            assert counts(table) == {9: [0], 1: [*range(120)], 2: [*range(70)]}
            assert len(actors("Relay")) == len(actors("Receiver")) == 1

            with pytest.raises(rr.Busy, match="seat"):
                other.open(shared, 3, timeout=0.3)
            seat = second.run(lambda actor: actor.writer.index)
            second.write(10)
            second.die()
            assert other.open(shared, 3) == seat
            assert len(counts(table)[2]) == 80

            # An idle writer's relay is still heard from.
            parcels = sources(table)[seat]["parcels"]
            until(lambda: sources(table)[seat]["parcels"] >= parcels + 2)
            other.write(30)
        assert counts(table)[3] == [*range(30)]
        assert [each["gaps"] for each in sources(table) if each] == [0, 0]
        assert table.writer(seat, timeout=0).index == seat
        assert shared.is_shut_down
        with pytest.raises(rr.Closed):
            first.write(10**6)
        with pytest.raises(rr.Closed, match="no longer shared"):
            first.open(shared, 4)


def test_no_kill_loses_or_repeats_a_row(nodes):
    actor = Remote(nodes[0])
    table = rr.create(FIELDS, 2_000_000, remote=True)
    with table, replayring.ray.share(table, backlog=500) as shared:
        actor.open(shared, 1)
        actor.start(0.002)

        def goes_on():
            target = len(table) + 1200
            until(lambda: len(table) > target)

        for kind in ("Receiver", "Relay", "Hub", "Receiver"):
            goes_on()
            kill(kind)
        for kind in ("Relay", "Receiver"):
            goes_on()
            pid = kill(kind, signal.SIGSTOP)
            time.sleep(0.3)
            os.kill(pid, signal.SIGCONT)
        goes_on()
        actor.flush()  # which ends although the writer goes on
        written = actor.stop()
        actor.flush()

        # A relay that Ray will not restart is replaced by the next flush.
        (name,) = (each["Name"] for each in actors("Relay"))
        ray.kill(ray.get_actor(name, namespace="replayring"))
        until(lambda: not actors("Relay"))
        actor.write(10)
        actor.flush()
        written += 10

        # The actor and its relay die together, with rows that only their local table has.
        relay = kill("Relay", signal.SIGSTOP)
        actor.write(1)
        actor.die()
        os.kill(relay, signal.SIGKILL)
        successor = Remote(nodes[0])
        successor.open(shared, 2)
        successor.write(75)
        successor.flush()
        assert counts(table) == {1: [*range(written + 1)], 2: [*range(75)]}
        assert sources(table)[0]["gaps"] == 0
        assert table.stats()["endings"]["cut"] == 1


def test_pacing_reaches_a_remote_writer_and_bounds_its_memory(cluster, nodes):
    actor, late = Remote(nodes[0]), Remote(nodes[0])
    pace = {"min_size": 100, "samples_per_insert": 1, "error_buffer": 100}
    table = rr.create(FIELDS, 100_000, writers=2, remote=True, **pace)
    with table, replayring.ray.share(table) as shared:
        actor.open(shared, 1)
        actor.start(0)
        until(lambda: len(table) > 200)
        with pytest.raises(rr.Timeout, match="rows of this node have not arrived"):
            actor.flush(0.5)

        def memory():
            pids = [actors(kind)[0]["Pid"] for kind in ("Relay", "Receiver")]
            pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
            return pages * os.sysconf("SC_PAGESIZE")

        used = memory()
        time.sleep(3)
        assert 1000 <= actor.get("count") <= 201 + 1024
        assert len(table) == 201 and memory() - used < 8 << 20
        assert sum(path.stat().st_size for path in local_tables(cluster)) < 1 << 20
        assert sources(table)[0]["silent_seconds"] < 3

        # The waiting lane holds up no other.
        late.open(shared, 2, paced=False)
        late.write(20)
        until(lambda: len(table) == 221)

        sampler = table.sampler()
        for _ in range(100):
            sampler.sample(50, timeout=60)
        assert 5000 - 100 <= len(table) <= 5000 + 300
        table.shutdown()
        assert isinstance(until(lambda: actor.get("error")), rr.Closed)
        assert counts(table)[1] == [*range(len(table) - 20)]
        with pytest.raises(rr.Closed):
            actor.flush()
        shared.close()
        assert [source["gaps"] for source in sources(table)] == [1, 0]


def test_a_lossy_writer_never_waits_and_its_losses_are_counted(nodes):
    actor = Remote(nodes[0])
    table = rr.create(FIELDS, 100_000, remote=True)
    with table, replayring.ray.share(table, lossy=True, backlog=256) as shared:
        actor.open(shared, 1)
        actor.write(30)
        actor.flush()
        relay = kill("Relay", signal.SIGSTOP)
        actor.write(5000, timeout=0)
        os.kill(relay, signal.SIGCONT)
        actor.flush()
        held = counts(table)[1]
        assert held == [*range(30), *range(held[30], 5030)] and held[30] > 4000
        source = sources(table)[0]
        assert source["gaps"] == 1 and source["lost"] >= 5030 - len(held)


def test_a_table_from_an_older_checkpoint_goes_on_after_a_gap(nodes, tmp_path):
    actor = Remote(nodes[0])
    with rr.create(FIELDS, 4000, writers=2, remote=True) as table:
        with replayring.ray.share(table) as shared:
            actor.open(shared, 1)
            actor.write(70)
            first = actor.run(
                lambda actor: setattr(actor, "kept", actor.writer) or actor.writer.index
            )
            actor.open(shared, 2)
            actor.write(20)
            actor.flush()
            table.save(tmp_path)
            actor.write(40)
        assert len(table) == 130
    with rr.load(tmp_path) as table, replayring.ray.share(table) as shared:
        with pytest.raises(rr.Busy):
            table.writer(timeout=0)
        assert actor.open(shared, 2) == first
        actor.run(setattr, "count", 60)
        actor.write(10)
        actor.flush()
        shared.writer().transition((9, 0), 0, 0, (9, 1), False, False)
        assert {mark: sorted(held) for mark, held in counts(table).items()} == {
            1: [*range(70)],
            2: [*range(20), *range(60, 70)],
            9: [0],
        }
        assert [source["gaps"] for source in sources(table)] == [1, 1]


def test_every_kind_of_field_and_priorities_cross(nodes):
    obs = {
        "frames": rr.Field(("uint8", (4, 20, 20)), stacked=4, compress=True),
        "points": ("float32", (None, 3)),
        "goal": "str",
    }
    options = {"streams": 2, "memory": 16 << 20, "prioritized": True}

    def fill(_, target):
        frames = np.zeros((60, 2, 20, 20), np.uint8)
        frames[np.arange(60), :, 3, np.arange(60) % 20] = 200

        def observe(t):
            points = [np.full((t % 5 + i, 3), t, np.float32) for i in range(2)]
            stack = frames[t : t + 4].swapaxes(0, 1)
            return {"frames": stack, "points": points, "goal": [f"grün {t}", ""]}

        with target.vector_writer(autoreset="disabled") as writer:
            writer.reset(observe(0))
            for t in range(1, 50):
                writer.step([t, t], [1, 2], observe(t), [False] * 2, [False] * 2, priority=t)

    model = rr.create(rr.episodes(obs, "int64"), 400, **options)
    with model, rr.create(model.fields, 400, remote=True, **options) as table:
        fill(None, model)
        with replayring.ray.share(table, backlog=1) as shared:
            Remote(nodes[1]).run(fill, shared)
        ours, theirs = (each.sampler().get(each.ids()) for each in (table, model))
        np.testing.assert_equal(ours.data, theirs.data)
        np.testing.assert_equal(table.priorities(ours.ids), model.priorities(theirs.ids))


def test_weights_cross_once_to_each_node(cluster, nodes):
    readers = [Remote(nodes[0]), Remote(nodes[0])]

    def read(actor, shared, timeout):
        batch = shared.latest(after=getattr(actor, "seen", None), timeout=timeout)
        if batch is None:
            return None
        actor.seen, actor.shared = batch.ids[0], shared
        assert (batch["weights"] == batch["version"]).all()
        return int(batch["version"][0])

    def versions(timeout=60):
        return [reader.run(read, shared, timeout) for reader in readers]

    def publish(version):
        writer.add({"weights": np.full(250_000, version, np.float32), "version": version})

    with rr.create({"weights": ("float32", (250_000,)), "version": "int32"}, 2) as table:
        writer = table.writer()
        publish(0), publish(1)
        with replayring.ray.share(table) as shared:
            assert shared.latest()["version"] == 1
            assert versions(0) == [1, 1] and versions(0) == [None, None]
            publish(2)
            assert versions() == [2, 2]
            (mirror,) = local_tables(cluster)
            name = mirror.name[mirror.name.index("ray-") :]
            carried = readers[0].run(lambda _: sources(rr.open(name))[0]["bytes"])
            assert 2_000_000 < carried < 2_100_000
            for version, kind in enumerate(["Sender", "Relay"], 3):
                kill(kind)
                publish(version)
                assert versions() == [version, version]
            with pytest.raises(rr.SchemaError, match="remote=True"):
                shared.writer()
        writer.close()
        with pytest.raises(rr.Closed, match="no longer shared"):
            readers[0].run(lambda actor: actor.shared.latest())


def test_the_sharers_death_ends_the_relays_and_their_writers(nodes):
    sharer, actor = Remote(ray.get_runtime_context().get_node_id()), Remote(nodes[0])

    def share(actor, directory):
        os.environ["REPLAYRING_DIR"] = directory
        return replayring.ray.share(rr.create(FIELDS, 1000, remote=True), backlog=100)

    actor.open(sharer.run(share, os.environ["REPLAYRING_DIR"]), 1)
    actor.start(0.01)
    sharer.die()
    assert isinstance(until(lambda: actor.get("error")), rr.Closed)


def test_bad_arguments_are_named(nodes):
    with rr.create(FIELDS, 100, remote=True) as table, replayring.ray.share(table) as shared:
        for call, message in [
            (lambda: replayring.ray.share("name"), "expected a replayring.Table"),
            (lambda: replayring.ray.share(table, backlog=0), "backlog: expected a whole number"),
            (lambda: replayring.ray.share(table, lossy="no"), "lossy"),
            (lambda: shared.writer(1), "index: expected a whole number from 0 to 0, got 1"),
            (lambda: shared.writer(timeout=-1), "timeout"),
            (lambda: shared.flush("1"), "timeout"),
            (shared.latest, "holds episodes"),
            (
                lambda: Remote(nodes[0]).run(lambda _: shared.vector_writer(autoreset=3)),
                "autoreset",
            ),
        ]:
            with pytest.raises(rr.SchemaError, match=message):
                call()


def test_the_manuals_page_runs(nodes):
    page = Path(__file__).resolve().parents[2] / "docs/hosts.md"
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text())), {"__name__": "page"})


def test_a_lost_nodes_replacement_takes_its_seat_after_a_gap(cluster, nodes):
    lost, steady = Remote(nodes[0]), Remote(nodes[1])
    table = rr.create(FIELDS, 600_000, writers=3, remote=True)
    with table, replayring.ray.share(table) as shared:
        seat = lost.open(shared, 1)
        steady.open(shared, 2)
        lost.start(0.01), steady.start(0.01)
        until(lambda: len(table) > 500)
        cluster.remove_node(nodes[0])
        successor = Remote(cluster.add_node())
        until(lambda: table.live_writers == 1 and len(actors("Relay")) == 1)
        assert successor.open(shared, 3) == seat
        successor.write(60)
        successor.flush()
        written = steady.stop()
        steady.flush()
        held = counts(table)
        assert held == {1: [*range(len(held[1]))], 2: [*range(written)], 3: [*range(60)]}
        assert [each["gaps"] for each in sources(table) if each] == [seat == 0, seat == 1]
