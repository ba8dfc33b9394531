"""libtensor through ctypes, with prototypes read from the public headers."""
import ctypes as C
import os
import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DTYPES = "bool i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 c64 c128".split()
# bf16 values are held in float32 arrays.
NUMPY = dict(zip(DTYPES, map(np.dtype, "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f4 f8 c8 c16".split())))
STATUSES = "ok shape dtype argument stale memory io gradient not_finite".split()


class Tensor(C.Structure):
    _fields_ = [("node", C.c_void_p), ("serial", C.c_uint64)]


class Shape(C.Structure):
    _fields_ = [("rank", C.c_int), ("dims", C.c_int64 * 8)]


class Axes(C.Structure):
    _fields_ = [
        ("count", C.c_int),
        ("all", C.c_bool),
        ("keepdims", C.c_bool),
        ("axes", C.c_int64 * 8),
    ]


class Step(C.Structure):
    _fields_ = [("function", C.c_int), ("alpha", C.c_double), ("beta", C.c_double)]


class Refusal(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


TYPES = {
    "tn_tensor": Tensor,
    "tn_scope": Tensor,
    "tn_shape": Shape,
    "tn_axes": Axes,
    "void": None,
    "double": C.c_double,
    "bool": C.c_bool,
    "size_t": C.c_size_t,
    "int64_t": C.c_int64,
    "uint64_t": C.c_uint64,
    "const char *": C.c_char_p,
}
HEADERS = "".join(path.read_text() for path in sorted((ROOT / "include/tensor").glob("*.h")))
FUNCTIONS = [
    name.lower()
    for name in re.findall(
        r"TN_FN_(\w+),", re.search(r"typedef enum \{([^}]*)\} tn_function", HEADERS).group(1)
    )
]
PROTOTYPES = {
    name: (result.strip(), [re.sub(r"\w+$", "", p).strip() for p in parameters.split(",")])
    for result, name, parameters in re.findall(
        r"^TN_API ([\w *]+?)tn_(\w+)\(([^)]*)\)", HEADERS, re.M
    )
}
LIBRARY = C.CDLL(os.environ["TENSOR_LIBRARY"])


def c_type(name):
    return TYPES.get(name, C.c_void_p if "*" in name else C.c_int)


def raw(name):
    function = getattr(LIBRARY, "tn_" + name)
    if function.argtypes is None:
        function.restype = c_type(PROTOTYPES[name][0])
        function.argtypes = [c_type(parameter) for parameter in PROTOTYPES[name][1]]
    return function


def axes(which, keepdims=False):
    if which is None:
        return Axes(0, True, keepdims)
    return Axes(len(which), False, keepdims, tuple(which))


def tensors(items):
    return (Tensor * len(items))(*map(handle, items))


def steps(items):
    return (Step * len(items))(*[(FUNCTIONS.index(name), *scalars) for name, *scalars in items])


def handle(item):
    return getattr(item, "handle", item)


def convert(kind, value):
    if kind == "tn_shape":
        return Shape(len(value), tuple(value))
    if kind == "tn_dtype":
        return DTYPES.index(value)
    if kind == "const int64_t *" and value is not None:
        return (C.c_int64 * len(value))(*value)
    return handle(value)


class Context:
    """tn.add(a, b) calls tn_add, passing the context where one is due, and raises its error."""

    def __init__(self):
        self.cx = raw("context_new")(None)

    def __getattr__(self, name):
        kinds = PROTOTYPES[name][1]

        def call(*arguments):
            if kinds[0].endswith("tn_context *"):
                arguments = (self.cx, *arguments)
            result = raw(name)(*map(convert, kinds, arguments))
            status = raw("error")(self.cx)
            if status:
                message = raw("error_message")(self.cx).decode()
                raw("error_clear")(self.cx)
                raise Refusal(STATUSES[status], message)
            return result

        return call

    def levels(self):
        """Switches to each instruction set that the CPU has."""
        for name in ("baseline", "avx2", "avx512"):
            try:
                self.set_instruction_set(name.encode())
            except Refusal:
                return
            yield name

    def fetch(self, tensor):
        """The dtype and the values."""
        shape = self.shape_of(tensor)
        dtype = DTYPES[self.dtype_of(tensor)]
        values = np.empty(shape.dims[: shape.rank], "u2" if dtype == "bf16" else NUMPY[dtype])
        self.read(tensor, dtype, values.ctypes.data, values.size)
        if dtype == "bf16":
            values = np.array(values.astype("u4") << np.uint32(16)).view("f4")
        return dtype, values
