"""Objectives and functions, against derivatives that are worked out by hand."""

import unittest

import decay
import net
import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize

T = np.linspace(0, 3, 9)
DATA = {"t": T, "y": 2 * np.exp(-0.7 * T) + 0.5}
NAMES, TRUTH, POINT = ["line", "rate"], [2, 0.5, 0.7], np.array([1.5, 0.2, 0.4])


def misfit(a, b, rate):
    return a * np.exp(-rate * T) + b - DATA["y"]


def jacobian(a, b, rate):
    return np.stack([np.exp(-rate * T), np.ones_like(T), -a * T * np.exp(-rate * T)], axis=1)


def hessian(a, b, rate):
    weighted = misfit(a, b, rate) * np.exp(-rate * T)
    bend = np.array([[0, 0, -weighted @ T], [0, 0, 0], [-weighted @ T, 0, a * weighted @ T**2]])
    return jacobian(a, b, rate).T @ jacobian(a, b, rate) + bend


class Objectives(unittest.TestCase):
    def test_span_several_tensors(self):
        objective = decay.Model().objective(NAMES, **DATA)
        loss, gradient = objective(POINT)
        assert_allclose(loss, misfit(*POINT) @ misfit(*POINT) / 2)
        assert_allclose(gradient, misfit(*POINT) @ jacobian(*POINT))
        assert_allclose(objective.pack({"rate": 3}), [1.5, 0.2, 3])
        assert_allclose(objective.unpack(POINT)["line"], POINT[:2])
        self.assertRaisesRegex(decay.InputError, r"\(3,\), not \(2,\)", objective, [1, 2])

    def test_give_the_hessian_and_change_no_state(self):
        model = decay.Model()
        assert_allclose(model.objective(NAMES, **DATA).hess(POINT), hessian(*POINT), atol=1e-12)
        part = model.objective("line", rate=POINT[2], **DATA)
        assert_allclose(part.hessp(POINT[:2], [3, -1]), hessian(*POINT)[:2, :2] @ [3, -1])
        self.assertEqual(model.get("calls"), 0)

    def test_serve_newtons_method(self):
        objective = decay.Model().objective(NAMES, **DATA)
        found = optimize.minimize(objective, POINT, jac=True, hessp=objective.hessp, method="trust-ncg", tol=1e-10)
        assert_allclose(found.x, TRUTH, atol=1e-7)

    def test_say_which_entry_point_they_lack(self):
        objective = net.Model().objective("x", label=[0], keep=[True])
        self.assertRaisesRegex(net.Error, "no hvp.*--entries", objective.hessp, np.zeros(2), np.ones(2))


class Functions(unittest.TestCase):
    def test_serve_least_squares(self):
        function = decay.Model().function("misfit", NAMES, **DATA)
        assert_allclose(function(POINT), misfit(*POINT))
        assert_allclose(function.jac(POINT), jacobian(*POINT))
        assert_allclose(optimize.least_squares(function, POINT, function.jac).x, TRUTH, atol=1e-7)
        self.assertRaisesRegex(decay.UnknownNameError, "misfit", decay.Model().function, "miss", NAMES, **DATA)


class Failures(unittest.TestCase):
    def test_a_matrix_is_named(self):
        model = decay.Model()
        self.assertEqual(model.objective(NAMES, **DATA)([-1, 0, 1])[0], np.inf)
        with self.assertRaisesRegex(np.linalg.LinAlgError, "decay.gdl:13: cholesky: .* not positive definite"):
            model.grad(rate=1, **DATA)

    def test_a_loss_is_traced_to_its_line(self):
        model = decay.Model()
        model.set("line", [1, -2])
        self.assertRaisesRegex(decay.NotFiniteError, "NaN, and that begins at decay.gdl:12", model.grad, rate=1, **DATA)
