"""The Triton kernel against float64: on a GPU if there is one, and otherwise under Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch

pytest.importorskip("triton")


def check(device, dtype, tolerance, shapes):
    from longread.modeling import folded_kernel

    torch.manual_seed(0)
    for rows, width, tokens, spare in shapes:
        queries = torch.randn(rows, width, device=device, dtype=dtype) * 0.1
        states = torch.randn(tokens + spare, width, device=device, dtype=dtype)
        real = states[:tokens].double()
        exact = (queries.double() @ real.T).softmax(-1) @ real
        assert folded_kernel.fits(queries)
        result = folded_kernel.attend(queries, states, torch.tensor(tokens, device=device) if spare else None)
        assert (result - exact).norm() / exact.norm() < tolerance


def test_under_the_interpreter():
    pytest.importorskip("triton", minversion="3.7")  # 3.6's interpreter fails with current NumPy
    # Triton reads the setting when it is imported, so this needs a process of its own.
    subprocess.run([sys.executable, __file__], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_at_full_width_on_a_gpu():
    from longread.modeling import folded_kernel

    if not folded_kernel.fits(torch.empty(32, 1024, device="cuda", dtype=torch.bfloat16)):
        pytest.skip("the card has too little shared memory")
    check("cuda", torch.bfloat16, 5e-3, [(32, 1024, tokens, 100) for tokens in (1, 255, 5001, 131072)])


if __name__ == "__main__":
    check("cpu", torch.float32, 1e-5, [(4, 32, 1, 0), (4, 32, 89, 40), (32, 1024, 300, 7), (24, 64, 129, 0)])
