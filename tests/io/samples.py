"""samples.py LIBRARY: public files written by other projects load with their own readers' values,
or are refused for their dtype."""
import sys
import unittest

import numpy as np
from binding import ROOT, Refusal
from interchange import Files, read_safetensors

FILES = ROOT.parent / "shared/files"


class Samples(Files):
    def compare(self, path, name, expected):
        with self.subTest(path=path.name, name=name):
            if expected.dtype.kind in "biufc":
                self.same(self.load(path, name), expected)
            else:
                with self.assertRaisesRegex(Refusal, path.name + ".*unsupported dtype"):
                    self.load(path, name)

    def test_npy(self):
        for path in (FILES / "npy").iterdir():
            self.compare(path, None, np.array(None) if "objarr" in path.name else np.load(path))

    def test_archives(self):
        for folder, read in ("npz", np.load), ("safetensors", read_safetensors):
            for path in (FILES / folder).iterdir():
                for name, expected in dict(read(path)).items():
                    self.compare(path, name, expected)

    def test_both_wine_files(self):
        plain = FILES / "csv/winequality-red.csv"
        expected = np.loadtxt(plain, delimiter=";", skiprows=1)
        for path in plain, plain.with_name("winequality-red-decimal-comma.csv"):
            self.same(self.tn.fetch(self.tn.load_csv(bytes(path), None))[1][:, -12:], expected)


if __name__ == "__main__":
    unittest.main() if FILES.is_dir() else sys.exit(77)
