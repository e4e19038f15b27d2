"""Processes of an earlier release and of today's share a table, as while a job is upgraded.

Most tests run twice: `one` is the old build and `other` the new, and then the other way round.
"""

import time

import pytest
from actor import KINDS
from content import EPISODE_STEPS, SERIALS_PER_RING, priority
from sides import NEW, OLD, PATIENCE

each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(params=[(OLD, NEW), (NEW, OLD)], ids=["old-first", "new-first"])
def builds(request):
    return request.param


@pytest.fixture
def one(builds, start):
    return start(builds[0])


@pytest.fixture
def other(builds, start):
    return start(builds[1])


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def serials(rings, first, end):
    return [ring * SERIALS_PER_RING + count for ring in range(rings) for count in range(first, end)]


@each_kind
def test_every_role_of_both_builds_at_once(kind, builds, start, one):
    options = {"writers": 2, "streams": 2, "prioritized": True, "consumers": ["0", "1"]}
    name, rows = one.create(kind, 400, chunk_rows=4, **options), 100 * EPISODE_STEPS
    writers, consumers, samplers = [], [], []
    for side, build in enumerate(builds):
        writer, consumer, uniform, weighted = processes = [start(build) for _ in range(4)]
        for process in processes:
            process.open(name)
        writer.take_seat(side)
        consumer.follow(str(side))
        uniform.open_sampler()
        weighted.open_sampler(alpha=0.7)
        writers.append(writer)
        consumers.append(consumer)
        samplers += [uniform, weighted]

    for writer in writers:
        writer.begin("write", 0, rows)
    for consumer in consumers:
        consumer.begin("read", 4 * rows)
    for sampler in samplers:
        sampler.begin("sample", 100, 32, updates=True)
    for process in writers + samplers:
        process.result()
    for consumer in consumers:
        by_ring = sorted(consumer.result(), key=lambda serial: serial // SERIALS_PER_RING)
        assert by_ring == serials(4, 0, rows)

    for writer in writers:
        stats = writer.stats()
        assert (stats["layout"], stats["inserted"], stats["sampled"]) == (1, 4 * rows, 12_800)
        assert stats["priorities"]["updated"] + stats["priorities"]["late"] == 12_800
        assert [seat["state"] for seat in stats["writers"]] == ["alive", "alive"]


@each_kind
def test_readers_get_whole_rows_from_a_writer_that_laps_them(kind, one, other):
    """With heaps, it is their memory that evicts."""
    memory = {"memory": 1 << 14} if KINDS[kind][1] else {}
    other.open(one.create(kind, 400 if memory else 16, chunk_rows=1, **memory))
    one.take_seat()
    other.open_sampler()
    one.begin("write", 0)
    until(lambda: other.stats()["evicted"])
    before = other.stats()["inserted"]
    until(lambda: other.sample(10, 64) or other.stats()["inserted"] > before + 3000)


@each_kind
def test_a_killed_writer_s_seat_is_taken_over(kind, one, other):
    other.open(one.create(kind, 300, writers=2, streams=2, chunk_rows=4))
    one.take_seat(1)
    assert other.error_of("take_seat", 1, timeout=0) == "Busy"
    one.begin("write", 0)
    until(lambda: other.stats()["evicted"] > 200)
    one.kill()

    assert [seat["state"] for seat in other.stats()["writers"]] == ["free", "dead"]
    assert other.take_seat() == 1
    held = other.held()
    assert list(held) == [2, 3] and min(map(len, held.values())) > 40
    assert (
        sum(ring[-1] % SERIALS_PER_RING + 1 for ring in held.values()) == other.stats()["inserted"]
    )
    first = 100_000 * EPISODE_STEPS
    other.write(first, first + 210)
    other.leave_seat()
    assert [ring[-1] % SERIALS_PER_RING for ring in other.held().values()] == [first + 209] * 2
    assert other.stats()["takeovers"] == 1


@pytest.mark.parametrize("kind", ["rows", "episodes"])
@pytest.mark.parametrize("capacity", [100, 10**6, 10**7])
def test_a_sampler_follows_the_other_build_s_priorities(kind, capacity, one, other):
    def check(priorities):
        found = other.probabilities()
        assert found == pytest.approx({at: priorities[at] / sum(priorities) for at in found})

    other.open(one.create(kind, capacity, prioritized=True, readers=5))
    other.open_sampler(alpha=1, epsilon=0)
    one.take_seat()
    one.write(0, 21)
    check([priority(serial) for serial in range(21)])
    # These come through the log, go round it, and then overrun it however long it is.
    for turn, times in enumerate([1, 2, 300, 300, 3000, 3000, 5000, 1]):
        priorities = [1 + (serial + turn) % 9 for serial in range(21)]
        one.set_priorities([20] * 21, times - 1)
        one.set_priorities(priorities, 1)
        check(priorities)


@pytest.mark.parametrize("kind", ["rows", "episodes"])
def test_pacing_holds_each_side_back_and_wakes_it(kind, one, other):
    pacing = {"min_size": 10, "samples_per_insert": 2, "error_buffer": 16}
    other.open(one.create(kind, 200, **pacing))
    one.take_seat()
    other.open_sampler()
    assert one.error_of("write", 0, 100, timeout=0) == "Timeout"
    assert other.stats()["inserted"] == 19
    other.sample(2, 32, timeout=0)
    assert other.error_of("sample", 1, 1, timeout=0) == "Timeout"

    # Each waits for the other many times, and both end within the buffer.
    one.begin("write", 19, 1010)
    other.sample(121, 16)
    one.result()
    for side in one, other:
        assert side.stats()["pacing"]["balance"] == 0


def test_a_sampler_of_many_rings_sees_writers_of_both_builds_come_and_go(builds, start, one):
    name = one.create("rows", 4000, writers=2, streams=20, prioritized=True)
    one.open_sampler(alpha=1, epsilon=0)
    written = []

    def write_and_check(writer, seat, count):
        writer.write(count, count + 1)
        written.extend((seat * 20 + ring) * SERIALS_PER_RING + count for ring in range(20))
        total, found = sum(map(priority, written)), one.probabilities()
        assert found == pytest.approx({serial: priority(serial) / total for serial in found})

    steady = start(NEW)
    steady.open(name)
    steady.take_seat(0)
    for turn, build in enumerate(builds * 2):
        passing = start(build)
        passing.open(name)
        passing.take_seat(1)
        for count in range(3 * turn, 3 * turn + 3):
            write_and_check(steady, 0, count)
            write_and_check(passing, 1, count)
        passing.kill()


def test_pacing_of_many_rings_counts_both_builds_rows(one, other):
    pacing = {"samples_per_insert": 1, "error_buffer": 150}
    other.open(one.create("rows", 4000, writers=2, streams=20, **pacing))
    one.take_seat()
    assert other.error_of("take_seat", 0, timeout=0) == "Busy"
    other.take_seat()
    for count in range(3):
        one.write(count, count + 1)
        other.write(count, count + 1)
    assert [seat["state"] for seat in other.stats()["writers"]] == ["alive", "alive"]
    for side in one, other:
        assert side.error_of("write", 3, 10, timeout=0) == "Timeout"
        assert side.stats()["pacing"]["balance"] == 151


@each_kind
def test_a_killed_consumer_resumes_in_the_other_build(kind, builds, start, one, other):
    name = one.create(kind, 70, consumers=["log"])
    other.open(name)
    one.follow("log")
    assert other.error_of("follow", "log", timeout=0) == "Busy"
    writer = start(builds[1])
    writer.open(name)
    writer.take_seat()
    writer.begin("write", 0, 700)
    assert one.read(200) == list(range(200))
    one.ack()
    assert one.read(1) == [200]
    until(lambda: one.stats()["writers"][0]["waiting_for"] == "consumer")
    one.kill()

    other.follow("log")
    assert other.read(500) == list(range(200, 700))
    writer.result()


def test_followers_that_sleep_or_poll_get_each_row_of_either_build(builds, start, one):
    name = one.create("rows", 100)
    one.take_seat()
    followers = [(start(OLD), "read"), (start(NEW), "read"), (start(NEW), "poll")]
    for follower, _ in followers:
        follower.open(name)
        follower.follow()
    for serial in range(20):
        for follower, method in followers:
            follower.begin(method, 1)
        time.sleep(serial % 4 * 0.003)  # So that rows find them spinning, and asleep.
        one.write(serial, serial + 1)
        assert [follower.result() for follower, _ in followers] == [[serial]] * 3


def test_a_lease_outlasts_the_other_build_s_writer_but_not_its_holder(one, other):
    other.open(one.create("rows", 16, leases=1, chunk_rows=4))
    other.take_seat()
    other.write(0, 10)
    one.lease()
    other.write(10, 1000)
    assert one.leased_serials() == [0, 1, 2, 3]
    assert one.latest() == 999
    assert other.error_of("lease") == "Busy"
    one.kill()
    other.lease()
    other.write(1000, 2000)
    assert other.leased_serials() == [984, 985, 986, 987]


@each_kind
def test_each_build_continues_and_loads_the_other_s_checkpoint(
    kind, builds, start, one, other, tmp_path
):
    other.open(one.create(kind, 16_000, streams=2, prioritized=True, consumers=["log"]))
    loaders = [start(build) for build in builds]
    one.take_seat()
    one.write(0, 4900)
    one.save(tmp_path)
    first_segments = set(tmp_path.glob("*.segment"))
    for saver, loader, end in (other, loaders[0], 4907), (one, loaders[1], 4914):
        one.write(end - 7, end)
        transferred, size = saver.save(tmp_path)
        assert transferred < size / 4 and first_segments & set(tmp_path.glob("*.segment"))

        loader.load(tmp_path)
        held = one.held()
        assert loader.held() == held
        loader.open_sampler(alpha=1, epsilon=0)
        total = sum(priority(serial) for ring in held.values() for serial in ring)
        found = loader.probabilities()
        assert found == pytest.approx({serial: priority(serial) / total for serial in found})
        assert loader.stats()["consumers"][0]["lag"] == one.stats()["consumers"][0]["lag"]


@each_kind
def test_a_table_is_saved_while_the_other_build_writes(kind, builds, start, one, other, tmp_path):
    other.open(one.create(kind, 2000, streams=2))
    loader = start(builds[0])
    one.take_seat()
    one.begin("write", 0)
    rows_checked = 0
    for evicted in 1, 1000, 4000:
        until(lambda least=evicted: other.stats()["evicted"] >= least)
        other.save(tmp_path)
        loader.load(tmp_path)
        rows_checked += sum(map(len, loader.held().values()))
    assert rows_checked


def test_an_unnamed_table_lasts_until_its_last_user_of_either_build(tables, one, other):
    other.open(one.create("rows", 10))
    one.close()
    assert (one.gc(), len(list(tables.iterdir()))) == (0, 1)
    other.kill()
    assert (one.gc(), list(tables.iterdir())) == (1, [])


def test_a_shutdown_ends_the_other_build_s_wait(one, other):
    other.open(one.create("rows", 10))
    other.open_sampler()
    other.begin("error_of", "sample", 1, 1)
    until(lambda: one.stats()["readers"][0]["state"] == "waiting")
    one.shut_down()
    assert other.result() == "Closed"


@each_kind
def test_each_build_finds_the_other_s_table_alike(kind, one, other):
    options = {"name": "t", "if_exists": "open", "writers": 3, "prioritized": True}
    one.create(kind, 1000, **options)
    other.create(kind, 1000, **options)
    assert one.stats()["id"] == other.stats()["id"]
