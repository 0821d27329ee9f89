import copy
import pickle

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from stable_baselines3.common.vec_env import VecVideoRecorder

from motor_envs.interfaces.view import canvas
from motor_envs.sb3 import make_vec_env

PUSH = np.array([0.02, 0.05])


def centre_of(frame, colour):
    """The mean (x, y) of the pixels of a colour, on the table top."""
    return np.argwhere((frame[:, :512] == colour).all(axis=-1)).mean(axis=0)[::-1]


def frames_of(path):
    reader = imageio_ffmpeg.read_frames(path)
    width, height = next(reader)["size"]
    return [np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader]


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_rendering_changes_no_trajectory(env_id, mode):
    drawn, plain = gym.make_vec(env_id, 2, render_mode=mode), gym.make_vec(env_id, 2)
    drawn.reset(seed=0), plain.reset(seed=0)
    for _ in range(16 if mode == "rgb_array" else 2):
        assert (drawn.step([PUSH, -PUSH])[0] == plain.step([PUSH, -PUSH])[0]).all()
        assert (drawn.render() is None) == (mode == "human")
    drawn.close()


def test_all_faces_draw_the_same_frames(env_id):
    single = gym.make(env_id, render_mode="rgb_array")
    vector = gym.make_vec(env_id, 2, render_mode="rgb_array")
    sb3 = make_vec_env(env_id, 2, seed=0, render_mode="rgb_array")
    single.reset(seed=1), vector.reset(seed=0), sb3.reset()
    first = single.render()
    for _ in range(10):
        single.step(PUSH), single.render(), vector.step([PUSH, PUSH]), sb3.step([PUSH, PUSH])
    assert (first.shape, first.dtype) == ((512, 768, 3), np.uint8)
    assert (single.render() != first).any()
    assert (single.render() == vector.render()[1]).all()
    assert (single.render() == sb3.get_images()[1]).all()


def test_the_picture_is_to_scale_and_shows_the_jump_when_it_happens():
    env = gym.make("TargetJump-v0", jump_probs=(1, 0, 0), render_mode="rgb_array")
    env.reset(seed=0)
    frames = [env.render()] + [(env.step([0, 0]), env.render())[1] for _ in range(7)]
    target, hand = centre_of(frames[6], canvas.GREEN), centre_of(frames[0], canvas.BLUE)
    jumped = centre_of(frames[7], canvas.GREEN)
    assert (jumped - target) / (hand - target)[1] == pytest.approx([-0.1 / 0.2, 0], abs=0.01)


def test_the_arrows_point_along_the_forces():
    env = gym.make("ArmReach-NF-v0", field={"bias": (-30, 0)}, render_mode="rgb_array")
    env.reset(seed=0), env.step([0, 0.5])
    hand, command, force = (
        centre_of(env.render(), colour) for colour in (canvas.BLUE, canvas.ORANGE, canvas.PURPLE)
    )
    assert (command - hand)[1] < -40 < 40 < (hand - force)[0]
    assert abs(command - hand)[0] < 3 > abs(force - hand)[1]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_an_env_that_has_rendered_can_be_copied(clone):
    env = gym.make("ArmReach-VF-v0", render_mode="rgb_array")
    env.reset(seed=0), env.step(PUSH), env.render()
    twin = clone(env)
    env.step(PUSH), twin.step(PUSH)
    assert (twin.render() == env.render()).all()


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
@pytest.mark.parametrize("other", ["ArmReach-NF-v0", "Pendulum-v1"])
def test_closing_one_env_leaves_another_drawing(mode, other):
    env, other = gym.make("ArmReach-VF-v0", render_mode=mode), gym.make(other, render_mode=mode)
    env.reset(seed=0), other.reset(seed=0), env.render(), other.render()
    other.close()
    canvas._lettering.cache_clear()
    env.step(PUSH)
    frame = env.render()
    assert frame is None if mode == "human" else frame.std() > 10
    env.close()


def test_a_runaway_hand_is_drawn_without_fuss():
    env = gym.make(
        "ArmReach-DF-v0",
        dt=0.1,
        duration=9,
        workspace=None,
        safety_zone=None,
        render_mode="rgb_array",
    )
    env.reset(seed=0)
    while not env.step([1, 0])[2]:
        assert env.render().mean() > 200


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:.*Overwriting existing videos")
def test_both_video_recorders_work_over_many_episodes(tmp_path):
    env = gym.make("TargetJump-v0", render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, tmp_path, episode_trigger=lambda episode: episode >= 2)
    for _ in range(4):
        env.reset()
        while not env.step([0, 0])[2]:
            pass
    env.close()
    sb3 = make_vec_env("TargetJump-v0", 1, render_mode="rgb_array")
    sb3 = VecVideoRecorder(sb3, str(tmp_path), lambda step: step == 0, video_length=31)
    sb3.reset()
    for _ in range(32):
        sb3.step([PUSH])
    sb3.close()
    videos = [frames_of(path) for path in tmp_path.glob("*.mp4")]
    assert sorted(map(len, videos)) == [15, 15, 32]
    assert min(frame.mean() for video in videos for frame in video) > 200


def test_misuse_is_named():
    with pytest.raises(ResetNeeded):
        gym.make("ArmReach-NF-v0", render_mode="rgb_array").render()
    with pytest.raises(ValueError, match="render_mode"):
        gym.make_vec("ArmReach-NF-v0", render_mode="rgb")
    with pytest.raises(ValueError, match="256"):
        gym.make_vec("ArmReach-NF-v0", 4096, render_mode="rgb_array")
