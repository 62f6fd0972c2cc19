"""Fixtures of the anchoring tests. They import the mock node lazily, as web3 is slow to load."""

import pytest


@pytest.fixture
def chain(monkeypatch):
    """Yield a mock chain, which is served on loopback as replaylib's RPC node."""
    from anchor_support import FakeChain, serve_chain

    with serve_chain(FakeChain(), monkeypatch) as chain:
        yield chain


@pytest.fixture
def study(tmp_path):
    """Return the directory of a minimal study that is not anchored."""
    from anchor_support import create_study

    return create_study(tmp_path / "study")
