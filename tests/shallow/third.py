"""A third network, made by the recipe in docs/code.md: ridge regression, with a denoiser and a trainer."""

import math

import numpy as np

import phasescope as ps
from phasescope.networks.capabilities import Minimum
from phasescope.networks.sampling import generator
from phasescope.simulation.task import Cost


def denoiser(values, delta, cutoff):
    return (delta**2 + cutoff**2 * np.mean(values**2)) / (1 + cutoff) ** 2, 1 / (1 + cutoff)


class Trainer:
    def data(self, task, seed):
        problem, n = task.problem, task.samples
        rng = generator(seed, problem.d, n)
        inputs, errors = rng.standard_normal((n, problem.d)), rng.standard_normal(n)
        return inputs, inputs @ problem.values / math.sqrt(problem.d) + math.sqrt(problem.noise) * errors

    def train(self, task, seed):
        (inputs, labels), d, target = self.data(task, seed), task.problem.d, task.problem.values
        weights = np.linalg.solve(
            inputs.T @ inputs / d + task.weight_decay * np.eye(d), labels @ inputs / d**0.5
        )
        return Minimum(np.mean((weights - target) ** 2), abs(weights), 0.0, lambda: weights, lambda: target)

    def cost(self, task):
        return Cost(1e-9 * task.samples * task.problem.d**2, 8.0 * task.samples * task.problem.d)

    def unique(self, task, values):
        return np.ones(len(values), bool)


RIDGE = ps.Network("ridge regression", denoiser, kappa=1, seeds=30, capabilities={"trainer": Trainer()})
