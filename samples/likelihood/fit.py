"""Fits one mixed logit to two surveys of different sizes, and fails unless it finds the parameters that made them."""

import sys
from typing import TypeAlias

import likelihood
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

Vector: TypeAlias = NDArray[np.float64]

P = likelihood.DIMS["P"]
MEANS = np.array([1.0, -0.8, 0.5, -0.3, 0.0, 0.7])
DEVIATIONS = np.array([0.8, 0.6, 0.7, 0.5, 0.9, 0.6])
TRUTH = np.concatenate([MEANS, np.log(DEVIATIONS)])
SURVEYS = [(500, 6, 3), (300, 10, 5)]  # people, choices a person, alternatives
DRAWS = 256


def survey(rng: np.random.Generator, people: int, choices: int, alternatives: int) -> tuple[Vector, NDArray[np.int64]]:
    """Each person has tastes of their own, and picks the alternative with the most utility, up to Gumbel noise."""
    attributes = rng.standard_normal((people, choices, alternatives, P))
    tastes = MEANS + DEVIATIONS * rng.standard_normal((people, P))
    utility = np.einsum("ntkp,np->ntk", attributes, tastes) + rng.gumbel(size=(people, choices, alternatives))
    return attributes, utility.argmax(axis=2)


def standard_errors(hessian: Vector) -> Vector:
    """From the Hessian at a minimum. It is inverted with a unit diagonal, as parameters may differ widely in scale."""
    scales = np.sqrt(np.diag(hessian))
    errors: Vector = np.sqrt(np.diag(np.linalg.inv(hessian / np.outer(scales, scales)))) / scales
    return errors


def main() -> int:
    rng = np.random.default_rng(0)
    draws = stats.norm.ppf(stats.qmc.Sobol(P, scramble=False).random(DRAWS) + 0.5 / DRAWS)
    model = likelihood.Model()
    parts = []
    for sizes in SURVEYS:
        attributes, choice = survey(rng, *sizes)
        parts.append(model.objective("theta", attributes=attributes, choice=choice, draws=draws))
    people = sum(sizes[0] for sizes in SURVEYS)

    def mean_loss(theta: Vector) -> tuple[float, Vector]:
        """SLSQP's first step is the gradient itself, so the scale matters."""
        losses, gradients = zip(*(part(theta) for part in parts))
        return sum(losses) / people, np.sum(gradients, axis=0) / people

    local = {"method": "SLSQP", "jac": True, "bounds": [(-5, 5)] * P + [(-3, 2)] * P}
    found = optimize.basinhopping(mean_loss, np.zeros(2 * P), niter=2, minimizer_kwargs=local, seed=0)
    errors = standard_errors(np.sum([part.hess(found.x) for part in parts], axis=0))

    print(f"{'':16}{'true':>7}{'found':>8}{'error':>8}")
    names = [f"{kind} {k}" for kind in ("mean", "log deviation") for k in range(P)]
    for name, true, estimate, error in zip(names, TRUTH, found.x, errors):
        print(f"{name:16}{true:7.3f}{estimate:8.3f}{error:8.3f}")
    print(f"loss a person: {found.fun:.4f}, and {mean_loss(TRUTH)[0]:.4f} at the true parameters")
    recovered = (np.abs(found.x - TRUTH) < 3 * errors).all() and errors.max() < 0.2
    print("recovered: each is within three standard errors" if recovered else "not recovered")
    return 0 if recovered else 1


if __name__ == "__main__":
    sys.exit(main())
