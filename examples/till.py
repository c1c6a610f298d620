"""A till that sends its sales to Kafka: `python examples/till.py 127.0.0.1:9092 baskets`."""

import argparse
import asyncio
import json
import random
import time
import uuid
from contextlib import suppress
from itertools import count

from aiokafka import AIOKafkaProducer

from streamarm.cli import shop


def ring_up(till: shop.Shop) -> dict[str, object]:
    """A made-up sale stands in for the scanner. The promotion changes every minute."""
    promotion = shop.PROMOTIONS[int(time.time() / 60) % len(shop.PROMOTIONS)]
    # The id makes it safe to send a sale twice.
    return {"id": uuid.uuid4().hex, "ts": time.time(), **till.sale(promotion)}


async def trade(brokers: str, topic: str, sales: int | None, rate: float) -> None:
    till = shop.Shop(random.Random())
    async with AIOKafkaProducer(bootstrap_servers=brokers, enable_idempotence=True) as producer:
        for _ in count() if sales is None else range(sales):
            sale = ring_up(till)
            # With the id as its key, a sale's corrections reach the same partition, in order.
            await producer.send_and_wait(topic, json.dumps(sale).encode(), key=str(sale["id"]).encode())
            await asyncio.sleep(1 / rate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brokers")
    parser.add_argument("topic")
    parser.add_argument("--sales", type=int, help="stop after this many")
    parser.add_argument("--rate", type=float, default=100, help="sales a second, at most")
    with suppress(KeyboardInterrupt):
        asyncio.run(trade(**vars(parser.parse_args())))
