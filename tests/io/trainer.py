"""trainer.py MLP_TRAIN FROM_PYTORCH CLASS: the two examples, run as a user would."""
import csv
import os
import pathlib
import pty
import signal
import subprocess
import sys
import tempfile
import unittest
from xml.etree import ElementTree

import numpy as np

TRAIN, FROM_PYTORCH = (os.path.abspath(sys.argv.pop(1)) for _ in range(2))
FIXTURES = pathlib.Path(__file__).resolve().parent / "fixtures"
TABLES = FIXTURES.parents[3] / "shared/files/csv"
TARGET, LABELS = "<b>&kind", ["=1+1", 'say "hi", <you>']


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def run_tool(self, *arguments, status=0):
        done = subprocess.run([TRAIN, *arguments], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def score(self, measure, *arguments):
        name, value = self.run_tool(*arguments).splitlines()[-1].split(": ")
        self.assertEqual(name, "test " + measure)
        return float(value)

    def write(self, name, rows):
        with open(self.folder / name, "w", newline="") as stream:
            csv.writer(stream).writerows(rows)

    def read(self, name):
        return (self.folder / name).read_bytes()


class Trainer(Case):
    def setUp(self):
        super().setUp()
        values = np.random.default_rng(0).normal(size=(200, 2))
        self.rows = [["id", "x", "colour", "y", TARGET]] + [
            [i, x if i % 50 else "", "rg"[int(z > 0)], 1000 + 3 * x + (z > 0), LABELS[int(x > 0)]]
            for i, (x, z) in enumerate(values)]
        self.write("data.csv", self.rows)
        self.quick = ["data.csv", "--target", TARGET, "--hidden", "8", "--rate", "0.02"]

    def test_classes_are_learnt_predicted_and_stay_text(self):
        report = self.run_tool(*self.quick, "--epochs", "30", "--save", "m", "--plot", "p.svg")
        self.assertRegex(report, r"id +ignored(.|\n)*x +4 missing(.|\n)*confusion matrix")
        self.assertGreater(float(report.split()[-1]), 0.9)
        self.assertIn(TARGET, "".join(ElementTree.fromstring(self.read("p.svg")).itertext()))
        self.write("new.csv", [["Y", "Colour", "X"], [994, "new", -2], [1006, "g", 2]])
        rows = list(csv.reader(self.run_tool("new.csv", "--predict", "m").splitlines()))
        self.assertEqual([row[1] for row in rows], [TARGET, "'=1+1", LABELS[1]])

    def test_regression_is_in_the_targets_units(self):
        self.assertLess(self.score("rmse", "data.csv", "--target", "y", "--epochs", "30",
                                   "--hidden", "none", "--rate", "0.05", "--save", "m"), 0.8)
        self.write("new.csv", [["x", "colour", TARGET], [1, "g", LABELS[1]]])
        self.assertAlmostEqual(float(self.run_tool("new.csv", "--predict", "m").split(",")[-1]),
                               1004, delta=0.5)

    def test_only_training_rows_set_the_mean(self):
        self.write("bits.csv", [["x", "y"]] + [[2 ** i, i % 2] for i in range(10)])
        report = self.run_tool("bits.csv", "--target", "y", "--task", "classification")
        self.assertIn("6 for training", report)
        total = float(report.split("mean ")[1].split(",")[0]) * 6
        self.assertAlmostEqual(total, round(total), delta=0.05)
        self.assertEqual(bin(round(total)).count("1"), 6)

    def test_resuming_matches_bit_for_bit(self):
        for optimizer in "adamw", "adam", "rmsprop", "sgd":
            self.run_tool(*self.quick, "--optimizer", optimizer, "--epochs", "6", "--save", "whole")
            self.run_tool(*self.quick, "--optimizer", optimizer, "--epochs", "2", "--save", "part")
            self.run_tool("data.csv", "--resume", "part", "--epochs", "6", "--save", "part")
            self.assertEqual(self.read("part"), self.read("whole"))

    def test_ctrl_c_saves_in_mid_epoch(self):
        slow = [*self.quick, "--batch", "1", "--patience", "0"]
        terminal, screen = pty.openpty()
        with subprocess.Popen([TRAIN, *slow, "--epochs", "1000000"], cwd=self.folder,
                              stdout=subprocess.PIPE, stderr=screen, text=True) as run:
            os.close(screen)
            bar = os.read(terminal, 100)
            run.send_signal(signal.SIGINT)
            report = run.communicate()[0]
        os.close(terminal)
        self.assertIn(b"epoch 1/1000000  [", bar)
        self.assertEqual(run.returncode, 130)
        epochs = str(int(report.split("interrupted in epoch ")[1].split(";")[0]) + 1)
        self.run_tool("data.csv", "--resume", report.split()[-1], "--epochs", epochs, "--save", "a")
        self.run_tool(*slow, "--epochs", epochs, "--save", "b")
        self.assertEqual(self.read("a"), self.read("b"))

    def test_mistakes_are_named(self):
        self.run_tool(*self.quick, "--epochs", "1", "--save", "m")
        self.write("typo.csv", self.rows + [[200, 1, "R", 1000, "1+1"]])
        self.assertRegex(self.run_tool("typo.csv", *self.quick[1:], "--epochs", "1"),
                         r'"1\+1" is only on line 202(.|\n)*"R" on line 202')
        self.write("less.csv", self.rows[:-1])
        for arguments, cause in [
                (["data.csv", "--target", "z"], 'no column "z"'),
                ([*self.quick, "--save", "./data.csv"], "would overwrite"),
                ([*self.quick, "--save", "no/folder"], "no file can be written"),
                ([*self.quick, "--batch", "1.5"], "whole number"),
                ([*self.quick, "--task", "regression"], "holds text"),
                (["data.csv", "--target", "y", "--optimizer", "sgd", "--rate", "900"], "diverged"),
                (["less.csv", "--resume", "m"], "not the data"),
                (["data.csv", "--resume", "m", "--hidden", "9"], "cannot change")]:
            self.assertIn(cause, self.run_tool(*arguments, status=1))

    def test_a_stored_model_of_version_1_predicts(self):
        self.write("new.csv", [["size", "shade"], [2, "dark"], [19, "light"]])
        rows = self.run_tool("new.csv", "--predict", FIXTURES / "model-1.safetensors").split()
        self.assertEqual([row.split(",")[1] for row in rows[1:]], ['"small"', '"large"'])

    def test_weights_from_pytorch_give_its_outputs(self):
        with np.load(FIXTURES / "pytorch-run.npz") as run:
            np.save(self.folder / "x.npy", run["inputs"])
            subprocess.run([FROM_PYTORCH, FIXTURES / "pytorch-mlp.safetensors", "x.npy", "y.npy"],
                           cwd=self.folder, check=True)
            np.testing.assert_allclose(np.load(self.folder / "y.npy"), run["outputs"], atol=1e-6)


class Samples(Case):
    def test_penguins(self):
        self.assertGreaterEqual(self.score("accuracy", TABLES / "penguins.csv", "--target",
                                           "species"), 0.95)

    def test_wine(self):
        scores = {self.score("rmse", TABLES / name, "--target", "quality")
                  for name in ("winequality-red.csv", "winequality-red-decimal-comma.csv")}
        self.assertEqual(len(scores), 1)
        self.assertLessEqual(scores.pop(), 0.72)


if __name__ == "__main__":
    sys.exit(77) if "Samples" in sys.argv and not TABLES.is_dir() else unittest.main()
