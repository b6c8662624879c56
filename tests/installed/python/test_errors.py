"""The standard errors of samples/likelihood, whose folder and wrappers are on the path."""

import unittest

import misra
import numpy as np
from fit import standard_errors
from numpy.testing import assert_allclose

# Misra1a, of NIST's Statistical Reference Datasets: Misra, D., NIST (1978), Dental Research Monomolecular Adsorption
# Study. Its parameters differ by six orders of magnitude.
PRESSURE = np.array([77.6, 114.9, 141.1, 190.8, 239.9, 289, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1, 689.1, 760])
VOLUME = np.array([10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.4, 75.47, 81.78])


class StandardErrors(unittest.TestCase):
    def test_misra1a_has_its_certified_errors(self):
        objective = misra.Model().objective("b", pressure=PRESSURE, volume=VOLUME)
        # NIST's leave out the residuals' own curvature, which the Hessian has.
        errors = standard_errors(objective.hess(np.array([2.3894212918e02, 5.5015643181e-04])))
        assert_allclose(errors, [2.7070075241e00, 7.2668688436e-06], rtol=2e-3)

    def test_any_scale_will_do(self):
        """A correlation of a half between each two leaves each precision at 1.6, and the rest at -0.4."""
        scales = np.array([1e-12, 1e-6, 1, 1e9])
        assert_allclose(standard_errors((2 * np.eye(4) - 0.4) / np.outer(scales, scales)), scales, rtol=1e-12)
