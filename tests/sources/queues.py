"""The producer's side of each kind of queue, written with the brokers' own clients.

Each has the ``url`` to consume, a ``send`` that returns once the payloads are safely queued, and ``left``,
which counts the messages that are not acknowledged. Their claim times are short, where they can be set.
"""

import secrets
import threading
import time

import pika
from confluent_kafka import Consumer, Producer, TopicPartition

from streamfs.errors import Unavailable
from streamfs.sources.rabbitmq import Connection
from streamfs.sources.redis_stream import backlog
from streamfs.store.server import Server


class Stream:
    def __init__(self, server_url, key, group, url):
        self.server, self.key, self.group, self.url = Server(server_url), key, group, url

    @classmethod
    def own(cls, collection):
        return cls(collection.server.url, collection.create().store().keys.stream, "streamfs", None)

    @classmethod
    def foreign(cls, server_url):
        key = secrets.token_hex(4)
        stream = cls(server_url, key, "tests", f"{server_url}?stream={key}&group=tests&claim=2")
        stream.server.call("XADD", key, "MAXLEN", 0, "*", "doc", "")
        return stream

    def send(self, payloads, confirm=()):
        """``confirm`` is a command such as WAIT. With one, it sends again after any failure."""
        while True:
            try:
                pipeline = self.server.node_of(self.key).pipeline(transaction=False)
                for payload in payloads:
                    pipeline.xadd(self.key, {"doc": payload})
                if confirm:
                    pipeline.execute_command(*confirm)
                with self.server.translated():
                    last = pipeline.execute()[-1]
                if not confirm or (last[0] if isinstance(last, list) else last):
                    return
            except Unavailable:
                if not confirm:
                    raise
                time.sleep(0.1)

    def left(self):
        return sum(backlog(self.server, self.key, self.group).values())

    def close(self):
        self.server.close()


class Topic:
    def __init__(self, kafka, partitions=4, name=None):
        self.name, self._ends = name or secrets.token_hex(4), {}
        kafka.call("topic_create", self.name.encode(), partitions, 1)
        quick = "session.timeout.ms=2000&heartbeat.interval.ms=200&fetch.wait.max.ms=50"
        self.url = f"kafka://{kafka.address}/{self.name}?group={self.name}&{quick}"
        settings = {"bootstrap.servers": kafka.address, "log_level": 0}
        self._producer = Producer({**settings, "sticky.partitioning.linger.ms": 0})
        self._watcher = Consumer({**settings, "group.id": self.name})

    def send(self, payloads, **properties):
        errors = []

        def delivered(error, record):
            errors.append(error)
            self._ends[record.partition()] = record.offset() + 1

        for payload in payloads:
            self._producer.produce(self.name, payload, on_delivery=delivered, **properties)
        assert self._producer.flush(60) == 0 and not any(errors)

    def left(self):
        committed = self._watcher.committed([TopicPartition(self.name, one) for one in self._ends], 30)
        return sum(self._ends[one.partition] - max(one.offset, 0) for one in committed)

    def close(self):
        self._watcher.close()
        self._producer.close()


class Queue:
    def __init__(self, rabbitmq, kind="classic"):
        self.name, self._broker = secrets.token_hex(4), rabbitmq
        self.url = f"{rabbitmq.url}?queue={self.name}&heartbeat=2"
        self.connect()
        self.channel.queue_declare(self.name, durable=True, arguments={"x-queue-type": kind})

    def connect(self):
        self._connection = Connection(pika.URLParameters(self._broker.url))
        self.channel, self._sent = self._connection.channel(), 0
        self._confirmed, self._news = 0, threading.Condition()
        self.channel.confirm_delivery(self._confirm)

    def send(self, payloads, **properties):
        for payload in payloads:
            self._sent += 1
            named = {"message_id": secrets.token_hex(8), "delivery_mode": 2, **properties}
            self.channel.basic_publish("", self.name, payload, pika.BasicProperties(**named))
        with self._news:
            assert self._news.wait_for(lambda: self._confirmed == self._sent, 60)

    def left(self):
        """AMQP leaves out what consumers hold, so this is exact only once they have gone."""
        return self.channel.queue_declare(self.name, passive=True).method.message_count

    def close(self):
        self._connection.close()

    def _confirm(self, frame):
        if isinstance(frame.method, pika.spec.Basic.Ack):
            with self._news:
                self._confirmed = max(self._confirmed, frame.method.delivery_tag)
                self._news.notify_all()
