"""What each element-wise function means in NumPy, and the error bounds that the docs state."""
import ctypes
import re

import numpy as np
from binding import FUNCTIONS, NUMPY, ROOT
from oracle import COMPLEXES, EXACT, PART, cast, inexact, promote, unit, widened

LIBM = ctypes.CDLL("libm.so.6")


class LongDouble(ctypes.c_longdouble):
    """A subclass, so that ctypes does not round results to a double."""


def erfc(x):
    LIBM.erfcl.restype, LIBM.erfcl.argtypes = LongDouble, [LongDouble]
    return long_map(LIBM.erfcl, x)


def erf(x):
    LIBM.erfl.restype, LIBM.erfl.argtypes = LongDouble, [LongDouble]
    return long_map(LIBM.erfl, x)


def long_map(function, x):
    items = (function(LongDouble.from_buffer_copy(item.tobytes())) for item in np.ravel(x))
    return np.frombuffer(b"".join(map(bytes, items)), np.longdouble).reshape(np.shape(x))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sign(x):
    if np.iscomplexobj(x):
        return np.where(x == 0, 0, x / abs(x))
    return x if x.dtype == bool else np.sign(x)


def power(a, b):
    """Before version 1.25, NumPy gave NaN for 0 to a complex power with a positive real part."""
    return np.where((a == 0) & (b.real > 0), 0, a**b) if np.iscomplexobj(a) else np.power(a, b)


def pair(a, b):
    result = np.empty(np.shape(a), np.clongdouble)
    result.real, result.imag = a.real, b.real
    return result


def on_bytes(function):
    """For the functions that NumPy does not define on bool, or not as bool."""
    return lambda *x: function(*(v.astype("u1") if v.dtype == bool else v for v in x))


def keeping_integers(function):
    return lambda x: x if x.dtype.kind in "biu" else function(x)


ROOT_2 = np.sqrt(np.longdouble(2))
GELU_SCALE = 2 * np.sqrt(2 / np.arccos(np.longdouble(-1)))
REFERENCES = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": power,
    "sign": sign,
    "positive": on_bytes(np.positive),
    "reciprocal": lambda x: 1 / x,
    "erf": erf,
    "complex": pair,
    "affine": lambda x, scale, shift: x * x.real.dtype.type(scale) + x.real.dtype.type(shift),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "floor": keeping_integers(np.floor),
    "ceil": keeping_integers(np.ceil),
    "trunc": keeping_integers(np.trunc),
    "round": keeping_integers(np.rint),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "relu": lambda x: np.maximum(x, x.dtype.type(0)),
    "sigmoid": sigmoid,
    "leaky_relu": lambda x, slope: np.where(x > 0, x, x * x.dtype.type(slope)),
    "elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "log_sigmoid": lambda x: -np.logaddexp(-x, 0),
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * (erfc(-x / ROOT_2) / 2),
    "gelu_tanh": lambda x: x * sigmoid(GELU_SCALE * (x + 0.044715 * x**3)),
    "signbit": lambda x: x < 0 if x.dtype.kind in "biu" else np.signbit(x),
    "bitwise_invert": np.invert,
    "bitwise_left_shift": np.left_shift,
    "bitwise_right_shift": np.right_shift,
}
SCALARS = {"affine": (1.5, -0.25), "clip": (-1.0, 3.0), "leaky_relu": (0.125,), "elu": (1.5,)}
BINARY = set(
    "add sub mul div floor_divide remainder pow maximum minimum hypot logaddexp atan2 "
    "copysign nextafter complex equal not_equal less less_equal greater greater_equal "
    "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor "
    "bitwise_left_shift bitwise_right_shift".split()
)
TESTS = set(FUNCTIONS[FUNCTIONS.index("equal") : FUNCTIONS.index("logical_not") + 1])
TO_FLOAT = {
    "div",
    "reciprocal",
    "affine",
    *FUNCTIONS[FUNCTIONS.index("sqrt") : FUNCTIONS.index("gelu_tanh") + 1],
} - {"relu"}
REAL_ONLY = set(
    "floor_divide remainder maximum minimum clip floor ceil trunc hypot logaddexp erf "
    "atan2 copysign nextafter relu leaky_relu elu sigmoid log_sigmoid softplus silu "
    "gelu gelu_tanh complex less less_equal greater greater_equal signbit".split()
)
NOT_FOR_BOOL = {"sub", "negative", "bitwise_left_shift", "bitwise_right_shift"}

MANUAL = (ROOT / "docs/arrays.md").read_text()
# By name: the bound in units in the last place, and the least size at which a unit is taken.
BOUNDS = {
    name: (float(bound), 1 if floor else 0)
    for bound, floor, names in re.findall(r"^\| ([\d.]+) ULP( of max)?[^|]*\|(.*)", MANUAL, re.M)
    for name in re.findall(r"`(\w+)`", names)
}
COMPLEX_BOUND = float(re.search(r"within ([\d.]+) ULP of its modulus", MANUAL).group(1))


def operand_count(name):
    return 3 if name == "where" else 2 if name in BINARY else 1


def dtypes_for(name, dtypes):
    """The dtype in which the operands meet and that of the result; None if there is none."""
    if name.startswith("logical"):
        return "bool", "bool"
    common = promote(*dtypes[-2:]) if len(dtypes) > 1 else dtypes[0]
    if (
        common is None
        or (common in COMPLEXES and name in REAL_ONLY)
        or (common == "bool" and name in NOT_FOR_BOOL)
        or (common not in EXACT and name.startswith("bitwise"))
    ):
        return None
    if name == "complex":
        return ("c128", "c128") if common == "f64" else ("c64", "c64")
    if name in TO_FLOAT:
        common = inexact(common)
    if name in ("abs", "real", "imag"):
        return common, PART.get(common, common)
    return common, "bool" if name in TESTS else common


def next_bf16(a, b):
    bits = a.view("u4").astype("i8") + np.where((b > a) == (a > 0), 1, -1) * 65536
    moved = np.where(a == 0, np.copysign(np.float32(2.0**-133), b), bits.astype("u4").view("f4"))
    return np.where(
        np.isnan(a + 0 * np.nan_to_num(b)) | np.isnan(b), np.nan, np.where(a == b, b, moved)
    )


def evaluate(name, operands, common, result):
    """The expected values, and how far a result may be from them."""
    function = REFERENCES.get(name) or getattr(np, name)
    values = [x if name == "where" and i == 0 else cast(x, common) for i, x in enumerate(operands)]
    scalars = SCALARS.get(name, ())
    if name == "clip":
        scalars = [cast(max(s, 0) if common == "bool" else s, common) for s in scalars]
    if name == "nextafter":
        return (next_bf16 if common == "bf16" else np.nextafter)(*values), None
    if common in COMPLEXES and name not in TESTS:
        expected = function(*map(widened, values), *scalars)
        return expected, COMPLEX_BOUND * unit(np.maximum(np.abs(expected), 1), result)
    if common in EXACT or name not in BOUNDS:
        working = NUMPY["f32" if common == "f16" else common]
        return function(*(x.astype(working) for x in values), *scalars), None
    expected = function(*map(widened, values), *scalars)
    bound, floor = BOUNDS[name]
    return expected, (1 if "16" in result else bound) * unit(
        np.maximum(np.abs(expected), floor), result
    )
