"""Build the anchor transaction: its gas, its fees, and the confirmation prompt."""

from collections.abc import Sequence
from typing import Any

from replaylib.errors import InputError
from replaylib.extensions.anchoring.node import NodeClient, Transaction

POLYGON_CHAINS = {137: "Polygon PoS", 80002: "Polygon Amoy"}
POLYGON_MIN_TIP_WEI = 30 * 10**9  # Polygon nodes reject lower priority fees.
_WEI_PER_COIN = 10**18
_BASE_GAS = 21_000
_FLOOR_GAS_PER_ZERO_BYTE = 10
_FLOOR_GAS_PER_OTHER_BYTE = 40


def compute_gas_floor(data: bytes) -> int:
    """Compute the EIP-7623 minimum gas for ``data``. A node's estimate may be lower.

    >>> compute_gas_floor(bytes([0] + 31 * [255]))
    22250
    """
    return _BASE_GAS + sum(
        _FLOOR_GAS_PER_OTHER_BYTE if byte else _FLOOR_GAS_PER_ZERO_BYTE for byte in data
    )


def build_transaction(
    node: NodeClient, account: str, digest: str, *, nonce: int, outbid: Sequence[Transaction]
) -> dict[str, Any]:
    """Build a zero-value transaction from ``account`` to itself, with ``digest`` as its data."""
    base_fee = node.get_head().base_fee
    if base_fee is None:
        raise InputError(f"chain {node.chain_id} has no EIP-1559 fees; use a chain that has")
    tip = max([node.get_priority_fee(), *(_bump_fee(replaced.tip) for replaced in outbid)])
    if node.chain_id in POLYGON_CHAINS:
        tip = max(tip, POLYGON_MIN_TIP_WEI)
    default_max_fee = 2 * base_fee + tip  # Still valid if the base fee doubles.
    data = f"0x{digest}"
    transaction = {
        "from": account,
        "to": account,
        "value": 0,
        "data": data,
        "gas": max(node.estimate_gas(account, data), compute_gas_floor(bytes.fromhex(digest))),
        "maxPriorityFeePerGas": tip,
        "maxFeePerGas": max(
            [default_max_fee, *(_bump_fee(replaced.max_fee) for replaced in outbid)]
        ),
        "chainId": node.chain_id,
        "nonce": nonce,
    }
    balance, max_cost = node.get_balance(account), _compute_max_cost(transaction)
    if balance < max_cost:
        raise InputError(
            f"{account} holds {_format_amount(balance, node.chain_id)}, and the fee may reach "
            f"{_format_amount(max_cost, node.chain_id)}; add to the account, and repeat this"
        )
    return transaction


def format_confirmation_prompt(transaction: dict[str, Any], digest: str) -> str:
    chain_id = transaction["chainId"]
    chain = f"{POLYGON_CHAINS.get(chain_id, '')} chain {chain_id}".lstrip()
    return (
        f"Send {digest} from {transaction['from']} on {chain}, for a fee of at most "
        f"{_format_amount(_compute_max_cost(transaction), chain_id)}? This is public and cannot be "
        "undone."
    )


def _bump_fee(fee: int) -> int:
    """Raise ``fee`` by 1/8. A replacement must raise both fees, by default by at least 10%."""
    return fee + fee // 8 + 1


def _compute_max_cost(transaction: dict[str, Any]) -> int:
    return transaction["gas"] * transaction["maxFeePerGas"]


def _format_amount(wei: int, chain_id: int) -> str:
    coin = "POL" if chain_id in POLYGON_CHAINS else "of its coin"
    return f"{wei / _WEI_PER_COIN:.8f} {coin}"
