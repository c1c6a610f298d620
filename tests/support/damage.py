"""What can happen to a data folder while its daemon is down."""

import os

from tests.support.servers import cli, eventually


def appended_file(folder):
    return max(
        (folder / "streamarm-data/appendonlydir").glob("*.incr.aof"), key=lambda path: int(path.name.split(".")[2])
    )


def cut_in_half(folder):
    os.truncate(path := appended_file(folder), path.stat().st_size // 2)


def tear_a_write(path):
    with path.open("ab") as file:
        file.write(b"*1\r\n$5\r\nMULTI\r\n*4\r\n$4\r\nHSET\r\n$20\r\nstreamarm:log:blo")


def flip_a_bit_in_the_last_block(folder):
    data = bytearray((path := appended_file(folder)).read_bytes())
    data[data.index(b"\x28\xb5\x2f\xfd", data.rindex(b"HSET\r\n$20\r\nstreamarm:log:blocks")) + 40] ^= 1
    path.write_bytes(data)


def lose_the_manifest(folder):
    (folder / "streamarm-data/appendonlydir/appendonly.aof.manifest").unlink()


def refusal(folder):
    """The last line of a start that fails."""
    finished = cli("run", "--listen", "127.0.0.1:0", cwd=folder)
    assert finished.returncode == 1
    assert "Traceback" not in finished.stderr
    return finished.stderr.splitlines()[-1]


def failure(daemon):
    """What a daemon says that stays up, and takes events, although it cannot mine."""
    daemon.start()
    error = eventually(lambda: daemon.http.get("/v1/status").json().get("failure"))
    assert error in daemon.log
    assert daemon.post([])["accepted"] == daemon.stop() == 0
    return error


def repair(folder):
    finished = cli("repair", cwd=folder)
    assert not finished.returncode, finished.stderr
    return finished.stderr
