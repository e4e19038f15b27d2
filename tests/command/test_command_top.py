"""top, in a real terminal of 80 by 24 unless a test says otherwise."""

import os
import signal

import pytest
from driving import filled, run, stats, until

import replayring as rr

ADD_FOR_EVER = """
    writer = table.writer()
    ready()
    while True: writer.add({"x": 0})
"""
SAMPLE_FOR_EVER = """
    sampler = table.sampler()
    ready()
    while True: sampler.sample(8)
"""


@pytest.fixture
def top(terminal):
    return lambda *names, **options: terminal("top", "--interval", "50ms", *names, **options)


def kill(process):
    process.kill()
    process.wait()


def test_healthy_table_shows_its_processes_rates_and_history(top, actor):
    with filled("run", 100) as table:
        writer, sampler = actor(table, ADD_FOR_EVER), actor(table, SAMPLE_FOR_EVER)
        text = top().shows(
            r"^> run 100% [1-9]\S* [_▁-▇]+ [1-9]\S* [_▁-▇]+ ok$",
            rf"^writer 0 {writer.pid} \S+ alive [1-9]",
            rf"^sampler \d+ {sampler.pid} \S+ alive [1-9]",
            r"^inserted [\d,]+ \S+/s [_▁-▇]{3}",
            r"^epoch [\d,]+;",
        )
    assert "!" not in text


def test_explains_no_live_writer(top, actor):
    with filled("run", 0) as table:
        writer = actor(table, "writer = table.writer()")
        actor(table, "follower = table.follower(); ready(); follower.read(1)")
        screen = top()
        screen.shows(r"^> run .* ok$")
        kill(writer)
        screen.shows(
            r"^> run .* no live writer$",
            rf"! no live writer: writer 0 \(pid {writer.pid}, \S+\) is dead. 1 reader has waited",
            r"^follower \d+ \d+ \S+ waiting: rows",
        )


def test_explains_too_few_rows(top, actor):
    with filled("run", 12, 5000, min_size=1000) as table, table.writer():
        actor(table, SAMPLE_FOR_EVER)
        top().shows(
            r"^> run .* too few rows$",
            "the table holds 12 rows, and sampling starts at min_size 1,000. 1 sampler has waited",
            "waiting: min_size",
        )


def test_explains_rows_that_make_no_view(top, actor):
    with filled("run", 3) as table, table.writer():
        actor(table, "sampler = table.sampler(length=8); ready(); sampler.sample(1)")
        top().shows("! too few rows: the table holds 3 rows, but not one view")


def test_explains_pacing_on_either_side(top, actor):
    with filled("run", 0, samples_per_insert=2, error_buffer=10) as table:
        writer = actor(table, ADD_FOR_EVER)
        screen = top()
        screen.shows(
            r"^> run .* pacing$",
            "! pacing: writers are 12 samples ahead, and error_buffer is 10. 1 writer has waited",
            "No sampler is running",
            "^pacing 2 samples per insert; balance 12",
        )
        kill(writer)
        with table.writer():
            actor(table, SAMPLE_FOR_EVER)
            screen.shows("! pacing: samplers are 12 samples ahead", "Only more rows release them")


def test_explains_a_dead_consumer_and_its_remedy_works(top, actor):
    with filled("run", 0, consumers=["my server"]) as table:
        consumer = actor(table, "follower = table.follower('my server')")
        actor(table, ADD_FOR_EVER)
        screen = top()
        screen.shows("! slow consumer")
        kill(consumer)
        screen.shows(
            r"^> run .* dead consumer$",
            rf'! dead consumer: "my server" \(pid {consumer.pid}, \S+\) is 100 rows behind',
            "replayring drop run 'my server'",
            "waiting: consumer",
        )
        run("drop", "run", "my server")
        screen.shows(r"^> run .* ok$")


def stop_inside_a_read(process, name):
    process.send_signal(signal.SIGCONT)
    until(lambda: stats(name)["readers"][0]["pinned"])
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    return stats(name)["readers"][0]["pinned"]


def test_explains_a_stopped_reader(top, actor):
    with filled("run", 100, stall_timeout=None) as table:
        code = "s = table.sampler(); b = s.sample(10**5); ready()\nwhile 1: s.sample(10**5, out=b)"
        reader = actor(table, code)
        until(lambda: stop_inside_a_read(reader, "run"))
        actor(table, ADD_FOR_EVER)
        screen = top()
        screen.shows(
            r"^> run .* stopped reader$",
            rf"! stopped reader: sampler \d+ \(pid {reader.pid}, \S+\) is stopped inside a read",
            f"1 writer has waited .* Resume it with `kill -CONT {reader.pid}`",
            "waiting: reader",
        )
        reader.send_signal(signal.SIGCONT)
        screen.hides("stopped")


def test_one_dead_writer_stands_out_among_4096_rings(top, actor):
    with rr.create({"x": "int8"}, 65536, name="wide", writers=4096) as table:
        actor(table, "writers = [table.writer(index) for index in range(200)]")
        kill(actor(table, "writer = table.writer(4095)"))
        screen = top()
        screen.shows("in 4,096 rings", r"LAG\nwriter 4095 \d+ \S+ dead", r"lines 1-\d+ of 2\d\d")
        screen.press("End")
        screen.shows("^writer 199 ", "free: 3,895 of 4,096 seats")
        screen.press("Home", "Down")
        screen.shows("lines 2-")


def test_follows_the_size_of_the_terminal(top):
    with filled("run", 12, 5000, min_size=1000):
        screen = top("run")
        screen.shows("too few rows")
        for columns, rows in [(1, 1), (10, 3), (300, 2), (40, 30)]:
            screen.resize(columns, rows)
        text = screen.shows(r"sampling starts at min_size 1,000", r"\A(.*\n){29}.q: quit")
        assert "min_size" not in next(line for line in text.splitlines() if "too few" in line)
        screen.resize(132, 10)
        screen.shows(r"too few rows.*min_size.1,000", r"\A(.*\n){9}.q: quit")


def test_table_may_appear_vanish_and_be_replaced(top):
    screen = top("run")
    screen.shows('There is no table "run"')
    with filled("run", 70):
        screen.shows("70 of 100 rows")
        rr.remove("run")
        screen.shows('There is no table "run"')
    with filled("run", 5):
        screen.shows("5 of 100 rows", "^inserted 5 0/s")


def test_keys_choose_among_many_tables_and_the_choice_survives_changes(top):
    screen = top()
    screen.shows("There are no tables")
    for number in range(10, 30):
        filled(f"表{number}", number).close()
    screen.shows("^> 表10", "table 1 of 20")
    screen.press("Left", "Left", "Tab")
    screen.shows("^> 表29", "29 of 100 rows")
    rr.remove("表11")
    screen.shows("^> 表29", "table 19 of 19")
    rr.remove("表29")
    screen.shows("^> 表10", "table 1 of 18")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_quitting_gives_the_terminal_back(top, key):
    screen = top()
    screen.shows("q: quit")
    screen.press(key)
    assert screen.shows("status").split() == ["status", "0"]


@pytest.mark.parametrize("subcommand", ["top", "stats"])
@pytest.mark.parametrize(("setting", "coloured"), [("NO_COLOR=", True), ("NO_COLOR=1", False)])
def test_colour_obeys_no_color(terminal, subcommand, setting, coloured):
    with filled("run", 1):
        screen = terminal(subcommand, "run", env=[setting])
        screen.shows("no live writer", "free:")
        assert screen.has_colour() == coloured


def test_draws_in_ascii_where_the_locale_is_not_utf8(top):
    with filled("run", 50):
        assert top(env=["LC_ALL=C"]).shows(r"#####\.{5} 50%", "/s _").isascii()


def test_refuses_a_pipe_and_an_unknown_terminal(top):
    assert "needs a terminal" in run("top", status=1)
    top(env=["TERM=nonesuch"]).shows('"nonesuch" is not known', "status 1")
