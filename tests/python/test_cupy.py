from support import axpy


def test_the_launch_is_on_cupys_current_stream_and_can_be_captured(cupy_gpu):
    cupy, kernel = cupy_gpu, axpy()
    with cupy.cuda.Stream(non_blocking=True) as side:
        x, y = cupy.ones((2, 1000), cupy.float32)
        kernel(x, y, 2, 1000)
        side.begin_capture()
        kernel(x, y, 2, 1000)
        graph = side.end_capture()
        assert set(y.tolist()) == {3}
        graph.launch()
        graph.launch()
        assert set(y.tolist()) == {7}
