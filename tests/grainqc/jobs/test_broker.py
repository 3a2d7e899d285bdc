import pytest
from kombu import Connection

from grainqc import broker


@pytest.fixture
def connect(settings, tmp_path):
    settings.BROKER_FILE = tmp_path / "broker.sqlite3"
    return lambda: Connection(transport=broker.Transport)


def test_each_message_is_delivered_once_in_order_and_leaves_nothing(connect):
    with connect() as sender, connect() as one, connect() as other:
        for number in range(3):
            sender.SimpleQueue("analysis", no_ack=True).put(number)
        sender.SimpleQueue("training", no_ack=True).put("later")
        queues = [worker.SimpleQueue("analysis", no_ack=True) for worker in (one, other, one)]
        assert [queue.get_nowait().payload for queue in queues] == [0, 1, 2]
        assert sender.default_channel.database.execute("SELECT queue FROM message").fetchall() == [
            ("training",)
        ]


def test_an_idle_worker_does_not_wait_for_a_writer(connect):
    with connect() as sender, connect() as worker:
        queue = worker.SimpleQueue("analysis", no_ack=True)
        worker.default_channel.database.execute("PRAGMA busy_timeout=0")
        sender.default_channel.database.execute("BEGIN IMMEDIATE")
        with pytest.raises(queue.Empty):
            queue.get_nowait()
