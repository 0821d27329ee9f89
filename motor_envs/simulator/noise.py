"""A stream of random numbers for each trial, in code that the compiler can vectorise.

No library draws from thousands of separately seeded streams at SIMD speed. The generator is
Chris Doty-Humphrey's SFC64, bit for bit NumPy's. Normals come from the Box-Muller transform in
single precision, with series for the logarithm and sine since library calls do not vectorise.
Their tails end at 6.76 standard deviations, where 1e-11 of the probability lies.
"""

import math

import numpy as np
from numpy import float32, int32, uint32, uint64

Stream = tuple[np.uint64, ...]  # the generator's four words

# In descending powers of s², ln((1 + s) / (1 - s)) / s for |s| < 0.18 and sin(s) / s for |s| < π/2.
_LOG_SERIES = tuple(float32(2 / n) for n in (9, 7, 5, 3, 1))
_SINE_SERIES = tuple(float32((-1) ** (n // 2) / math.factorial(n)) for n in (11, 9, 7, 5, 3, 1))
_ROOT_HALF_BITS = float32(math.sqrt(0.5)).view(int32)


def seeded(seed: np.uint64) -> Stream:
    """A stream, started as SFC64's author does from one 64-bit seed."""
    stream: Stream = (seed, seed, seed, uint64(1))
    for _ in range(12):
        _, stream = next_word(stream)
    return stream


def next_word(stream: Stream) -> tuple[np.uint64, Stream]:
    """64 random bits, and the stream after them."""
    a, b, c, counter = stream
    word = a + b + counter
    rotated = (c << uint64(24)) | (c >> uint64(40))
    return word, (b ^ (b >> uint64(11)), c + (c << uint64(3)), rotated + word, counter + uint64(1))


def uniform(word: np.uint64) -> float:
    return float(word >> uint64(11)) * 2.0**-53


def halves(word: np.uint64) -> tuple[uint32, uint32]:
    return uint32(word >> uint64(32)), uint32(word)


def normal_pair(high: uint32, low: uint32) -> tuple[float32, float32]:
    """Two independent standard normals: the high half gives a radius, the low half an angle."""
    chance = (float32(high) + float32(0.5)) * float32(2.0**-32)
    radius = np.sqrt(float32(-2) * _log(chance))
    # An angle in the right half-plane, mirrored to the left by its lowest bit.
    angle = float32(int32(low)) * float32(math.pi / 2**32)
    sine, cosine = _sine(angle), _sine(float32(math.pi / 2) - abs(angle))
    return radius * (cosine if uint32(low & uint32(1)) else -cosine), radius * sine


def _log(x: float32) -> float32:
    """ln x, from x = 2^exponent × mantissa with the mantissa between √½ and √2."""
    bits = float32(x).view(int32)
    exponent = int32(int32(bits - _ROOT_HALF_BITS) >> 23)
    mantissa = int32(bits - (exponent << 23)).view(float32)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    return float32(exponent) * float32(math.log(2)) + _odd_series(_LOG_SERIES, s)


def _sine(angle: float32) -> float32:
    return _odd_series(_SINE_SERIES, angle)


def _odd_series(coefficients: tuple[float32, ...], s: float32) -> float32:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * (s * s) + coefficient
    return total * s
