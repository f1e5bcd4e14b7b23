from contextlib import closing

import pytest

from tests import servers
from tests.sources.brokers import MockKafka, RabbitMQ
from tests.sources.queues import Queue, Stream, Topic


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return servers.certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def rabbitmq(certificates):
    with RabbitMQ(certificates) as broker:
        yield broker


@pytest.fixture(scope="session")
def kafka():
    with MockKafka() as broker:
        yield broker


@pytest.fixture(scope="session")
def other_valkey():
    with servers.Valkey() as server:
        yield server


@pytest.fixture
def topic(kafka):
    with closing(Topic(kafka)) as made:
        yield made


@pytest.fixture
def amqp_queue(rabbitmq):
    with closing(Queue(rabbitmq)) as made:
        yield made


@pytest.fixture
def stream(other_valkey):
    with closing(Stream.foreign(other_valkey.url)) as made:
        yield made
