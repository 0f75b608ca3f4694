"""python -m tests.model_server --port 8000 --latency 0.5"""

import argparse
import asyncio
import gc
import json
import resource
import sys
from contextlib import suppress

import uvloop

from .server import Server


async def serve(options):
    server = Server(options.port)
    await server.reset({"latency_s": options.latency, "key": options.key})
    url = f"http://127.0.0.1:{server.port}/v1"
    print(json.dumps(url) if options.piped else f"OPENAI_BASE_URL={url}", flush=True)
    if not options.piped:
        await asyncio.Event().wait()
    # The pipe closes when the parent ends, however it ends.
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        command, *arguments = json.loads(line)
        print(json.dumps(await getattr(server, command)(*arguments)), flush=True)


parser = argparse.ArgumentParser(description="A stand-in for a model provider.")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--latency", type=float, default=0.0, help="seconds for each call")
parser.add_argument("--key", help="the only key to accept (default: any)")
parser.add_argument("--piped", action="store_true", help=argparse.SUPPRESS)

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
with suppress(ValueError, OSError):
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**20), most_files))
# With thousands of calls in flight, frequent collections would add to their latency.
gc.set_threshold(50_000)
with suppress(KeyboardInterrupt):
    uvloop.run(serve(parser.parse_args()))
