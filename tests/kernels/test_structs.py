import copy
import pickle
import signal
import weakref

import numpy as np
import pytest

from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Callback, Struct, call


class Account(Struct):
    table: np.ndarray
    total: float
    visits: int
    is_open: bool

    def __init__(self, table):
        self.table = table


class Caller(Struct):
    account: Account
    callback: Callback

    def __init__(self, account, callback):
        self.account, self.callback = account, callback


@compiled_in_place
def visit(account):
    if account.visits < 0:
        raise ValueError("closed")
    account.visits += 1
    account.is_open = not account.is_open
    account.total += account.table[-1, 1, 2]
    return float(account.table.size)


@compiled_in_place
def twice(caller):
    return call(caller.callback) + call(caller.callback) + caller.account.visits


@pytest.mark.parametrize("dtype", [np.float64, np.int16])
def test_python_and_compiled_code_see_the_same_fields(dtype):
    account = Account(np.arange(24, dtype=dtype).reshape(2, 3, 4))
    assert visit(account) == 24
    account.table, account.visits = np.arange(30, dtype=dtype).reshape(3, 2, 5), 10
    assert twice(Caller(account, Callback(visit, account))) == 30 + 30 + 12
    assert (account.total, account.visits, account.is_open) == (18 + 27 + 27, 12, True)


@pytest.mark.parametrize(
    "other", [np.zeros((2, 2)), np.zeros((2, 2, 4), np.float32), np.zeros((4, 4, 4))[:, ::2]]
)
def test_a_field_refuses_an_array_that_compiled_code_would_misread(other):
    with pytest.raises(TypeError, match="table"):
        Account(np.zeros((2, 2, 4))).table = other


@pytest.mark.parametrize(("returned", "expected"), [(None, 0), (2, 4), (np.float32(0.25), 0.5)])
def test_a_python_function_is_called_back(returned, expected):
    assert twice(Caller(Account(np.zeros((1, 1, 1))), Callback(lambda: returned))) == expected


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_copy_is_refused_because_it_would_point_to_the_original(copier):
    with pytest.raises(TypeError, match="cannot be copied"):
        copier(Account(np.zeros((1, 1, 1))))


def test_errors_and_interruptions_pass_through_compiled_code_and_leak_nothing():
    account = Account(np.zeros((2, 2, 4)))
    account.visits, table = -1, weakref.ref(account.table)
    with pytest.raises(ValueError, match="closed"):
        twice(Caller(account, Callback(visit, account)))
    with pytest.raises(TypeError):
        twice(Caller(account, Callback(lambda: "text")))
    with pytest.raises(KeyboardInterrupt):
        twice(Caller(account, Callback(lambda: signal.default_int_handler(signal.SIGINT, None))))
    del account
    assert table() is None
