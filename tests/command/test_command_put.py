"""`replayring put`: input as people save it, bad lines, and where the rows go."""

import fcntl
import gzip
import json
import struct
import subprocess
import termios

import pytest
from driving import COMMAND, PATIENCE, filled, run, until

import replayring as rr

CLEAN = '{"t":1,"note":"é😀"}\n{"t":2,"note":""}\n'
GOOD = {"t": 1, "v": [1, 2], "n": {"pair": [1, True]}, "note": ""}


def put_bytes(data, tmp_path, status=0):
    run("create", "t", "t:int64", "note:text", "--capacity=10", "--memory=1M")
    (tmp_path / "rows").write_bytes(data)
    return run("put", "t", tmp_path / "rows", status=status)


SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "blank lines": b"\n" + CLEAN.replace("\n", "\n \t\n\r\n").encode(),
    "no last newline": CLEAN.strip().encode(),
    "padding": CLEAN.replace("{", "\u00a0 { ").replace("}", "}\u200b\t ").encode() + b"\x1a",
    "keys in any order": '{"note":"é😀","t":1}\n{"note":"","t":2}'.encode(),
    "comments": f"```json\n# one\n{CLEAN}  // two\n```".encode(),
    "last commas": CLEAN.replace("}", ", },").encode(),
    "files joined": b"".join(line.encode("utf-8-sig") for line in CLEAN.splitlines(True)),
    **{
        encoding: ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(encoding)
        for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_rows_however_it_was_saved(way, tmp_path):
    put_bytes(SAVED[way], tmp_path)
    assert run("tail", "t") == CLEAN


UNCLEAR = {
    "line 1: it has NUL bytes; if it is UTF-16": CLEAN.encode("utf-16-le"),
    "line 1: it is not UTF-8": CLEAN.replace("😀", "").encode("cp1252"),
    "line 2: it is not in the UTF-16": CLEAN.encode("utf-16")[:-5],
    "`gunzip`": gzip.compress(CLEAN.encode(), mtime=0),
    "`jq -c .`": json.dumps({"t": 1}, indent=2).encode(),
    "`jq -c '.[]'`": b'[{"t":1,"note":""}]',
    "a line of its own": CLEAN.replace("\n", ",").encode(),
    "near ','": b'{"t":1,"note":[,]}',
    "line 4: it ends within its object": (CLEAN.replace("\n", "\r\n") + '\n{"t":3,"no').encode(),
    "not: t,note": b"t,note\n1,a\n",
    "plain double quotes": b"{'t': 1}",
    "between plain double quotes": "{\u201ct\u201d: 1}".encode(),
    "gives a field twice": b'{"t":1,"note":"","t":2}',
}


@pytest.mark.parametrize("message", UNCLEAR)
def test_what_is_not_json_lines_gets_its_cause(message, tmp_path):
    assert message in put_bytes(UNCLEAR[message], tmp_path, status=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t": 1.5}, 'field "t": 1.5 is not a whole number'),
        ({"t": -1}, 'field "t": -1 does not fit uint64, which holds 0 to 18446744073709551615'),
        ({"t": 2**64}, 'field "t": 18446744073709551616 does not fit uint64'),
        ({"t": 1.7e18}, 'field "t": 1.7e+18 may have been rounded'),
        ({"t": None}, 'field "t": null is not a number'),
        ({"t": "1,5"}, 'field "t": "1,5" is not a number'),
        ({"t": "1\0"}, r'field "t": "1\u0000" is not a number'),
        ({"t": [1]}, 'field "t": an array of 1 is not a number'),
        ({"v": [1]}, 'field "v": an array of 1 is not an array of 2, as float16[2] needs'),
        ({"v": [1, 65520]}, 'field "v"[1]: 65520 is too large for float16'),
        ({"v": [1, "1e999"]}, 'field "v"[1]: "1e999" is too large for float16'),
        ({"v": [1, "NaN"]}, 'field "v"'),
        ({"n": {}}, 'field "n/pair" is missing'),
        ({"n": 1}, 'field "n": 1 is not an object'),
        ({"n": {"pear": 1}}, 'in "n", the table has no field "pear"; it has "pair"'),
        ({"n": {"pair": [1]}}, 'field "n/pair": an array of 1 is not an array of the tuple\'s 2'),
        ({"n": {"pair": [128, 0]}}, 'field "n/pair/0": 128 does not fit int8, which holds -128 to'),
        ({"n": {"pair": [-128, 2]}}, 'field "n/pair/1": 2 is not true, false, 1 or 0'),
        ({"note": float("nan")}, 'field "note": NaN is not a string'),
        ({"T": 1}, 'the table has no field "T"; it has "t", "v", "n", "note"'),
    ],
)
def test_a_bad_line_stops_it_and_is_named_with_its_field(change, message):
    fields = ["t:uint64", "v:float16[2],finite", "n/pair/0:int8", "n/pair/1:bool", "note:text"]
    run("create", "t", *fields, "--capacity=10", "--memory=1M")
    lines = "\n\n".join(map(json.dumps, [GOOD, GOOD, GOOD | change, GOOD]))
    complaint = run("put", "t", input=lines, status=1)
    assert complaint.startswith(f"replayring: line 5: {message}")
    assert complaint.endswith("; 2 rows were added\n")
    with rr.open("t") as table:
        assert len(table) == 2


def send(process, data):
    """Returns once the process has read it."""
    process.stdin.write(data)
    process.stdin.flush()
    until(lambda: fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)) == struct.pack("i", 0))


@pytest.fixture
def putting(start):
    return lambda *words: start(COMMAND, "put", "t", *words, stderr=subprocess.PIPE, text=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_line_is_added_when_it_ends_however_its_bytes_arrive(putting, encoding):
    with rr.create({"😀": "int8"}, 10, name="t") as table:
        put = putting()
        data = '{"😀":1}\r\n{"😀":2}\r\n?'.encode(encoding)
        for start, end in [(0, 1), (1, 2), (2, 7), (7, 15), (15, 20), (20, -1)]:
            send(put, data[start:end])
        until(lambda: len(table) == 2)
        assert b"line 3: " in put.communicate(data[-1:], timeout=PATIENCE)[1]


def test_a_long_line_is_refused_before_it_ends(putting):
    filled("t", 0).close()
    put = putting("--max-line", "1K")
    send(put, b'{"x":1}'.ljust(1024) + b"\n" + b" " * 1025)
    assert put.wait(PATIENCE) == 1
    assert b"line 2: it is longer than 1.0 KiB; if it is one row, raise" in put.stderr.read()


def test_rows_do_not_go_to_a_table_that_was_replaced(putting):
    with filled("t", 0) as old:
        put = putting()
        send(put, b'{"x":1}\n')
        until(lambda: len(old) == 1)
        filled("t", 0, if_exists="replace").close()
        complaint = put.communicate(b'{"x":2}\n', timeout=PATIENCE)[1]
        assert b"line 2: the table was removed or replaced; 1 row was added" in complaint
        assert (put.returncode, len(old)) == (1, 1)


def test_it_says_what_it_waits_for(putting):
    with filled("t", 0, capacity=4, consumers=["disk"]) as table:
        put = putting()
        send(put, b'{"x":1}\n' * 1000)
        assert b"disk" in put.stderr.readline()
        table.shutdown()
        assert put.wait(PATIENCE) == 1
        assert b"shut down" in put.stderr.read()


def test_rows_go_to_the_seat_and_stream_that_were_asked_for():
    filled("t", 0, writers=2, streams=3).close()
    run("put", "t", "-", "--writer", "1", "--stream", "2", input='{"x":7}')
    line = json.loads(run("tail", "t", "--ids"))
    assert (line["writer"], line["stream"], line["row"]) == (1, 2, {"x": 7})
    assert "has 3 streams for each seat" in run("put", "t", "--stream=3", input="", status=1)
    assert "2" in run("put", "t", "--writer=2", input="", status=1)
    assert "from 0 to 65535" in run("put", "t", "--writer=-1", input="", status=2)


def test_what_it_cannot_read_or_write_is_named(tmp_path):
    filled("t", 0).close()
    rr.create(rr.episodes("int8", "int8"), 10, name="e").close()
    assert "holds episodes" in run("put", "e", input="", status=1)
    assert '"absent"' in run("put", "absent", input="", status=1)
    assert "No such file" in run("put", "t", tmp_path / "absent", status=1)
    assert "Is a directory" in run("put", "t", tmp_path, status=1)
