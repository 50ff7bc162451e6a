import re

import numpy as np
import pytest
from support import HANGS
from terminal.user import URL, started, use

from motrix_workbench.loop import commands
from motrix_workbench.panels.terminal.plots import PlotPane

BRAILLE = re.compile("[\u2801-\u28ff]")


@pytest.fixture(scope="module")
def shared_link():
    with started(env="reach") as link:
        yield link


@pytest.fixture
def link(shared_link):
    link, episode = shared_link, shared_link.frame.episode
    for tunable in link.layout.tunables:
        if link.settings[tunable.name] != tunable.default:
            link.send(commands.Set(tunable.name, tunable.default))
    for command in (
        commands.Pause(False),
        commands.SetDecider("teleop"),
        commands.SetController("ik"),
        commands.Reset(),
    ):
        link.send(command)
    while (frame := link.next_frame(link.frame, 20)).episode == episode:
        assert not link.closed.is_set()
    assert not frame.paused
    return link


def target(link):
    return link.frame.arms[0].target_pose.copy()


async def at_rest(user):
    before = None
    while before is None or not np.allclose(before, target(user.link), atol=1e-5):
        before = target(user.link)
        await user.waits(0.1)


def test_a_whole_reach_from_the_keyboard(link):
    async def script(user):
        moves = {}
        for key, opposite in ("ws", "ad", "qe"):
            before = target(link)
            await user.press(key)
            await at_rest(user)
            moves[key] = (target(link) - before)[:3]
            moves[opposite] = -moves[key]
        assert np.allclose(np.sign([moves[key].round(4) for key in "waq"]), np.eye(3))
        for _ in range(200):
            gap = link.frame.goal_pos - target(link)[:3]
            if np.linalg.norm(gap) < 0.6 * link.layout.goal_radius:
                break
            key = max(moves, key=lambda key: gap @ moves[key])
            if np.linalg.norm(gap - moves[key]) < np.linalg.norm(gap):
                await user.press(key)
                await user.waits(0.12)
            else:
                await user.press("minus")
                moves = {key: move / 2 for key, move in moves.items()}
        await user.sees("✓ success")

    use(link, script)


def test_a_held_key_drives_and_motion_ends_with_its_repeats(link):
    async def script(user):
        start = target(link)

        def holding():
            user.app.simulate_key("z")
            return "terminal drives" in user.screen and abs(target(link)[3:] @ start[3:]) < 0.999

        await user.until(holding)
        await user.waits(0.25)
        stopped = target(link)
        await user.waits(0.3)
        assert target(link) == pytest.approx(stopped, abs=1e-5)
        await user.press("k")
        await user.until(lambda: link.frame.arms[0].grip < 0.1)

    use(link, script)


def test_swaps_by_key_palette_and_mouse(link):
    async def script(user):
        await user.press("o")
        await user.sees("teleop › osc by torque")
        await user.command("decider hold")
        await user.sees("hold › osc")
        await user.clicks("osc")
        await user.sees("hold › ik by the file's servos")
        await user.press("m")
        await user.until(lambda: link.frame.decider != "hold")

    use(link, script)


def test_a_gain_changes_both_ways_between_the_panels(link):
    async def script(user):
        await user.command("ik.gain = 99")
        await user.sees("from 0 to 50")
        await user.press("backspace", "backspace", "7", "enter")
        await user.until(lambda: link.settings["ik.gain"] == 7)
        await user.press("4")
        names = [tunable.name for tunable in link.layout.tunables]
        user.app.query_one("SettingList").move_to(names.index("ik.gain"))
        await user.press("right", "right")
        await user.until(lambda: link.settings["ik.gain"] == 9)
        link.send(commands.Set("ik.gain", 12.5))
        await user.until(lambda: re.search(r"ik\.gain +12\.5", user.screen))
        await user.press("backspace", "plus", "f")
        await user.sees("tool")
        assert link.settings["ik.gain"] == user.app.board.tunables["ik.gain"].default
        assert link.settings["teleop.speed"] == 2 * user.app.board.tunables["teleop.speed"].default

    use(link, script)


def test_typing_moves_nothing_and_picks_signals(link):
    async def script(user):
        before, episode = target(link), link.frame.episode
        await user.type("/empty")
        await user.press("enter")
        await user.sees("No signals")
        await user.type("/reward near_goal")
        await user.press("enter", "escape")
        await user.sees("Chosen signals", "reward near_goal")
        assert user.app.query(PlotPane).first().plot.signals == ("reward.near_goal",)
        await user.type("/compare ee_pos")
        await user.press("enter")
        await user.sees("controller.ee_pos", "privileged.ee_pos")
        await user.waits(0.2)
        assert target(link) == pytest.approx(before)
        assert (link.frame.episode, link.frame.paused) == (episode, False)

    use(link, script)


def test_the_jacobian_is_computed_only_while_it_shows(link):
    async def script(user):
        await user.waits(0.3)
        assert link.frame.views.jacobian is None
        await user.press("space", "3")
        await user.sees("paused", "σ6", "✓")
        (view,) = link.frame.views.jacobian
        rows = re.findall(r"^ [vw][xyz]((?: +-?\d\.\d+){7})", user.screen, re.MULTILINE)
        assert np.array([row.split() for row in rows], float) == pytest.approx(
            view.matrix, abs=6e-3
        )
        await user.press("1")
        await user.until(lambda: link.frame.views.jacobian is None)

    use(link, script)


def test_pause_step_scrub_and_go_on(link):
    async def script(user):
        await user.waits(0.7)
        await user.press("space")
        await user.sees("paused")
        now = link.frame.time
        await user.press("n")
        await user.until(lambda: link.frame.time == pytest.approx(now + link.layout.ctrl_dt))
        await user.type("[[")
        await user.sees("-0.40 s", "go on from here")
        await user.press("escape")
        await user.until(lambda: not link.frame.scrubbing)
        await user.pilot.click("TimelineBar", offset=(30, 0))
        await user.until(lambda: link.frame.scrubbing and link.frame.time < now)
        await user.press("b")
        await user.until(lambda: link.history.abandoned and not link.frame.paused)
        await user.press("5")
        await user.sees("Went on from")

    use(link, script)


def test_a_paused_screen_is_not_repainted(link, monkeypatch):
    async def script(user):
        await user.press("space")
        await user.until(lambda: "paused" in user.screen and user.app.board.news is None)
        await user.pilot.pause()
        painted = []
        monkeypatch.setattr(user.app, "_display", lambda *update: painted.append(update))
        await user.pilot.pause(0.4)
        assert not painted
        await user.press("space")
        await user.until(lambda: painted)

    monkeypatch.setattr("motrix_workbench.panels.terminal.board._NEWS_SECONDS", 0)
    use(link, script)


def test_another_panel_s_pad_shows(link):
    async def script(user):
        def showing():
            link.send(commands.Pad("tab 2", axes, frozenset(), "Test pad"))
            return all(text in user.screen for text in expected)

        await user.press("2")
        axes, expected = (0.0,) * 6, ["Test pad (tab 2)"]
        await user.until(showing)
        axes, expected = (0.0, -1.0, 0.0, 0.0, 0.0, 0.0), ["tab 2 drives", "left y  ━"]
        await user.until(showing)
        link.send(commands.Leave("tab 2"))

    use(link, script)


def test_a_trial_shows_its_figures(link):
    async def script(user):
        await user.press("4")
        await user.command("step response")
        await user.sees("Trial: step", "rise time")
        assert BRAILLE.search(user.screen)

    use(link, script)


def test_help_lists_every_key_once_and_every_tab_fits_any_size(link):
    async def script(user):
        await user.sees(URL, "Joints", "Gamepad", "Log")
        await user.press("question_mark")
        await user.sees(*(action.label for action in commands.ACTIONS.values() if action.key))
        for size in ((80, 24), (20, 6)):
            await user.pilot.resize_terminal(*size)
            for tab in "7654321":
                await user.press(tab)
                keys = [key for shortcut in user.app._shortcuts() for key in shortcut.keys]
                keys += link.layout.jog_keys
                assert len(keys) == len(set(keys))
        await user.pilot.resize_terminal(80, 24)
        await user.until(lambda: "Joints" not in user.screen and BRAILLE.search(user.screen))

    use(link, script, size=(140, 50))


def test_recording_and_a_refusal_show(tmp_path, monkeypatch):
    async def script(user):
        await user.press("i")
        await user.sees("● rec ")
        await user.press("i", "b")
        await user.sees("Refused", "Log •1")
        assert "● rec " not in user.screen
        assert list(tmp_path.glob("*.mcap"))

    monkeypatch.chdir(tmp_path)
    with started(env="sandbox") as link:
        use(link, script)


def test_the_plan_s_age_and_a_takeover_show_under_mpc():
    async def script(user):
        def holding():
            user.app.simulate_key("q")
            return "terminal takes over" in user.screen

        await user.until(lambda: re.search(r"plan +\d+ ms old", user.screen))
        await user.until(holding)
        await user.command("decider teleop")
        await user.until(lambda: link.frame.decider == "teleop" and not link.frame.views.plan)

    with started(env="reach", decider=["mpc"]) as link:
        use(link, script)


def test_every_reward_term_of_lift_shows_at_80_by_24():
    async def script(user):
        terms = [s.name.removeprefix("reward.") for s in link.layout.signals if s.term == "reward"]
        await user.press("2")
        await user.sees(*(term[:4] for term in terms if term != "total"))
        assert len(terms) > 7 and "more terms" not in user.screen

    with started(env="lift") as link:
        use(link, script)


def test_another_task_opens_a_hang_is_named_and_a_dead_loop_restarts(tmp_path):
    (tmp_path / "hangs.py").write_text(HANGS)

    async def script(user):
        await user.press("2", "ctrl+o")
        await user.type("lift")
        await user.press("enter")
        await user.until(lambda: user.screen.startswith(" lift"), timeout=60)
        await user.sees("Joints", "grasp")
        await user.command("decider hangs")
        await user.sees("hangs.py", "hold ›")
        link.current.process.kill()
        await user.sees("was killed", "ctrl+r Restart")
        await user.press("ctrl+r")
        await user.until(lambda: "Restart" not in user.screen and link.latest.run == 3, timeout=60)
        await user.press("5")
        await user.sees("hangs.py", "was killed", "Opened lift")

    with started(env="reach", decider=["teleop", f"{tmp_path}/hangs.py:Hangs"]) as link:
        use(link, script)


def test_the_cube_is_lifted_by_what_an_80_by_24_screen_says():
    async def follow(user, name, axes):
        """Press the keys that the Scene tab names, until it shows less than a step for each."""
        while True:
            await at_rest(user)
            await user.pilot.pause(0.15)
            line = next(row for row in user.screen.splitlines() if row.startswith(f" to {name}"))
            ways = re.findall(r"  ([a-z]) +(\d+)", line)
            key, amount, step = max(
                ((ways[i][0], int(ways[i][1]), 10 if i < 3 else 2.3) for i in axes),
                key=lambda way: way[1] / way[2],
            )
            if amount < 0.8 * step:
                return
            for _ in range(max(int(amount / step), 1)):
                await user.type(key)
                await user.waits(0.08)

    async def script(user):
        await user.sees("Grasp the cube")
        await user.press("6")
        await user.sees("Top: x up", "gripper open", "world's axes", "to cube")
        await follow(user, "cube", (0, 1, 3))
        await user.press("up", "up")
        await follow(user, "cube", (0, 1, 2))
        await user.press("k")
        await user.sees("gripper holds with")
        await follow(user, "goal", (2,))
        await follow(user, "goal", (0, 1, 2))
        await user.sees("✓ success")

    with started(env="lift") as link:
        use(link, script)


def test_a_typed_place_and_a_named_pose(link):
    async def arrives(user, pos):
        await user.until(lambda: np.allclose(target(link)[:3], pos, atol=1e-3))

    async def script(user):
        home = target(link)[:3]
        await user.type("@0.4 0.1 0.3")
        await user.press("enter")
        await arrives(user, (0.4, 0.1, 0.3))
        await user.waits(0.3)
        for text in ("left", "home"):
            await user.type(f"@{text}")
            await user.press("enter")
        await arrives(user, home)
        await user.until(lambda: "left" in user.app.board.frame.poses)
        await user.type("@le")
        await user.press("enter")
        await arrives(user, (0.4, 0.1, 0.3))

    use(link, script)


def test_attempts_are_listed_judged_and_reviewed_and_a_replay_offers_what_works(
    tmp_path, monkeypatch
):
    async def recording(user):
        await user.press("i", "7")
        for verdict in "yu":
            await user.press("q")
            await user.waits(0.3)
            await user.press(verdict)
        await user.sees("1 success, 1 discarded", "under way", "1 kept")
        await user.press("down", "right")
        await user.sees("2 success")
        await user.press("enter")
        await user.until(lambda: link.frame.mode == "reviewing" and link.frame.episode == 2)

    async def replay(user):
        await user.press("space", "r")
        await user.sees("Replay of", "this is a replay")
        await user.type(":record")
        await user.sees("Record", "go on from here first")
        assert link.frame.mode == "replaying" and "Episode 3" in [m.text for m in link.marks]
        assert "back to now" not in user.screen

    monkeypatch.chdir(tmp_path)
    with started(env="reach") as link:
        use(link, recording)
    with started(replay=next(tmp_path.glob("*.mcap"))) as link:
        use(link, replay)
