import cv2
import numpy as np
import onnxruntime
import pytest

from scribblecut.core.predictors.sam import encoder, graph


def product(values, matrix, bias):
    built = graph.Graph()
    result = built.linear(built.input("values", *values.shape), matrix, bias, quantised=True)
    return built.session([result], 1).run(None, {"values": values})[0]


def test_a_quantised_product_is_near_the_true_one_in_columns_of_any_scale():
    rng = np.random.default_rng(0)
    values, bias = rng.normal(size=(50, 96)).astype(np.float32), np.arange(8.0)
    matrix = rng.normal(size=(96, 8)) * 10.0 ** np.arange(-2, 6)
    error = product(values, matrix, bias) - values @ matrix - bias
    assert np.all(error.std(axis=0) < 0.03 * (values @ matrix).std(axis=0))


@pytest.mark.parametrize("sign", [1, -1])
def test_no_pair_of_products_overflows_the_16_bits_that_avx2_adds_them_in(sign):
    matrix = np.full((64, 16), sign * 0.37)
    weights, _ = graph.quantise(matrix)
    assert 2 * 255 * np.abs(weights.astype(int)).max() <= np.iinfo(np.int16).max
    found = product(np.ones((4, 64), np.float32), matrix, np.zeros(16))
    np.testing.assert_allclose(found, sign * 0.37 * 64, rtol=1e-4)


@pytest.mark.parametrize(("other", "used"), [("CUDA", True), ("Dml", True), ("Azure", False)])
def test_a_gpu_provider_comes_first_and_a_remote_one_never(monkeypatch, other, used):
    name = f"{other}ExecutionProvider"
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [name, graph.CPU])
    assert graph.providers() == [name] * used + [graph.CPU]


def test_z_order_interleaves_the_bits_of_row_and_column():
    for (row, column), place in np.ndenumerate(encoder.z_order(8)):
        assert place == int(
            "".join(map("".join, zip(f"{row:03b}", f"{column:03b}", strict=True))), 2
        )


def test_the_position_code_is_resampled_as_opencv_does():
    code = np.random.default_rng(0).normal(size=(7, 7)).astype(np.float32)
    ours = encoder._bicubic(7, 40) @ code @ encoder._bicubic(7, 24).T
    np.testing.assert_allclose(
        ours, cv2.resize(code, (24, 40), None, 0, 0, cv2.INTER_CUBIC), 0, 1e-4
    )
