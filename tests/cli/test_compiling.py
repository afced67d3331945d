import numba

from trodden.cli import compiling


def test_progress_is_told_for_kernels_that_compile_and_no_others(capsys, monkeypatch):
    monkeypatch.setattr(compiling, "KERNELS_PER_LINE", 2)

    def compile_twice(module):
        def double(x):
            return 2 * x

        double.__module__ = module
        kernel = numba.njit(double)
        with compiling.showing_progress():
            assert [kernel(1), kernel(0.5), kernel(2)] == [2, 1, 4]
        return capsys.readouterr().err

    assert compile_twice("trodden.motion.some").endswith("only this once: 2 kernels so far\n")
    assert not compile_twice("another.library")
