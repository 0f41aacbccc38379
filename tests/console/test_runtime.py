"""The parts of `serve` that can be tried without starting it."""

import logging
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from queue import Empty

import pytest
from kombu import Connection

from console import environment
from console.runtime.logs import DiscreetFormatter
from console.runtime.webserver import allowed_hosts


def test_first_starts_that_race_agree_on_a_private_secret_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        [key] = set(pool.map(environment.secret_key, [tmp_path] * 8))
    [file] = tmp_path.iterdir()
    assert len(key) >= 50
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("bound_to", "configured", "added"),
    [("127.0.0.2", [], ["127.0.0.2"]), ("0.0.0.0", [], ["*"]), ("0.0.0.0", ["config.example"], [])],
)
def test_allowed_hosts(bound_to, configured, added):
    assert allowed_hosts(bound_to, configured) == added


def test_the_embedded_broker_hands_each_message_to_one_reader(tmp_path):
    def connect():
        return Connection(transport="console.runtime.broker:Transport", transport_options={"data_folder_in": tmp_path})

    def take_all(_):
        taken = []
        with connect() as connection, connection.SimpleQueue("work", no_ack=True) as queue:
            while True:
                try:
                    taken.append(queue.get_nowait().payload)
                except Empty:
                    return taken

    with connect() as connection:
        for number in range(100):
            connection.Producer().publish(number, routing_key="work")
    (tmp_path / "work/0-cut-short.msg").write_text('{"bo')
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(take_all, range(4)))
    assert sorted(number for share in shares for number in share) == list(range(100))
    assert all(share == sorted(share) for share in shares)


@pytest.mark.parametrize(
    ("logger", "message", "arguments"),
    [("django.request", "Failed", None), ("celery.app.trace", "%(exc)s", ({"name": "t", "id": 1, "exc": "planted"},))],
)
def test_a_logged_exception_shows_its_place_but_not_its_message(logger, message, arguments):
    value = "planted"
    try:
        int(value)
    except ValueError:
        line = DiscreetFormatter().format(logging.LogRecord(logger, 40, "", 0, message, arguments, sys.exc_info()))
    assert "int(value)" in line
    assert line.endswith("ValueError")
    assert "planted" not in line
