"""doctor and check. Hosts in trouble are made up inside a mount namespace of the test's own."""

import ctypes
import errno
import os
import platform
import re
import struct
import subprocess

import pytest
from driving import COMMAND, filled, for_other_programs, run

MBIND = {"x86_64": 237, "aarch64": 235}.get(platform.machine())
IO_URING_SETUP, IO_URING_ENTER = 425, 426


def finding(text, topic):
    """The mark, and the rest with any remedy."""
    found = re.search(rf"^(\w+) +{topic} +(.*(\n +remedy: .*)?)", text, re.MULTILINE)
    assert found, text
    return found[1], found[2]


def doctor_after(script, status=0, as_user=False):
    unshare = ["unshare", "--map-root-user", "--mount", "--ipc"]
    if subprocess.call([*unshare, "true"], env=for_other_programs()):
        pytest.skip("needs user namespaces")
    user = "unshare --map-user=1000 " if as_user else ""
    command = [*unshare, "sh", "-ec", f'{script}\nexec {user}"$0" doctor', COMMAND]
    result = subprocess.run(command, capture_output=True, text=True, env=for_other_programs())
    assert (result.returncode, result.stderr) == (status, ""), result
    return result.stdout


def test_doctor_covers_each_topic_and_leaves_nothing(directory):
    text = run("doctor")
    for topic in ("shared memory", "cgroup", "NUMA", "huge pages", "io_uring"):
        mark, words = finding(text, topic)
        assert mark == "ok" or "remedy" in words
    assert finding(text, "creation")[0] == "ok"
    assert os.listdir(directory) == []


def test_small_shared_memory_gets_docker_s_option():
    text = doctor_after('mount -t tmpfs -o size=64m none "$REPLAYRING_DIR"')
    mark, words = finding(text, "shared memory")
    assert mark == "warning"
    assert re.search("has 64.0 MiB free\n.*--shm-size", words)


def test_doctor_fails_where_no_table_can_be_created():
    text = doctor_after('mount -t tmpfs -o ro none "$REPLAYRING_DIR"', status=1)
    assert re.search("Read-only file system\n.*remedy", finding(text, "creation")[1])
    text = doctor_after('rmdir "$REPLAYRING_DIR"', status=1)
    assert finding(text, "shared memory")[0] == "FAILED"


def test_doctor_names_a_missing_o_tmpfile():
    text = doctor_after('mount -t mqueue none "$REPLAYRING_DIR"', status=1)
    assert re.search("O_TMPFILE.*\n.*gVisor", finding(text, "creation")[1])


def test_a_container_is_told_that_its_parents_limits_are_hidden():
    text = doctor_after("mount -t tmpfs none /sys/fs/cgroup; echo max > /sys/fs/cgroup/memory.max")
    assert re.search("cannot be read\n.*give the container a limit", finding(text, "cgroup")[1])


def test_cgroup_limit_is_shown():
    script = """
        mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory
        echo 536870912 | tee memory.max > memory/memory.limit_in_bytes
    """
    mark, words = finding(doctor_after(script), "cgroup")
    assert mark == "warning"
    assert re.search("room for 496.0 MiB.*\n.*--memory", words)


# Answers as the real one does, from $REMOVE_IPC and $LINGER. Without a value, the call fails.
BUSCTL = """#!/bin/sh
logind="--auto-start=no --timeout=2 call org.freedesktop.login1 /org/freedesktop/login1"
get="org.freedesktop.DBus.Properties Get ss org.freedesktop.login1"
case "$*" in
"$logind $get.Manager RemoveIPC") value=$REMOVE_IPC ;;
"$logind/user/_$(id -u) $get.User Linger") value=$LINGER ;;
esac
[ -n "$value" ] || { echo "Call failed" >&2; exit 1; }
echo "v b $value"
"""
IN_DEV_SHM = "mount -t tmpfs none /dev/shm; unset REPLAYRING_DIR"


@pytest.fixture
def busctl(tmp_path, monkeypatch):
    (tmp_path / "busctl").write_text(BUSCTL)
    (tmp_path / "busctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("settings", "as_user", "mark"),
    [
        ("REMOVE_IPC=true LINGER=false", True, "warning"),
        ("REMOVE_IPC=true", True, "warning"),
        ("REMOVE_IPC=false LINGER=false", True, "ok"),
        ("REMOVE_IPC=true LINGER=true", True, "ok"),
        ("REMOVE_IPC=true LINGER=false", False, "ok"),
        ("REMOVE_IPC=true LINGER=false REPLAYRING_DIR=/run", True, "ok"),
    ],
)
def test_systemd_s_remove_ipc_is_noticed(busctl, settings, as_user, mark):
    script = f"{IN_DEV_SHM}; mount -t tmpfs none /run; export {settings}"
    found, words = finding(doctor_after(script, as_user=as_user), "logout")
    assert (found, "enable-linger" in words) == (mark, mark == "warning")


def test_logout_is_not_mentioned_where_logind_does_not_answer(busctl):
    assert "logout" not in doctor_after(IN_DEV_SHM, as_user=True)


def test_logout_is_not_mentioned_where_there_is_no_busctl(tmp_path):
    text = doctor_after(f"export PATH={tmp_path}")
    assert "creation" in text and "logout" not in text


def refuse_calls(of_io_uring):
    """A seccomp filter like a container's default profile."""
    refusal = (0x06, 0, 0, 0x50000 | errno.EPERM)
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, MBIND), refusal, (0x15, 0, 1, of_io_uring), refusal]
    steps += [(0x06, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(38, word(1), word(0), word(0), word(0)) == 0  # PR_SET_NO_NEW_PRIVS
    assert prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


@pytest.mark.skipif(not MBIND, reason="mbind's number is not listed for this processor")
@pytest.mark.parametrize("call", [IO_URING_SETUP, IO_URING_ENTER])
def test_refused_calls_are_no_failure(call):
    text = run("doctor", preexec_fn=lambda: refuse_calls(call))
    assert re.search(
        "cannot be placed .Operation not permitted.*\n.*remedy", finding(text, "NUMA")[1]
    )
    assert re.search("pread and pwrite\n.*seccomp", finding(text, "io_uring")[1])


def test_stray_file_and_low_limits_are_noticed(directory):
    (directory / "replayring.a b").write_text("junk")
    text = subprocess.check_output(
        ["sh", "-c", 'ulimit -n 100; ulimit -f 99999; exec "$0" doctor', COMMAND], text=True
    )
    assert "replayring rm 'a b'" in finding(text, "tables")[1]
    assert "ulimit -n" in finding(text, "open files")[1]
    assert "ulimit -f" in finding(text, "file size")[1]


def test_check_passes_a_table_in_use(actor):
    with filled("t", 10, prioritized=True) as table:
        actor(table, "w = table.writer(); ready()\nwhile 1: w.extend({'x': np.arange(999)})")
        for _ in range(20):
            assert run("check", "t") == 'table "t" is sound\n'


def test_check_names_each_fault_and_the_remedy(directory):
    with filled("t", 50_000, 50_000) as table, open(directory / "replayring.t", "r+b") as file:
        file.seek(table.stats()["bytes"] // 2)
        file.write(b"\xff" * 100)
    text = run("check", "t", status=1)
    assert re.match(r"! writer 0, stream 0: row \d+ has unknown flags\n", text)
    assert "replayring rm t" in text
    os.truncate(directory / "replayring.t", 8192)
    assert "has 8,192 bytes" in run("check", "t", status=1)
    assert "absent" in run("check", "absent", status=1)
