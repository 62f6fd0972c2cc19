"""A mock Polygon node on loopback, with configurable lag, indexing, reorgs and failures."""

import hashlib
import json
import sys
import time
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler
from itertools import count

import nbformat
import pytest
from eth_account import Account
from eth_account.typed_transactions import TypedTransaction
from eth_utils import keccak
from hexbytes import HexBytes
from support import read_directory, serve_http

import replaylib
from replaylib.cli import main
from replaylib.studies.manifest import serialize_manifest

TOKEN = "s3cret-t0ken"
KEY = "0x" + "5a" * 32
ACCOUNT = Account.from_key(KEY).address
POLYGON_ID = 137
GWEI = 10**9
INDEXING = "transaction indexing is in progress"
_serial = count(1)


class RpcError(Exception):
    def __init__(self, message, code=-32000):
        self.error = {"code": code, "message": message}


class HttpError(Exception):
    """Makes the node respond with an HTTP status or, without one, close the connection."""


def make_hash():
    return f"0x{next(_serial):064x}"


def make_transaction(nonce, data="0x", sender=ACCOUNT):
    """Build a transaction that replaylib did not send."""
    fees = {"maxPriorityFeePerGas": 30 * GWEI, "maxFeePerGas": 50 * GWEI}
    return {"hash": make_hash(), "from": sender, "nonce": nonce, "input": data, **fees}


@cache
def decode_transaction(raw):
    fields = TypedTransaction.from_bytes(HexBytes(raw)).as_dict()
    return {
        "hash": f"0x{keccak(hexstr=raw).hex()}",
        "from": Account.recover_transaction(raw),
        "input": f"0x{bytes(fields['data']).hex()}",
        **{name: fields[name] for name in ("nonce", "gas", "maxPriorityFeePerGas", "maxFeePerGas")},
    }


class FakeChain:
    """A chain and one node's view of it. A block is mined each time that the client sleeps."""

    def __init__(self):
        self.blocks, self.mempool, self.sent, self.failed = [], [], [], set()
        self.chain_id = POLYGON_ID
        self.balance = 10**18
        self.tip = GWEI
        self.min_tip = 0
        self.finality_depth = 2  # Blocks. With None, the node has no "finalized" tag.
        self.blocks_per_sleep = 1
        self.lag = 0  # Blocks that the node has not seen.
        self.index = "full"  # Or "null", or an error's text.
        self.is_archive = True
        self.before_request = self.after_request = lambda method, params: None
        self.on_sleep = lambda: None
        self.slept_s = 0
        self.mine_blocks(5)

    def mine_blocks(self, blocks=1):
        for _ in range(blocks):
            included = []
            for item in sorted(self.mempool, key=lambda item: item["nonce"]):
                is_next = item["nonce"] == self.count_transactions(item["from"], self.blocks) + len(
                    included
                )
                if is_next and item["maxPriorityFeePerGas"] >= self.min_tip:
                    included.append(item)
            self.add_block(*included)

    def add_block(self, *transactions):
        spent = {(item["from"], item["nonce"]) for item in transactions}
        self.mempool = [item for item in self.mempool if (item["from"], item["nonce"]) not in spent]
        header = {
            "number": len(self.blocks),
            "hash": make_hash(),
            "parentHash": self.blocks[-1]["hash"] if self.blocks else make_hash(),
            "timestamp": 1_700_000_000 + 2 * len(self.blocks),
            "baseFeePerGas": 10 * GWEI,
            "extraData": "0x" + "ab" * 97,  # Longer than Ethereum allows.
        }
        self.blocks.append(header | {"transactions": list(transactions)})

    def revert_blocks(self, number):
        """Remove this block and those after it, and return their transactions."""
        removed, self.blocks = self.blocks[number:], self.blocks[:number]
        return [item for block in removed for item in block["transactions"]]

    def list_anchors(self):
        """List the block number and hash of each mined transaction with 32 bytes of data."""
        return [
            (block["number"], item["hash"])
            for block in self.blocks
            for item in block["transactions"]
            if len(item["input"]) == 66
        ]

    def sleep(self, seconds):
        self.slept_s += seconds
        assert self.slept_s < 10_000, "total sleep time exceeded 10,000 s"
        self.on_sleep()
        self.mine_blocks(self.blocks_per_sleep)

    @staticmethod
    def count_transactions(account, blocks):
        mined = (item for block in blocks for item in block["transactions"])
        return sum(item["from"].lower() == account.lower() for item in mined)

    @property
    def visible_blocks(self):
        return self.blocks[: len(self.blocks) - self.lag]

    def handle_request(self, method, params):
        self.before_request(method, params)
        result = getattr(self, method)(*params)
        self.after_request(method, params)
        return result

    def eth_chainId(self):
        return self.chain_id

    def eth_maxPriorityFeePerGas(self):
        return self.tip

    def eth_getBalance(self, account, block):
        return self.balance

    def eth_estimateGas(self, call, *_):
        return 21_000 + 16 * 32  # The price of data before EIP-7623.

    def eth_getTransactionCount(self, account, block):
        if block.startswith("0x"):
            if not self.is_archive:
                raise RpcError("missing trie node")
            return self.count_transactions(account, self.visible_blocks[: int(block, 16) + 1])
        nonce = self.count_transactions(account, self.visible_blocks)
        while block == "pending" and any(item["nonce"] == nonce for item in self.mempool):
            nonce += 1
        return nonce

    def eth_sendRawTransaction(self, raw):
        new = decode_transaction(raw)
        if new["nonce"] < self.count_transactions(new["from"], self.visible_blocks):
            raise RpcError("nonce too low")
        for old in self.mempool:
            if old == new:
                raise RpcError("already known")
            fees = ("maxPriorityFeePerGas", "maxFeePerGas")
            if old["nonce"] == new["nonce"] and any(new[fee] < 1.1 * old[fee] for fee in fees):
                raise RpcError("replacement transaction underpriced")
        self.mempool = [*(old for old in self.mempool if old["nonce"] != new["nonce"]), new]
        self.sent.append(new)
        return new["hash"]

    def eth_getBlockByNumber(self, name, full_transactions):
        number = len(self.visible_blocks) - 1 if name in ("latest", "finalized") else int(name, 16)
        if name == "finalized":
            if self.finality_depth is None:
                raise RpcError("finalized block not found")
            number = max(number - self.finality_depth, 0)
        if number >= len(self.visible_blocks):
            return None
        block = self.visible_blocks[number]
        transactions = [item | {"blockNumber": number} for item in block["transactions"]]
        return block | {
            "transactions": transactions
            if full_transactions
            else [item["hash"] for item in transactions]
        }

    def eth_getBlockByHash(self, target_hash, full_transactions):
        match = [block["number"] for block in self.visible_blocks if block["hash"] == target_hash]
        return (
            FakeChain.eth_getBlockByNumber(self, hex(match[0]), full_transactions)
            if match
            else None
        )

    def eth_getBlockReceipts(self, number):
        block = self.visible_blocks[int(number, 16)]
        location = {"blockHash": block["hash"], "blockNumber": block["number"]}
        return [
            location
            | {"transactionHash": item["hash"], "status": int(item["hash"] not in self.failed)}
            for item in block["transactions"]
        ]

    def _find_indexed(self, target_hash):
        if self.index not in ("full", "null"):
            raise RpcError(self.index)
        for block in self.visible_blocks if self.index == "full" else []:
            for item in block["transactions"]:
                if item["hash"] == target_hash:
                    return item | {"blockNumber": block["number"]}
        return None

    def eth_getTransactionByHash(self, target_hash):
        pending = [
            item | {"blockNumber": None} for item in self.mempool if item["hash"] == target_hash
        ]
        return pending[0] if pending else self._find_indexed(target_hash)

    def eth_getTransactionReceipt(self, target_hash):
        match = self._find_indexed(target_hash)
        outcomes = self.eth_getBlockReceipts(hex(match["blockNumber"])) if match else []
        return next((item for item in outcomes if item["transactionHash"] == target_hash), None)


def to_rpc_json(value):
    if hasattr(value, "items"):
        return {name: to_rpc_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_rpc_json(item) for item in value]
    if isinstance(value, bytes):
        return "0x" + bytes(value).hex()
    return hex(value) if type(value) is int else value


@contextmanager
def serve_chain(chain, monkeypatch, key=KEY):
    """Serve ``chain`` as replaylib's RPC node, and replace ``time.sleep`` with ``chain.sleep``."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = {"jsonrpc": "2.0", "id": call["id"]}
            try:
                response["result"] = to_rpc_json(
                    chain.handle_request(call["method"], call["params"])
                )
            except RpcError as error:
                response["error"] = error.error
            except HttpError as failure:
                if failure.args:
                    self.send_error(*failure.args)
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(response).encode())

    with serve_http(Handler) as address:
        monkeypatch.setenv("REPLAYLIB_RPC_URL", f"{address}/{TOKEN}")
        monkeypatch.setenv("REPLAYLIB_PRIVATE_KEY", key)
        monkeypatch.setattr(time, "sleep", chain.sleep)
        yield chain


def make_failing_hook(method, error):
    """Build a ``before_request`` or ``after_request`` hook that raises ``error`` on ``method``."""

    def raise_error(called, params):
        if called == method:
            raise error

    return raise_error


def do_nothing(*_):
    """Do nothing; the default hook."""


def write_manifest(directory):
    files = {name: data for name, data in read_directory(directory).items() if name != "SHA256SUMS"}
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    (directory / "SHA256SUMS").write_bytes(serialize_manifest(hashes))


def create_study(directory):
    directory.mkdir()
    cell = nbformat.v4.new_markdown_cell("Not anchored.", metadata={"tags": ["anchor"]})
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), directory / "report.ipynb")
    for name in ("result.json", "run.json"):
        (directory / name).write_text('{"format_version": 1}')
    write_manifest(directory)
    return directory


def read_receipts(study):
    return json.loads((study / "anchor.json").read_text())["receipts"]


def write_receipts(study, *entries):
    (study / "anchor.json").write_text(json.dumps({"format_version": 1, "receipts": entries}))


def run_anchor(study, **options):
    return replaylib.anchor(study, confirm=lambda question: True, **options)


def run_cli(*args):
    """Run the CLI in this process, where ``time.sleep`` is mocked, and return its exit status."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        patch.setattr(sys, "argv", ["replaylib", *map(str, args)])
        for setting in ("replaylib.cli._ensure_utf8", "signal.signal", "gc.set_threshold"):
            patch.setattr(setting, do_nothing)
        main()
    return exit_info.value.code
