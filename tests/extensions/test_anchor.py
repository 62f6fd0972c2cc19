"""Anchoring and checking without failures, and the anchor line in reports."""

import io
import json
import logging
import re
import shutil
import traceback

import pytest
from anchor_support import (
    ACCOUNT,
    GWEI,
    INDEXING,
    KEY,
    POLYGON_ID,
    TOKEN,
    HttpError,
    RpcError,
    make_failing_hook,
    make_hash,
    make_transaction,
    read_receipts,
    run_anchor,
    run_cli,
    serve_chain,
    write_manifest,
    write_receipts,
)
from support import ROOT, find_free_port, read_directory
from web3 import EthereumTesterProvider, Web3
from web3.exceptions import TransactionNotFound

import replaylib
from replaylib.report.page import render_notebook_page
from replaylib.studies.job_spec import read_jobs
from replaylib.studies.output_diff import diff_directories
from replaylib.studies.publish import publish_study


class EvmBackend:
    """py-evm, a real EVM, whose blocks become final one sleep after they are mined."""

    def __init__(self):
        self.web3 = Web3(EthereumTesterProvider())
        self.backend = self.web3.provider.ethereum_tester.backend
        self.final = 0

    def sleep(self, seconds):
        self.final = self.web3.eth.block_number

    def handle_request(self, method, params):
        if method == "eth_chainId":
            return POLYGON_ID
        if method == "eth_estimateGas":
            return 21_000 + 16 * 32
        if params[:1] == ["finalized"]:
            params = [hex(self.final), False]
        try:
            result = self.web3.manager.request_blocking(method, params)
        except TransactionNotFound:
            return None
        if method == "eth_getTransactionByHash":
            return self._add_input_field(result)
        if method == "eth_getBlockByNumber" and params[1]:
            return {
                **result,
                "transactions": list(map(self._add_input_field, result["transactions"])),
            }
        return result

    @staticmethod
    def _add_input_field(sent):
        return {**sent, "input": sent.get("input") or sent["data"]}


def test_real_evm_anchor_confirms_sends_once_and_meets_gas_floor(study, monkeypatch, capsys):
    evm = EvmBackend()
    monkeypatch.setattr(type(evm.backend.chain), "chain_id", POLYGON_ID)
    evm.backend.chain.chain_id = POLYGON_ID
    before = read_directory(study)
    with serve_chain(evm, monkeypatch, key=evm.backend.account_keys[0].to_hex()):
        for answer in ("n\n", ""):
            monkeypatch.setattr("sys.stdin", io.StringIO(answer))
            assert run_cli("anchor", study) == 1
            assert "Polygon PoS chain 137, for a fee of at most" in capsys.readouterr().out
        assert (evm.web3.eth.block_number, read_directory(study)) == (0, before)
        monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
        assert run_cli("anchor", study) == 0
        receipt = replaylib.anchor(study / "result.json", confirm=pytest.fail)
        assert run_cli("anchor", study, "--check") == 0
    sent = evm.web3.eth.get_transaction(receipt["transaction"])
    assert (evm.web3.eth.block_number, sent["value"], sent["to"]) == (1, 0, sent["from"])
    assert sent["maxPriorityFeePerGas"] == 30 * GWEI
    assert sent["gas"] == evm.web3.eth.get_transaction_receipt(sent["hash"])["gasUsed"] > 22_000
    assert read_directory(study)["result.json"] == before["result.json"]


def test_gas_estimate_above_floor_is_used_and_balance_is_checked(chain, study):
    chain.eth_estimateGas = lambda *_: 90_000
    chain.balance = 90_000 * 50 * GWEI - 1
    with pytest.raises(replaylib.InputError, match=r"fee may reach 0\.00450000 POL"):
        run_anchor(study)
    assert not (study / "anchor.json").exists()
    chain.balance += 1
    run_anchor(study)
    assert chain.sent[0]["gas"] == 90_000


@pytest.mark.parametrize("index", ["null", INDEXING])
def test_unindexed_node_accepts_valid_receipt_and_rejects_forgeries(
    chain, study, index, monkeypatch
):
    valid_receipt = run_anchor(study)
    valid_receipt.pop("nonce", None)  # As version 0.1.0 wrote it.
    other_data = make_transaction(1, "0x" + "cd" * 32)
    other_sender = make_transaction(0, f"0x{valid_receipt['sha256']}", sender="0x" + "11" * 20)
    failed = make_transaction(2, f"0x{valid_receipt['sha256']}")
    chain.blocks[valid_receipt["block"]]["transactions"] += [other_data, other_sender, failed]
    chain.failed.add(failed["hash"])
    chain.index = index
    monkeypatch.delenv("REPLAYLIB_PRIVATE_KEY")
    write_receipts(study, valid_receipt)
    before = read_directory(study)
    assert replaylib.check_anchor(study).ok
    assert replaylib.anchor(study, confirm=pytest.fail) == valid_receipt
    assert read_directory(study) == before

    for forgery, message in [
        ({"transaction": make_hash()}, "no mined transaction"),
        ({"transaction": other_data["hash"]}, "sha256: the chain has cdcd"),
        ({"transaction": other_sender["hash"]}, "from: the chain has 0x1111"),
        ({"transaction": failed["hash"]}, "failed on the chain"),
        ({"from": other_sender["from"]}, f"from: the chain has {ACCOUNT}"),
        ({"block": 1}, "no mined transaction"),
        ({"block": 10**9}, "no block 1000000000"),
        ({"block": None}, "is pending"),
        ({"block_time": "2001-01-01T00:00:00+00:00"}, "block_time: the chain has 2023"),
        ({"chain_id": 1}, "the node is on chain 137, the receipt on 1"),
        ({"sha256": "0" * 64}, "not anchored"),
    ]:
        write_receipts(study, valid_receipt | forgery)
        findings = replaylib.check_anchor(study)
        assert not findings.ok
        assert message in repr(findings)


def test_every_current_receipt_is_checked_or_listed(chain, study):
    valid_receipt = run_anchor(study)
    write_receipts(study, valid_receipt, valid_receipt | {"block": 1})
    assert not replaylib.check_anchor(study).ok
    write_receipts(study, valid_receipt, valid_receipt | {"chain_id": 1})
    chain.finality_depth = 100
    findings = replaylib.check_anchor(study)
    assert findings.ok
    assert re.search("not final yet.*not checked: the receipt on chain 1", repr(findings), re.S)


def test_check_raises_if_transaction_status_is_unavailable(chain, study):
    run_anchor(study)
    chain.index = "null"
    chain.before_request = make_failing_hook(
        "eth_getBlockReceipts", RpcError("no such method", -32601)
    )
    with pytest.raises(replaylib.InputError, match="cannot say whether it succeeded"):
        replaylib.check_anchor(study)


def test_invalid_receipts_and_options_are_rejected(chain, study, capsys):
    valid_receipt = run_anchor(study)
    for field, value in [("block", "latest"), ("transaction", "<b>"), ("sha256", None)]:
        write_receipts(study, valid_receipt | {field: value})
        with pytest.raises(replaylib.InputError, match=f"receipt 1 has no valid '{field}'"):
            replaylib.check_anchor(study)
    write_receipts(study, valid_receipt)
    assert run_cli("anchor", study, "--check", "--replace") == 2
    assert run_cli("anchor", study, "--block=-1") == 2
    (study / "result.json").write_text("{}")
    assert run_cli("anchor", study, "--yes") == 2
    message = capsys.readouterr().err
    assert re.search("read-only.*0 or more; got -1.*does not match SHA256SUMS", message, re.S)


def test_secrets_are_required_and_absent_from_files_errors_and_logs(
    chain, study, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    errors = []

    def assert_anchor_raises(message):
        with pytest.raises(replaylib.InputError, match=message) as error_info:
            run_anchor(study)
        error = error_info.value
        while error is not None:
            errors.extend(traceback.format_exception_only(error))
            error = error.__context__

    for name, value, message in [
        ("REPLAYLIB_RPC_URL", "", "set REPLAYLIB_RPC_URL"),
        ("REPLAYLIB_RPC_URL", f"http://127.0.0.1:{find_free_port()}/{TOKEN}", "no usable answer"),
        ("REPLAYLIB_PRIVATE_KEY", "", "set REPLAYLIB_PRIVATE_KEY"),
        ("REPLAYLIB_PRIVATE_KEY", TOKEN, "not a private key"),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert_anchor_raises(message)
    for failure, message in [
        (RpcError(f"no quota: {TOKEN} {KEY}"), "no quota"),
        (HttpError(429), "429"),
    ]:
        chain.before_request = make_failing_hook("eth_sendRawTransaction", failure)
        assert_anchor_raises(message)
    written = "".join(
        [*errors, caplog.text, *(data.decode() for data in read_directory(study).values())]
    )
    assert TOKEN not in written
    assert KEY[-20:] not in written


def read_page_text(page):
    return re.sub("<[^>]*>", "", page.read_text(encoding="utf-8"))


def format_anchor_line(receipt):
    return "Anchored on chain 137, in block {block}, by transaction {transaction}.".format(
        **receipt
    )


def test_site_shows_each_anchor_with_its_study(chain, tmp_path):
    outputs, site = tmp_path / "outputs", tmp_path / "site"
    for name in ("fulda_floods", "sitter_floods", "skill_example"):
        shutil.copytree(ROOT / "outputs" / name, outputs / name)
    write_manifest(outputs)
    fulda, skill = run_anchor(outputs / "fulda_floods"), run_anchor(outputs / "skill_example")
    chain.before_request = make_failing_hook("eth_sendRawTransaction", RpcError("no quota"))
    with pytest.raises(replaylib.InputError):
        run_anchor(outputs / "sitter_floods")
    [pending] = read_receipts(outputs / "sitter_floods")

    assert run_cli("site", outputs, "--out", site) == 0
    index = read_page_text(site / "index.html")
    assert f"{fulda['sha256']}{format_anchor_line(fulda)}" in index
    assert f"{pending['sha256']}\n" in index
    assert f"{skill['sha256']}{format_anchor_line(skill)}" in index
    assert pending["transaction"] not in index
    assert format_anchor_line(fulda) in read_page_text(site / "study-fulda_floods.html")
    assert "shows no anchor" in read_page_text(site / "study-sitter_floods.html")

    rerun = shutil.copytree(ROOT / "outputs/skill_example", tmp_path / "rerun")
    (rerun / "run.json").unlink()
    assert diff_directories(outputs / "skill_example", rerun) == []
    publish_study(read_jobs(ROOT / "params/skill_example.yaml")[0], rerun, outputs)
    assert skill["transaction"] in (outputs / "skill_example/report.ipynb").read_text()


def test_report_shows_anchor_only_while_receipt_is_valid(chain, tmp_path):
    report, site = tmp_path / "fulda", tmp_path / "site"
    shutil.copytree(ROOT / "outputs/fulda_floods", report)
    page = render_notebook_page(json.loads((report / "report.ipynb").read_bytes()))
    (report / "report.html").write_text(page, encoding="utf-8")
    write_manifest(report)

    def read_pages():
        assert run_cli("site", report, "--out", site) == 0
        return map(
            read_page_text, [report / "report.html", site / "index.html", site / "study-fulda.html"]
        )

    receipt = run_anchor(report)
    assert all(
        format_anchor_line(receipt) in text and "shows no anchor" not in text
        for text in read_pages()
    )
    chain.revert_blocks(receipt["block"])
    chain.mine_blocks(5)
    assert replaylib.anchor(report, confirm=lambda question: False) is None
    assert all("unproven" in text and "Anchored on" not in text for text in read_pages())
