import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from motor_envs.simulator.compiler import compiled
from motor_envs.simulator.noise import halves, next_word, normal_pair, seeded


@compiled
def fill_words(seed, words):
    stream = seeded(seed)
    for i in range(len(words)):
        words[i], stream = next_word(stream)


@compiled
def fill_normals(words, normals):
    for i in range(len(words)):
        normals[i, 0], normals[i, 1] = normal_pair(*halves(words[i]))


def words_of(seed, count):
    words = np.empty(count, np.uint64)
    fill_words(np.uint64(seed), words)
    return words


def normals_of(words):
    normals = np.empty((len(words), 2))
    fill_normals(np.asarray(words, np.uint64), normals)
    return normals


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1])
def test_the_bits_are_numpys_sfc64(seed):
    numpy = np.random.SFC64()
    numpy.state = numpy.state | {"state": {"state": np.array([seed, seed, seed, 1], np.uint64)}}
    assert (words_of(seed, 1000) == numpy.random_raw(1012)[12:]).all()


def test_the_series_match_the_library_functions():
    words = np.append(words_of(0, 100_000), np.array([0, 2**31, 2**32, 2**64 - 1], np.uint64))
    radius = np.sqrt(-2 * np.log(((words >> 32) + 0.5).astype(np.float32).astype(float) / 2**32))
    angle = words.astype(np.int32) * np.pi / 2**32
    side = np.where(words % 2, 1, -1)
    expected = radius[:, None] * np.column_stack([side * np.cos(angle), np.sin(angle)])
    assert abs(normals_of(words) - expected).max() < 1e-4


def test_normals_are_normal_out_to_the_tails():
    normals = normals_of(words_of(1, 5_000_000))
    edges = np.array([-np.inf, *np.arange(-4.5, 4.6, 0.25), np.inf])
    for column in normals.T:
        expected = np.diff(stats.norm.cdf(edges)) * len(column)
        assert stats.chisquare(np.histogram(column, edges)[0], expected).pvalue > 1e-3
    together = np.column_stack([normals[1:], normals[:-1], normals[1:] ** 2, normals[:-1] ** 2])
    assert abs(np.corrcoef(together.T) - np.eye(8)).max() < 0.003


def test_neighbouring_seeds_are_independent():
    envs = gym.make_vec("ArmReach-NF-v0", 200_000, noise=(0.1, 0))
    envs.reset(seed=0)
    force = envs.step(np.ones((envs.num_envs, 2)))[0][:, 4].astype(float)
    assert stats.normaltest(force).pvalue > 1e-3
    for gap in (1, 2, 64, 65_536):
        assert abs(np.corrcoef(force[gap:], force[:-gap])[0, 1]) < 0.01
