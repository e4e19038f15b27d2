"""Values that come from PyTorch, TensorDict and JAX."""

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from tensordict import TensorDict

import replayring as rr


def test_a_tensordict_and_its_row_are_examples_and_values():
    rows = TensorDict({"x": torch.arange(3), "inner": {"y": torch.ones(3, 2)}}, batch_size=[3])
    fields = rr.like(rows[0])
    assert fields == {"x": rr.Field("int64"), "inner": {"y": rr.Field(("float32", (2,)))}}
    table = rr.create(fields, 8)
    writer = table.writer()
    writer.add(rows[2])
    writer.extend(rows)
    writer.extend([rows[1], rows[0]])
    assert table.sampler().get(table.ids())["x"].tolist() == [2, 0, 1, 2, 1, 0]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_list_of_bfloat16_tensors_or_arrays_is_a_value(dtype):
    table = rr.create({"x": (dtype, (2,))}, 4)
    rows = [torch.tensor([1.5, -2], dtype=torch.bfloat16), jnp.array([3, 4], jnp.bfloat16)]
    ids = table.writer().extend({"x": rows})
    assert table.sampler().get(ids)["x"].astype(np.float32).tolist() == [[1.5, -2], [3, 4]]


def test_ids_that_a_tensor_has_rounded_are_refused():
    table = rr.create({"x": "int8"}, 4, prioritized=True)
    table.writer().extend({"x": [5, 6]})
    assert table.sampler().get(torch.Tensor([1]))["x"] == [6]
    with pytest.raises(rr.SchemaError, match="may have been rounded"):
        table.update_priorities(torch.Tensor([16777217]), [1])
