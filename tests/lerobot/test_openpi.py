"""Our client against openpi's own encoder and decoder, and beside its own client."""

import numpy as np
import pytest
from policy_servers import PolicyServer, turning

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make

codec = pytest.importorskip("openpi_client.msgpack_numpy")
client = pytest.importorskip("openpi_client.websocket_client_policy")


def test_a_server_cannot_tell_our_client_from_openpis():
    def policy(question):
        return turning(question) | {"server_timing": {"infer_ms": np.float32(1)}}

    env = make("lift", cameras=["front", "wrist"], image_size=(48, 64))
    obs = env.reset().obs
    state = np.hstack([obs.controller["joint_pos"], obs.controller["grip"]], dtype=np.float32)
    question = {
        "observation/state": state[0],
        "observation/environment_state": obs.privileged["goal_pos"][0].astype(np.float32),
        "observation/image": obs.images["front"][0],
        "observation/wrist_image": obs.images["wrist"][0],
        "prompt": env.task.sentence,
    }
    with PolicyServer(policy, {"reset_pose": np.zeros(6)}, codec.packb, codec.unpackb) as server:
        answer = client.WebsocketClientPolicy("127.0.0.1", server.port).infer(question)
        player = make_decider(server.url, env)
        assert player.act(obs)[0] == pytest.approx(answer["actions"][0], abs=1e-6)
        theirs, ours = server.questions[0], server.questions[-1]
        assert theirs.keys() == ours.keys()
        for key in theirs:
            np.testing.assert_array_equal(ours[key], theirs[key], strict=True)
        run_episodes(env, player, 25)
    assert env.state.obs.privileged["joint_pos"][0, 0] > question["observation/state"][0] + 0.1
