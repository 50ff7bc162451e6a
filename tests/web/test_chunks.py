"""A policy server's chunks, as a tab gets them."""

from contextlib import closing

from policy_servers import PolicyServer, turning
from web.clients import Wire, until

from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.panels.web.page import Page


def test_the_chunk_is_drawn_unasked_until_the_policy_is_late():
    with (
        PolicyServer(turning, {"fps": 10, "cameras": []}) as server,
        closing(start(RunOptions(env="sandbox", decider=[server.url]).describe())) as link,
    ):
        link.ready()
        with closing(Page(link, port=0)) as page, closing(Wire(page.url, "/overlays/plan")) as wire:
            path = wire.nodes["/overlays/plan"]
            until(lambda: path.get("visible") and "chunk" in wire.state["words"]["plan"])
            server.answering.clear()
            until(lambda: not path["visible"] and "late" in str(wire.state["words"]))
