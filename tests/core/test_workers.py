import os

import pytest

from scribblecut.core.workers import worker_count


def allow_cores(monkeypatch, allowed, installed):
    monkeypatch.setattr(os, "cpu_count", lambda: installed)
    if allowed is None:  # as on Windows and macOS
        monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    else:
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed)), raising=False)


@pytest.mark.parametrize(
    ("allowed", "installed", "expected"), [(3, 64, 3), (None, 6, 6), (None, None, 1)]
)
def test_a_pool_has_a_worker_for_each_core_that_the_process_may_use(
    monkeypatch, allowed, installed, expected
):
    allow_cores(monkeypatch, allowed, installed)
    assert worker_count() == expected


def test_no_pool_is_larger_than_windows_allows(monkeypatch):
    allow_cores(monkeypatch, None, 128)
    assert worker_count() == worker_count(100) == 61


def test_a_callers_limit_is_heeded_but_leaves_one_worker(monkeypatch):
    allow_cores(monkeypatch, 8, 8)
    assert [worker_count(most) for most in (0, 4, 20)] == [1, 4, 8]
