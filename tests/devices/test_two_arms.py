from handover import hand_over
from support import two_arms


def test_two_scripted_devices_hand_the_cube_over(bench, tmp_path):
    run = bench(env="lift", **two_arms(tmp_path))
    height, from_giver, from_taker = hand_over(run, slant=1.1)
    assert height > 0.15 and from_giver > 0.12 and from_taker < 0.02 and not run.errors
