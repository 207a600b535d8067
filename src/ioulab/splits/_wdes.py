"""Wasserstein-Driven Evolutionary Stratification, from "Stratify or Die" (arXiv 2509.21056).

The settings are those of the authors' code. One thing differs: the first generation already has
the target sizes, where theirs gives each leftover sample to a random fold and repairs it later.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.config.split import Objective
from ioulab.splits._units import Counts, Folds, Units, sum_rows
from ioulab.splits.measures import label_wasserstein_distance

POPULATION = 100
GENERATIONS = 50
TOURNAMENT = 3
CROSSOVER_RATE = 0.5
EXCHANGE_RATE = 0.5
MUTATION_RATE = 0.2
SWAP_RATE = 0.2

Fitness = Callable[[Folds], float]  # of each sample's fold; lower is better


def wdes(units: Units, rng: np.random.Generator, objective: Objective = "counts") -> Folds:
    """The best split that the genetic algorithm ever evaluates."""
    make_fitness = count_distance if objective == "counts" else _share_distance
    fitness = make_fitness(units.sample_counts, units.fold_count)
    folds = units.dealt(rng)
    if len(units.free) < 2:
        return folds

    def evaluate(candidate: Folds) -> float:
        folds[units.free] = candidate
        return fitness(folds[units.unit_of_sample])

    folds[units.free] = _evolve(folds[units.free], units.fold_count, evaluate, rng)
    return folds


def count_distance(counts: Counts, fold_count: int) -> Fitness:
    """The authors' fitness: the mean, over folds and classes, of the Wasserstein distance between
    the per-sample counts of a class in a fold and in the dataset."""
    # Both distributions step at the same counts, so each class is sorted once for all candidates.
    classes, samples = np.nonzero(counts.T)
    values = counts[samples, classes]
    order = np.lexsort((-values, classes))
    samples, values = samples[order], values[order]
    starts = np.searchsorted(classes, np.arange(counts.shape[1] + 1))
    gaps = values - np.append(np.where(np.diff(classes) == 0, values[1:], 0), 0)[: len(values)]
    return lambda folds: _mean_area(folds, fold_count, starts, samples, gaps)


@kernel
def _mean_area(
    folds: Folds,
    fold_count: int,
    starts: NDArray[np.int64],
    samples: NDArray[np.int64],
    gaps: NDArray[np.float64],
) -> float:
    """The area between survival functions, walking down from each class's largest count."""
    sizes = np.zeros(fold_count)
    for fold in folds:
        sizes[fold] += 1
    areas, above = np.zeros(fold_count), np.zeros(fold_count)
    for label in range(len(starts) - 1):
        for fold in range(fold_count):
            above[fold] = 0
        for step in range(starts[label], starts[label + 1]):
            holder = folds[samples[step]]
            above[holder] += 1 / sizes[holder]
            overall, gap = (step - starts[label] + 1) / len(folds), gaps[step]
            for fold in range(fold_count):
                areas[fold] += gap * abs(above[fold] - overall)
    total = 0.0
    for area in areas:
        total += area
    return total / (fold_count * (len(starts) - 1))


def _share_distance(counts: Counts, fold_count: int) -> Fitness:
    def fitness(folds: Folds) -> float:
        distance = label_wasserstein_distance(sum_rows(counts, folds, fold_count))
        return np.inf if np.isnan(distance) else distance

    return fitness


def _evolve(start: Folds, fold_count: int, evaluate: Fitness, rng: np.random.Generator) -> Folds:
    targets = np.bincount(start, minlength=fold_count)
    population = np.array([rng.permutation(start) for _ in range(POPULATION)])
    scores = np.array([evaluate(candidate) for candidate in population])
    best, best_score = population[scores.argmin()].copy(), scores.min()
    for _ in range(GENERATIONS):
        rivals = rng.integers(POPULATION, size=(POPULATION, TOURNAMENT))
        winners = rivals[np.arange(POPULATION), scores[rivals].argmin(1)]
        population, scores = population[winners], scores[winners]
        crossed = np.repeat(rng.random(POPULATION // 2) < CROSSOVER_RATE, 2)
        for first in np.flatnonzero(crossed)[::2]:
            _cross(population[first], population[first + 1], targets, rng)
        mutated = rng.random(POPULATION) < MUTATION_RATE
        for index in np.flatnonzero(mutated):
            _mutate(population[index], rng)
        for index in np.flatnonzero(crossed | mutated):
            scores[index] = evaluate(population[index])
        if scores.min() < best_score:
            best, best_score = population[scores.argmin()].copy(), scores.min()
    return best


def _cross(one: Folds, other: Folds, targets: Folds, rng: np.random.Generator) -> None:
    exchanged = (other - one) * (rng.random(len(one)) < EXCHANGE_RATE)
    one += exchanged
    other -= exchanged
    for child in (one, other):
        repair(child, targets)


def repair(folds: Folds, targets: Folds) -> None:
    """Move the first samples of overfull folds, fold by fold, to the first underfull folds."""
    excess = np.bincount(folds, minlength=len(targets)) - targets
    leaving = [np.flatnonzero(folds == fold)[: excess[fold]] for fold in np.flatnonzero(excess > 0)]
    if leaving:
        folds[np.concatenate(leaving)] = np.repeat(np.arange(len(targets)), np.maximum(-excess, 0))


def _mutate(folds: Folds, rng: np.random.Generator) -> None:
    positions = np.flatnonzero(rng.random(len(folds)) < SWAP_RATE)
    partners = (positions + rng.integers(1, len(folds), len(positions))) % len(folds)
    _swap_in_turn(folds, positions, partners)


@kernel
def _swap_in_turn(folds: Folds, positions: NDArray[np.int64], partners: NDArray[np.int64]) -> None:
    for turn in range(len(positions)):
        one, other = positions[turn], partners[turn]
        folds[one], folds[other] = folds[other], folds[one]
