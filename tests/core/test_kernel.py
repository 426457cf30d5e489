from scribblecut.core.kernel import kernel


def test_a_kernel_runs_where_numba_has_nowhere_to_cache_it():
    names = {}
    exec("def double(x): return 2 * x", names)  # with no source file, no cache can be found for it
    compiled = kernel(names["double"])
    assert compiled(21) == 42
    assert compiled.signatures
