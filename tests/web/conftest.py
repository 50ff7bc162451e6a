"""One real loop, one page and one Chromium for all of the tests in a file."""

import os
import shutil
from contextlib import closing
from xml.sax.saxutils import quoteattr

import pytest
from playwright.sync_api import sync_playwright
from web.clients import HOSTILE, Tab, until

from motrix_workbench import assets
from motrix_workbench.loop import commands
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.panels.web import mesh_cache
from motrix_workbench.panels.web.page import Page

CHROMIUM_FLAGS = [
    *("--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),
]


@pytest.fixture(scope="module", autouse=True)
def private_mesh_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mesh_cache, "user_cache_path", tmp_path_factory.getbasetemp().joinpath)
        yield


@pytest.fixture(scope="module")
def running_link(tmp_path_factory):
    """`reach` on our arm, with a link and a joint renamed to markup."""
    model = assets.ROBOT.read_text().replace('"joint2"', quoteattr(HOSTILE))
    model = model.replace('body name="hand"', f"body name={quoteattr(HOSTILE)}")
    robot = tmp_path_factory.mktemp("robot") / "arm.xml"
    robot.write_text(model.replace(":joint2", ":unused"))
    with closing(start(RunOptions(env="reach", robot=str(robot)).describe())) as link:
        link.ready()
        yield link


@pytest.fixture
def link(running_link):
    """At the start of an episode, running, with every setting at its default."""
    link = running_link
    for tunable in link.layout.tunables:
        if link.settings[tunable.name] != tunable.default:
            link.send(commands.Set(tunable.name, tunable.default))
    until(lambda: link.frame.driver is None)
    episode = link.frame.episode
    for command in (commands.SetDecider("teleop"), commands.SetController("ik"), commands.Reset()):
        link.send(command)
    link.send(commands.Pause(False))
    until(lambda: link.frame.episode > episode and not link.frame.paused)
    return link


@pytest.fixture(scope="module")
def page(running_link):
    with closing(Page(running_link, port=0)) as page:
        yield page


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def open_tab(browser, page):
    return Tab(browser, page.url)


@pytest.fixture
def tab(open_tab, link):
    """The same tab for every test, as opening one takes seconds without a graphics card."""
    open_tab.ready()
    yield open_tab
    if not open_tab.page.is_closed():
        open_tab.page.mouse.up()  # or one failure in a drag would fail the tests after it
    assert open_tab.errors == []
