"""After any failure, a retry pays once and leaves a valid receipt."""

import hashlib
import shutil
from pathlib import Path

import pytest
from anchor_support import (
    ACCOUNT,
    GWEI,
    INDEXING,
    HttpError,
    RpcError,
    do_nothing,
    make_failing_hook,
    make_hash,
    make_transaction,
    read_receipts,
    run_anchor,
    run_cli,
    write_receipts,
)
from support import read_directory

import replaylib
from replaylib import InputError
from replaylib.studies.publish import lock_outputs

SEND = "eth_sendRawTransaction"


def assert_paid_once(chain, study):
    chain.lag = 0
    chain.mine_blocks()
    [receipt] = read_receipts(study)
    assert chain.list_anchors() == [(receipt["block"], receipt["transaction"])]
    findings = replaylib.check_anchor(study)
    assert (findings.problems, findings.notes) == ([], [])
    assert replaylib.verify_outputs(study).ok
    assert f"in block {receipt['block']}," in (study / "report.ipynb").read_text()


def interrupt_anchor(chain, study, *, is_sent=True):
    """Leave a pending receipt, whose transaction is in the mempool if ``is_sent``."""
    setattr(
        chain,
        "after_request" if is_sent else "before_request",
        make_failing_hook(SEND, RpcError("no quota")),
    )
    with pytest.raises(InputError, match="no quota"):
        run_anchor(study)
    chain.before_request = chain.after_request = do_nothing


def write_legacy_receipt(study, transaction_hash):
    """Write a pending receipt in the format of version 0.1.0."""
    digest = hashlib.sha256((study / "result.json").read_bytes()).hexdigest()
    entry = {"sha256": digest, "chain_id": 137, "from": ACCOUNT, "block": None}
    write_receipts(study, entry | {"transaction": transaction_hash})


@pytest.mark.parametrize(("final_after", "depth"), [(20, 20), (None, 256)])
def test_receipt_is_pending_until_block_is_final_or_deep(chain, study, final_after, depth):
    chain.finality_depth, chain.blocks_per_sleep = final_after, depth // 2
    blocks = []
    chain.on_sleep = lambda: blocks.append(read_receipts(study)[0]["block"])
    receipt = run_anchor(study)
    assert depth <= len(chain.blocks) - 1 - receipt["block"] < 1.5 * depth
    assert set(blocks) == {None}
    assert_paid_once(chain, study)


def test_stalled_finality_does_not_fall_back_to_depth(chain, study):
    interrupt_anchor(chain, study)
    chain.mine_blocks(300)
    chain.finality_depth = 1000
    with pytest.raises(InputError, match="not final yet; run this again later"):
        run_anchor(study)

    def raise_rate_limit(method, params):
        if params[:1] == ["finalized"]:
            raise RpcError("limit exceeded", -32005)

    chain.before_request = raise_rate_limit
    with pytest.raises(InputError, match="limit exceeded"):
        run_anchor(study)
    assert read_receipts(study)[0]["block"] is None


@pytest.mark.parametrize("is_dropped", [False, True])
def test_reorg_during_wait_pays_once(chain, study, is_dropped):
    def reorganise_chain():
        if chain.list_anchors():
            reverted = chain.revert_blocks(chain.list_anchors()[0][0])
            chain.add_block()
            chain.mempool = [] if is_dropped else reverted
            chain.on_sleep = do_nothing

    chain.on_sleep = reorganise_chain
    questions = []
    receipt = replaylib.anchor(study, confirm=lambda question: not questions.append(question))
    assert (receipt["block"] > 5, len(questions)) == (True, 1)
    assert_paid_once(chain, study)


def test_block_from_forked_node_is_not_final(chain, study):
    interrupt_anchor(chain, study)
    chain.mine_blocks()
    on_fork = chain.eth_getBlockByNumber("0x5", True)
    reverted = chain.revert_blocks(5)
    chain.mine_blocks(4)
    chain.add_block(*reverted)
    get_block, get_transaction = chain.eth_getBlockByNumber, chain.eth_getTransactionByHash
    stale = {"blockHash": on_fork["hash"], "blockNumber": 5, "status": 1}
    chain.eth_getBlockByNumber = lambda at, full_transactions: (
        on_fork if at == "0x5" else get_block(at, full_transactions)
    )
    chain.eth_getTransactionByHash = lambda target_hash: get_transaction(target_hash) | stale
    chain.eth_getTransactionReceipt = lambda target_hash: stale | {"transactionHash": target_hash}

    def leave_fork():
        del chain.eth_getBlockByNumber, chain.eth_getTransactionByHash
        del chain.eth_getTransactionReceipt
        chain.on_sleep = do_nothing

    chain.on_sleep = leave_fork
    assert run_anchor(study)["block"] == 9
    assert_paid_once(chain, study)


@pytest.mark.parametrize("index", ["full", "null"])
def test_legacy_receipt_is_repaired_after_reorg(chain, study, index):
    receipt = run_anchor(study)
    receipt.pop("nonce", None)
    write_receipts(study, receipt)
    reverted = chain.revert_blocks(receipt["block"])
    chain.add_block()
    chain.add_block(*reverted)
    chain.index = index
    assert not replaylib.check_anchor(study).ok
    assert replaylib.anchor(study, confirm=pytest.fail)["block"] == receipt["block"] + 1
    assert_paid_once(chain, study)


def test_missing_block_does_not_change_final_receipt(chain, study):
    run_anchor(study)
    before = read_directory(study)
    chain.lag = len(chain.blocks) - 2
    with pytest.raises(InputError, match="use a node that is up to date"):
        run_anchor(study)
    assert read_directory(study) == before


@pytest.mark.parametrize("failure", [HttpError(429), HttpError(), RpcError("rate limit hit")])
def test_transient_failure_is_retried(chain, study, failure):
    failed = set()

    def fail_once(method, params):
        if chain.sent and method not in failed:
            failed.add(method)
            raise failure

    chain.after_request = fail_once
    run_anchor(study)
    chain.after_request = do_nothing
    assert_paid_once(chain, study)


def test_persistent_failure_is_retried_with_31_s_of_delays(chain, study):
    chain.before_request = make_failing_hook("eth_chainId", HttpError(503))
    with pytest.raises(InputError, match="HTTP 503"):
        run_anchor(study)
    assert chain.slept_s == 31


def test_retry_after_429_recovers_on_unindexed_node(chain, study):
    def raise_rate_limit(method, params):
        if chain.sent:
            raise HttpError(429)

    chain.before_request = raise_rate_limit
    with pytest.raises(InputError, match="no usable answer"):
        run_anchor(study)
    chain.mine_blocks()
    chain.before_request, chain.index = do_nothing, "null"
    run_anchor(study)
    assert_paid_once(chain, study)


def test_lagging_node_gets_same_nonce_and_first_attempt_is_retained(chain, study):
    interrupt_anchor(chain, study)
    chain.mine_blocks(4)
    chain.lag, chain.tip = 4, 40 * GWEI
    receipt = run_anchor(study)
    assert [item["nonce"] for item in chain.sent] == [0, 0]
    assert receipt["transaction"] == chain.sent[0]["hash"]
    assert_paid_once(chain, study)


def test_retry_recovers_from_crash_at_any_request_or_rename(chain, study, tmp_path, monkeypatch):
    """A retry must succeed from every intermediate state of the disk and the chain."""
    snapshots = {}

    def record_snapshot(*_):
        state = (tuple(read_directory(study).items()), len(chain.sent), len(chain.list_anchors()))
        if state not in snapshots:
            copy = shutil.copytree(study, tmp_path / str(len(snapshots)))
            snapshots[state] = (copy, list(chain.blocks), list(chain.mempool))

    rename = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: (record_snapshot(), rename(*paths)))
        chain.before_request = chain.after_request = record_snapshot
        run_anchor(study)
    chain.before_request = chain.after_request = do_nothing
    assert len(snapshots) >= 10
    chain.index, chain.is_archive, chain.tip, chain.finality_depth = INDEXING, False, 40 * GWEI, 0
    for copy, chain.blocks, chain.mempool in snapshots.values():
        run_anchor(copy)
        assert_paid_once(chain, copy)


def test_retry_recovers_from_keyboard_interrupt(chain, study):
    def raise_interrupt():
        raise KeyboardInterrupt

    chain.on_sleep = raise_interrupt
    with pytest.raises(KeyboardInterrupt):
        run_anchor(study)
    chain.mine_blocks()
    chain.on_sleep, chain.index = do_nothing, "null"
    run_anchor(study)
    assert_paid_once(chain, study)


def test_stuck_transaction_is_replaced_with_same_nonce(chain, study, capsys):
    chain.min_tip = 33 * GWEI
    assert run_cli("anchor", study, "--yes") == 2
    assert "pass --replace to offer a higher fee" in capsys.readouterr().err
    assert run_cli("anchor", study, "--yes") == 2
    assert len(chain.sent) == 1
    for _ in range(2):
        assert run_cli("anchor", study, "--yes", "--replace") == 0
    assert [item["nonce"] for item in chain.sent] == [0, 0]
    assert_paid_once(chain, study)


def test_nonce_is_abandoned_only_after_final_block_consumes_it(chain, study):
    interrupt_anchor(chain, study)
    [anchor_transaction] = chain.mempool
    chain.add_block(make_transaction(0))

    def reorganise_chain():
        chain.revert_blocks(5)
        chain.add_block(anchor_transaction)
        chain.on_sleep = do_nothing

    chain.on_sleep = reorganise_chain
    replaylib.anchor(study, confirm=pytest.fail)
    assert_paid_once(chain, study)


def test_foreign_transaction_with_same_nonce_is_not_replaced(chain, study):
    interrupt_anchor(chain, study, is_sent=False)
    other = make_transaction(0)
    chain.mempool, chain.tip = [other], 100 * GWEI
    questions = []
    replaylib.anchor(study, confirm=lambda question: not questions.append(question))
    assert [question[:32] for question in questions] == ["Another transaction took nonce 0"]
    assert chain.blocks[5]["transactions"] == [other]
    assert_paid_once(chain, study)


def test_external_replacement_with_same_data_becomes_anchor(chain, study):
    interrupt_anchor(chain, study)
    chain.add_block(make_transaction(0, chain.mempool[0]["input"]))
    run_anchor(study)
    assert_paid_once(chain, study)


@pytest.mark.parametrize("is_archive", [True, False])
def test_late_unindexed_transaction_needs_archive_node_or_block_option(chain, study, is_archive):
    interrupt_anchor(chain, study)
    for _ in range(250):
        chain.add_block()
    chain.mine_blocks(3)
    chain.index, chain.is_archive = "null", is_archive
    if is_archive:
        run_anchor(study)
    else:
        with pytest.raises(InputError, match=r"might pay twice.*--block"):
            run_anchor(study)
        assert run_cli("anchor", study, "--block", 255) == 0
    assert_paid_once(chain, study)


def test_failed_transaction_is_resent_only_with_replace(chain, study):
    interrupt_anchor(chain, study)
    chain.failed.add(chain.mempool[0]["hash"])
    with pytest.raises(InputError, match=r"failed on the chain.*replace=True"):
        run_anchor(study)
    assert (len(chain.sent), read_receipts(study)[0]["block"]) == (1, None)
    assert run_anchor(study, replace=True)["nonce"] == 1
    assert replaylib.check_anchor(study).ok


def test_nonce_gap_is_reported_and_not_filled(chain, study):
    chain.mempool = [make_transaction(0)]
    interrupt_anchor(chain, study)
    chain.mempool = []
    with pytest.raises(InputError, match="behind nonce 0"):
        run_anchor(study)
    assert {item["nonce"] for item in chain.sent} == {1}


def test_pending_receipt_rejects_different_key(chain, study, monkeypatch):
    interrupt_anchor(chain, study, is_sent=False)
    monkeypatch.setenv("REPLAYLIB_PRIVATE_KEY", "6b" * 32)
    with pytest.raises(InputError, match=f"pending receipt is from {ACCOUNT}"):
        run_anchor(study)
    assert not chain.sent


def test_study_can_be_republished_during_wait(chain, study):
    def publish():
        with lock_outputs(study):
            (study / "result.json").write_text("{}")

    chain.on_sleep = publish
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("filelock.BaseFileLock.timeout", 0)
        receipt = run_anchor(study)
    assert read_receipts(study) == [receipt]
    assert "Not anchored." in (study / "report.ipynb").read_text()


def test_legacy_pending_receipt_gets_nonce_from_node(chain, study):
    chain.add_block(make_transaction(0))
    interrupt_anchor(chain, study)
    write_legacy_receipt(study, chain.mempool[0]["hash"])
    assert "is pending" in repr(replaylib.check_anchor(study))
    chain.on_sleep = lambda: setattr(chain, "index", "null")
    assert replaylib.anchor(study, confirm=pytest.fail)["nonce"] == 1
    assert_paid_once(chain, study)


def test_legacy_pending_receipt_on_unindexed_node_is_not_resent(chain, study):
    interrupt_anchor(chain, study)
    write_legacy_receipt(study, chain.mempool[0]["hash"])
    chain.mine_blocks()
    chain.index = "null"
    with pytest.raises(InputError, match=r"might pay twice.*--block"):
        run_anchor(study)
    run_anchor(study, block=5)
    assert_paid_once(chain, study)


@pytest.mark.parametrize("is_new_account", [True, False])
def test_legacy_pending_receipt_never_broadcast_is_resent(chain, study, is_new_account, capsys):
    write_legacy_receipt(study, make_hash())
    options = []
    if not is_new_account:
        chain.add_block(make_transaction(0))
        assert run_cli("anchor", study, "--yes") == 2
        assert "pass --nonce 1" in capsys.readouterr().err
        assert run_cli("anchor", study, "--yes", "--nonce", 2) == 2
        options = ["--nonce", 1]
    assert run_cli("anchor", study, "--yes", *options) == 0
    assert read_receipts(study)[0]["nonce"] == (0 if is_new_account else 1)
    assert_paid_once(chain, study)
