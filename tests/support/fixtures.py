"""A real broker for each pytest worker, and a group of its own for each test."""

from contextlib import closing, contextmanager

import pytest
from kafka.errors import RetriableError

from tests.support.group import Group
from tests.support.programs import require
from tools import traffic
from tools.broker import Broker
from tools.processes import wait_until

# The broker's chores, made frequent enough to wait for.
PROMPT = {
    "log.cleaner.backoff.ms": 200,
    "log.initial.task.delay.ms": 0,
    "log.retention.check.interval.ms": 500,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 250,
    "transaction.remove.expired.transaction.cleanup.interval.ms": 500,
}


@contextmanager
def real_broker(users=None, properties=None):
    require("java", "Java 17 or later")
    require("mvn", "Maven")
    with Broker(users=users, properties=PROMPT | (properties or {})) as started:
        # The first use of each creates an internal topic, which takes a while.
        with traffic.producer(started, transactional_id="warm-up") as producer:
            producer.init_transactions()
        with started.admin() as admin:
            wait_until(lambda: _has_coordinator(admin), "the group coordinator")
        yield started


def _has_coordinator(admin):
    try:
        return admin.list_group_offsets("warm-up")
    except RetriableError:
        return False


@pytest.fixture(scope="session")
def broker():
    with real_broker() as started:
        yield started


@pytest.fixture
def group(broker, tmp_path):
    with closing(Group(broker, tmp_path)) as made:
        yield made
