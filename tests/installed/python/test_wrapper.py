"""Runs beside the wrappers that python.sh has made of the models here."""

import copy
import ctypes
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import bare
import gpu
import names
import net
import numpy as np
import stored
import timed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

X = np.array([[1, 2], [-1, 0.5], [3, -2]], np.float32)
BATCH = {"x": X, "label": np.array([0, 1, 2]), "keep": np.array([True, True, False])}


def expected(model):
    """The logits, the loss, and its gradients by fc.weight and x."""
    weight, kept = model.get("fc.weight").astype(float), X * BATCH["keep"][:, None]
    logits = 2 * (kept @ weight.T + model.get("fc.bias"))
    chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    by_logits = 2 * (chances - np.eye(3)) / 3
    return logits, -np.log(chances.diagonal()).mean(), by_logits.T @ kept, by_logits @ weight * BATCH["keep"][:, None]


class Calls(unittest.TestCase):
    def test_each_entry_point_computes_what_numpy_does(self):
        model = net.Model(seed=3)
        logits, loss, by_weight, by_x = expected(model)
        out = model.forward(x=X, keep=BATCH["keep"])
        assert_allclose(out.logits, logits, atol=1e-5)
        assert_array_equal(out["best"], logits.argmax(1))
        self.assertNotIn("loss", out)
        self.assertRaisesRegex(AttributeError, "all the inputs", lambda: out.loss)
        self.assertAlmostEqual(model.forward(**BATCH).loss, loss, 5)
        assert_allclose(model.grad(**BATCH).x_grad, by_x, atol=1e-5)
        model.accumulate(**BATCH)
        assert_allclose(model.get_grad("fc.weight"), 2 * by_weight, atol=1e-5)
        weight = model.get("fc.weight")
        model.step(**BATCH)
        assert_allclose(model.get("fc.weight"), weight - 0.5 * by_weight, atol=1e-5)
        self.assertEqual(model.get("calls"), 5)
        model.reset_state()
        self.assertEqual(model.get("calls"), 0)

    def test_settings_reach_the_optimizer(self):
        model = net.Model()
        model.set("fc.bias", [1, 1, 1])
        model.zero_grad()
        model.set_grad("fc.bias", [1, 2, 3])
        model.set_lr(0.25)
        model.set_lr_scale("fc", 2)
        model.set_weight_decay("*.bias", 1)
        model.update()
        assert_array_equal(model.get("fc.bias"), [0, -0.5, -1])

    def test_a_build_has_only_its_own_entry_points(self):
        assert_array_equal(bare.Model().forward().answer, [42, 42])
        self.assertFalse(hasattr(names.Model, "step") or hasattr(timed.Model, "grad") or hasattr(net.Model, "profile"))
        model = timed.Model(seed=3)
        assert_array_equal(model.forward(**BATCH).logits, net.Model(seed=3).forward(**BATCH).logits)
        self.assertIn("net.gdl:", model.profile())

    def test_a_state_dict_that_cannot_be_stored_sets_nothing(self):
        model = stored.Model()
        before = model.state_dict()
        for bad in np.nan, np.inf, 3.4e38:
            values = {**before, "gain": 5, "fc.weight": np.full((3, 2), bad)}
            self.assertRaisesRegex(stored.InputError, "fc.weight.*int8", model.load_state_dict, values)
        np.testing.assert_equal(model.state_dict(), before)
        model.set("fc.weight", np.full((3, 2), 3e38))

    def test_types_and_layouts_are_converted(self):
        model = net.Model()
        unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(3, 2)
        for x in X.tolist(), np.asfortranarray(X), X.astype(">f8"), np.repeat(X, 2, 1)[:, ::2], unaligned:
            self.assertEqual(
                model.forward(x=x, label=[0.0, 1.0, 2.0], keep=[1, 1, 0]).loss, model.forward(**BATCH).loss
            )

    def test_bad_input_is_named_and_changes_nothing(self):
        model = net.Model()
        before = model.state_dict()
        for change, kind, message in [
            ({"x": X.T}, net.InputError, r"'x' is f32\[B, 2\], but has the shape \(2, 3\): its axis 1 should be 2"),
            ({"x": X[0]}, net.InputError, "its rank should be 2"),
            ({"x": np.zeros((9, 2))}, net.InputError, "B must be from 1 to 8"),
            ({"x": np.zeros((0, 2))}, net.InputError, "B must be from 1 to 8"),
            ({"x": X * np.float64(1e300).reshape(1)}, net.InputError, "float32, which cannot hold"),
            ({"x": X * 1j}, net.InputError, "real numbers"),
            ({"x": [[1, 2], [3]]}, net.InputError, "not an array"),
            ({"x": None}, net.InputError, "needs the input 'x'"),
            ({"label": [0, 1]}, net.InputError, "'label' .* should be 3, as B is 3"),
            ({"label": [0, 1.5, 2]}, net.InputError, r"element \[1\]: 1.5"),
            ({"label": [0, 1, 3]}, net.InputError, "net.gdl:14"),
            ({"keep": [0, 1, 2]}, net.InputError, "bool, which cannot hold"),
            ({"B": 2}, net.InputError, "should be 2, as B is 2"),
            ({"x": X * np.nan}, net.NotFiniteError, "loss"),
            ({"lable": 0}, TypeError, "lable"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                model.step(**{**BATCH, **change})
        with self.assertRaises(net.Error) as raised:
            model.update()
        self.assertIs(raised.exception.status, net.Status.GRADIENTS_SPOILED)
        self.assertRaisesRegex(net.UnknownNameError, "fc.wait", model.get, "fc.wait")
        self.assertRaisesRegex(net.InputError, "shape", model.set, "fc.weight", np.zeros((2, 3)))
        self.assertRaises(net.InputError, model.load_state_dict, {**before, "calls": 7, "fc.bias": [1]})
        self.assertRaisesRegex(net.CheckpointError, "absent", model.load, "absent")
        self.assertRaisesRegex(net.InputError, "null", model.save, "a\0b")
        self.assertRaisesRegex(net.InputError, "seed", net.Model, -1)
        self.assertRaisesRegex(net.Error, "no code", net.Model, isa="avx2")
        np.testing.assert_equal(model.state_dict(), before)

    def test_weights_move_by_file_and_by_dictionary(self):
        first, second, third = (net.Model(seed) for seed in range(3))
        self.assertEqual(first.tensors["gain"], ("frozen", np.float32, ()))
        self.assertFalse(np.array_equal(first.get("fc.weight"), second.get("fc.weight")))
        first.step(**BATCH)
        first.save(Path("é.safetensors"))
        second.load("é.safetensors")
        third.load_state_dict(first.state_dict())
        np.testing.assert_equal([second.state_dict(), third.state_dict()], [first.state_dict()] * 2)

    def test_weights_that_the_model_lacks_are_refused_or_listed(self):
        model = net.Model()
        model.save("whole.safetensors")
        self.assertEqual(model.load("whole.safetensors"), [])
        with self.assertRaisesRegex(bare.CheckpointError, "lacks: .*'fc.weight'"):
            bare.Model().load("whole.safetensors")
        self.assertCountEqual(bare.Model().load("whole.safetensors", ignore_unused=True), model.tensors)

    def test_what_trains_is_saved_alone_and_loaded_by_other_names(self):
        model, other = net.Model(seed=1), net.Model(seed=2)
        model.step(**BATCH)
        model.save_trained("part.safetensors")
        with self.assertRaisesRegex(net.CheckpointError, "'gain' is missing"):
            other.load("part.safetensors")
        other.set("gain", 3)
        self.assertEqual(other.load("part.safetensors", keep="gain"), [])
        np.testing.assert_equal(other.state_dict(), {**model.state_dict(), "gain": 3})

        model.save_trained("part.safetensors", optimizer=True)
        renamed = Path("part.safetensors").read_bytes().replace(b'"fc.', b'"xy.')
        self.assertIn(b"__gradc__.steps", renamed)
        Path("part.safetensors").write_bytes(renamed)
        other = net.Model(seed=2)
        other.load("part.safetensors", keep=["gain"], rename={"xy": "fc"})
        np.testing.assert_equal(other.state_dict(), model.state_dict())

    def test_a_dictionary_may_have_a_wrappers_names(self):
        model, values = net.Model(), net.Model(seed=5).state_dict()

        def renamed(form):
            return {form.format(name): value for name, value in values.items()}

        compiled_layer = {name.replace("fc.", "fc._orig_mod."): value for name, value in values.items()}
        for given in renamed("module.{}"), {**renamed("_orig_mod.net.{}"), "other": 1}, compiled_layer:
            model.set("fc.bias", [9, 9, 9])
            model.load_state_dict(given)
            np.testing.assert_equal(model.state_dict(), values)
        for given, message in [
            (renamed("model.{}") | renamed("teacher.{}"), "beside 'teacher"),
            (renamed("module.{}") | compiled_layer, "the same tensor"),
            (renamed("x{}"), "lacks"),
            ({}, "lacks"),
        ]:
            self.assertRaisesRegex(net.InputError, message, model.load_state_dict, given)

    def test_a_model_that_is_gone_or_shared_does_no_harm(self):
        with net.Model(threads=2) as model:
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda _: model.step(**BATCH), range(200)))
            self.assertEqual(model.get("calls"), 200)
            self.assertRaises(TypeError, copy.copy, model)
        self.assertRaisesRegex(net.Error, "closed", model.forward, **BATCH)
        forking = "import net, os\nm = net.Model(threads=2)\nos.wait() if os.fork() else m.get('gain')"
        child = subprocess.run([sys.executable, "-c", forking], capture_output=True, text=True, timeout=300)
        self.assertIn("do not survive a fork", child.stderr)


class Names(unittest.TestCase):
    OTHERS = {"lambda_": np.ones((6, 2)), "self_": [7, 8, 9], "x__x": 2, "_name_": 5}

    def test_sizes_follow_from_formulas(self):
        model = names.Model()
        out = model.forward(lambda__=[1, 2, 3, 4], **self.OTHERS)
        assert_array_equal(out.np_, [4, 6, 8])
        assert_array_equal(out.NDArray_, [7, 8, 9])
        self.assertEqual((out.None_, out.values.shape), (17, (3, 3)))
        self.assertEqual(model.forward(lambda__=[1, 2, 3, 4], l=1, **self.OTHERS).values.shape, (3, 9))
        with self.assertRaisesRegex(names.InputError, "min \\+ 1 cannot be 1"):
            model.forward(lambda__=[1], **self.OTHERS)
        with self.assertRaisesRegex(names.InputError, "cannot be 5"):
            model.forward(lambda__=[1, 2, 3, 4], **{**self.OTHERS, "self_": [1] * 5})

    def test_scipy_minimises_over_a_parameter_or_an_input(self):
        model = names.Model()
        by_input = optimize.minimize(model.objective("lambda", **self.OTHERS), np.zeros(4), jac=True)
        assert_allclose(by_input.x, 1, atol=1e-5)
        objective = model.objective("step", lambda__=[1, 2, 3, 6], **self.OTHERS)
        assert_allclose(optimize.minimize(objective, [0, 1], jac=True).x, [3, (3 + 11**0.5) / 2], atol=1e-5)
        self.assertEqual(objective([0, 0])[0], np.inf)
        self.assertTrue(np.isnan(objective([0, -1])[0]) and np.isnan(objective([0, -1])[1]).all())
        self.assertEqual(objective([3, 1])[0], 18)
        self.assertRaisesRegex(names.UnknownNameError, "lambda_", model.objective, "lambda_")
        self.assertRaisesRegex(names.InputError, "shape", objective, [1, 2, 3])

    def test_an_objective_takes_a_flat_point_and_keeps_its_data(self):
        model, label = net.Model(), BATCH["label"].copy()
        objective = model.objective("x", label=label, keep=BATCH["keep"])
        label[:] = 99
        for x in X.ravel(), X:
            loss, gradient = objective(x)
            self.assertEqual((type(loss), gradient.dtype, gradient.shape), (float, np.float64, x.shape))
            assert_allclose(gradient.reshape(3, 2), expected(model)[3], atol=1e-5)
        self.assertFalse(np.isfinite(objective(np.full(6, 1e300))[0]))
        self.assertRaisesRegex(net.UnknownNameError, "gain", model.objective, "gain", **BATCH)


class Ranks(unittest.TestCase):
    def step_on_two_ranks(self, batches):
        barrier, shares = threading.Barrier(2, timeout=300), [None, None]

        def run(rank):
            def all_reduce(values):
                shares[rank] = values.copy()
                barrier.wait()
                values[:] = shares[0] + shares[1]
                barrier.wait()

            model = net.Model(all_reduce=all_reduce, rank=rank)
            model.set_samples(len(batches[rank]["label"]))
            model.step(**batches[rank])
            return model.get("fc.weight")

        with ThreadPoolExecutor(2) as pool:
            return [pool.submit(run, rank) for rank in range(2)]

    def test_two_ranks_match_one(self):
        whole = net.Model()
        whole.step(**BATCH)
        parts = [{name: array[rows] for name, array in BATCH.items()} for rows in (slice(1), slice(1, 3))]
        for weight in self.step_on_two_ranks(parts):
            assert_allclose(weight.result(), whole.get("fc.weight"), atol=1e-6)

    def test_a_failure_reaches_every_rank(self):
        good, bad = self.step_on_two_ranks([BATCH, {**BATCH, "x": X.T}])
        self.assertIs(good.exception().status, net.Status.PEER_FAILED)
        self.assertIsInstance(bad.exception(), net.InputError)
        self.assertRaises(ZeroDivisionError, net.Model(all_reduce=lambda values: 1 // 0).step, **BATCH)


class Header(unittest.TestCase):
    def test_structs_enums_and_functions_are_those_of_the_header(self):
        text = re.sub(r"/\*.*?\*/", "", Path("net.h").read_text(), flags=re.S)
        bodies = {name: body for body, name in re.findall(r"typedef \w+ \{([^}]*)\} (gradc_\w+);", text)}
        claims = []
        for name, members in [
            ("status", {status.name: status.value for status in net.Status}),
            ("type", {key.upper(): k for k, key in enumerate(net._TYPES)}),
            ("role", {key.upper(): k for k, key in enumerate(net._ROLES)}),
            ("isa", {f"ISA_{key.upper()}": k for k, key in enumerate(net._ISAS)}),
        ]:
            self.assertEqual(re.findall(r"GRADC_(\w+)", bodies[f"gradc_{name}"]), list(members))
            claims += [f"GRADC_{key} == {value}" for key, value in members.items()]
            claims.append(f"sizeof(gradc_{name}) == sizeof(int)")
        structs = {
            "gradc_options": net._Options,
            "gradc_load_options": net._LoadOptions,
            "gradc_save_options": net._SaveOptions,
            "gradc_tensor_info": net._TensorInfo,
        }
        for name, struct in structs.items():
            self.assertEqual(bodies[name].count(";"), len(struct._fields_))
            claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
            for field, _ in struct._fields_:
                claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
                claims.append(f"sizeof((({name} *)0)->{field}) == {getattr(struct, field).size}")
        program = '#include "net.h"\n' + "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
        subprocess.run(["cc", "-I.", "-fsyntax-only", "-xc", "-"], input=program, text=True, check=True)

        declared = {name: list_.count(",") + 1 for name, list_ in re.findall(r"\bnet_(\w+)\((.*?)\);", text, re.S)}
        optional = {"profile": 2, "hvp": 3, "jvp": 3}
        self.assertEqual(declared | optional, {name: len(row) - 1 for name, row in net._PROTOTYPES.items()})
        hidden = {"create", "create_error", "destroy", "error", "load_with", "save_with"}
        self.assertEqual(set(declared) - set(dir(net.Model())), hidden)
        self.assertIn(f"#define NET_BYTES {net.BYTES} ", text)
        self.assertEqual(net.DIMS, {"B": 8, "WIDTH": 3})


class Building(unittest.TestCase):
    SOURCE = "-it's $(a) %s é.c"

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="a 'b ;", dir=".")).resolve()

    def generate(self, answer, *options, heading=""):
        (self.folder / "m.gdl").write_text(f"{heading}output answer = full([1], {answer})\n")
        command = ["gradc", "m.gdl", "-o", self.SOURCE, "--name", "m", "--isa", "portable", "--threads", "1", *options]
        subprocess.run(command, cwd=self.folder, check=True)

    def answer(self):
        module = importlib.util.module_from_spec(importlib.util.spec_from_loader("m", None))
        module.__file__ = str(self.folder / "m.py")
        exec((self.folder / "m.py").read_text("ascii"), vars(module))
        return module.Model().forward().answer[0]

    def test_the_library_is_built_when_it_is_missing_or_stale_and_only_then(self):
        self.generate(1, "--python")
        for compiler, message in ("./absent", "cannot run './absent'"), ("cc -fno-such-flag", "no-such-flag"):
            with mock.patch.dict(os.environ, CC=compiler):
                self.assertRaisesRegex(Exception, message, self.answer)
        self.assertEqual(self.answer(), 1)
        self.generate(2, "--python")
        os.utime(self.folder / "libm.so", (2**32, 2**32))
        self.assertEqual(self.answer(), 2)
        self.generate(3)
        self.assertRaisesRegex(Exception, "run gradc with --python", self.answer)
        (self.folder / self.SOURCE).unlink()
        self.assertEqual(self.answer(), 2)
        (self.folder / "libm.so").unlink()
        self.assertRaisesRegex(Exception, "missing or stale", self.answer)

    def test_the_runtime_is_the_installed_one_where_there_is_one_that_matches(self):
        def links(**environment):
            (self.folder / "libm.so").unlink(missing_ok=True)
            with mock.patch.dict(os.environ, environment):
                self.assertEqual(self.answer(), 1)
            return b"gradc_runtime_matching_stamp" in (self.folder / "libm.so").read_bytes()

        self.generate(1, "--python")
        self.assertTrue(links())
        without = [folder for folder in os.get_exec_path() if not Path(folder, "gradc").exists()]
        tools = self.folder / "tools"
        tools.mkdir()
        for name in "cc", "as", "ld":  # which may lie beside gradc
            (tools / name).symlink_to(shutil.which(name))
        self.assertFalse(links(PATH=os.pathsep.join([str(tools), *without])))

        (tools / "gradc").touch(0o755)
        (self.folder / "lib").mkdir()
        (self.folder / "lib/libgradc-runtime.a").write_bytes(b"gradc_runtime_matching_stamp_1\0")
        self.assertFalse(links(PATH=os.pathsep.join([str(tools), *without])))

    def test_a_library_of_the_users_own_is_kept(self):
        self.generate(1, "--python")
        (self.folder / "libm.so").write_text("mine")
        self.assertRaisesRegex(Exception, "no library of this wrapper's", self.answer)
        self.assertEqual((self.folder / "libm.so").read_text(), "mine")

    def test_a_change_to_the_users_c_is_never_missed(self):
        def write(name, text):
            (self.folder / name).write_text(text)

        def answer(flags):
            with mock.patch.dict(os.environ, CFLAGS=flags):
                return self.answer()

        (self.folder / "inc é").mkdir()
        write("host.h", '#include "size.h"\nfloat scaled(float x);\n')
        write("size.h", "#define SIZE 1\n")
        write("host.c", '#include "factor.h"\nfloat scaled(float x) { return FACTOR * x; }\n')
        write("inc é/factor.h", "#define FACTOR 2\n")
        heading = 'import "host.h"\nstate one: float = 1\n'
        self.generate("scaled(one) * SIZE", "--python", heading=heading)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)
        flags = "-O0 host.c -I 'inc é'"
        self.assertEqual(answer(flags), 2)
        with mock.patch.dict(os.environ, CC="false"):
            self.assertEqual([answer(flags), answer("")], [2, 2])
        write("inc é/factor.h", "#define FACTOR K\n#ifndef K\n#define K 3\n#endif\n")
        self.assertEqual([answer(""), answer(flags + " -DK=4")], [3, 4])

        self.folder = Path(shutil.copytree(self.folder, f"{self.folder} copy"))
        write("factor.h", "#define FACTOR 5\n")
        self.assertEqual(answer(""), 5)
        write("size.h", "#define SIZE 2\n")
        self.assertRaisesRegex(Exception, "size.h has changed .* run gradc", answer, "")

    def test_processes_may_race_to_build(self):
        self.generate(4, "--python")
        command = [sys.executable, "-B", "-c", "import m; print(m.Model().forward().answer)"]
        racers = [subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) for _ in range(3)]
        self.assertEqual([racer.communicate()[0] for racer in racers], [b"[4.]\n"] * 3)
        self.assertEqual({path.suffix for path in self.folder.iterdir()}, {".gdl", ".c", ".h", ".py", ".so"})

    @unittest.skipUnless(shutil.which("c++"), "the emulator needs a C++ compiler")
    def test_cuda_under_the_emulator(self):
        with mock.patch.dict(os.environ, NVCC=f"'{os.environ['SOURCE']}/tests/cuda/emulator/compile' --unchecked"):
            assert_allclose(gpu.Model().forward(**BATCH).logits, expected(net.Model())[0], atol=1e-5)
