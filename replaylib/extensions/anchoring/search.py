"""Find the block that contains a receipt's transaction, or another one with its nonce.

A node indexes the hashes of recent blocks only, so an unknown hash proves nothing. Only a block
that contains the transaction is evidence.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from replaylib.extensions.anchoring.node import ChainBlock, NodeClient, RpcError, Transaction
from replaylib.studies.receipts import Receipt

MAX_SCANNED_BLOCKS = 200  # After the head block at signing time.


class MinedTransaction(NamedTuple):
    block: ChainBlock
    transaction: Transaction


def get_signed_hashes(receipt: Receipt) -> list[str]:
    """Return the hash of every transaction signed for ``receipt``, newest first."""
    return [receipt["transaction"], *receipt.get("earlier", [])]


def find_mined_transaction(
    node: NodeClient, receipt: Receipt, block_numbers: Iterable[int | None]
) -> MinedTransaction | None:
    """Search ``block_numbers`` in order for a transaction of ``receipt``, or with its nonce."""
    hashes = get_signed_hashes(receipt)
    for block_number in block_numbers:
        block = None if block_number is None else node.get_block(block_number)
        if block is None:
            continue
        for transaction in block.transactions.values():
            if transaction.hash in hashes:
                return MinedTransaction(block, transaction)
        for transaction in block.transactions.values():
            if transaction.sender == receipt["from"] and transaction.nonce == receipt.get("nonce"):
                return MinedTransaction(block, transaction)
    return None


def iter_candidate_blocks(node: NodeClient, receipt: Receipt) -> Iterator[int]:
    """Yield the blocks that may have consumed the nonce of ``receipt``, known to be used."""

    def is_used_by(block_number: int) -> bool:
        try:
            return node.get_transaction_count(receipt["from"], block_number) > receipt["nonce"]
        except RpcError:  # Only an archive node keeps the account state of old blocks.
            return False

    yield bisect_left(range(node.get_head().number), True, key=is_used_by)
    yield from iter_blocks_after_signing(node, receipt)


def iter_blocks_after_signing(node: NodeClient, receipt: Receipt) -> Iterator[int]:
    if "after_block" in receipt:
        start = receipt["after_block"]
        yield from range(start + 1, min(start + MAX_SCANNED_BLOCKS, node.get_head().number) + 1)
