"""A numpy job with five parts of different cost."""
import numpy

generator = numpy.random.default_rng(1)
values = generator.random(1_000_000)


def sorts() -> None:
    numpy.argsort(values)


def copies() -> None:
    for _ in range(20):
        numpy.concatenate([values, values])


def transforms() -> None:
    numpy.fft.fft(values)


def powers() -> None:
    for _ in range(3):
        numpy.sin(values) ** values


def loops() -> None:
    sum(float(value) for value in values[:400_000])


for _ in range(40):
    for part in sorts, copies, transforms, powers, loops:
        part()
