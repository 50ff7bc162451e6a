"""`motrix-workbench view`"""

import os
import signal
import sys
import threading
import webbrowser
from contextlib import ExitStack, closing, suppress

from motrix_workbench.loop.link import Link
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import (
    DeviceOptions,
    PanelOptions,
    RecordOptions,
    RunOptions,
)
from motrix_workbench.panels.terminal.text import printable


def view(
    run: RunOptions, devices: DeviceOptions, recording: RecordOptions, panels: PanelOptions
) -> None:
    """Drive and debug an arm in the browser and the terminal.

    --decider and --controller may repeat: the first starts, and all can be switched to.
    """
    more = vars(devices) | vars(recording) | {"check_jacobian": panels.check_jacobian}
    if devices.mirror and not run.env:
        more["env"] = "sandbox"
    show(start(run.describe(**more)), panels)


def show(link: Link, options: PanelOptions) -> None:
    """Run the panels until the person quits."""
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(closing(link))
        from motrix_workbench.panels.web.page import Page  # while the loop loads its robot

        page = stack.enter_context(closing(Page(link, host=options.host, port=options.port)))
        stack.callback(
            signal.signal, signal.SIGINT, signal.SIG_IGN
        )  # closing must not be cut short
        if not options.no_terminal and sys.stdin.isatty() and sys.stdout.isatty():
            from motrix_workbench.panels.terminal.app import run
        else:
            from motrix_workbench.panels.terminal.plain import run
        _wait_until_ready(link)
        if not options.no_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[page.url], daemon=True).start()
        run(link, page.url)
    if link.error:
        raise link.error


def _wait_until_ready(link: Link) -> None:
    """A start that is held up in a user's file says where, at most once a second."""
    said = ""
    while not link.ready(timeout=1 if said else 0.1):
        if link.current.stuck not in ("", said):
            said = link.current.stuck
            print(printable(link.opening or ""), file=sys.stderr)


def _has_screen() -> bool:
    """Without one, Python would start a text browser over the terminal UI."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
