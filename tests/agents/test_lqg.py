import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from agents.lqg import LQG
from agents.lqr import LQR
from motor_envs.lab import rollouts
from motor_envs.lab.evaluation import evaluate
from motor_envs.lab.experiments import make_env

CURL = {"viscosity": [[0, 15], [-15, 0]]}


def reach(field="NF", **keywords):
    return gym.make("motor_envs:ArmReach-NF-v0", field=field, **keywords)


def schedule(*blocks):
    return make_env({"env": "ArmReach-NF-v0", "options": {"distance": 0.1}, "block": blocks})


def test_with_perfect_senses_the_optimal_controller_is_lqr():
    env = reach(direction=30)
    lqg, lqr = LQG(env, optimal=True), LQR(env).learn()
    np.testing.assert_allclose(lqg.gains, lqr.gains, atol=1e-8)
    assert lqg.expected_cost == pytest.approx(lqr.expected_cost, rel=1e-10)
    assert abs(evaluate(lqg, env, trials=50).regret) < 1e-6


@pytest.mark.parametrize(
    "senses",
    [
        {"delay": 0.1},
        {"sensor_noise": 0.03},
        {"delay": 0.08, "sensor_noise": 0.02, "sensed": ["position"], "noise": (0.15, 0.05)},
    ],
)
@pytest.mark.parametrize("doubt", [0, 1])
def test_the_expected_cost_is_the_simulated_one(senses, doubt):
    env = reach(duration=0.6, **senses)
    agent = LQG(env, optimal=True, doubt=doubt)
    cost = rollouts.outcomes(agent, env.unwrapped.task, 8000, seed=0).cost
    error = cost.std() / np.sqrt(len(cost))
    assert agent.expected_cost == pytest.approx(cost.mean(), abs=3.5 * error)
    perfect = LQG(reach(duration=0.6, noise=env.unwrapped.task.noise), optimal=True)
    assert agent.expected_cost > perfect.expected_cost + 7 * error  # so the check can tell


def stacked_cost(model, gains):
    """The cost of `gains` with a textbook Kalman filter on the stack of all delayed states."""
    step, (components, delay, noise) = model.transition, model.sensing
    size = 6 * (delay + 1)
    now, H = np.eye(6, size), np.eye(size)[-6:][list(components)]
    A, B = np.eye(size, k=-6) + now.T @ step.A @ now, now.T @ step.B
    start = np.tile(model.start, delay + 1)
    moment, error, cost = np.outer(start, start), np.zeros((size, size)), 0
    for L in gains @ now:
        learnt = error @ H.T @ np.linalg.solve(H @ error @ H.T + np.diag(noise) ** 2, H @ error)
        moment, error = moment + learnt, error - learnt
        effort, before = L @ moment @ L.T, moment + error
        moment = (A - B @ L) @ moment @ (A - B @ L).T
        error = A @ error @ A.T + now.T @ np.tensordot(np.diag(effort), step.W, 1) @ now
        states = now @ (before + moment + error) @ now.T / 2
        cost += model.dt * (np.sum(model.Q * states) + np.sum(model.R * effort))
    return cost


def test_the_plan_is_a_minimum_of_the_stacked_problem():
    senses = {"delay": 0.06, "sensor_noise": 0.02, "sensed": ["velocity"]}
    env = reach(dt=0.02, duration=0.6, noise=(0.2, 0.05), **senses)
    agent, model = LQG(env, optimal=True), env.unwrapped.model()
    best = stacked_cost(model, agent.gains)
    assert agent.expected_cost == pytest.approx(best, rel=1e-6)
    for change in np.random.default_rng(0).normal(0, 0.01, (5, *agent.gains.shape)):
        for sign in (1, -1):
            assert stacked_cost(model, agent.gains * (1 + sign * change)) > best
    separated = LQR(reach(dt=0.02, duration=0.6, noise=(0.2, 0.05))).learn()
    assert stacked_cost(model, separated.gains) > 1.01 * best


def test_its_own_senses_act_as_an_envs_would():
    own = LQG(reach(), seed=0, optimal=True, delay=0.1, sensor_noise=0.01)
    cost = rollouts.outcomes(own, reach().unwrapped.task, 8000, seed=0).cost
    assert own.expected_cost == pytest.approx(cost.mean(), abs=3.5 * cost.std() / np.sqrt(8000))
    late = reach(delay=0.06)
    inside = rollouts.paths(LQG(reach(), sensor_noise=0), reach().unwrapped.task, 3, seed=0)
    outside = rollouts.paths(LQG(late), late.unwrapped.task, 3, seed=0)
    np.testing.assert_allclose(inside, outside, atol=1e-6)


@pytest.mark.parametrize("field", ["VF", "DF", {"bias": [3, -2]}])
def test_the_optimal_controller_learns_a_field_that_it_is_never_told(field):
    env, asked = reach(field), []
    model = env.unwrapped.model
    env.unwrapped.model = lambda **options: asked.append(options) or model(**options)
    agent = LQG(env, seed=0, optimal=True)
    assert evaluate(agent, env.unwrapped, trials=200).regret > 0.01
    assert evaluate(agent.learn(trials=15), env.unwrapped, trials=200).regret < 0.002
    assert asked == [{"field": "NF"}]


def test_it_learns_without_a_sense_of_position():
    env = reach("VF", sensed=["velocity"], sensor_noise=0.002)
    assert evaluate(LQG(env, seed=0).learn(trials=40), env.unwrapped, trials=100).regret < 0.5


def test_learning_levels_off_where_forgetting_balances_it():
    env = schedule({"trials": 150, "field": CURL, "direction": list(range(0, 360, 45))})
    settings = {"learning_rate": 0.15, "forgetting": 0.05, "generalisation": np.inf}
    agent = LQG(env, seed=0, **settings).learn(trials=150)
    shares = np.sum(agent.fields[..., 2:4] * CURL["viscosity"], (1, 2)) / 450
    np.testing.assert_allclose(shares, 0.15 / 0.2, atol=0.07)


def test_learning_fades_with_the_angle_from_the_trained_direction():
    agent = LQG(schedule({"trials": 20, "field": CURL}), seed=0).learn(trials=20)
    at_90, at_135, at_180, at_270 = agent.fields[[6, 9, 12, 18], 0, 3]
    assert at_90 > at_135 > 2 * at_180 > 20 * abs(at_270)


def test_it_stays_calm_through_a_long_channel_and_finite_after_a_runaway():
    assert evaluate(LQG(reach("clamp"), seed=0).learn(trials=150), reach().unwrapped).success > 0.9
    wild = reach("DF", beta=3000, duration=3, safety_zone=None, workspace=None)
    assert np.isfinite(LQG(wild, seed=0).learn(trials=10).fields).all()


def test_noise_teaches_no_field_and_a_channel_lets_it_fade():
    blocks = {"trials": 80}, {"trials": 60, "field": CURL}, {"trials": 30, "field": "clamp"}
    agent = LQG(schedule(*blocks), seed=0).learn(trials=80)
    assert np.abs(agent.field[:, 2:4]).max() < 1.5
    learnt = agent.learn(trials=60).field[0, 3]
    kept = (1 - agent.settings["forgetting"]) ** 30
    assert agent.learn(trials=30).field[0, 3] / learnt == pytest.approx(kept, abs=0.15)


@pytest.mark.parametrize("normalize", [True, False])
def test_one_batch_reaches_from_any_start(normalize):
    envs = gym.make_vec("motor_envs:ArmReach-NF-v0", 8, normalize=normalize)
    agent, state = LQG(reach(normalize=normalize), seed=0), None
    starts = {"direction": list(range(0, 360, 45)), "distance": [0.05, 0.2] * 4}
    observation, _ = envs.reset(seed=0, options=starts)
    for _ in range(100):
        action, state = agent.predict(observation, state)
        observation, *_, info = envs.step(action)
    assert info["is_success"].all()


def test_each_lane_of_a_batch_uses_the_field_of_its_own_direction():
    agent = LQG(schedule({"trials": 20, "field": CURL}), seed=0).learn(trials=20)
    seen = np.array([[0, -0.4, 0, 0, 0, 0], [0, 0.4, 0, 0, 0, 0]])
    (trained, opposite), _ = agent.predict(seen)
    assert abs(trained[0]) > 20 * abs(opposite[0])
    np.testing.assert_array_equal(opposite, agent.predict(seen[1])[0])


def test_the_state_restarts_lane_by_lane_and_is_never_changed():
    env = reach(delay=0.03)
    agent, seen = LQG(env), np.tile(env.reset(seed=0)[0], (2, 1))
    first, state = agent.predict(seen)
    for _ in range(10):
        _, state = agent.predict(seen, state)
    kept = [part.copy() for part in state]
    action, _ = agent.predict(seen, state, episode_start=[True, False])
    np.testing.assert_array_equal(action[0], first[0])
    assert not np.allclose(action[1], first[1])
    np.testing.assert_equal(list(state), kept)
    with pytest.raises(ValueError, match="batch of 1"):
        agent.predict(seen[0], state)


def test_sb3_evaluates_it():
    agent = LQG(reach(), seed=0)
    rewards, _ = evaluate_policy(agent, Monitor(reach()), 10, return_episode_rewards=True)
    assert -np.mean(rewards) == pytest.approx(evaluate(agent, reach().unwrapped).cost, rel=0.2)


def test_learning_continues_across_calls_evaluations_and_saves(tmp_path):
    blocks = {"trials": 2}, {"trials": 6, "field": CURL, "catch": 0.2, "direction": [0, 90]}
    whole = LQG(schedule(*blocks), seed=3).learn(trials=8)
    env = schedule(*blocks)
    first = LQG(env, seed=3).learn(trials=3)
    evaluate(first, env.unwrapped, trials=2)
    first.save(tmp_path / "agent")
    second = LQG.load(tmp_path / "agent", env=env).learn(trials=5)
    np.testing.assert_array_equal(second.fields, whole.fields)
    assert (env.number, second.trials, second.num_timesteps) == (8, 8, 800)
    task, alone = env.unwrapped.task, LQG.load(tmp_path / "agent")
    np.testing.assert_array_equal(*(rollouts.paths(a, task, 2, 0) for a in (first, alone)))


def test_loaded_onto_an_env_with_senses_it_adds_none(tmp_path):
    LQG(reach()).save(tmp_path / "agent")
    late = reach(delay=0.1)
    assert LQG.load(tmp_path / "agent", env=late).expected_cost == LQG(late).expected_cost


@pytest.mark.parametrize(
    ("env", "settings", "cause"),
    [
        (reach(), {"learning_rate": 2}, "learning_rate"),
        (reach(), {"arrival": float("nan")}, "arrival"),
        (reach(), {"delay": "0.1"}, "delay"),
        (reach(), {"cost": "paper"}, "cost"),
        (reach(), {"optimal": 1}, "optimal"),
        (reach(), {"retention": 1}, "no setting 'retention'"),
        (reach(delay=0.1), {"delay": 0.05}, "senses of its own"),
        (gym.make("motor_envs:TargetJump-v0"), {}, "for ArmReach"),
    ],
)
def test_bad_settings_are_named(env, settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        LQG(env, **settings)
