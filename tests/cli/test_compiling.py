import numba

from trodden.cli import compiling


def compile_each_twice(count, module):
    for _ in range(count):

        def double(x):
            return 2 * x

        double.__module__ = module
        kernel = numba.njit(double)
        assert [kernel(1), kernel(0.5), kernel(2)] == [2, 1, 4]


def test_progress_is_told_for_kernels_that_compile_and_no_others(capsys, monkeypatch):
    monkeypatch.setattr(compiling, "FIRST_LINE", 1)
    monkeypatch.setattr(compiling, "KERNELS_PER_LINE", 3)
    with compiling.showing_progress():
        compile_each_twice(1, "another.library")
        assert not capsys.readouterr().err
        compile_each_twice(4, "trodden.motion.some")
    shares = [line.partition(": ")[2] for line in capsys.readouterr().err.splitlines()]
    most = compiling.count_kernels()
    assert shares == [f"kernel 1 of at most {most}", f"kernel 3 of at most {most}"]
    assert most > 100
