"""The JSON-RPC client. It retries transient failures, and redacts secrets from errors."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

import tenacity

from replaylib.errors import InputError
from replaylib.extensions.anchoring.credentials import RPC_URL_VARIABLE, read_secret, redact_secrets
from replaylib.extras import require_extra

with require_extra("anchor"):
    from web3 import Web3
    from web3.types import RPCEndpoint


REQUEST_TIMEOUT_S = 30
FINAL_DEPTH = 256  # Where a node has no "finalized" tag, a block this deep counts as final.
_MAX_ANCESTRY_DEPTH = 64  # Parent links followed from the finalized block.
_SUCCESS_STATUS = 1  # The status of a mined transaction that did not fail.
_MAX_QUOTE_LENGTH = 300  # Characters of a node's error message that are quoted.
_RATE_LIMIT_CODES = (-32005, HTTPStatus.TOO_MANY_REQUESTS)
_RATE_LIMIT_PATTERN = re.compile("rate.?limit|too many requests", re.IGNORECASE)
# Nodes have no distinct error code for this case, so their messages are matched.
_NONCE_IN_USE_PATTERN = re.compile(
    "already known|known transaction|nonce too low|replacement transaction underpriced",
    re.IGNORECASE,
)


class RpcError(InputError):
    """The node returned an error response."""


class NonceInUseError(RpcError):
    """The node already has a transaction with this nonce."""


class _TransientRpcError(InputError):
    """The request failed, but a retry may succeed."""


_retry_transient_errors = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(_TransientRpcError),
    stop=tenacity.stop_after_attempt(6),
    wait=tenacity.wait_exponential(),  # 1 s, doubled after each attempt.
    reraise=True,
)


@dataclass(frozen=True)
class Transaction:
    """A transaction from the node. ``data`` is hexadecimal, and fees are in wei per gas."""

    hash: str
    sender: str
    nonce: int
    data: str
    block: int | None
    tip: int
    max_fee: int


@dataclass(frozen=True)
class BlockHeader:
    number: int
    hash: str
    parent_hash: str
    time: str
    base_fee: int | None


@dataclass(frozen=True)
class ChainBlock(BlockHeader):
    transactions: dict[str, Transaction]  # By hash.


class NodeClient:
    """A client of the node at ``REPLAYLIB_RPC_URL``."""

    def __init__(self) -> None:
        self._has_responded = False
        with _disable_logging():
            self._provider = Web3.HTTPProvider(
                read_secret(RPC_URL_VARIABLE),
                {"timeout": REQUEST_TIMEOUT_S},
                exception_retry_configuration=None,
            )
        self.chain_id = self._call(_parse_hex, "eth_chainId")

    def get_head(self) -> BlockHeader:
        return self._call(_parse_header, "eth_getBlockByNumber", "latest", False)

    def get_block(self, number: int) -> ChainBlock | None:
        return self._call(_allow_none(_parse_block), "eth_getBlockByNumber", hex(number), True)

    def get_transaction_count(self, account: str, block_id: int | str = "latest") -> int:
        """Return the account's next nonce after a block; ``"pending"`` includes the mempool."""
        block = hex(block_id) if isinstance(block_id, int) else block_id
        return self._call(_parse_hex, "eth_getTransactionCount", account, block)

    def get_balance(self, account: str) -> int:
        return self._call(_parse_hex, "eth_getBalance", account, "latest")

    def get_priority_fee(self) -> int:
        return self._call(_parse_hex, "eth_maxPriorityFeePerGas")

    def estimate_gas(self, account: str, data: str) -> int:
        call = {"from": account, "to": account, "value": "0x0", "data": data}
        return self._call(_parse_hex, "eth_estimateGas", call)

    def send_raw_transaction(self, signed: bytes) -> None:
        self._call(str, "eth_sendRawTransaction", f"0x{bytes(signed).hex()}")

    def get_transaction(self, transaction_hash: str) -> Transaction | None:
        """Fetch a transaction. ``None`` is inconclusive: the node may lag, or lack an index."""
        with suppress(RpcError):
            return self._call(
                _allow_none(_parse_transaction), "eth_getTransactionByHash", transaction_hash
            )
        return None

    def has_succeeded(self, transaction_hash: str, block: BlockHeader) -> bool:
        """Return whether a transaction in ``block`` succeeded. The fallback needs no index."""

        def parse_status(payload: Any) -> int | None:
            for receipt in payload if isinstance(payload, list) else [payload]:
                is_in_block = receipt is not None and receipt["blockHash"] == block.hash
                if is_in_block and receipt["transactionHash"] == transaction_hash:
                    return _parse_hex(receipt["status"])
            return None

        for method, parameter in (
            ("eth_getTransactionReceipt", transaction_hash),
            ("eth_getBlockReceipts", hex(block.number)),
        ):
            with suppress(RpcError):
                status_code = self._call(parse_status, method, parameter)
                if status_code is not None:
                    return status_code == _SUCCESS_STATUS
        raise InputError(
            f"block {block.number} holds {transaction_hash}, but the node cannot say whether it "
            "succeeded; use a node that answers eth_getBlockReceipts for that block"
        )

    def is_final(self, block: BlockHeader) -> bool:
        """Return whether ``block`` is final, so that no reorganisation can remove it."""
        final = self._get_final_header()
        if final is None or final.number < block.number:
            return False
        # One URL may load-balance several nodes, and the block may have come from one on a
        # fork. So a recent block must be an ancestor of the final one.
        if final.number - block.number > _MAX_ANCESTRY_DEPTH:
            final = self._get_header(hex(block.number))
        while final is not None and final.number > block.number:
            final = self._call(
                _allow_none(_parse_header), "eth_getBlockByHash", final.parent_hash, False
            )
        return final is not None and final.hash == block.hash

    def _get_final_header(self) -> BlockHeader | None:
        with suppress(RpcError):
            if finalized := self._get_header("finalized"):
                return finalized
        final_number = self.get_head().number - FINAL_DEPTH
        return self._get_header(hex(final_number)) if final_number >= 0 else None

    def _get_header(self, block: str) -> BlockHeader | None:
        return self._call(_allow_none(_parse_header), "eth_getBlockByNumber", block, False)

    def _call[T](self, parse: Callable[[Any], T], method: str, *params: Any) -> T:
        return _retry_transient_errors(self._call_once, parse, method, params)

    def _call_once[T](self, parse: Callable[[Any], T], method: str, params: Any) -> T:
        try:
            with _disable_logging():
                response = self._provider.make_request(RPCEndpoint(method), list(params))
            self._has_responded = True
            if not response.get("error"):
                return parse(response["result"])
            failure = _classify_rpc_error(response["error"])
        except Exception as error:
            failure = self._classify_transport_error(error)
        raise failure  # Outside `except`, so it is not chained to an error that quotes the URL.

    def _classify_transport_error(self, error: Exception) -> InputError:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status is None:
            cause = type(error).__name__
            is_transient = self._has_responded and isinstance(error, OSError)
        else:
            cause = f"HTTP {status}"
            is_server_error = status >= HTTPStatus.INTERNAL_SERVER_ERROR
            is_transient = is_server_error or status == HTTPStatus.TOO_MANY_REQUESTS
        message = (
            f"no usable answer from the node at {RPC_URL_VARIABLE} ({cause}); "
            "it is safe to repeat this, on this node or another"
        )
        if is_transient:
            return _TransientRpcError(message)
        if status == HTTPStatus.BAD_REQUEST:  # Some gateways reject a method or tag with 400.
            return RpcError(message)
        return InputError(message)


def _classify_rpc_error(error: Any) -> InputError:
    details = error if isinstance(error, dict) else {"message": error}
    node_message = str(details.get("message"))
    message = f"the node refused: {redact_secrets(node_message)[:_MAX_QUOTE_LENGTH]}"
    if details.get("code") in _RATE_LIMIT_CODES or _RATE_LIMIT_PATTERN.search(node_message):
        return _TransientRpcError(f"{message}; it is safe to repeat this later")
    if _NONCE_IN_USE_PATTERN.search(node_message):
        return NonceInUseError(message)
    return RpcError(message)


@contextmanager
def _disable_logging() -> Iterator[None]:
    """Disable logging, because the libraries' logs quote the RPC URL."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(previous_level)


def _allow_none[T](parse: Callable[[Any], T]) -> Callable[[Any], T | None]:
    return lambda payload: None if payload is None else parse(payload)


def _parse_hex(payload: str) -> int:
    return int(payload, 16)


def _parse_transaction(payload: dict[str, Any]) -> Transaction:
    return Transaction(
        hash=payload["hash"],
        sender=Web3.to_checksum_address(payload["from"]),
        nonce=_parse_hex(payload["nonce"]),
        data=payload["input"].removeprefix("0x"),
        block=_allow_none(_parse_hex)(payload.get("blockNumber")),
        tip=_parse_hex(payload.get("maxPriorityFeePerGas") or "0x0"),
        max_fee=_parse_hex(payload.get("maxFeePerGas") or "0x0"),
    )


def _parse_header(payload: dict[str, Any]) -> BlockHeader:
    return BlockHeader(
        number=_parse_hex(payload["number"]),
        hash=payload["hash"],
        parent_hash=payload["parentHash"],
        time=datetime.fromtimestamp(_parse_hex(payload["timestamp"]), UTC).isoformat(),
        base_fee=_allow_none(_parse_hex)(payload.get("baseFeePerGas")),
    )


def _parse_block(payload: dict[str, Any]) -> ChainBlock:
    transactions = {
        fields["hash"]: _parse_transaction(fields) for fields in payload["transactions"]
    }
    return ChainBlock(**vars(_parse_header(payload)), transactions=transactions)
