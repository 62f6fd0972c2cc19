"""``replaylib anchor``: a report's SHA-256 as the data of a transaction on an EVM chain.

send.py             ``anchor``: from the confirmation prompt to a receipt in a final block
check.py            ``check_anchor``: verifies a receipt against the chain
search.py           finds a transaction's block, even if the node does not index its hash
transaction.py      gas, fees and the confirmation prompt
node.py             the JSON-RPC client
study_directory.py  the study's files
credentials.py      the RPC URL and the private key, which appear in no file or message
"""

from replaylib.extensions.anchoring.check import check_anchor
from replaylib.extensions.anchoring.send import anchor

__all__ = ["anchor", "check_anchor"]
