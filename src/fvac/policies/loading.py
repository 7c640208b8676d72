"""`fvac.load_policy`: from a file to the kind of policy that wrote it."""

from os import PathLike
from typing import TYPE_CHECKING

from fvac.errors import FvacError
from fvac.partitions.partition import Partition
from fvac.policies.policy import Policy
from fvac.policies.storage import read_archive
from fvac.policies.table import TablePolicy
from fvac.policies.thresholds import ThresholdPolicy

if TYPE_CHECKING:
    from fvac.policies.network import Network


def load_policy(
    path: str | PathLike[str], cell: Partition | None = None, network: "Network | None" = None
) -> Policy:
    """Read a saved policy. A table over your `cell=`, or your own `network=`, needs it again."""
    header, arrays, spaces = read_archive(path)
    policy: Policy
    match header.get("kind"):
        case "table":
            policy = TablePolicy.read(header, arrays, cell)
        case "thresholds":
            policy = ThresholdPolicy.read(header, arrays)
        case "network":
            from fvac.policies.network import NetworkPolicy  # only this kind waits for JAX

            policy = NetworkPolicy.read(header, arrays, network)
        case kind:
            raise FvacError(f"{path} holds a kind of policy that fvac does not know: {kind!r}.")
    policy.spaces = spaces
    return policy
