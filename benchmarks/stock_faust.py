"""A stock Faust agent that does nothing: `python -m benchmarks.stock_faust BROKERS TOPIC TOTAL` prints its seconds."""

import os
import sys
import time

import faust

brokers, topic, total = sys.argv[1:]
app = faust.App("stock", broker=f"kafka://{brokers}", web_enabled=False, topic_disable_leader=True)


@app.agent(app.topic(topic))
async def nothing(stream):
    seen = 0
    async for _ in stream:
        if not seen:
            started = time.perf_counter()
        if (seen := seen + 1) > int(total):
            print(time.perf_counter() - started, file=sys.__stdout__, flush=True)
            os._exit(0)


sys.argv[1:] = ["worker"]
app.main()
